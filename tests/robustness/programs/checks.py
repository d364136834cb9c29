"""What every program must give: NumPy's answers, the same bits however it runs, true gradients, no leak."""

import collections
import contextlib
import gc
import random
import re
import warnings

import numpy as np

import ndx
from tests.support import threads, tuned

from .interpreter import Interpreter, bits, data, is_open, is_sparse, operands_of, target_of
from .mirror import audited_step
from .statements import grow

NEVER = 1 << 60
tally = collections.Counter()  # how often each check came to a verdict


@contextlib.contextmanager
def setting(count, thresholds):
    with threads(count), tuned(**thresholds):
        yield


def settings(seed, large):
    """Counts of threads and thresholds: the defaults, interpreted, machine code, and all at random."""
    pick = random.Random(seed).choice
    lazy = {} if large else {"lazy_size": 0}
    mixed = {
        "lazy_size": pick([0, 0, 4, 40, 8192]),
        "max_steps": pick([2, 4, 16, 512]),
        "orphan_bytes": pick([0, 32 << 20]),
        "tile_bytes": pick([0, 4096, 56 << 10]),
        "task_size": pick([100, 700, 3000]) * (30 if large else 1),
        "stream_bytes": pick([0, 12 << 20]),
        "slab_bytes": pick([1, 100, 512 << 10]),
        "cost_scale": 100_000,
        "jit_work": pick([0, NEVER]),
    }
    return [(2, {}), (1, lazy | {"jit_work": NEVER}), (1, lazy | {"jit_work": 0}), (pick([2, 3]), mixed)]


def assert_same_trace(got, want, how):
    for ours, theirs in zip(got, want, strict=True):
        if ours != theirs:
            detail = f"{ours[1:]}, not {theirs[1:]}"
            if (
                isinstance(ours[-1], bytes)
                and isinstance(theirs[-1], bytes)
                and len(ours[-1]) == len(theirs[-1])
            ):
                a, b = (np.frombuffer(t[-1], np.uint8) for t in (ours, theirs))
                k = np.flatnonzero(a != b)[0] // np.dtype(ours[1]).itemsize
                detail = "{}, not {}".format(*(np.frombuffer(t[-1], t[1], k + 1)[k] for t in (ours, theirs)))
            raise AssertionError(f"differs from the eager run\n{how}\n{theirs[0]}: {detail}")


def traced(program, step=Interpreter.step):
    with Interpreter() as interpreter:
        for statement in program:
            try:
                step(interpreter, statement)
            except Exception as error:
                error.add_note(statement)
                raise
        interpreter.finish()
    return interpreter.trace


def traced_under_budget(program, seed):
    """Leaves each statement little room. One that is refused has changed nothing, so it is run again."""
    rng, limit = random.Random(seed), 1 << 24

    def step(interpreter, statement):
        sizes = [interpreter.words[n].nbytes for n in operands_of(statement) if n in interpreter.words]
        room, shown = int(max(sizes, default=1000) * rng.uniform(0, 4)), len(interpreter.trace)
        if "flipped" in statement or not 0 < room < limit - budget.live_bytes:  # that one writes, and goes on
            return interpreter.step(statement)
        with budget._visit():
            ballast = ndx.empty(limit - budget.live_bytes - room, "uint8")
        with contextlib.suppress(ndx.BudgetError), ballast:
            return interpreter.step(statement)
        tally["refusals by a budget"] += 1
        del interpreter.trace[shown:]
        return interpreter.step(statement)

    with ndx.Scope(limit=limit) as budget:
        return traced(program, step)


def check_values(program, seed, large):
    with ndx.eager():
        want = traced(program, audited_step)
    for count, thresholds in settings(seed, large):
        with setting(count, thresholds):
            assert_same_trace(traced(program), want, f"{count} threads, {thresholds}")
    if not large:
        with setting(1, {"lazy_size": seed % 2 * 40}):
            assert_same_trace(traced_under_budget(program, seed), want, "under a budget")


# ---- Gradients ----


def recipes_of(program):
    """The arguments of the `source` calls that give floats."""
    found = [eval(text) for line in program for text in re.findall(r"source\((.*, \d+)\)", line)]
    return list(dict.fromkeys(recipe for recipe in found if np.dtype(recipe[1]).kind in "fc"))


