import numpy as np
import scipy.special as sp

import ndx
from tests.support import REALS
from tests.support.cases import Case

from .elementwise import partner, small

ACTIVATIONS = {
    "leaky_relu": lambda a: np.where(a > 0, a, 0.01 * a),
    "elu": lambda a: np.where(a > 0, a, np.expm1(a)),
    "selu": lambda a: 1.0507009873554805 * np.where(a > 0, a, 1.6732632423543772 * np.expm1(a)),
    "gelu": lambda a: a * sp.ndtr(a),
    "soft_plus": lambda a: np.logaddexp(a, 0),
    "soft_sign": lambda a: a / (1 + np.abs(a)),
    "swish": lambda a: a * sp.expit(a),
    "mish": lambda a: a * np.tanh(np.logaddexp(a, 0)),
}


def rounded(formula):
    """`formula` in double precision, rounded to the float that holds the input."""
    return lambda a: np.asarray(formula(a.astype("float64"))).astype(np.promote_types(a.dtype, "float16"))


def scipy_like(formula):
    """The same for SciPy's functions, which have no half precision and take integers as float64."""
    return lambda a: rounded(formula)(a.astype("float32" if a.dtype in ("float16", "float32") else "float64"))


def case(names, run, reference):
    return Case(names, run, reference, dtypes=REALS, ulps=16)


def extended(name, *makers):
    return lambda x: getattr(x.get_nd_array_internal(), name)(*(make(x) for make in makers))


def reversed_cases(name, function):
    def in_place(x):
        y = ndx.array(small(x))
        assert getattr(y.get_nd_array_internal(), name + "i")(x) is y
        return y

    def pure(x):
        return getattr(ndx.array(small(x)).get_nd_array_internal(), name)(x)

    yield case("NDArray.get_nd_array_internal", pure, lambda a: function(a, small(a)))
    yield case("NDArray.get_nd_array_internal", in_place, lambda a: function(a, small(a), out=a.copy()))


def last(a):
    return -1 if a.ndim else None


CASES = [
    case("special.erf", ndx.special.erf, scipy_like(sp.erf)),
    case("special.erfc", ndx.special.erfc, scipy_like(sp.erfc)),
    case("special.erfinv", ndx.special.erfinv, scipy_like(sp.erfinv)),
    case("special.gammaln", ndx.special.gammaln, scipy_like(sp.gammaln)),
    case("special.sigmoid", ndx.special.sigmoid, scipy_like(sp.expit)),
    case("special.expit", ndx.special.expit, scipy_like(sp.expit)),
    case("NDArray.erf", ndx.NDArray.erf, scipy_like(sp.erf)),
    case("NDArray.erfinv", ndx.NDArray.erfinv, scipy_like(sp.erfinv)),
    case("NDArray.gammaln", ndx.NDArray.gammaln, scipy_like(sp.gammaln)),
    *(
        case(name, lambda x, f=f: f(x, partner(x)), scipy_like(lambda a: sp.xlogy(a, partner(a))))
        for name, f in [("special.xlogy", ndx.special.xlogy), ("NDArray.xlogy", ndx.NDArray.xlogy)]
    ),
    case("special.softmax", ndx.special.softmax, rounded(sp.softmax)),
    case("special.log_softmax", ndx.special.log_softmax, rounded(sp.log_softmax)),
    case("NDArray.softmax", lambda x: x.softmax(last(x)), rounded(lambda a: sp.softmax(a, last(a)))),
    case(
        "NDArray.log_softmax", lambda x: x.log_softmax(last(x)), rounded(lambda a: sp.log_softmax(a, last(a)))
    ),
    case("special.relu", ndx.special.relu, lambda a: np.maximum(a, a.dtype.type(0))),
    *(case(f"special.{name}", getattr(ndx.special, name), rounded(f)) for name, f in ACTIVATIONS.items()),
    *reversed_cases("rsub", np.subtract),
    *reversed_cases("rdiv", np.divide),
    *reversed_cases("rmod", np.remainder),
    *reversed_cases("rpow", np.power),
    case(
        "NDArray.get_nd_array_internal",
        lambda x: [extended(name)(x) for name in ("relu", "sigmoid", *ACTIVATIONS)],
        lambda a: [
            np.maximum(a, a.dtype.type(0)),
            scipy_like(sp.expit)(a),
            *(rounded(formula)(a) for formula in ACTIVATIONS.values()),
        ],
    ),
    case(
        "NDArray.get_nd_array_internal",
        lambda x: [
            extended("where", lambda x: x > 1, partner)(x),
            extended("stack", lambda x: [partner(x), x])(x),
            extended("concat", lambda x: [partner(x)])(x),
            extended("get_array")(x),
        ],
        lambda a: [
            np.where(a > 1, a, partner(a)),
            np.stack([a, partner(a), a]),
            np.concat([a, partner(a)]),
            a,
        ],
    ),
]
