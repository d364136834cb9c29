"""Ordinary NumPy code. Each form takes a vector of three floats near POINT, and gives real numbers."""

import abc
import cmath
import collections
import copy
import dataclasses
import functools
import math

import numpy as np
import scipy.fft
import scipy.integrate
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

import ndx

POINT = np.array([0.7, 1.3, 2.1])
T = np.linspace(0, 2, 5)
A = np.array([[2.0, 0.3, -0.4], [0.1, 1.5, 0.6], [-0.2, 0.5, 3.0]])
TALL = np.cos(np.arange(15.0) ** 2).reshape(5, 3)
SPARSE = scipy.sparse.csr_array(TALL * (TALL > 0))
BINS = np.array([0, 2, 2, 1, 2])


def euler(p):
    u = np.ones(5)
    for i in range(4):
        u[i + 1] = u[i] + 0.1 * (p[0] * u[i] - p[1] * u[i] ** 2)
    return u


def accumulate(p):
    total = np.zeros(5)
    for k in range(3):
        total += p[k] * T**k
    total *= p[0]
    return total


def heat(p):
    u = np.sin(3 * T)
    for _ in range(3):
        u[1:-1] += 0.1 * p[0] * (u[2:] - 2 * u[1:-1] + u[:-2]) ** 2
    return u


def through_earlier_views(p):
    state = np.ones((2, 3), order="F")
    position, velocity = state
    backwards = state.T[::-1]
    velocity[:] = p**2
    position *= backwards[:, 1]
    return state


def fill(out, p):
    out[0], out[1:] = p[0] * p[1], np.sin(p[1:])


def filled_by_a_helper(p):
    rate = np.empty(3)
    fill(rate, p)
    return rate


def in_containers(p):
    fields = {"u": np.ones(3), "v": [np.zeros(3), np.ones(3)]}
    fields["u"] *= p
    fields["v"][0][1] = p[0] ** 2
    fields["v"][1][::2] -= p[1]
    return np.stack(fields["v"]) * fields["u"] + sum(fields["v"])


def under_masks(p):
    u = T.copy()
    u[u > 1.2] = p[0] ** 2
    u[[0, 1]] = [p[1], p[2] * p[1]]
    return u


def complex_parts(p):
    z = np.ones(3, complex)
    z.imag[:] = p**2
    z[0] = z[1] * z[2]
    return abs(z)


def outs(p):
    y, z = np.zeros(3), np.zeros(3)
    np.multiply(p, p, out=y)
    np.sin(y, z)
    return y + z


def read_and_written(p):
    a, b, c = np.ones(3), np.ones(3), A.copy()
    np.multiply(a, p, out=a)
    np.add(b, a, b)
    c[:2] = [c[2], a * b]
    return c


def writers(p):
    a, b, c = np.eye(3), np.zeros(3), np.zeros(3)
    np.fill_diagonal(a, p**2)
    np.copyto(b, np.exp(p))
    c.fill(p[0] * p[2])
    np.put(c, [1], p[1])
    return a @ b + c


def at(function):
    def scattered(p):
        totals = np.array([1.5, 0.5, 1.0])
        function.at(totals, BINS, np.sin(TALL @ p) + 1)
        return totals

    return scattered


def swapped(p):
    old, new = np.zeros(3), np.ones(3)
    for k in range(3):
        old, new = new, old
        new[:] = old * p[k] + old[::-1] ** 2
    return new


class Spring:
    def __init__(self, p):
        self.stiffness, self.__drag = np.asarray(p[0]), float(p[1])
        self.state = np.array([1.0, 0.0])

    @property
    def force(self):
        return -np.array([self.stiffness, self.__drag]).dot(self.state)

    def step(self):
        self.state[1] += 0.1 * self.force
        self.state += 0.1 * np.array([self.state[1], 0])

    def __call__(self, steps):
        for _ in range(steps):
            self.step()
        return self.state


class Stiffer(Spring):
    def step(self):
        super().step()
        self.state *= math.cos(self.stiffness)


@dataclasses.dataclass
class Line:
    slope: float
    offset: float

    @staticmethod
    def bend(x):
        return math.tanh(x)

    def at(self, x):
        return np.array([self.bend(self.slope * each) + self.offset for each in x])


def terms(p):
    for k in range(3):
        yield math.exp(p[k] / (k + 1))


def power(p, n):
    return np.eye(3) if n == 0 else np.array([p, p[::-1], A[0]]).dot(power(p, n - 1))


