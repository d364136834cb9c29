"""Gives each argument of each public callable an object that misbehaves when it is read.

    python -m tests.robustness.misbehaving [share of the cases] [pattern for the names]

Any exception will do, except SystemError. There must be no crash or hang, pending work must keep its values,
and a call that outlives the closing of its operands must give what it would have given.
"""

import contextlib
import functools
import gc
import re
import sys

import numpy as np

import ndx
from tests.support import tuned
from tests.support.calls import UNPREDICTABLE, agree, namespace, summary, sweep, values


class Planted(Exception):
    pass


class Scene:
    """The arrays and lists of one call, and what is done to them whenever it calls back."""

    def __init__(self, deed):
        self.deed, self.count, self.armed = deed, 0, True
        self.scope, self.collector = ndx.Scope(), ndx.GradientCollector()
        self.arrays, self.lists, self.witnesses = [], [], []

    def array(self, shape, dtype="float64"):
        armed, self.armed = self.armed, False
        x = ndx.copy(ndx.array(values(shape, dtype)))
        if self.recording and x.dtype.kind == "f":
            x.requires_grad = True
        self.witnesses.append((witness := ndx.copy(x), values(shape, dtype)))
        witness.detach()
        self.arrays.append(x)
        self.armed = armed
        return x

    def listed(self, items):
        self.lists.append(items := list(items))
        return items

    def strike(self, value=None):
        """Does the deed, and returns `value` for the callback to return."""
        if self.armed:
            self.count += 1
            self.armed = False
            try:
                DEEDS[self.deed](self)
            finally:
                self.armed = True
        changes = self.deed == "lie" and self.count > 1 and isinstance(value, int | np.ndarray)
        return (value + 1000 if isinstance(value, int) else np.zeros((7, 1), "int8")) if changes else value

    def each(self, action):
        for x in self.arrays:
            with contextlib.suppress(ndx.ClosedError, RuntimeError, ValueError, TypeError):
                action(x)
        self.litter = [ndx.array(np.full(n, -77.0)).detach() for n in (1, 3, 9, 27)]  # reuses what was freed


def fail(kind):
    raise kind("planted")


DEEDS = {
    "nothing": lambda scene: None,
    "raise": lambda scene: fail(Planted),
    "raise TypeError": lambda scene: fail(TypeError),
    "raise late": lambda scene: scene.count > 1 and fail(Planted),
    "lie": lambda scene: None,
    "close": lambda scene: scene.each(ndx.NDArray.close),
    "close scope": lambda scene: scene.scope.close() or scene.each(id),
    "close tape": lambda scene: scene.collector.close(),
    "shrink": lambda scene: scene.each(lambda x: x.intern(ndx.zeros((1,) * (x.ndim % 3 + 1), "int8"))),
    "make sparse": lambda scene: scene.each(lambda x: x.intern(ndx.ones((2, 2)).to_sparse("coo"))),
    "write": lambda scene: scene.each(lambda x: x.fill(1000)),
    "empty lists": lambda scene: [items.clear() for items in scene.lists],
    "grow lists": lambda scene: scene.count < 4 and [items.extend(items[:3] * 9) for items in scene.lists],
}

# ---- Objects that call `strike` when they are read, and then stand for `value` ----


class Actor:
    def __init__(self, strike, value):
        self.strike, self.value = strike, value


def reading(convert):
    return lambda self, *args, **kwargs: convert(self.strike(self.value))


class Index(Actor):
    __index__ = reading(int)


class Number(Actor):
    __float__, __int__, __complex__, __bool__ = map(reading, (float, int, complex, bool))


class Sequence(Actor):
    __iter__ = reading(iter)

    def __len__(self):
        return self.strike(len(self.value))

    def __getitem__(self, index):
        return self.strike(self.value[index])


class Array(Actor):
    __array__ = reading(np.asarray)


class Interface(Actor):
    @property
    def __array_interface__(self):
        self.lent = [*getattr(self, "lent", ()), np.asarray(self.strike(self.value))]
        return self.lent[-1].__array_interface__


class Tensor(Actor):
    def __dlpack__(self, **options):
        return self.strike(self.value).__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class DType(Actor):
    dtype = property(reading(np.dtype))


class Adapter(ndx.NDArrayAdapter):
    def __init__(self, strike, value):
        self.strike, self.value, self.shape, self.dtype = strike, value, value.shape, value.dtype

    __array__ = reading(np.asarray)


class Mortal(Actor):
    """Lends memory whose release does the deed."""

    def __array__(self, dtype=None, copy=None):
        owner = type("Owner", (bytearray,), {"__del__": lambda _: quietly(self.strike)})(self.value.tobytes())
        return np.frombuffer(owner, self.value.dtype).reshape(self.value.shape)


def quietly(strike):
    with contextlib.suppress(Planted, TypeError):
        strike()


ACTORS = [Index, Number, Sequence, Array, Interface, Tensor, DType, Adapter, Mortal]
LENDERS = ["Array", "Interface", "Tensor", "Adapter", "Mortal"]


