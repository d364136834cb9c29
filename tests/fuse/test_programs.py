"""The differential test, briefly. `python -m tests.fuse.programs` runs it for as long as one likes."""

import ast
import sys

import pytest

from ndx._fuse.expressions import Expressions
from tests.fuse.programs import checks
from tests.fuse.programs.shrinking import shrunk
from tests.fuse.programs.writing import program_for

PROGRAMS, BATCH = 300, 50


@pytest.mark.parametrize("first", range(0, PROGRAMS, BATCH))
def test_programs_do_the_same_under_fuse(first):
    checks.tally.clear()
    for seed in range(first, first + 2 * BATCH):
        if seed >= first + BATCH and checks.tally["fused events"] > 4 * BATCH:
            break  # a change to the grammar deals all programs anew, and some deals fuse little
        try:
            checks.check(program_for(seed), seed)
        except checks.Mismatch as error:
            pytest.fail(f"python -m tests.fuse.programs --seed {seed}\n{error}")
    assert checks.tally["fused events"] > 4 * BATCH and checks.tally["pass events"] > BATCH
    assert checks.tally["original events"] < BATCH / 5


def test_the_programs_use_every_form_of_this_python():
    families = [ast.stmt, ast.expr, ast.pattern, ast.operator, ast.unaryop, ast.boolop, ast.cmpop]
    families += [ast.type_param] if sys.version_info >= (3, 12) else []
    # The others are old names for Constant.
    forms = {
        form for each in families for form in each.__subclasses__() if form.__doc__.startswith(form.__name__)
    }
    assert len(forms) > 85
    for seed in range(5000):
        source = program_for(seed)
        if new := forms.intersection(map(type, ast.walk(ast.parse(source)))):
            checks.check(source, seed)
            if not (forms := forms - new):
                break
    assert not forms


def hand_that_never_updates(self, node, role="use", flags="", hand=Expressions.hand):
    return hand(self, node, role.replace("update", "use"), flags)


FAULTS = {
    "no barrier for an unknown type": ("touched", Expressions.real),
    "a box in a container": ("real", lambda self, node: node and self.value(node)),
    "no update in place": ("hand", hand_that_never_updates),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_rewriter_is_found(fault, monkeypatch):
    monkeypatch.setattr(Expressions, *FAULTS[fault])
    with pytest.raises(checks.Mismatch):
        for seed in range(5 * PROGRAMS):
            checks.check(program_for(seed), seed)


def test_a_failing_program_is_cut_down():
    source = "x = 1\nif x:\n    y = (x + 2) * wrong(3)\nz = 4\n"
    assert shrunk(source, lambda shorter: "wrong" in shorter) == "y = wrong\n"