def checked(p):
    if not isinstance(p, np.ndarray) or not isinstance(p[0], float) or not np.isscalar(p[0]):
        raise TypeError("needs an array")
    return p**3


@ndx.fuse
def fused(p):
    return np.array([p[0] * p[1], p[2]]) ** 2


def scaled(scale, x):
    return math.sin(scale * x)


def design(p):
    return TALL + np.outer(T, p)


def written_while_read(p):
    u, v, w, rows = T.copy(), T.copy(), T.copy(), A.copy()
    for i, x in enumerate(u):
        u[i] = p[0] * x if x > 0.7 else p[1]
    for place, x in np.ndenumerate(v):
        v[place] = p[1] * x if x > 0.7 else p[2]
    for row in rows:
        row *= p
    return np.r_[u * v, rows @ p, (w > 0.7) * (w * (fill(w[:3], p) or 2))]


def found_in_collections(p):
    fields = {"u": np.ones(3)}
    listed, recent, pair = [fields["u"]], collections.deque([fields["u"]]), Pair(fields["u"])
    fields["u"][0] = p[0] ** 2
    kept = copy.deepcopy(pair).values
    fields["u"][1] = p[1]
    return (
        (sum(fields.values()) > 0)
        * (A[1] < listed)
        * np.mean(recent, 0)
        * kept
        * [*zip(*listed, strict=True)][1]
    )


def other_targets(p):
    mask, matrix, z = np.zeros(3, bool), A.copy(), np.zeros(3, complex)
    mask[1:] |= True
    matrix.flat[::4] += p**2
    z.real, z.imag = p, matrix @ p
    return abs(z) * mask * len("%.1f" % p[0])  # noqa: UP031


class Shape(abc.ABC):
    @abc.abstractmethod
    def __abs__(self): ...


class Pair(Shape):
    def __init__(self, values):
        self.values = np.asarray(values)

    def __abs__(self):
        return math.hypot(*self)

    def __add__(self, other):
        return Pair([self[0] + other[0], self[1] + other[1]])

    def __rmul__(self, factor):
        return Pair([float(factor) * x for x in self])

    def __neg__(self):
        return -1 * self

    def __getitem__(self, k):
        return self.values[k]

    def __setitem__(self, k, value):
        self.values[k] = value

    def __iter__(self):
        yield from self.values

    @property
    def x(self):
        return self[0]

    @x.setter
    def x(self, value):
        self.values[0] = value

    @functools.cached_property
    def angle(self):
        return math.atan2(*self)


def with_operators(p):
    a = Pair(np.ones(2))
    a[0] = p[0]
    a.x *= p[1] if a[1] > 0 else p[2]
    a += -(p[2] * a + 2 * a)
    x, y = a
    return x * y + abs(a) + a.angle + sum(a)


@dataclasses.dataclass(frozen=True)
class Decay:
    rate: float

    def __post_init__(self):
        object.__setattr__(self, "half_lives", np.array([math.log(2) / self.rate, len(vars(self))]))


@functools.cache
def remembered(x):
    return math.exp(x)


def scalars_of_a_checkpoint(p):
    def step(x):
        x += 1
        return math.sin(x)

    x = p[0]
    y = z = ndx.checkpoint(step)(x)
    z *= p[1]
    return x * y + z


def changing_matrix(p):
    matrix, u = scipy.sparse.csr_array(np.cos(np.arange(25.0)).reshape(5, 5)), TALL @ p
    for _ in range(3):
        u = np.sin(matrix @ u)
        matrix.data[1] += 1
    return u


def factorised(p, lower):
    matrix = A + np.diag(p) + p[0] / 9
    half = scipy.linalg.cholesky(matrix, lower)
    return np.c_[
        scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix, lower), p),
        scipy.linalg.solve(matrix, p, lower=lower, assume_a="pos"),
        scipy.linalg.solve_triangular(matrix, half, "T", lower),
    ]


def sparse_solves(p):
    matrix = scipy.sparse.csc_array(A + 1j * A.T**2)
    factors = scipy.sparse.linalg.splu(matrix)
    solutions = [factors.solve(p**2, trans) for trans in "NTH"]
    return (np.array(solutions) + scipy.sparse.linalg.spsolve(matrix.real.copy(), p)).imag * p


