"""The register of cross-checks: each public operation beside an independent reference.

Each file in families/ has a list `CASES`. tests/ops/test_every_operation.py runs every case on empty, 0-d,
strided, broadcast and large inputs of each dtype, and fails if a public operation has no case.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tests.support import DTYPES


@dataclass(frozen=True)
class Case:
    """`run(x)` on an NDArray must agree with `reference(a)` on the same values in NumPy.

    Both get one array, of any rank from 0 to 3, and make what else they need from it. They return an array, a
    Python value or a sequence of those. Where the reference raises, `run` must raise too.
    """

    names: str  # the public names it checks, such as "sum NDArray.sum linalg.trace"
    run: Callable
    reference: Callable
    dtypes: tuple | list = tuple(DTYPES)
    ulps: float = 0  # the error allowed, in epsilons of the result's dtype, relative to its largest magnitude
    large: tuple = (300, 301)  # the shape of the large input
