"""Random array programs, which run the same under NumPy and ndx.

A program is a list of statements over a dict of arrays. It is grown by running it under NumPy, so each
statement is valid. Values stay small whole numbers when `exact`, so that no order of summation can change a
result.
"""

import contextlib

import numpy as np

LENGTHS = [0] + [1, 2, 3, 3, 4, 5, 7, 16, 33, 70, 257, 600] * 3
DTYPES = ["float64", "float64", "float32", "int32", "int64", "uint8", "int16", "complex128", "bool"]
EXACT_UNARY = [
    "-{}",
    "abs({})",
    "{}.copy()",
    "{} + 1",
    "{} * 2",
    "3 - {}",
    "({} > 0)",
    "{}.real",
    "{}.imag + 0",
]
INEXACT_UNARY = ["xp.sin({})", "xp.tanh({})", "xp.exp(-abs({}))", "xp.sqrt(abs({}))", "{} / 3", "{} ** 2 / 7"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "xp.maximum({}, {})", "({} < {})", "xp.where({0} > 1, {0}, {1})"]
SHAPED_BY_VALUES = ["unique", "argwhere", ".real > 2", " != "]  # so a rounding could change a shape
REDUCTIONS = ["sum", "sum", "max", "min", "any", "all", "argmax", "argmin"]


def choose(rng, options):
    return options[rng.integers(len(options))]


def random_shape(rng):
    while True:
        shape = tuple(choose(rng, LENGTHS) for _ in range(rng.integers(1, 4)))
        if np.prod(shape) <= 50_000:
            return shape


def random_index(rng, shape):
    items = []
    for n in shape:
        start, stop = sorted(rng.integers(0, n + 1, 2))
        forms = [
            ":",
            ":",
            "1:",
            ":-1",
            "::-1",
            "::2",
            f"{start}:{stop + 1}",
            f"{stop}::-3",
            f"{start % max(n, 1)}",
        ]
        items += [choose(rng, forms)] + ["None"] * (rng.random() < 0.1)
    return ", ".join([*items, "..."])