class Loss:
    """A program as a function from its sources to a weighted sum of the finite floats that it leaves."""

    def __init__(self, program):
        self.program, self.recipes = program, recipes_of(program)
        self.start = [data(*recipe) for recipe in self.recipes]

    def __call__(self, sources):
        given = dict(zip(self.recipes, sources, strict=True))
        total, self.refused, self.narrow = ndx.zeros(()).sum(), [], False
        with Interpreter(lambda *r: given[r].copy() if r in given else ndx.array(data(*r))) as interpreter:
            for k, statement in enumerate(self.program):
                raised = interpreter.step(statement)
                if raised and raised[0] is not NameError:
                    self.refused.append(k)
                elif not raised and target_of(statement):
                    self.narrow |= interpreter.words[target_of(statement)].dtype.char in "efF"
            for name, x in sorted(interpreter.arrays.items()):
                if name[0] == "v" and is_open(x) and x.dtype.kind in "fc":
                    x = x.to_dense() if is_sparse(x) else x
                    weights = data(x.shape, x.dtype, "smooth", int(name[1:]))
                    total = total + (ndx.where(ndx.isfinite(x), x, 0) * weights).real.sum()
        self.trace = interpreter.trace
        return total

    def by_transformation(self):
        return ndx.value_and_grad(self)([ndx.array(a) for a in self.start])

    def by_collector(self):
        sources = [ndx.array(a) for a in self.start]
        for x in sources:
            x.attach_gradient()
        with ndx.GradientCollector() as collector:
            value = self(sources) + sum(x.reshape(-1)[:0].real.sum() for x in sources)
            collector.backward(value)
        return value, [x.grad for x in sources]

    def gradient_trace(self, way):
        value, gradients = way(self)
        return self.trace + [
            (f"gradient {k}", x.dtype.name, bits(x)) for k, x in enumerate([value, *gradients])
        ]


def check_slope(loss):
    """Compares with finite differences, where those of two steps and both sides agree among themselves."""
    value, gradients = loss.by_transformation()
    while loss.refused:  # what has no gradient raises, and so must not run for the differences either
        loss.program = [line for k, line in enumerate(loss.program) if k != loss.refused[0]]
        value, gradients = loss.by_transformation()
    ways = [data(a.shape, a.dtype, "smooth", 1000 + k) for k, a in enumerate(loss.start)]
    terms = [(np.asarray(g).conj() * way).real for g, way in zip(gradients, ways, strict=True)]
    found, size = sum(t.sum() for t in terms), sum(np.abs(t).sum() for t in terms)
    if loss.narrow or not size + abs(float(value)) < 1e8:  # among huge values, a step is no longer short
        return

    def slope(step):
        moved = loss([ndx.array(a + step * way) for a, way in zip(loss.start, ways, strict=True)])
        return (float(moved) - float(value)) / step

    for step in (1e-6, 1e-8):  # the shorter step crosses fewer kinks, but rounds more
        slopes = [slope(k * step) for k in (1, -1, 7, -7)]
        rounding, measured = 1e-14 / step * (abs(float(value)) + 1), (slopes[0] + slopes[1]) / 2
        if not np.ptp(slopes) <= 1e-3 * abs(measured) + rounding:
            return
        if abs(found - measured) <= np.ptp(slopes) / 2 + 1e-6 * size + 10 * rounding:
            tally["gradients measured"] += bool(size)
            return
    raise AssertionError(f"a wrong gradient\n{found}, but differences give {measured}")


def check_gradients(program, seed, large, smooth):
    loss = Loss(program)
    if not loss.recipes:
        return
    way = Loss.by_collector if seed % 2 else Loss.by_transformation
    with ndx.eager():
        want = loss.gradient_trace(way)
    for count, thresholds in settings(seed, large)[2:]:
        with setting(count, thresholds):
            assert_same_trace(loss.gradient_trace(way), want, f"gradients, {count} threads, {thresholds}")
    tally["gradients compared"] += 1
    if smooth:
        check_slope(loss)


# ---- A seed's program, and all its checks ----


def is_smooth(seed):
    return seed % 3 == 0


def sizes_for(seed):
    """Now and then past the default thresholds: for laziness, for threads, and for streaming."""
    if seed % 1000 == 998:
        return 1_600_000, 2_000_000
    return (70_000, 300_000) if seed % 100 in (98, 99) else (8192, 40_000) if seed % 100 > 87 else (0, 3000)


def program_for(seed):
    sizes = sizes_for(seed)
    with warnings.catch_warnings(action="ignore"):
        return grow(seed, is_smooth(seed), sizes, 15 if sizes[0] > 10**6 else 25 if is_smooth(seed) else 40)


def in_use():
    memory = ndx.memory()
    return memory.live_bytes, memory.arrays


def check(program, seed):
    large, before = sizes_for(seed)[0] > 0, in_use()
    with warnings.catch_warnings(action="ignore"):
        check_values(program, seed, large)
        if is_smooth(seed) or seed % 5 == 0:
            check_gradients(program, seed, large, is_smooth(seed))
    if any(now > then for now, then in zip(in_use(), before, strict=True)):
        gc.collect()
        assert all(now <= then for now, then in zip(in_use(), before, strict=True)), "memory is still in use"
    tally.update(programs=1, statements=len(program))
