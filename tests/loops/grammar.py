"""Writes functions full of loops, over numbers of every type and arrays that alias one another."""

import random

SCALAR_TYPES = "bool_ int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64 complex64 complex128"
DTYPES = [*SCALAR_TYPES.split(), *["float64"] * 8, *["int64"] * 4, "float32", "int32"]
INTEGERS = [0, 1, 1, 2, 2, 3, 4, 5, 7, 8, -1, -2, -3, 63, 64, 127, 255, 256, 1000]
EXTREME_INTEGERS = [2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**63, 3**39]
FLOATS = [0.0, 0.5, 1.0, 2.0, -1.5, 0.1, 3.7, -0.3, 1e-3, 17.25]
EXTREME_FLOATS = [
    "-0.0",
    "1e308",
    "-1e300",
    "5e-324",
    "math.inf",
    "math.nan",
    "1e39",
    "2.0**63",
    "2.5",
    "16777217.0",
]
OPERATORS = ["+", "+", "+", "-", "-", "*", "*", "*", "/", "/", "//", "%", "&", "|", "^", ">>"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
OF_A_NUMBER = [
    "abs",
    "abs",
    "int",
    "float",
    "bool",
    "complex",
    "round",
    "math.sqrt",
    "math.sin",
    "math.cos",
    "math.exp",
    "math.log",
    "math.floor",
    "math.ceil",
    "math.tanh",
    "math.fabs",
    "math.isnan",
    "math.atan",
    "math.log1p",
    "math.trunc",
    "cmath.exp",
    "np.sqrt",
    "np.exp",
    "ndx.exp",
    "np.sin",
    "np.abs",
    "np.floor",
    "np.rint",
    "np.log",
    "np.isnan",
    "np.sign",
    "np.tanh",
    "np.conj",
    "np.square",
    "np.negative",
] + [f"np.{name}" for name in SCALAR_TYPES.split()]
OF_TWO = (
    "min max min max math.hypot math.atan2 math.pow math.copysign np.maximum np.minimum np.hypot np.power"
)
OF_AN_ARRAY = (
    "abs np.abs np.sqrt np.exp np.sin np.tanh np.floor np.flip np.copy np.array np.conj np.sign np.log"
)
REDUCTIONS = ["sum", "sum", "sum", "max", "min", "mean", "any", "all", "argmax", "argmin"]
REDUCTIONS += ["prod", "std", "var"]

NUMBERS, VECTORS, MATRICES = ["x", "y", "z", "w"], ["a", "b", "c"], ["A", "B"]
NAMES = [*NUMBERS, *VECTORS, *MATRICES, "i", "j", "k", "n", "t", "u", "items", "rows", "text", "pair"]

PRELUDE = """\
import cmath, math
import numpy as np, ndx

class Box:
    def scaled(self, v, by=2):
        return v * by + self.gain

    def step(self, by, at):
        old = self.level
        self.level = self.level * 0.5 + by
        if by > 0:
            self.count += 1
        self.state = self.state[::-1] + self.scaled(1)
        self.state *= 0.5
        self.state[at] = old
        return old

    count = 0

def clamp(v, low=0, high=3.5):
    if v < low:
        return low
    return high if v > high else v

def both(p, q):
    return q, p + q

def swap(v, p, q):
    v[p], v[q] = v[q], v[p]

def bump(v, p, by):
    v[0] += by
    v[p] = v[p] * 2
    return v[0]

def total(v):
    s = 0
    for each in v:
        if each < 0:
            continue
        s += each * SCALE
    return s

def damp(v, p, by):
    v[1:] = v[:-1]
    v *= by
    v[v > 2] = 1
    return v[p]

def tail(v):
    return v[1:]

halve = lambda v: v / 2
SCALE, G = 3, 1.5
"""


class Writer:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.wildness = rng.choice([0, 0, 0.05, 0.3])
        self.dtypes = rng.choice([["float64"], ["int64", "float64"], DTYPES, DTYPES, [rng.choice(DTYPES)]])
        self.length = rng.choice([3, 4, 6, 6, 9, 20, 150])
        self.with_arrays = rng.random() < 0.6
        self.counters = []
        self.are_own = not self.with_arrays and rng.random() < 0.3  # ndx's arrays, in place of NumPy's

    def one(self, *choices):
        """One of the choices, which are texts to fill in: {n} is a number, {v} a vector, and so on."""
        return self.rng.choice(choices).format_map(self)

    def __getitem__(self, letter):
        self.budget -= 1
        makers = {"n": self.number, "i": self.index, "v": self.vector, "m": self.matrix, "c": self.condition}
        makers |= {"t": self.cube}
        words = {"o": OPERATORS, "a": OPERATORS[:10], "r": COMPARISONS, "f": OF_A_NUMBER, "g": OF_TWO.split()}
        words |= {"h": OF_AN_ARRAY.split(), "R": REDUCTIONS, "N": NUMBERS, "V": VECTORS, "M": MATRICES}
        words |= {"d": self.dtypes}
        if letter == "s":
            return self.one(
                ":", ":", "1:", ":-1", ":{i}", "{i}:", "::2", "::-1", "{i}:{i}", "{i}::-1", "1:3", ":2"
            )
        return makers[letter]() if letter in makers else self.rng.choice(words[letter])

    def literal(self):
        rng = self.rng
        if rng.random() < self.wildness:
            return f"({rng.choice(EXTREME_INTEGERS + EXTREME_FLOATS)})"
        return f"({rng.choice([*INTEGERS, *FLOATS, *FLOATS, True, 0.5 + 1j])})"

    def index(self):
        if self.counters and self.rng.random() < 0.75:
            name = self.rng.choice(self.counters)
            return self.one(
                *[f"{name} % n"] * 3, name, f"{name} - 1", f"np.int32({name}) % 3", f"-{name} // 2"
            )
        return self.one("0", "1", "2", "-1", "-2", "n - 1")

    def number(self):
        if self.budget <= 0 or self.rng.random() < 0.3:
            leaves = ["{N}"] * 6 + [self.literal()] * 3 + self.counters + ["{V}[{i}]", "{M}[{i}, {i}]"] * 2
            return self.one(
                *leaves,
                "box.gain",
                "G",
                "items[{i}]",
                "{M}[{i}][{i}]",
                "box.v[{i}]",
                "rows[{i}][1]",
                "box.level",
                "mixed[0]",
                "mixed[-1]['rate']",
            )
        if self.with_arrays and self.rng.random() < 0.3:
            return self.one(
                "np.{R}({v})", "({v}).{R}()", "np.{R}({m})", "({v} @ {v})", "np.dot({v}, {v})", "len({v})",
                "np.linalg.norm({v})", "({v})[{i}]", "({m}).shape[1]", "({m}).size", "({m})[{i}, {i}]",
                "np.count_nonzero({v})", "({m}).{R}()", "({t}).{R}()",
                "sum({v})", "max({v})", "min({v})", "max([{n}, {n}])", "pair[{i} % 2]", "C[{i}, {i}, {i}]",
                "damp({V}, {i}, {n})",
            )  # fmt: skip
        return self.one(
            *["({n} {o} {n})"] * 12, *["{f}({n})"] * 4, "{g}({n}, {n})", "{g}({n}, {n})", "(-{n})", "(~{n})",
            "({n} ** 2)", "({n} ** ({n} % 5 - 1))", "({n} << ({n} % 70))",
            "({v}[0] ** {n})", "({n} if {c} else {n})",
            "({c})", "({n} or {n})", "({n} and {n})", "max({n}, {n}, 0)",
            "clamp({n})", "clamp({n}, high={n})", "halve({n})", "box.scaled({n})", "total({v})", "({n}).real",
            "bump({V}, {i}, {n})", "divmod({n}, {n})[1]", "complex({n}, {n})", "ord(text[{i}])", "({n} % 8)",
            "({n}).imag", "({n}).conjugate()", "{V}[{i}].item()", "np.clip({n}, {n}, {n})",
            "box.step({n}, {i})",
        )  # fmt: skip

    def condition(self):
        return self.one(
            *["{n} {r} {n}"] * 6, "{n}", "not {n}", "{n} {r} {n} {r} {n}", "({n} {r} {n}) and {n}",
            "({n} {r} {n}) or ({n} {r} {n})", "text[{i}] {r} 'b'", "{N} is None", "text[{i}] in 'ab'",
            "{n} in (1, {n})", "{n} not in [0, 0.5, {n}]",
        )  # fmt: skip

    def vector(self):
        if self.budget <= 0 or self.rng.random() < 0.4:
            return self.one(
                *["{V}"] * 5, "{M}[{i}]", "{M}[:, {i}]", "{V}[{s}]", "{M}[{i}, {s}]", "box.v", "{V}[::-1]"
            )
        return self.one(
            *["({v} {a} {v})"] * 4, *["({v} {o} {n})", "({n} {a} {v})"] * 2,
            "{h}({v})", "{h}({v})", "({v} ** 2)",
            "({v} {o} {v})", "({v} ** {n})", "({v} << {n})", "(-{v})",
            "({v} {r} {n})", "np.where({v} {r} {n}, {v}, {n})", "({m} @ {v})",
            "({v} @ {m})", "np.dot({m}, {v})", "np.{R}({m}, axis=0)", "({m}).{R}(axis=1)", "({v}).copy()",
            "({v}).astype(np.{d})", "np.zeros(n)", "np.ones(n, dtype=np.{d})",
            "np.zeros_like({v})", "tail({v})",
            "np.array([{n}, {n}, {n}])", "np.maximum({v}, {n})", "({v})[order]", "({v} if {c} else {v})",
            "{V}[{V} {r} {n}]", "{M}[{M} {r} {n}]", "{M}[{i}, order]", "np.clip({v}, {n}, {n})", "({v}).real",
            "({v}).imag", "({v}).conj()", "np.cross(({v})[:3], ({v})[:3])", "({m}).ravel()",
            "({m}).flatten()",
            "np.linalg.norm({m}, axis=1)", "np.full(n, {n})", "np.asarray({v})", "C[{i}, :, {i}]", "mixed[1]",
            "np.{R}({m}, axis=0)", "({m}).{R}(axis=-1)", "box.state", "np.roll({v}, {i})", "np.diff({v})",
        )  # fmt: skip

    def matrix(self):
        if self.budget <= 0 or self.rng.random() < 0.5:
            return self.one("{M}", "{M}", "{M}", "{M}.T", "{M}[{s}, {s}]", "{M}[::-1]")
        return self.one(
            "({m} {a} {m})", "({m} {a} {v})", "({m} {o} {n})", "np.outer({v}, {v})", "({v}[:, None] {a} {v})",
            "({m} @ {m})", "np.dot({m}, {m})", "{h}({m})", "np.add.outer({v}, {v})", "({m}).copy()",
            "({m} - np.{R}({m}, axis=1, keepdims=True))", "np.zeros((n, n))",
            "np.where({m} {r} {n}, {m}, {v})", "({m}).astype(np.{d})", "np.ones_like({m})",
            "({m}).clip(0, {n})",
            "({m}).reshape(-1, n)", "np.reshape({v}, (1, -1))", "np.array([[{n}, 1], [2, {n}]])",
            "({m}).real",
            "({t})[{i}]", "({t})[..., {i}]", "({t}).{R}(axis=0)", "np.{R}({t}, axis=1)", "({t}).{R}(-1)",
            "({m})[order]", "{M}[{V}[:n] {r} {n}]", "np.eye(n)", "np.roll({m}, {i}, axis=1)", "np.diff({m})",
        )  # fmt: skip

    def cube(self):
        if self.budget <= 0 or self.rng.random() < 0.5:
            return self.one("C", "C", "C", "C.T", "C[{s}, {s}, {s}]", "C[::-1]")
        return self.one(
            "({t} {a} {t})", "({t} {a} {m})", "({v} {a} {t})", "({t} {o} {n})", "{h}({t})", "({t}).copy()",
            "({m}[:, None] {a} {m})", "({t} - np.{R}({t}, axis=1, keepdims=True))", "np.zeros_like({t})",
        )  # fmt: skip

    def simple(self):
        self.budget = self.rng.choice([2, 4, 6, 10])
        if self.with_arrays and self.rng.random() < 0.5:
            return self.one(
                "{V} = {v}", "t = {v}", "u = t", "u = {m}", "{V} {a}= {v}", "{V}[{s}] = {n}", "{V}[:] = {v}",
                "{M}[{i}] = {v}", "{M}[:, {i}] {a}= {v}", "{V}[1:] {a}= {V}[:-1]", "{V}[1:] = {V}[:-1]",
                "{V}[{s}] {o}= {n}", "{M} = {m}", "{M} {a}= {m}", "{V}, {V} = {V}, {V}", "box.v = {v}",
                "{M}[...] = {m}", "{M}[{s}, {s}] {a}= {n}", "t[0] = {n}",
                "box.v {a}= {n}", "x, y, z = {v}[:3]",
                "{V}[{s}] = {V}[{s}]", "{V}[{v} {r} {n}] = {n}", "{M}[{M} {r} {n}] {a}= {n}",
                "{V}[order] = {v}",
                "{V}[order] {a}= {n}", "{V}[a > 0] = {V}[a > 0]", "{V}[:2] = {n}, {n}",
                "{M}[{i}, :2] = [{n}, 1]",
                "u = {t}", "C[{s}] {a}= {n}", "C[:, {i}] = {m}", "C {a}= {t}", "log.append({v})",
                "u = {m}", "t = {v}",
            )  # fmt: skip
        return self.one(
            *["{N} = {n}"] * 5, *["{N} {o}= {n}"] * 3, *["{V}[{i}] = {n}", "{M}[{i}, {i}] {a}= {n}"] * 2,
            "{N}, {N} = {n}, {n}", "{N} = t = {n}",
            "{V}[{i}], {V}[{i}] = {n}, {n}", "{N}, {N} = both({n}, {n})",
            "swap({V}, {i}, {i})", "box.gain = {n}", "box.gain {a}= {n}", "G = {n}", "items[{i}] = {n}",
            "log.append({n})", "log.append(repr({n}))", "rows[{i}][0] += {n}", "assert {c}, 'no'", "u = None",
            "items[0], items[{i}] = items[{i}], {n}", "{N} = other.gain",
            "pair = {n}, {n}", "{N}, {N} = pair", "log.append(({n}, pair))", "u, pair = pair, ({n}, {n})",
            "items[{i}] {a}= {n}", "box.step({n}, {i})",
            "{N} = box.level + other.step({n}, {i})",
        )  # fmt: skip

    def block(self, depth, loops):
        return [line for _ in range(self.rng.randint(1, 4)) for line in self.statement(depth, loops)]

    def suite(self, head, depth, loops):
        return [head, *(f"    {line}" for line in self.block(depth + 1, loops))]

    def loop(self, depth, loops):
        self.budget, name = 2, "ijk"[loops]
        head = self.one(
            *["for @ in range(n):"] * 4, "for @ in range({i}, n + 1):", "for @ in range(n - 1, -1, -1):",
            "for @ in range({i}, 7, {i}):", "for @, {N} in enumerate({v}):",
            "for @, ({N}, t) in enumerate(zip({v}, {M})):",
            "for @, {N} in zip(range(9), items):", "for @ in reversed(range(1, n, 2)):",
            "for @ in (0, 2, -1):",
            "for @, {N} in enumerate(reversed({V}), 1):", "for @ in (p for p in range(3)):",
            "for @, t in enumerate(text):",
            "for @, ({N}, {N}) in enumerate(rows):", "for @ in order:", "while", "while",
        ).replace("@ ", f"{name} ", 1).replace("@,", f"{name},", 1)  # fmt: skip
        self.counters.append(name)
        lines = self.suite(head, depth, loops + 1)
        if head == "while":
            self.budget = 3
            lines[:1] = (
                f"{name} = 0",
                self.one(*[f"while {name} < n{more}:" for more in ("", " and ({c})")]),
                f"    {name} += 1",
            )
        self.counters.pop()
        return lines + (self.suite("else:", depth, loops) if self.rng.random() < 0.1 else [])

    def statement(self, depth, loops):
        roll = self.rng.random()
        self.budget = 4
        if depth < 4 and roll < 0.15 and loops < (3 if self.length < 10 else 2 if self.length < 100 else 1):
            return self.loop(depth, loops)
        if depth < 4 and 0.15 < roll < 0.27:
            lines = self.suite(self.one("if {c}:"), depth, loops)
            return lines + (self.suite("else:", depth, loops) if roll < 0.2 else [])
        if loops and 0.27 < roll < 0.31:
            return [self.one("if {c}: break", "if {c}: continue", "if {c}: continue", "if {c}: return 1")]
        if 0.31 < roll < 0.33:
            return [
                "try:",
                f"    {self.simple()}",
                "except (ArithmeticError, TypeError): log.append('caught')",
            ]
        return [self.simple()]

    def array(self, shape):
        values = self.one(
            "data", "data", "data * 40", "abs(data) + 1", "data.round()", "edges" if self.wildness else "data"
        )
        made = f"filled({values}, {shape}, np.{self['d']}, {self.rng.randrange(1000)})"
        return f"ndx.array({made})" if self.are_own else made

    def program(self):
        """Its source, of which the function `main` is to be fused; and its set-up, which is not."""
        rng, self.budget = self.rng, 0
        n = min(self.length, 20)
        setup = [f"n = {n}"]
        for name in NUMBERS:
            typed = f"np.array({self.literal()}).real.astype(np.{self['d']})[()]"
            setup.append(f"{name} = {typed if rng.random() < 0.5 else self.literal()}")
        setup += [f"A = {self.array((n, n))}", f"a = {self.array(self.length)}"]
        setup.append("B = " + rng.choice([self.array((n, n))] * 3 + ["A", "A.T", self.array((n, n)) + ".T"]))
        setup.append(f"C = {self.array((min(n, 3), n, n))}{rng.choice(['', '', '.transpose(0, 2, 1)'])}")
        for name in "bc":
            others = ["a", "a[::-1]", self.array(2 * self.length) + "[::2]", "A[0]", "B[:, 1]"]
            setup.append(f"{name} = " + rng.choice([self.array(self.length)] * 6 + others))
        setup += ["items = [x, x, x, y] * n" if rng.random() < 0.3 else "items = a.tolist()"]
        setup += [
            "rows = [[k * 0.5, k * 1.5] for k in range(n)]",
            "text = 'abcab' * 4",
            "order = np.arange(len(a))[::-1] % n",
        ]
        setup += [
            "box = Box(); box.gain, box.v, box.level, box.state = x, b, y, a * 1.0",
            "pair = x, y",
            "mixed = (z, c, dict(rate=w))",
            f"other = {rng.choice(['box', 'copy.copy(box)'])}",
            "log = []",
        ]
        body = [line for _ in range(rng.randint(1, 2)) for line in self.loop(0, 0)]
        return body, "\n".join(setup)


PARAMETERS = [*NUMBERS, *VECTORS, *MATRICES, "n", "items", "rows", "text", "order", "box", "other", "log"]
PARAMETERS += ["C", "mixed", "pair"]


def source_of(body, is_module):
    if is_module:
        return PRELUDE + "".join(f"{line.replace('return 1', 'break')}\n" for line in body)
    # The end of the `with` leaves no pending work in the frame.
    lines = ["global G", "frames.append(sys._getframe())", "with memoryview(b''):"]
    lines += [f"    {line}" for line in body]
    return PRELUDE + f"def main({', '.join(PARAMETERS)}):\n" + "".join(f"    {line}\n" for line in lines)
