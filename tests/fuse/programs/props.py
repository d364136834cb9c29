"""What the programs call. It is loaded as `mine`, which `fuse` follows, and as `lib`, which it does not."""

import contextlib
import dataclasses
import sys

import numpy as np

order = []  # both copies append to one list, which is compared
witness = None


def see(*values):
    witness(values)


def near(*values):
    """Values whose last bits may differ."""
    witness(values, exact=False)


def peek(*names):
    """Reads its caller's variables, as `DataFrame.query` does."""
    variables = sys._getframe(1).f_locals
    witness([variables.get(name, "unbound") for name in names])


def tick(label, value):
    order.append(label)
    return value


def same(x):
    return x


def scaled(x, by=2.0, /, *rest, shift=0, **more):
    return x * by + shift + len(rest) - len(more)


def bump(x):
    x += 1
    return x


def clear_edge(x):
    x[0] = 0
    x[:, -1] = x[:, 1]


def stack(parts):
    """Its name is NumPy's, so the rewriter expects a join."""
    return parts[0] if all(type(x) is np.ndarray for x in parts) else None


def twice(x):
    y = x * 2
    return y, y


def with_view(x):
    y = x - 1
    return y, y[::-1]


def halved(x, times):
    return x if times <= 0 else halved(x / 2, times - 1)


def apply(function, *args):
    return function(*args)


def fail(x):
    y = x + 1
    raise ValueError(y.shape)


def steps(x):
    y = x + 1
    yield y
    y *= 2
    x -= 1
    yield y + x


def passing(function):
    def wrapper(*args, **kwargs):
        order.append("wrapper")
        return function(*args, **kwargs)

    return wrapper


@contextlib.contextmanager
def shifted(x):
    x += 2
    try:
        yield x
    finally:
        x -= 1


def finish(coroutine):
    """Runs a coroutine to its end, and looks at what it yields on the way."""
    try:
        while True:
            see(coroutine.send(None))
    except StopIteration as stop:
        return stop.value


@dataclasses.dataclass
class State:
    u: object
    w: object

    def step(self, dt):
        self.u[1:] += dt * (self.w[1:] - self.w[:-1])
        self.w = self.w - dt * self.u
        return self

    @property
    def gap(self):
        return self.u - self.w

    @classmethod
    def of(cls, x):
        return cls(x + 1, x * 2)

    @staticmethod
    def blend(x, y):
        return 0.25 * x + 0.75 * y

    def __call__(self, x):
        return self.u * x


class Tagged(np.ndarray):
    def __array_finalize__(self, parent):
        self.tag = getattr(parent, "tag", 0) + 1


class Meddler:
    """Each of its protocols writes to an array, so work that is still pending on that array goes wrong."""

    __array_priority__ = 100

    def __init__(self, target):
        self.__dict__["target"] = target

    def meddle(self, how, *given):
        order.append((how, *[type(x).__name__ for x in given]))
        target = self.target
        target += 1
        return target

    def __add__(self, other):
        return self.meddle("add", other) + other

    def __radd__(self, other):
        return other + self.meddle("radd", other)

    def __iadd__(self, other):
        self.meddle("iadd", other)
        return self

    def __neg__(self):
        return -self.meddle("neg")

    def __lt__(self, other):
        return self.meddle("lt", other) < other

    def __eq__(self, other):
        self.meddle("eq", other)
        return False

    def __hash__(self):
        self.meddle("hash")
        return 0

    def __bool__(self):
        self.meddle("bool")
        return True

    def __len__(self):
        self.meddle("len")
        return 2

    def __index__(self):
        self.meddle("index")
        return 1

    def __float__(self):
        self.meddle("float")
        return 0.5

    def __contains__(self, item):
        self.meddle("contains", item)
        return True

    def __iter__(self):
        yield self.meddle("first")
        yield self.meddle("second") * 2

    def __getitem__(self, key):
        return self.meddle("getitem", key)

    def __setitem__(self, key, value):
        self.meddle("setitem", key, value)

    def __delitem__(self, key):
        self.meddle("delitem", key)

    def __getattr__(self, name):
        if name != "value":
            raise AttributeError(name)
        return self.meddle("getattr")

    def __setattr__(self, name, value):
        self.meddle("setattr", value)

    def __delattr__(self, name):
        self.meddle("delattr")

    def __call__(self, x):
        return self.meddle("call", x) - x

    def __format__(self, spec):
        self.meddle("format")
        return spec

    def __repr__(self):
        self.meddle("repr")
        return "Meddler"

    def __array__(self, dtype=None, copy=None):
        return self.meddle("array").copy()

    def keys(self):
        self.meddle("keys")
        return ["shift"]

    def __enter__(self):
        return self.meddle("enter")

    def __exit__(self, kind, error, traceback):
        self.meddle("exit", error)
        return isinstance(error, ValueError)

    def __await__(self):
        yield self.meddle("await")
        return self.target

    async def __aenter__(self):
        return self.meddle("aenter")

    async def __aexit__(self, kind, error, traceback):
        self.meddle("aexit", error)

    async def __aiter__(self):
        yield self.meddle("anext")
        yield self.meddle("anext") + 1


class Duck:
    """An array of another library, which takes over NumPy's functions."""

    def __init__(self, target):
        self.target = target

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        order.append((ufunc.__name__, method, *[type(x).__name__ for x in inputs], *kwargs))
        self.target *= 2
        return self.target

    def __array_function__(self, function, types, args, kwargs):
        order.append((function.__name__, *[type(x).__name__ for x in args]))
        self.target -= 1
        return self.target
