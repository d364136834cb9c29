"""Random array programs, which run the same under NumPy and ndx.

A program is a list of statements over a dict of arrays. It is grown by running it under NumPy, so each
statement is valid. Values stay small whole numbers when `exact`, so that no order of summation can change a
result.
"""

import numpy as np

LENGTHS = [1, 2, 3, 3, 4, 5, 7, 16, 33, 70, 257, 600]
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

    wait = getattr(xp, "wait", lambda *arrays: None)
    return {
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
        touched = [name for name in arrays if name in statement and isinstance(arrays[name], np.generic)]
        if touched and (" = " not in statement[:5] or "reshape" in statement):
            continue
        before = dict(arrays)
        try:
            exec(statement, names, arrays)
        except (ValueError, TypeError, IndexError, OverflowError, np.exceptions.ComplexWarning):
            continue
        if all(is_tame(array, exact) for array in arrays.values()):
            program.append(statement)
        elif " = " in statement[:5]:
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