FORMS = {
    "array of items": lambda p: np.array([p[0] * p[1], -p[2]]),
    "nested array": lambda p: np.array([[np.cos(p[0]), -np.sin(p[0])], [1, p[1] * p[2]]], dtype=float),
    "array of rows": lambda p: np.array([p, p**2, A[0]]),
    "array of a comprehension": lambda p: np.array([p[k] ** (k + 1) for k in range(3)]),
    "asarray": lambda p: np.asarray(p, dtype=np.float64) ** 2,
    "asanyarray": lambda p: np.asanyarray(p) ** 3,
    "ascontiguousarray": lambda p: np.ascontiguousarray(p[::-1]) * p,
    "atleast_2d of a list": lambda p: np.atleast_2d([p[0], p[1]]) ** 2,
    "full": lambda p: np.full(3, p[0]) * np.full_like(A[0], p[1]),
    "fromiter": lambda p: np.fromiter(terms(p), float),
    "linspace": lambda p: np.linspace(p[0], p[1] ** 2, 4),
    "diag of a list": lambda p: np.diag([p[0], p[1] * p[2], 1.0]) @ p,
    "a ufunc of a list": lambda p: np.exp([p[0], p[1]]),
    "sum of a list": lambda p: np.sum([p**2, p], axis=0),
    "mean of a list": lambda p: np.mean([x * x for x in p]),
    "norm of a tuple": lambda p: np.linalg.norm((p[0], p[1] - p[2])),
    "concatenate of lists": lambda p: np.concatenate(([p[0] ** 2], T, [1, p[1]])),
    "append": lambda p: np.append(T, p[0] * p[2]),
    "block": lambda p: np.block([[A, np.diag(p)], [np.outer(p, p), A]]),
    "float": lambda p: float(p[0]) * float(np.sum(p**2)),
    "float64": lambda p: np.float64(p[0]) ** 3,
    "complex": lambda p: abs(complex(p[0], p[1]) ** 3 + 1),
    "math": lambda p: math.exp(p[0]) * math.sqrt(p[1]) + math.atan2(p[0], p[2]) + math.log(p[2], p[1]),
    "more math": lambda p: math.hypot(*p) + math.erf(p[0]) + math.floor(p[2]) * math.radians(p[1]) ** 2,
    "fsum and prod": lambda p: math.fsum(terms(p)) * math.prod(p),
    "builtins": lambda p: max(p[0], p[1]) * min(p) + sum(abs(x) ** 3 for x in p),
    "map and partial": lambda p: np.array(list(map(functools.partial(scaled, p[0]), p))),
    "reduce": lambda p: functools.reduce(lambda a, b: math.sin(a) * b, p),
    "isinstance": checked,
    "recursion": lambda p: power(p, 3),
    "a fused function": lambda p: fused(p),
    "dot of a matrix": lambda p: A.dot(p) ** 2,
    "dot of a list": lambda p: A.T.dot([p[0], p[1] ** 2, 1]),
    "clip of a constant": lambda p: T.clip(p[0], p[1] ** 2),
    "euler": euler,
    "accumulate": accumulate,
    "heat": heat,
    "through earlier views": through_earlier_views,
    "filled by a helper": filled_by_a_helper,
    "in containers": in_containers,
    "under masks": under_masks,
    "complex parts": complex_parts,
    "outs": outs,
    "writers": writers,
    "swapped buffers": swapped,
    "state on an object": lambda p: Spring(p)(4),
    "a subclass": lambda p: Stiffer(p)(3),
    "a dataclass": lambda p: Line(p[0], p[1] * p[2]).at(T),
    "add.at": at(np.add),
    "subtract.at": at(np.subtract),
    "multiply.at": at(np.multiply),
    "maximum.at": at(np.maximum),
    "interp of places": lambda p: np.interp(p**2, [0, 1, 3], [0, 8, 1]) ** 2,
    "interp of heights": lambda p: np.interp(T, [0.2, 1.1, 1.9], p**2),
    "interp of samples": lambda p: np.interp(T, p, [1.0, 3.0, p[0]]),
    "polyval": lambda p: np.polyval(p, T) * np.polyval([1, p[0], 3], p[1]),
    "lstsq": lambda p: np.concatenate([np.ravel(x) for x in np.linalg.lstsq(design(p), T**2 * p[0])]),
    "lstsq of a wide matrix": lambda p: np.linalg.lstsq(design(p).T, A)[0],
    "pinv": lambda p: np.linalg.pinv(design(p)),
    "solve": lambda p: np.linalg.solve(A + np.diag(p), [1, p[0], 2]),
    "eigenvalues": lambda p: np.linalg.eigvalsh([[p[0], p[1]], [p[1], p[2]]]),
    "a full svd": lambda p: np.linalg.svd(design(p))[0][:, :2] ** 2,
    "weighted bincount": lambda p: np.bincount(BINS, np.exp(TALL @ p), minlength=4),
    "weighted histogram": lambda p: np.histogram(T, 2, (0.1, 1.9), weights=np.exp(TALL @ p), density=True)[0],
    "weighted histogram2d": lambda p: np.histogram2d(T, BINS, 2, weights=np.exp(TALL @ p))[0],
    "sparse @": lambda p: (SPARSE @ p) ** 2,
    "@ sparse": lambda p: np.outer(p, p) @ SPARSE.T,
    "sparse dot": lambda p: SPARSE.tocoo().dot(p**2),
    "sparse matrix *": lambda p: scipy.sparse.csc_matrix(SPARSE) * p**2,
    "banded": lambda p: scipy.sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], (3, 3)) @ np.sin(p),
    "erf and its kin": lambda p: scipy.special.erf(p) + scipy.special.erfc(scipy.special.erfinv(p / 3)),
    "gammaln": lambda p: scipy.special.gammaln(p) + scipy.special.xlogy(p, p[::-1]),
    "expit": lambda p: scipy.special.expit([p[0], p[1]]),
    "softmax": lambda p: scipy.special.softmax(p) * scipy.special.log_softmax(np.outer(p, p), axis=1),
    "convolve": lambda p: np.convolve(np.sin(TALL @ p), p, "same"),
    "windows": lambda p: np.einsum("ijkl,kl", sliding_window_view(design(p), (2, 2)), np.outer(p, p)[1:, 1:]),
    "pooling": lambda p: sliding_window_view(design(p) ** 2, (2, 2)).max((2, 3)),
    "gradient and trapezoid": lambda p: np.trapezoid(np.gradient(np.sin(p[0] * T), T) ** 2, T),
    "spectrum": lambda p: abs(np.fft.rfft(np.exp(-p[0] * T) * p[1])) ** 2,
    "written while read": written_while_read,
    "found in collections": found_in_collections,
    "other targets": other_targets,
    "read and written": read_and_written,
    "operators": with_operators,
    "operators with lists": lambda p: A @ [p[0], p[1] ** 2, 1] * (p[2], 1, 2),
    "a repeated list": lambda p: np.array([p[0] ** 2] * (p > 1).sum()),
    "post_init": lambda p: Decay(p[0]).half_lives,
    "a cached function": lambda p: remembered(p[0]),
    "cmath": lambda p: abs(cmath.exp(1j * p[0]) + cmath.sqrt(-p[1])),
    "vectorize": lambda p: np.vectorize(lambda x, y: math.exp(p[0] * x) if x > 0.7 else y)(T, p[:, None]),
    "piecewise": lambda p: np.piecewise(TALL @ p, [TALL @ p < 1], [lambda x: p[0] * x**2, p[1]]),
    "along an axis": lambda p: np.apply_along_axis(lambda x: np.outer(x, x[:2]), 0, design(p)),
    "along a constant's axis": lambda p: np.apply_along_axis(lambda x: math.sin(x @ p), 1, TALL),
    "polynomials": lambda p: np.polynomial.Polynomial(p)(T) * np.polynomial.chebyshev.chebval(p[0] * T, p),
    "polyfit": lambda p: np.polyder(np.polyfit(T * p[1], np.exp(p[0] * T), 2)),
    "vander, unwrap and geomspace": lambda p: np.vander(np.unwrap(6 * p)) @ np.geomspace(p[0], p[1], 3),
    "scipy.linalg": lambda p: scipy.linalg.solve(A * p, scipy.linalg.inv(A + p) @ p),
    "its det and norm": lambda p: scipy.linalg.det(A * p) / scipy.linalg.norm(p),
    "triangles": lambda p: factorised(p, True) + 2 * factorised(p, False),
    "sparse solves": sparse_solves,
    "a changing sparse matrix": changing_matrix,
    "logsumexp": lambda p: scipy.special.logsumexp(A * p, 1, p) * scipy.special.logsumexp([p[0], -np.inf, 1]),
    "logit and its kin": lambda p: scipy.special.logit(scipy.special.ndtr(p)) * scipy.special.log_expit(p),
    "betaln": lambda p: scipy.special.betaln(p, 2),
    "scipy.fft": lambda p: scipy.integrate.trapezoid(abs(scipy.fft.rfft(TALL @ p)) ** 2, dx=p[0]),
    "scalars of a checkpoint": scalars_of_a_checkpoint,
    "a checkpoint": lambda p: ndx.checkpoint(heat)(ndx.checkpoint(lambda x: x * p[::-1])(p)),
}  # fmt: skip
