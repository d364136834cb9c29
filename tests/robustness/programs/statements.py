"""Grows a program by running it, so that most statements fit their operands. A few are left to raise."""

import math
import random
import re

import numpy as np

import ndx
from tests.support import DTYPES

from .interpreter import CASES, OPS, Interpreter, is_open, is_sparse, operands_of, target_of, writes
from .mirror import largest, viewed

SMALL_LENGTHS = [0] + [1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33, 70, 257] * 3
LARGE_LENGTHS = [2, 3, 8, 31, 64, 100, 129, 256, 300, 600, 1025, 4097, 20_000]
OPERATORS = [*"++++---****//<&|%", ">=", "==", "//", "**"]
REDUCTIONS = [*["sum", "max", "mean"] * 2, "min", "any", "all", "argmax", "argmin", "std", "var", "prod"]
FORMATS = ["CSR", "COO", "ROW_SPARSE"]
SCALARS = ["0", "1", "2", "3", "-1", "0.5", "-2.5", "300", "True", "1j", "np.float32(1.5)", "np.int8(2)"]
EXACT_OPS = re.compile(
    "copy|where|add$|subtract|multiply|divide|remainder|fmod|negative|positive|abs|sign|square|conj|f?m(ax|in)|"
    "nextafter|floor$|ceil|trunc|rint|sqrt"
)
# These can show the sign or payload of a NaN, which is not promised.
SHOWS_BITS = re.compile("copysign|signbit|byte|view|field|save|encode|frombuffer|uint8_array|string|to_numpy")
# These give bare values on purpose, or read one triangle, so differences do not measure their gradient.
HIDES_SLOPE = re.compile(r"\.view|'(array|frombuffer|nan_to_num|linalg.eig(vals)?h|save\w*|NDArray.encode) ")
# The methods of Writer that make statements, and how often each is used.
SORTS = {
    "creation": 4, "operator": 10, "table_row": 14, "cast": 4, "view": 8, "reduction": 7, "pattern": 7,
    "rearrangement": 4, "order": 3, "algebra": 4, "registered": 18, "sparse": 2, "gradient": 2,
    "write": 8, "writes": 3, "ownership": 6, "outside": 5, "control": 5,
}  # fmt: skip