def random_view(rng, name, shape):
    factors = [n for length in shape for n in ((2, length // 2) if length % 2 == 0 else (length,))]
    return choose(
        rng,
        [
            f"{name}[{random_index(rng, shape)}]",
            f"{name}[{random_index(rng, shape)}]",
            f"{name}.transpose({rng.permutation(len(shape)).tolist()})",
            f"{name}.reshape(-1)",
            f"{name}.reshape({tuple(factors)})",
            f"{name}.reshape({shape[::-1]})",
            f"xp.broadcast_to({name}, {(choose(rng, [2, 3, 40]), *shape)})",
        ],
    )


def random_selection(rng, name, shape):
    """An index by arrays. Its positions are distinct, so that the order of a write cannot show."""
    axis = rng.integers(len(shape) or 1)
    lead, n = ":, " * axis, shape[axis] if shape else 1
    return choose(
        rng,
        [
            f"{name}.real > 2",
            f"{name} != {name}[::-1]",
            f"{lead}xp.arange({n}) % 3 > 0",
            f"{lead}xp.arange({n})[::-2] - {n}",
            f"{lead}[-1], ..., None",
            f"xp.arange({min(shape, default=0)}), ..., xp.arange({min(shape, default=0)})[::-1]",
        ],
    )


def random_operation(rng, x, y, shape):
    """An operation that is not elementwise, and so computes its operands or writes them into its result."""
    axis = rng.integers(len(shape) or 1)
    return choose(
        rng,
        [
            f"{x}[{random_selection(rng, x, shape)}]",
            f"{x}[{random_selection(rng, x, shape)}]",
            f"xp.take_along_axis({x}, xp.argsort({x}, axis={axis}, kind='stable'), {axis})",
            f"xp.argwhere({x})",
            f"xp.concatenate([{x}, {y}, {x} * 2], axis={axis})",
            f"xp.concatenate([{x}[::-1], {x} > 1], axis={axis})",
            f"xp.stack([{x}, {y}], axis={axis})",
            f"xp.roll({x}, {rng.integers(-9, 9)}, {axis})",
            f"xp.pad({x}, (1, 2), '{choose(rng, ['constant', 'edge', 'reflect', 'wrap'])}')",
            f"xp.tile({x}, 2)",
            f"xp.repeat({x}, 2, {axis})",
            f"xp.tril({x})",
            f"xp.sort({x}, axis={axis})",
            f"xp.unique({x})",
            f"xp.median({x}.real * 1.0, axis={axis})",
            f"xp.cumsum({x}, axis={axis}) - xp.cumsum({x} * 1, axis={axis}) + {x}",
            f"xp.cumsum({x} > 4, axis={axis})",
            f"({x} > 4) @ ({y} * 1).T",
            f"({x}.T * 1) @ {x}",
            f"{x} @ {y}",
            f"xp.clip({x}.real, 1, {y}.real)",
        ],
    )


def random_ownership(rng, new, x, y):
    """A statement that runs in a scope or under fuse. Neither may change a result."""
    slot = rng.integers(3)
    return choose(
        rng,
        [
            f"{new} = scoped(lambda p, q: ((p * 2)[::-1] + q).copy().T)({x}, {y})",
            f"{new} = scoped(lambda p: p - computed(p * 2).max(axis=0))({x})",
            f"{new} = scoped(lambda p: computed(p + 1)[1:])({x})",
            f"{new} = closing({x} * 2, lambda p: p - {1 + slot})",
            f"{new} = closing(computed({x} * 2), lambda p: p.T)",
            f"{new} = fuse(lambda p, q: np.maximum(p, q) * 2 - np.sum(p > 3))({x}, {y})",
            f"{new} = xp.asarray(fuse(lambda p: np.abs(p) + 1)(outside({slot}, np.asarray({x}))))",
            f"{new} = stashing(lambda p: p * 2, outside({slot}, np.asarray({x})))",
            f"{new} = fuse(doubled_then_flipped)({x}, {x}[::-1])",
            f"{new} = xp.asarray(fuse(doubled_then_flipped)(np.asarray({x}), np.asarray({x})[::-1]))",
        ],
    )


def random_statement(rng, arrays, exact):
    names = list(arrays)
    new = f"v{rng.integers(9)}"
    kind = rng.random()
    if len(names) < 2 or kind < 0.07:
        shape = arrays[choose(rng, names)].shape if names and rng.random() < 0.6 else random_shape(rng)
        dtype, size = choose(rng, DTYPES), int(np.prod(shape))
        return f"{new} = " + choose(
            rng,
            [
                f"xp.array(data({shape}, '{dtype}', {rng.integers(99)}))",
                f"xp.array(data({shape}, '{dtype}', {rng.integers(99)}))",
                f"xp.asarray(outside({rng.integers(3)}, data({shape}, '{dtype}', 1)))",
                f"xp.full({shape}, 2, '{dtype}')",
                f"(xp.arange({size}) % 5).reshape({shape})",
            ],
        )
    x, y = choose(rng, names[-3:] if rng.random() < 0.5 else names), choose(rng, names)
    shape = arrays[x].shape
    operand = x if rng.random() < 0.7 else random_view(rng, x, shape)
    if rng.random() < 0.3:
        selection = f"{x}[{random_selection(rng, x, shape)}]"
        value = y if arrays[y].size else 2  # NumPy lets an empty value of any shape fill an empty selection
        writes = [f"{selection} = 1", f"{selection} += 1", f"{selection} = {value}", f"{x}.sort()"]
        operation = f"{new} = {random_operation(rng, x, y, shape)}"
        return choose(rng, [operation, operation, choose(rng, writes), random_ownership(rng, new, x, y)])
    if kind < 0.22:
        return f"{new} = " + choose(rng, EXACT_UNARY + ([] if exact else INEXACT_UNARY)).format(operand)
    if kind < 0.25:
        return f"{new} = {operand}.real.astype('{choose(rng, ['float64', 'float32', 'bool'])}')"
    if kind < 0.48:
        return f"{new} = " + choose(rng, BINARY).format(operand, y)
    if kind < 0.52:
        return f"{new} = {x}[1:] + {x}[:-1]"
    if kind < 0.64:
        return f"{new} = {random_view(rng, x, shape)}"
    if kind < 0.77:
        name = choose(rng, REDUCTIONS + ([] if exact else ["mean", "std"]))
        axes = tuple(axis for axis in range(len(shape)) if rng.random() < 0.5)
        axis = choose(rng, [None, *range(len(shape))]) if name.startswith("arg") else axes
        return f"{new} = {x}.{name}(axis={axis}, keepdims={rng.random() < 0.6})"
    if kind < 0.9:
        target = f"{x}[{random_index(rng, shape)}]"
        writes = [f"{target} = 3", f"{target} = {y}", f"{target} += 1", f"{x} += {y}", f"{x} -= {x}[::-1]"]
        writes += [f"{x}[1:] = {x}[:-1] * 2", f"{x}[...] = {x}.T", f"xp.add({y}, {x}, out={x})"]
        return choose(rng, writes)
    slot = rng.integers(3)
    return choose(
        rng,
        [
            f"del {x}",
            f"del {y}",
            f"wait({x}, {y})",
            f"outside({slot}, np.asarray({x}))",
            f"scribble({slot})",
            f"scribble({slot})",
            f"outside({slot}, None)",
            f"seen.append(np.array({x}))",
        ],
    )


def surroundings(xp):
    """What a program can use besides its arrays. `outside` is memory that NumPy holds and may write."""
    slots = {}

    def data(shape, dtype, seed):
        return np.asarray(np.random.default_rng(seed).integers(0, 6, shape)).astype(dtype)

    def outside(slot, array):
        slots[slot] = array
        return array

    def scribble(slot):
        if slots.get(slot) is not None and slots[slot].flags.writeable:
            slots[slot][...] = slots[slot] == 0

    def computed(array):
        wait(array)
        return array

    def closing(array, use):
        with contextlib.closing(array) if hasattr(array, "close") else contextlib.nullcontext():
            return use(array)

    def stashing(function, array):
        """What a fused function of `array` stores and does not return."""
        stash = []
        fuse(lambda p: stash.append(function(p)))(array)
        return stash[0]

    def doubled_then_flipped(first, second):
        doubled = first * 2
        second[...] = second == 0
        return doubled + first

    wait = getattr(xp, "wait", lambda *arrays: None)
    fuse, scoped = (getattr(xp, name, lambda function: function) for name in ("fuse", "scoped"))
    return {
        "fuse": fuse,
        "scoped": scoped,
        "computed": computed,
        "closing": closing,
        "stashing": stashing,
        "doubled_then_flipped": doubled_then_flipped,
        "xp": xp,
        "np": np,
        "data": data,
        "outside": outside,
        "scribble": scribble,
        "wait": wait,
        "seen": [],
    }


def is_tame(array, exact):
    if array.size > 150_000 or array.ndim > 6:
        return False
    return np.abs(array.astype(complex)).max(initial=0) <= (100 if exact else 1e6)


def grow(seed, length, exact):
    """A program of about `length` statements. Scalars are never written or exported, as NumPy's cannot be."""
    rng, program, arrays, names = np.random.default_rng(seed), [], {}, surroundings(np)
    for _ in range(4 * length):
        statement = random_statement(rng, arrays, exact)
        if not exact and any(mark in statement for mark in SHAPED_BY_VALUES):
            continue
        touched = [name for name in arrays if name in statement and isinstance(arrays[name], np.generic)]
        if touched and (" = " not in statement[:5] or "reshape" in statement or "asarray" in statement):
            continue
        before = dict(arrays)
        try:
            exec(statement, names, arrays)
        except (ValueError, TypeError, IndexError, OverflowError, np.exceptions.ComplexWarning):
            continue
        if all(is_tame(array, exact) for array in arrays.values()):
            program.append(statement)
        elif " = " in statement[:5] and "flipped" not in statement and "outside" not in statement:
            arrays.clear()
            arrays.update(before)
        else:
            break
        if len(program) == length:
            break
    return program


def run(program, xp):
    """Everything that the program saw or left behind, as NumPy arrays."""
    arrays, names = {}, surroundings(xp)
    for statement in program:
        exec(statement, names, arrays)
    names["wait"](*list(arrays.values())[::2])
    return names["seen"] + [np.array(arrays[name]) for name in sorted(arrays)]