def disguises(source):
    """Source texts for the same value, with an actor in it."""
    if re.fullmatch(r"A\([^A]*\)", source) and "sparse" not in source:
        plain = "values" + source[1:]
        yield from (f"{actor}({plain})" for actor in LENDERS)
        if "(())" not in source:
            yield from (f"nest({plain}, {actor})" for actor in ("Index", "Number", "Array"))
            yield f"Sequence({plain}.tolist())"
    elif source.startswith("["):
        yield f"Sequence({source})"
        yield from (f"L({source.replace('A(', f'lent({actor}, ', 1)})" for actor in LENDERS)
    elif source.startswith(("(", "slice")) and "lambda" not in source:
        inner = re.sub(r"(?<!A\(\()\b\d\b", r"Index(\g<0>)", source)
        yield inner
        if source.startswith("("):
            yield from (f"L({inner})", f"Sequence({source})")
    elif source == "'float32'":
        yield f"DType({source})"
    elif re.fullmatch(r"[\d.]+|True", source):
        yield from (f"{actor}({source})" for actor in ("Index", "Number"))


def endless(width):
    items = []
    items += [items] * width
    return items


@functools.cache
def deep(depth, kind=list):
    return functools.reduce(lambda inner, _: kind([inner]), range(depth), 1)


def loop():
    fields = {}
    fields["self"] = fields
    return fields


NESTS = [
    "endless(1)",
    "endless(2)",
    "[A(()), endless(2)]",
    "deep(33)",
    "deep(70)",
    "deep(99999, tuple)",
    "loop()",
]

# ---- Running ----


def names_for(scene):
    def nest(a, actor):
        if a.ndim == 0:
            return actor(a[()])
        return scene.listed(nest(a[k, ...], actor) for k in range(len(a)))

    def plain(shape, dtype="float64"):
        return values(shape, dtype).copy()

    actors = {actor.__name__: functools.partial(actor, scene.strike) for actor in ACTORS}
    helpers = {f.__name__: f for f in (nest, endless, deep, loop)}
    helpers["lent"] = lambda actor, *how: actor(plain(*how))
    return namespace(ndx, A=scene.array, L=scene.listed, values=plain, **actors, **helpers)


@contextlib.contextmanager
def collecting(scene, nth):
    """Has the garbage collector run at every chance, and do the deed in its `nth` run."""
    runs = 0

    def callback(phase, _):
        nonlocal runs
        if phase == "stop" and scene.armed:
            runs += 1
            if runs == nth:
                quietly(scene.strike)
            scene.primer = [set(), set()]  # so that the next allocation is over the threshold again

    thresholds = gc.get_threshold()
    gc.callbacks.append(callback)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(callback)


def play(source, deed, mode, nth=0):
    """The summary of the result, or the exception; and how often the deed was done."""
    scene = Scene(deed)
    scene.recording = mode == "recording"
    code, names = compile(source, "<case>", "eval"), names_for(scene)
    state = {"recording": scene.collector, "debug": ndx.debug(), "small": contextlib.nullcontext()}
    try:
        with scene.scope, state.get(mode) or tuned(lazy_size=0):
            with collecting(scene, nth) if nth else contextlib.nullcontext():
                result = eval(code, names)
            scene.armed = False
            outcome = summary(
                ndx.stop_gradient(result) if ndx._core.gradients.is_recorded(result) else result
            )
    except Exception as error:
        assert not isinstance(error, SystemError), repr(error)
        outcome = error.with_traceback(None)
    scene.armed = False
    for witness, want in scene.witnesses:
        assert np.array_equal(witness, want), "an earlier copy of an operand has changed"
    return outcome, scene.count


def check(source, deed, mode, nth, progress):
    got, count = play(source, deed, mode, nth)
    if count and deed in ("close", "close scope") and not isinstance(got, Exception):
        want, _ = play(source, "nothing", mode)
        assert agree(got, want) or re.search(UNPREDICTABLE, source), f"gives {got}, not {want}"


def cases_of(calls, rng):
    def case(source, deed, nth=0):
        mode = rng.choice(["small", "pending", "recording", "debug"])
        return f"play({source!r}, {deed!r}, {mode!r}, {nth})", functools.partial(
            check, source, deed, mode, nth
        )

    deeds = list(DEEDS)[1:]
    for call in calls:
        for disguise in disguises(call.arguments[call.varied]):
            fitting = [deed for deed in deeds if "lists" not in deed or disguise.startswith(("L(", "nest"))]
            yield from (case(call.source(disguise), deed) for deed in rng.sample(fitting, 4))
    for source in dict.fromkeys(call.source(nest) for call in calls for nest in NESTS):
        yield case(source, "nothing")
    for source in dict.fromkeys(call.source() for call in calls):
        yield from (case(source, deed, rng.randint(1, 12)) for deed in ("close", "close scope", "shrink"))


main = functools.partial(sweep, cases_of)

if __name__ == "__main__":
    main(*sys.argv[1:])
