"""Random programs give NumPy's answers and true gradients, with the same bits however they run."""

import pytest

from tests.robustness.programs.checks import check, program_for, tally
from tests.support import computed_by_ndx

# The last few have arrays past the default thresholds.
SEEDS = [*range(85), *range(100, 185), 88, 90, 94, 98]


@pytest.mark.parametrize("batch", range(5))
@computed_by_ndx(but=["assignment destination is read-only"])  # NumPy lets memory be copied onto itself
def test_random_programs_pass_every_check(batch):
    tally.clear()
    for seed in SEEDS[batch::5]:
        try:
            check(program_for(seed), seed)
        except Exception as error:
            error.add_note(f"To shrink it: python -m tests.robustness.programs --seed {seed}")
            raise
    assert tally["gradients measured"] and tally["refusals by a budget"]