class Writer:
    """Makes up statements for the arrays that a program has so far. A `smooth` one suits differences."""

    def __init__(self, seed, smooth, sizes):
        self.rng, self.smooth, self.sizes = random.Random(seed), smooth, sizes
        self.pick, self.below = self.rng.choice, self.rng.randrange
        self.lengths, self.queue = (), []
        while not sizes[0] <= math.prod(self.lengths) <= sizes[1] or not self.lengths:
            lengths = LARGE_LENGTHS if sizes[0] else SMALL_LENGTHS[1:] if smooth else SMALL_LENGTHS
            self.lengths = [self.pick(lengths) for _ in range(self.pick([1, 1, 2, 2, 2, 2, 3, 3, 4]))]
            if self.chance(0.3):
                self.lengths[0] = self.lengths[-1]
        floats = [self.pick(["float32", "float64"])] * self.pick([1, 8])
        self.dtypes = ["float64"] * 4 + ["complex128"] if smooth else floats + self.rng.sample(DTYPES, 3)
        self.kinds = ["smooth"] if smooth else self.pick([["whole"], ["smooth"], ["whole", "smooth", "wild"]])
        # Each program leans on a few sorts of statement, so that long runs of one sort come up.
        self.sorts = {sort: weight * self.pick([0.1, 1, 1, 3]) for sort, weight in SORTS.items()}
        if smooth:
            del self.sorts["outside"]

    def chance(self, p):
        return self.rng.random() < p

    def statement(self, interpreter):
        if self.queue and self.chance(0.8):
            return self.queue.pop()
        self.depth = len(interpreter.scopes)
        everything = interpreter.arrays
        self.outsiders = [name for name in everything if name[0] == "n"]
        self.arrays = {
            n: x for n, x in everything.items() if n[0] == "v" and (is_open(x) or self.chance(0.05))
        }
        names = list(self.arrays)
        self.new = f"v{self.below(10)}"
        if len(names) < 2:
            return self.creation(None, None)
        previous = interpreter.trace[-1][0]
        sort = self.rng.choices(list(self.sorts), self.sorts.values())[0]
        # Work goes on from the latest result. What may change memory aims at that result's operands.
        endangers = sort in ("write", "outside", "ownership") and self.chance(0.6)
        latest = self.pick(operands_of(previous) or [None]) if endangers else target_of(previous)
        x = latest if latest in names and (endangers or self.chance(0.6)) else self.pick(names)
        if self.chance(0.3):
            self.new = x
        self.shape, self.ndim = self.arrays[x].shape, len(self.arrays[x].shape)
        self.axis = self.below(-self.ndim, self.ndim) if self.ndim else None
        if not is_open(self.arrays[x]):
            sort = self.pick(["operator", "view", "reduction"])
        elif is_sparse(self.arrays[x]) and self.chance(0.7):
            sort = "sparse"
        return getattr(self, sort)(x, self.partner(x))

    # ---- Parts of statements ----

    def partner(self, x):
        def fits(shape):
            return all(m == n or 1 in (m, n) for m, n in zip(shape[::-1], self.shape[::-1], strict=False))

        return self.pick([name for name, y in self.arrays.items() if fits(y.shape) or self.chance(0.03)])

    def kind(self, *names):
        return "".join(self.arrays[name].dtype.kind for name in names if name in self.arrays)

    def axes(self):
        some = tuple(k for k in range(self.ndim) if self.chance(0.5))
        return self.pick([None, some, some, self.axis, self.axis])

    def index(self):
        items = []
        for n in self.shape:
            start, stop = sorted(self.below(n + 1) for _ in range(2))
            forms = [
                ":",
                ":",
                ":",
                "1:",
                ":-1",
                "::-1",
                "::2",
                f"{start}:{stop + 1}",
                f"{stop}::-3",
                str(start - 1),
            ]
            items += [self.pick(forms)] + ["None"] * self.chance(0.05)
        return ", ".join([*items, "..."] if self.chance(0.7) or not items else items)

    def selection(self, x):
        """An index by arrays. Its positions are distinct, so that the order of a write cannot show."""
        axis = self.axis % self.ndim if self.ndim else 0
        lead, n, least = ":, " * axis, (*self.shape, 1)[axis], min(self.shape, default=0)
        return self.pick([
            f"{x}.real > 1",
            f"{x} != {x}[::-1]",
            f"{lead}xp.arange({n}) % 3 > 0",
            f"{lead}xp.arange({n})[::-2] - {n}",
            f"{lead}[-1], ..., None",
            f"{lead}[0, {n}]",
            f"xp.arange({least}), ..., xp.arange({least})[::-1]",
        ])  # fmt: skip

    def cast_tag(self, name, dtype):
        """C leaves open what a float becomes in an integer that cannot hold it."""
        x = self.arrays.get(name)
        if is_open(x) and ndx.isscalar(x) and np.dtype(dtype).kind in "iu":
            return "  # own"  # NumPy refuses to store a scalar that does not fit, though it casts an array
        if x is None or x.dtype.kind not in "fc" or np.dtype(dtype).kind not in "iu" or not is_open(x):
            return ""
        values = viewed(x).real
        return "" if ((values >= 0) & (values <= 127)).all() else "  # shape"

    # ---- Statements ----

    def creation(self, x, y):
        shape = list(self.lengths)
        if self.chance(0.4):
            shape = self.pick([shape[::-1], shape[1:], [1 if self.chance(0.5) else n for n in shape]])
        shape, dtype, size = tuple(shape), self.pick(self.dtypes), math.prod(shape)
        recipe = f"'{dtype}', '{self.pick(self.kinds)}', {self.below(99)}"
        return f"{self.new} = " + self.pick([
            *[f"source({shape}, {recipe})"] * 6,
            f"source({shape[::-1]}, {recipe}).T",
            f"xp.full({shape}, 2, '{dtype}')",
            f"(xp.arange({size}) % 5).astype('{dtype}').reshape({shape})",
            f"xp.linspace(0, 2, {size}, dtype='{dtype}').reshape({shape})",
            *[f"drawn({shape}, 'float{self.pick([32, 64])}', {self.below(99)})"] * (not self.smooth),
        ])  # fmt: skip

    def operator(self, x, y):
        other = y if self.chance(0.7) else self.pick(SCALARS)
        a, b = (x, other) if self.chance(0.7) else (other, x)
        symbol = self.pick(OPERATORS)
        rounds = symbol in ("//", "**") or (symbol in "*/" and ("c" in self.kind(x, y) or other == "1j"))
        tag = "  # close" if rounds else ""
        if symbol == "**" and self.kind(x) == "b":  # NumPy's dtype depends on the exponent's value
            tag = "  # own"
        if self.chance(0.1) and symbol not in "<>==" and not ndx.isscalar(self.arrays[x]):
            return f"{x} {symbol}= {other}{tag}"
        return f"{self.new} = ({a}) {symbol} {b}{tag}"

    def table_row(self, x, y):
        name = self.pick(list(OPS))
        others = [y if self.chance(0.8) else self.pick(SCALARS[:7]), self.partner(x)]
        operands = [f"{x}.real > 1", x, y] if name == "where" else [x, *others][: OPS[name].nin]
        exact = EXACT_OPS.match(name) and "c" not in self.kind(x, y)
        tag = "  # own" if not isinstance(getattr(np, name, None), np.ufunc) else "" if exact else "  # close"
        if name == "reciprocal" and self.kind(x) in "biu":  # NumPy leaves 1 / 0 to the processor
            tag = "  # shape"
        call = f"op.{name}({', '.join(operands)}"
        if name == "where" or self.chance(0.75):
            return f"{self.new} = {call}){'' if name == 'where' else tag}"
        if self.chance(0.2) and name != "abs":  # NumPy's takes no dtype for complex numbers
            return f"{self.new} = {call}, dtype='{self.pick(self.dtypes)}'){tag}"
        out = self.pick([x, self.partner(x)])
        mask = self.pick(["", f", where={self.partner(x)}.real > 1", f", where={out} != 0"])
        if mask and self.kind(out) == "c" and self.kind(x) != "c":  # NumPy can drop parts that it should keep
            tag = "  # own"
        if mask:  # NumPy 2.4 crashes on a masked comparison of unsigned integers with a negative one
            call = call.replace(", -1", ", 1")
        return None if ndx.isscalar(self.arrays[out]) else f"{call}, out={out}{mask}){tag}"

    def cast(self, x, y):
        dtype = self.pick(self.dtypes if self.smooth or self.chance(0.5) else DTYPES)
        return f"{self.new} = " + self.pick([
            f"{x}.astype('{dtype}'){self.cast_tag(x, dtype)}",
            f"{x}.astype('{dtype}', order='F'){self.cast_tag(x, dtype)}",
            f"{x}.copy()",
            f"{x}.real",
            f"{x}.imag + 0",
            f"{x}.imag  # own",
            f"xp.conj({x}).copy('F')",
        ])  # fmt: skip

    def view(self, x, y):
        factors = tuple(m for n in self.shape for m in ((2, n // 2) if n % 2 == 0 else (n,)))
        return f"{self.new} = " + self.pick([
            *[f"{x}[{self.index()}]"] * 3,
            *[f"{x}.transpose({self.rng.sample(range(self.ndim), self.ndim)})"] * 2,
            f"{x}.reshape(-1)",
            f"{x}.reshape({factors})",
            f"{x}.reshape({self.shape[::-1]})",
            f"{x}.diagonal({self.below(-1, 2)})",
            f"{x}.view('{self.pick(['uint8', 'int16', 'int64'])}')",
            f"xp.flip({x}, {self.axis})",
            f"windows({x}, {self.below(1, 5)}, {self.axis})",
            f"xp.broadcast_to({x}, {(self.pick([1, 2, 3, 40]), *self.shape)})",
        ])  # fmt: skip

    def reduction(self, x, y):
        name = self.pick(REDUCTIONS)
        axis = self.pick([None, self.axis]) if name.startswith("arg") else self.axes()
        mask = f", where={x} != 1" if name in ("sum", "any") and self.chance(0.1) else ""
        if name in ("sum", "mean") and self.chance(0.15):
            mask += self.pick([", dtype=complex", ", dtype=float" if self.smooth else ", dtype='float32'"])
        if name in ("sum", "max", "min") and self.chance(0.1):
            mask += ", initial=1"
        tag = "  # shape" if name == "prod" and self.kind(x) in "fc" else self.sum_tag(x)
        tag = tag if name in ("sum", "mean", "std", "var", "prod") else ""
        return f"{self.new} = {x}.{name}(axis={axis}, keepdims={self.chance(0.6)}{mask}){tag}"

    def sum_tag(self, *names):
        """NumPy's sums of float16 drift too far to be a reference."""
        return "  # shape" if any(self.arrays[name].dtype == "float16" for name in names) else "  # about"

    def pattern(self, x, y):
        """What the planner treats apart: bands, stencils, transposed panels and long chains."""
        kept = f"axis={self.pick([-1, -1, self.axis])}, keepdims=True"
        return f"{self.new} = " + self.pick([
            f"{x} - {x}.max({kept})",
            *[f"(lambda p: p / p.sum({kept}))(xp.exp(xp.sin({x})))  # own"] * 2,
            f"({x} - {x}.mean({kept})) / xp.sqrt({x}.var({kept}) + 1) * {y}  # own",
            f"xp.special.{self.pick(['softmax', 'log_softmax'])}({x}, axis={self.axis})  # own",
            f"xp.special.{self.pick(['gelu', 'relu', 'mish', 'elu'])}({x})  # own",
            f"{x}[1:] + {x}[:-1]",
            f"{x}[1:-1, 2:] + {x}[1:-1, :-2] + {x}[2:, 1:-1] + {x}[:-2, 1:-1]",
            f"(lambda p: p[..., 2:] - p[..., :-2] + p[..., 1:-1])(xp.sin({x}))  # own",
            f"{x} + {x}.T.copy().T",
            f"{x}.T + {x}.T.copy()",
            f"{x}[..., None] + {y}[..., :3, None].swapaxes(-1, -2)[..., :1, :]",
            f"sum(({x} + k for k in range({self.pick([3, 20, 70])})), {y})",
            f"xp.where({x}.real > 1, {x} + 2, {y})",
            f"xp.clip({x}.real, 1, {y}.real)",
        ])  # fmt: skip

    def rearrangement(self, x, y):
        axis = self.axis
        return f"{self.new} = " + self.pick([
            *[f"{x}[{self.selection(x)}]"] * 3,
            f"xp.take({x}, [0, -1, 0], {axis})" + "  # own" * (0 in self.shape),  # NumPy checks no index then
            f"{x}.reshape(-1)[({y}.real > 1).cumsum() % {self.arrays[x].size}]",
            f"{x}.flat[{self.pick(['1::3', '::-1', '[0, -1]'])}]",
            f"xp.add.outer({x}.reshape(-1)[:9], {y})",
            f"np.where({x} != 1, np.roll({y}, 1), np.flip({x}))",
            f"xp.concatenate([{x}, {y}, {x} + 2], axis={axis})",
            f"xp.concatenate([{x}[::-1], {x}.real > 1], axis={axis})",
            f"xp.stack([{x}, {y}], axis={axis})",
            f"xp.roll({x}, {self.below(-9, 9)}, {axis})",
            f"xp.pad({x}, (1, 2), '{self.pick(['constant', 'edge', 'reflect', 'wrap'])}')",
            f"xp.roll({x} + {y}, 1, {axis}) + xp.roll(xp.roll({x}, -1, 0), 2, {axis})",
            f"xp.pad({x} + 1, {self.below(5)}, 'symmetric')[{self.index()}]",
            f"xp.stack([{x} + k for k in range({self.pick([3, 4, 10, 30])})], axis={axis})",
            f"xp.diff({x}, axis={axis}, prepend=1, append={x})",
            f"{x}.reshape(-1)[(({y}.real > 1) * 3 - 1).astype('int8')] + {y}",
            f"xp.take({x}, xp.arange({x}.size)[::-1] * 7, mode='wrap').reshape({x}.shape) + {x}",
            f"({x} + {y})[({x} + {y}).real > 1] + 1",
            f"{x}[({y}.real > 1).reshape(-1)[:50] * 2 - 1] + 1",
            f"xp.tile({x}, 2)",
            f"xp.repeat({x}, 2, {axis})",
            f"xp.tril({x})",
            f"xp.argwhere({x})",
        ])  # fmt: skip

    def order(self, x, y):
        """Sorts, sets and scans."""
        axis = self.axis
        return f"{self.new} = " + self.pick([
            f"xp.sort({x}, axis={axis}, kind='stable')",
            f"xp.argsort({x}, axis={axis}, kind='stable')",
            f"xp.take_along_axis({x}, xp.argsort({x}, axis={axis}, kind='stable'), {axis})",
            f"xp.top_k({x}, 2)[{self.below(2)}]  # own",
            f"xp.partition({x}, 1, {axis})  # own",
            f"xp.searchsorted(xp.sort({x}, None), {y})",
            f"xp.unique({x}.real)",
            f"xp.unique({x}.real, return_counts=True)[1]",
            f"xp.isin({x}, {y}.reshape(-1)[:9])",
            f"xp.histogram({x}.real + 0.0, {self.pick(['7, (-1, 6)', '[-1, 0.5, 1, 4]'])})[0]",
            f"xp.bincount(({x}.real > 1).reshape(-1) * 3 + 1)",
            f"xp.median({x}.real, axis={axis}){self.sum_tag(x)}",
            f"xp.cumsum({x}, axis={axis}){self.sum_tag(x)}",
            f"xp.cumsum({x}.real > 1, axis={axis})",
            f"xp.cumprod({x}, axis={axis})  # shape",
            f"xp.diff({x}, axis={axis})",
        ])  # fmt: skip

    def algebra(self, x, y):
        """Products, factorisations and transforms."""
        tag, axis = self.sum_tag(x, y), self.axis
        forms = [
            f"xp.fft.{self.pick(['fft', 'ifft', 'rfft', 'irfft'])}({x}, axis={axis}){tag}",
            f"xp.fft.{self.pick(['fft2', 'ifftn', 'rfft2'])}({x}){tag}",
            f"xp.linalg.norm({x}, axis={axis}){tag}",
            f"({x} + 1) @ {x}[{'0, ' * (self.ndim - 1)}:]{tag}",
            f"{x}[..., None, :] @ ({x} + {y})[..., None] + 1{tag}",
            f"({x}[..., :5] @ {x}[..., :3, :5].mT).max(axis={axis}){tag}",
            f"{x}[{'0, ' * (self.ndim - 2)}:, 0] @ ({x} + {y}){tag}",
            f"xp.tensordot(windows({x}, (2, 3), (0, -1)), {x}.reshape(-1)[:6].reshape(2, 3)){tag}",
            f"xp.einsum('...ij,kji', windows({x}, (2, 2), (-1, 0)), {y}.flat[:8].reshape(2, 2, 2)){tag}",
        ]
        if max(self.arrays[x].size, self.arrays[y].size) <= 40_000:
            forms += [f"{x} @ {y}{tag}", f"{x} @ {y}.T{tag}", f"{x}.T @ {x}{tag}", f"({x} != 0) @ {y}.T{tag}"]
            forms += [f"xp.einsum('...i,...i->...', {x}, {y}){tag}"]
        if (
            self.ndim > 1
            and 0 < min(self.shape) <= max(self.shape) <= 130
            and largest(viewed(self.arrays[x])) < 1e4
        ):
            forms += [
                f"xp.linalg.{self.pick(['inv', 'det', 'cholesky', 'eigvalsh'])}(gram({x})){tag}",
                f"xp.linalg.solve(gram({x}), {x}){tag}",
                f"xp.linalg.qr(regular({x}))[{self.below(2)}]  # shape",
                f"xp.linalg.svd({x}, compute_uv=False){tag}",
                f"xp.linalg.pinv(regular({x})){tag}",
            ]
        return f"{self.new} = {self.pick(forms)}"

    def registered(self, x, y):
        """Any case of a family. Some square their input's size, so it is small or like their own."""
        name, a = self.pick(list(CASES)), self.arrays[x]
        case, size = CASES[name], largest(viewed(a))
        like = self.ndim == len(case.large) and all(
            m <= n for m, n in zip(self.shape, case.large, strict=True)
        )
        if a.dtype.name not in case.dtypes or self.ndim > 3 or is_sparse(a):
            return None
        if not (like or (a.size <= 300 and max(self.shape, default=0) <= 300)):
            return None
        if "bincount" in name and size > 1e5:
            return None
        tag = "  # own" if not (size < 1e4 and a.size) else "  # shape" if case.ulps else ""
        return f"{self.new} = case('{name}', {x}{'[...]' * ndx.isscalar(a)}, {self.below(9)}){tag}"

    def sparse(self, x, y):
        a, format = self.arrays[x], self.pick(FORMATS if self.ndim == 2 else FORMATS[1:])
        if not self.ndim:
            return None
        if not is_sparse(a):
            return f"{self.new} = sparse(xp.where({x}.real > 1, {x}, xp.zeros_like({x})), '{format}')"
        tag, rows = self.sum_tag(x, y), self.shape[0]
        forms = [
            f"sparse({x}, '{format}')",
            f"dense({x})",
            f"{x}.T",
            f"{x} * {y}  # close",
            f"{x} {self.pick('+-')} {y}",
            f"{x} + {x}[::-1]",
            f"{x} / (abs(dense({y})) + 1)  # shape",
            f"{x}.sum({self.axes()}){tag}",
            f"{x}.mean({self.axes()}){tag}",
            f"{x}[{self.pick(['1:', '::-2', '0', '[0, -1, 0]', f'xp.arange({rows}) % 3 > 0'])}]",
            f"xp.{self.pick(['tanh', 'sqrt', 'abs', 'square'])}({x})  # close",
            f"xp.asarray({x}.data)  # own",
            f"{x}.with_data({x}.data[::-1] * 2)  # own",
        ]
        if max(a.size, self.arrays[y].size) <= 40_000:
            forms += [f"{x} @ dense({y}).T{tag}", f"dense({y}).T @ {x}{tag}", f"{x}.T @ dense({y}){tag}"]
        changes = [f"{y} += {x}  # own", f"{x} *= 2  # own", f"{x}.data[::2] = 3  # own"]
        return self.pick(changes) if self.chance(0.2) else f"{self.new} = {self.pick(forms)}"

    def gradient(self, x, y):
        function = self.pick([
            f"xp.sin(p * {y})",
            f"xp.tanh(p - p.mean(axis={self.axis}, keepdims=True)) * {y}",
            f"p[{self.index()}] ** 3",
            f"p[{self.selection(x)}] ** 2",
            f"xp.cumsum(p * p, {self.axis}) * {y}",
            f"xp.special.log_softmax(p, axis={self.axis}) * {y}",
        ])  # fmt: skip
        return f"{self.new} = xp.grad(lambda p: ({function}).real.sum())({x})  # own"

    def write(self, x, y):
        a = self.arrays[x]
        if ndx.isscalar(a) or is_sparse(a):
            return None
        part, chosen, tag = f"{x}[{self.index()}]", f"{x}[{self.selection(x)}]", self.cast_tag(y, a.dtype)
        value = (
            y if self.arrays[y].size else 2
        )  # NumPy lets an empty value of any shape fill an empty selection
        return self.pick([
            f"{part} = 3",
            f"{part} = {y}{tag}",
            f"{x}[...] = {y}{tag}",
            f"{part} += 1",
            f"{x} += {y}",
            f"{x} *= {y}  # close",
            f"{x} += {x} + {y}",
            f"{x} += {x} + {x}",
            f"{x} -= {x}[::-1]",
            f"{x}[1:-1] = {x}[:-2] + {x}[2:]",
            f"{x}[...] = {x} + {x}[:1] + {x}[..., -1:]",
            f"{x}[1:] = {x}[:-1] + {x}[1:]",
            f"{x}[...] = {x}.T",
            f"{x} += xp.roll({x}, 1, {self.axis})",
            f"{chosen} = 1",
            f"{chosen} += 1",
            f"{x}[{x}.real > 1] = {x}[{x}.real > 1] + {x}[::-1][{x}.real > 1]",
            f"{x}[{x} != 1] += {y}[{x} != 1]",
            f"{chosen} = {value}{tag}",
            f"xp.copyto({x}, {y}.copy(), where={x}.real > 1)",
            f"xp.copyto({x}, {x}[::-1], where={x} != 1)" if a.flags.writeable else None,
            f"op.add({x}, {x}.T, out={x}, where={x}.T != 1)  # close",
            f"{x}[{x}[::-1]] = False  # own" if a.dtype.kind == "b" else None,  # NumPy reads as it writes
            f"xp.add.at({x}, [0, -1, 0], {x}[-1].copy())" if a.flags.writeable else None,
            f"xp.max({x}[None], axis=0, out={x}[::-1])",
            f"{x}.sort(kind='stable')",
            f"{x}.real[...] = {x}.real[::-1] + 1",
            f"{x}.flat[1::2] = 1",
            f"{x}.fill(2)",
            f"xp.cumsum({x} != 0, {self.axis}, out={x})  # own",
            f"xp.clip({x}, 0, 2, out={x}[::-1])",
            f"xp.take({x}, xp.arange(len({x}))[::-1], 0, out={x})",
            f"xp.concatenate([{x}[1:], {x}[:1]], out={x})  # own",
            f"xp.matmul({x}, regular({x}.T @ {x}), out={x})  # own" if a.size < 1000 else None,
        ])  # fmt: skip

    def writes(self, x, y):
        """A run of writes to like parts of arrays, which may be deferred together."""
        arrays = self.arrays
        names = [n for n, a in arrays.items() if is_open(a) and a.shape == self.shape and not is_sparse(a)]
        names = [n for n in names if arrays[n].dtype == arrays[x].dtype and not ndx.isscalar(arrays[n])]
        if not names or not self.ndim:
            return None
        lead, half = self.pick(["", "..., "]), min(self.shape[0], self.shape[-1]) // 2
        keys = self.pick([
            ["1:-1", "1:-1", "2:", ":-2"],
            ["1:", "1:", ":-1", ":0:-1"],
            ["0:1", "1:2", "-1:"],
            [f":{2 * half}:2", f"1:{2 * half}:2"],
            [f":{half}", f"{half}:{2 * half}"],
        ])  # fmt: skip
        for _ in range(self.below(2, 6)):
            p, q, r = (f"{self.pick(names)}[{lead}{self.pick(keys)}]" for _ in range(3))
            forms = [f"{p} = {q} + {r}", f"{p} += {q} + {r}", f"{p} += {p}", f"{p} = {q}.copy()"]
            forms += [f"{p} = xp.roll({q}, 1, -1)", f"{p} = {q} + {r}[:1]", f"{self.new} = {q} + {r}"]
            self.queue.append(self.pick(forms[:2] * 2 + forms))
        return self.queue.pop()

    def ownership(self, x, y):
        """Scopes, and work that outlives one."""
        new, depth = self.new, self.below(self.depth or 1)
        forms = [
            f"{new} = scoped(lambda p, q: ((p + 2)[::-1] + q).copy().T)({x}, {y})",
            f"{new} = scoped(lambda p: p - computed(p + 2).max(axis=0))({x})",
            f"{new} = scoped(lambda p: computed(p + 1)[1:])({x})",
            f"{new} = closing({x} + 2, lambda p: p - 1)",
            f"{new} = closing(computed({x} + 2), lambda p: p.T)",
            f"{new} = xp.Collector.auto().with_scope(lambda: computed({x} + 2) + {y})  # own",
            f"{x}.intern({y} + 1)  # own",
            f"{x}.close()  # own",
        ]
        if self.depth < 4:
            forms += ["enter()  # own", "enter('8GB')  # own"] * 2
        if self.depth:
            kept = [name for name in self.arrays if self.chance(0.6)]
            forms += [f"leave({', '.join(kept)})  # own"] * 4
            forms += [f"{x}.{self.pick(['attach', 'temp_attach'])}(scope({depth}))  # own"]
            forms += [self.pick([f"{x}.detach()  # own", f"scope({depth}).close()  # own"])]
        return self.pick(forms)

    def outside(self, x, y):
        """Memory that NumPy holds and may write, with and without the promise of `fuse`."""
        new, n = self.new, f"n{self.below(3)}"
        if is_sparse(self.arrays[x]) or is_sparse(self.arrays[y]) or ndx.isscalar(self.arrays[x]):
            return None
        forms = [
            f"{n} = np.asarray({x})",
            f"np.asarray({x})[...] = 1",
            f"np.asarray(memoryview({x}))[...] = 1",
            f"{n} = np.array({x})",
            f"{n} = unaligned(np.array({x}))",
            f"{new} = pickle.loads(pickle.dumps({x}, {self.pick([4, 5])}))  # own",
            f"{n} = np.from_dlpack({x})  # own",
            f"{new} = fuse(lambda p, q: np.maximum(p, q) + np.sum(p != 3))({x}, {y})",
            f"{new} = fuse(doubled_then_flipped)({x}, {x}[::-1])",
        ]
        if self.outsiders:
            n = self.pick(self.outsiders)
            forms += [f"{n}[...] = {n} == 0", f"{new} = xp.asarray({n})"] * 3
            forms += [
                f"{new} = {x} + {n}",
                f"{new} = xp.asarray({n} + {x})",
                f"op.add({x}, {y}, out={n})",
                f"{new} = xp.from_dlpack({n})  # own",
                f"{new} = xp.asarray(fuse(lambda p: p + p + 1)({n}))  # own",
                f"{new} = stashing(lambda p: p + 2, {n})",
                f"{new} = xp.asarray(fuse(doubled_then_flipped)({n}, {n}[::-1]))",
                f"del {n}  # own",
            ]
        return self.pick(forms)

    def control(self, x, y):
        forms = [f"del {y}", f"wait({x}, {y})", f"see({x})", f"see({y})"] * 3
        return (
            self.pick([*forms, "xp.wait_all()", f"xp.explain({x}, {y})", f"{x}.wait_to_write()"]) + "  # own"
        )


def has_nan(x):
    return is_open(x) and x.dtype.kind in "fc" and np.isnan(viewed(x)).any()


def grow(seed, smooth=False, sizes=(0, 3000), length=40):
    """A program whose first arrays have between sizes[0] and sizes[1] elements."""
    writer, program, most = Writer(seed, smooth, sizes), [], 4 * sizes[1]
    with ndx.eager(), ndx.Scope(limit=10**7 + 1000 * most), Interpreter() as interpreter:
        for _ in range(4 * length):
            statement, before = writer.statement(interpreter), interpreter.arrays
            if not statement or (smooth and HIDES_SLOPE.search(statement)):
                continue
            if SHOWS_BITS.search(statement) and any(has_nan(before[name]) for name in operands_of(statement)):
                continue
            target = target_of(statement)
            try:
                raised = interpreter.step(statement)
            except MemoryError:
                continue
            if raised and not writer.chance(0.2) and "flipped" not in statement and "leave" not in statement:
                continue
            result = None if raised or not target else interpreter.words[target]
            if result is not None and not writes(statement) and (result.size > most or result.ndim > 5):
                del interpreter.words[target]
                interpreter.words.update(before)
                continue
            program.append(statement)
            if len(program) == length:
                break
    return program
