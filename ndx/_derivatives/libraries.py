"""Derivatives of functions of NumPy and SciPy that ndx lacks: by tracing their source, or by a formula."""

import math
import sys
from types import CodeType
from typing import Any

import numpy as np

from .._core import NDArray, ufuncs
from .._core import gradients as _gradients
from .._ops.conversion import array
from .custom import custom_vjp

# These are array code like a user's. None takes bare values out of an array.
_TRACEABLE_MODULES = "numpy.polynomial."
TRACEABLE_NAMES = frozenset(
    {"apply_along_axis", "geomspace", "piecewise", "polyder", "polyfit", "unwrap", "vander"}
)


def is_traceable(module: str, code: CodeType) -> bool:
    return module.startswith(_TRACEABLE_MODULES) or (
        module.startswith("numpy.") and code.co_name in TRACEABLE_NAMES
    )


# ---- scipy.linalg ----


def _triangle(a: Any, lower: bool) -> Any:
    return np.tril(array(a)) if lower else np.triu(array(a))


def _mirrored(a: Any, lower: bool) -> Any:
    """The Hermitian matrix that one triangle stands for."""
    half = _triangle(a, lower)
    return half + (np.tril(half, -1) if lower else np.triu(half, 1)).conj().mT


def _solve(
    a: Any, b: Any, lower: bool = False, *, assume_a: str | None = None, check_finite: bool = True
) -> Any:
    if assume_a not in (None, "gen", "general", "pos", "positive definite"):
        raise RuntimeError(
            f"solve with assume_a={assume_a!r} has no gradient rule: give it one with ndx.custom_vjp"
        )
    return np.linalg.solve(
        _mirrored(a, lower) if assume_a and assume_a.startswith("pos") else array(a), array(b)
    )


def _solve_triangular(
    a: Any, b: Any, trans: int | str = 0, lower: bool = False, *, check_finite: bool = True
) -> Any:
    half = _triangle(a, lower)
    return np.linalg.solve(
        half if trans in (0, "N") else half.mT if trans in (1, "T") else half.conj().mT, array(b)
    )


def _cholesky(a: Any, lower: bool = False, *, check_finite: bool = True) -> Any:
    factor = np.linalg.cholesky(_mirrored(a, lower))
    return factor if lower else factor.conj().mT


def _cho_factor(a: Any, lower: bool = False, *, check_finite: bool = True) -> Any:
    return _cholesky(a, lower), lower


def _cho_solve(c_and_lower: Any, b: Any, *, check_finite: bool = True) -> Any:
    half, lower = c_and_lower
    first, second = ("N", "C") if lower else ("C", "N")
    return _solve_triangular(half, _solve_triangular(half, b, first, lower), second, lower)


# ---- scipy.sparse.linalg ----


def solve_factorised(factors: Any, rhs: Any, trans: str = "N") -> Any:
    """The `solve` of a SuperLU, which is linear: its rule is that of the adjoint."""
    if trans == "T":
        return solve_factorised(factors, array(rhs).conj(), "H").conj()
    solve = custom_vjp(lambda b: array(factors.solve(np.asarray(b), trans)))
    adjoint = "H" if trans == "N" else "N"
    solve.defvjp(lambda b: (solve(b), None), lambda _, seed: (solve_factorised(factors, seed, adjoint),))
    return solve(array(rhs))


def _spsolve(A: Any, b: Any) -> Any:
    if isinstance(A, NDArray) and _gradients.is_recorded(A):
        raise RuntimeError("spsolve has no gradient rule for its matrix: give it one with ndx.custom_vjp")
    b = array(b)
    matrix = sys.modules["scipy.sparse"].csc_array(A, dtype=np.result_type(A.dtype, b.dtype))
    factors = sys.modules["scipy.sparse.linalg"].splu(matrix)
    return solve_factorised(factors, b[:, 0] if b.shape[1:] == (1,) else b)


# ---- scipy.special ----


def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    a = array(a)
    top = a.stop_gradient().real.max(axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    terms = np.exp(a - top) if b is None else np.exp(a - top) * array(b)
    total = np.log(terms.sum(axis, keepdims=True)) + top
    return total if keepdims else total.sum(axis)


def _betaln(a: Any, b: Any) -> Any:
    gammaln = ufuncs["gammaln"]
    return gammaln(a) + gammaln(b) - gammaln(ufuncs["add"](a, b))


def _as_numpys(function: Any) -> Any:
    return lambda x, /, *args, **kwargs: function(array(x), *args, **kwargs)


_FORMULAS: dict[str, dict[str, Any]] = {
    "scipy.integrate": {"trapezoid": _as_numpys(np.trapezoid)},
    "scipy.linalg": {
        "cho_factor": _cho_factor,
        "cho_solve": _cho_solve,
        "cholesky": _cholesky,
        "det": _as_numpys(np.linalg.det),
        "inv": _as_numpys(np.linalg.inv),
        "norm": _as_numpys(np.linalg.norm),
        "solve": _solve,
        "solve_triangular": _solve_triangular,
    },
    "scipy.sparse.linalg": {"spsolve": _spsolve},
    "scipy.special": {
        "betaln": _betaln,
        "log_expit": lambda x: -np.logaddexp(0, -array(x)),
        "logit": lambda x: np.log(array(x)) - np.log1p(-array(x)),
        "logsumexp": _logsumexp,
        "ndtr": lambda x: ufuncs["erfc"](array(x) * -math.sqrt(0.5)) / 2,
    },
    "scipy.fft": {
        name: _as_numpys(getattr(np.fft, name))
        for name in ("fft", "ifft", "rfft", "irfft", "fft2", "ifft2", "rfft2", "irfft2")
    },
}


def formula_of(function: Any) -> Any:
    name = getattr(function, "__name__", "")
    for module, formulas in _FORMULAS.items():
        if name in formulas and getattr(sys.modules.get(module), name, None) is function:
            return formulas[name]
    return None
