"""Elements, views and small operations of arrays. csrc/python/loops/ has the helpers and their arguments."""

import functools
import operator
from typing import Any

import numpy as np

from .assembler import AXES, DATA
from .graph import Unsupported
from .numbers import Operator
from .sequences import Sequences
from .values import (
    A_GROUP,
    ARRAY,
    NP_FLOAT,
    NP_INT,
    PY_BOOL,
    PY_FLOAT,
    PY_INT,
    Type,
    Value,
    array_type,
    scalar_type,
)

# A key is a value, a slice of values, None for a new axis, Ellipsis, or text that is written out.
Key = Any

UFUNCS = {
    operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply, operator.truediv: np.divide,
    operator.floordiv: np.floor_divide, operator.mod: np.remainder, operator.pow: np.power,
    operator.and_: np.bitwise_and, operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift, operator.rshift: np.right_shift, operator.neg: np.negative,
    operator.pos: np.positive, operator.invert: np.invert, operator.abs: np.absolute, operator.eq: np.equal,
    operator.ne: np.not_equal, operator.lt: np.less, operator.le: np.less_equal, operator.gt: np.greater,
    operator.ge: np.greater_equal,
}  # fmt: skip

_POSITION, _SLICE, _NEW_AXIS = range(3)
INTO_C_ORDER, ONLY_C_ORDER, ITS_OWN_ORDER = range(3)  # for a copy
_ANY_STRIDES, _RAISES, _AS_FUSED = 1, 2, 4
_KEEPS_AXES, _FROM_ZERO, _ANY_ORDER = 1, 2, 4
# Their bits do not depend on which of NumPy's loops runs: for any numbers, and for real ones.
_ALWAYS_EXACT = {np.add, np.subtract, np.negative, np.positive, np.conjugate}
_EXACT_IF_REAL = {
    np.multiply, np.divide, np.sqrt, np.square, np.absolute, np.floor, np.ceil, np.trunc, np.rint, np.sign,
    np.floor_divide, np.remainder, np.copysign, np.maximum, np.minimum,
}  # fmt: skip
# For real numbers the engine has these bits too, as `is_exact` says in csrc/python/fuse/work.c.
_EXACT_WHEN_FUSED = {
    np.add, np.subtract, np.negative, np.multiply, np.divide, np.square, np.absolute, np.equal, np.not_equal,
    np.less, np.less_equal, np.greater, np.greater_equal,
}  # fmt: skip


@functools.lru_cache(maxsize=4096)
def _loop_for(ufunc: np.ufunc, *given: Type) -> tuple[int, int, list[Type]]:
    """NumPy's choice of inner loop: its number, its traits, and the types of its operands and result."""
    operands = [type(t.sample) if t.is_python and t is not PY_BOOL else t.dtype for t in given]
    try:
        dtypes = ufunc.resolve_dtypes((*operands, None))
        letters = "".join(each.char for each in dtypes)
        number = ufunc.types.index(f"{letters[:-1]}->{letters[-1]}")
    except (TypeError, ValueError):
        raise Unsupported(f"it applies `{ufunc.__name__}` to {' and '.join(map(str, given))}") from None
    is_real = dtypes[0].kind != "c"
    exact = ufunc in _ALWAYS_EXACT or dtypes[-1].kind in "biu" or (is_real and ufunc in _EXACT_IF_REAL)
    raises = ufunc is np.power and dtypes[-1].kind == "i"
    as_fused = is_real and ufunc in _EXACT_WHEN_FUSED
    return number, _ANY_STRIDES * exact | _RAISES * raises | _AS_FUSED * as_fused, [*map(scalar_type, dtypes)]


def _need_numbers(name: str, *values: Value) -> None:
    for x in values:
        if x.type.dtype is None or x.type.is_own:
            raise Unsupported(f"it applies `{name}` to {x.type}")


class Arrays(Sequences):
    undoes = False  # whether writes are to be remembered, as those of an inlined function are
    has_written = False  # and whether this statement has had any such

    # ---- Elements ----

    def address(self, x: Value, positions: list[Value]) -> int:
        slot = x.slot + DATA
        for axis, position in enumerate(positions):
            slot = self.compute("index", slot, position.slot, x.slot + AXES + 2 * axis, self.failure)
        return slot

    def load(self, item: Type, address: int) -> Value:
        if not item.home:
            return Value(item, self.compute("load", address, item.number))
        part = item.number - 2 * (item.form == "c")
        made = Value(item, self.compute("float_load", address, part))
        if item.form == "c":
            self.compute("float_load", address, part, item.dtype.itemsize // 2)
        return made

    def store(self, address: int, x: Value) -> None:
        item = x.type
        if not item.home:
            self.emit("store", address, x.slot, item.number)
            return
        part = item.number - 2 * (item.form == "c")
        self.emit("float_store", address, x.slot, part)
        if item.form == "c":
            self.emit("float_store", address, x.slot + 1, part, item.dtype.itemsize // 2)

    def check_write(self, target: Value, address: int | None = None) -> None:
        """Of one element if it has an address, and else of any."""
        if not target.type.is_writable:
            raise Unsupported("it writes a read-only array")
        if not self.undoes:
            return
        self.has_written = True
        if address is None:
            self.help("remember_all", target)
        else:
            self.help("remember", Value(PY_INT, address), target.type.dtype.itemsize)

    # ---- Views ----

    def picks_element(self, x: Value, keys: list[Key]) -> bool:
        return len(keys) == x.type.ndim and all(type(k) is Value and k.type is PY_INT for k in keys)

    def subscript(self, x: Value, keys: list[Key]) -> Value:
        if self.picks_element(x, keys):
            return self.load(x.type.item, self.address(x, keys))
        picked = self.picked(x, keys, may_be_rows=True)
        return self.take(*picked) if picked else self.view(x, keys)

    def view(self, x: Value, keys: list[Key]) -> Value:
        args: list[Any] = []
        ndim, spare = x.type.ndim, x.type.ndim - sum(k is not None and k is not ... for k in keys)
        for key in keys:
            if key is None:
                args, ndim = [*args, _NEW_AXIS, -1, -1, -1], ndim + 1
            elif key is ...:
                args += [_SLICE, -1, -1, -1] * spare
            elif type(key) is slice:
                args += _SLICE, key.start or -1, key.stop or -1, key.step or -1
            elif type(key) is Value and key.type is PY_INT:
                args, ndim = [*args, _POSITION, key, -1, -1], ndim - 1
            else:
                raise Unsupported("it has such a mask or array of positions as only NumPy takes")
        if spare < 0 or not ndim or sum(k is ... for k in keys) > 1 or keys in ([], [...]):
            raise Unsupported("its subscript does not suit the array")
        made = self.room(array_type(x.type.dtype, ndim, x.type.is_writable))
        self.help("view", made, x, len(args) // 4, *args)
        return made

    def transpose(self, x: Value) -> Value:
        made = self.room(x.type)
        self.help("transpose", made, x)
        return made

    def reshape(self, x: Value, shape: list[Value]) -> Value:
        """It fails unless the array is contiguous."""
        made = self.room(array_type(x.type.dtype, len(shape), x.type.is_writable))
        self.help("reshape", made, x, len(shape), *shape)
        return made

    def part(self, x: Value, is_imaginary: bool) -> Value:
        """`real` or `imag`, of an array or a number."""
        kind = x.type
        if kind.dtype is None or kind.is_own or (kind.ndim and is_imaginary and kind.form != "c"):
            raise Unsupported(f"it takes a part of {kind}")
        if kind.form != "c":
            own = PY_INT if kind is PY_BOOL else kind
            return self.convert(self.literal(0), own) if is_imaginary else Value(own, x.slot)
        item = PY_FLOAT if kind.is_python else scalar_type(np.finfo(kind.dtype).dtype)
        if not kind.ndim:
            return Value(item, x.slot + is_imaginary)
        made = self.room(array_type(item.dtype, kind.ndim, kind.is_writable))
        self.help("part", made, x, item.number, is_imaginary)
        return made

    def shape(self, x: Value) -> list[Value]:
        return [Value(PY_INT, x.slot + AXES + 2 * axis) for axis in range(x.type.ndim)]

    def size(self, x: Value) -> Value:
        return Value(
            PY_INT,
            functools.reduce(lambda a, b: self.compute("multiply", a, b), [n.slot for n in self.shape(x)]),
        )

    def zeros(self, dtype: Any, shape: list[Value]) -> Value:
        made = self.room(array_type(dtype, len(shape)))
        self.help("make", made, made.type.number, len(shape), *shape)
        return made

    def of_numbers(self, x: Value, dtype: Any = None) -> Value:
        """An array of a group of numbers, or of a group of such groups."""
        shape, numbers = [], [x]
        while all(each.type is A_GROUP and len(each.known) == len(numbers[0].known) > 0 for each in numbers):
            shape.append(self.literal(len(numbers[0].known)))
            numbers = [part for each in numbers for part in each.known]
        if not all(each.type.is_number and not each.type.is_own for each in numbers):
            raise Unsupported("it makes an array of other things than numbers")
        item = scalar_type(np.result_type(*(each.type.dtype for each in numbers)) if dtype is None else dtype)
        items = [self.convert(each, item) for each in numbers]
        made = self.zeros(item.dtype, shape or [self.literal(1)])
        for k, each in enumerate(items):
            self.store(self.compute("add", made.slot + DATA, self.integer(k * item.dtype.itemsize)), each)
        return made

    # ---- Masks, and arrays of positions ----

    def picked(self, x: Value, keys: list[Key], may_be_rows: bool = False) -> tuple[Value, Value] | None:
        """A vector and positions in it, if the keys are integers and then one array for the other axes."""
        *integers, last = keys or [None]
        if not all(type(k) is Value and k.type is PY_INT for k in integers) or type(last) is not Value:
            return None
        ndim, are_rows = last.type.ndim, may_be_rows and x.type.ndim == 2 and not integers
        fits = ndim == x.type.ndim - len(integers) or (are_rows and ndim == 1)
        if not ndim or not fits or last.type.form not in ("b" if ndim > 1 else "bi"):
            return None
        x = self.view(x, integers) if integers else x
        if last.type.form == "i":
            return x, self.cast(last, NP_INT)
        for length, other in zip(self.shape(x), self.shape(last), strict=False):
            self.fail_if("if_unequal", length.slot, other.slot)
        x, last = (self.reshape(each, [self.literal(-1)]) if ndim > 1 else each for each in (x, last))
        positions = self.room(array_type(NP_INT.dtype, 1))
        self.help("positions", positions, last, x)
        return x, positions

    def take(self, x: Value, positions: Value) -> Value:
        made = self.room(array_type(x.type.dtype, x.type.ndim))
        self.help("take", made, x, positions)
        return made

    def put(self, target: Value, positions: Value, x: Value) -> None:
        if x.type.ndim > 1 or (x.type.form == "f" and target.type.form in "iu"):
            raise Unsupported(f"it assigns {x.type} to picked elements of {target.type}")
        values = self.cast(x, target.type.item) if x.type.ndim else self.of_numbers(x, target.type.dtype)
        self.check_write(target)
        self.help("put", target, positions, values)

    # ---- Operations ----

    def copy_as(self, x: Value, item: Type, order: int) -> Value:
        if not np.can_cast(x.type.dtype, item.dtype, "same_kind") and x.type.form not in "biu":
            raise Unsupported(f"it casts {x.type} to {item}")
        made = self.room(array_type(item.dtype, x.type.ndim))
        self.help("cast", made, item.number, x, order)
        return made

    def cast(self, x: Value, item: Type, order: int = INTO_C_ORDER) -> Value:
        return x if x.type.dtype == item.dtype else self.copy_as(x, item, order)

    def _operand(self, x: Value, item: Type, order: int) -> list[Any]:
        if x.type.kind == ARRAY:
            return [self.cast(x, item, order), -1]
        return [self.convert(x, item), item.number]

    def _result(self, made: Value) -> Value:
        return made if made.type.ndim else self.load(made.type.item, made.slot + DATA)

    def assign(self, target: Value, x: Value) -> None:
        self.check_write(target)
        x = self.of_numbers(x, target.type.dtype) if x.type is A_GROUP else x
        if x.type.ndim > target.type.ndim or (x.type.form == "f" and target.type.form in "iu"):
            raise Unsupported(f"it assigns {x.type} to a slice of {target.type}")
        self.help("assign", target, *self._operand(x, target.type.item, INTO_C_ORDER))

    def _map(
        self, loop: tuple[int, int, int], types: list[Type], args: Any, target: Value | None = None
    ) -> Value:
        made = self.room(array_type(types[-1].dtype, max(x.type.ndim for x in args)))
        order = INTO_C_ORDER if target else ITS_OWN_ORDER
        operands = [part for x, t in zip(args, types, strict=False) for part in self._operand(x, t, order)]
        self.help("map", made, made.type.number, target or -1, *loop, len(args), *operands)
        return target or self._result(made)

    def ufunc(self, ufunc: np.ufunc, *args: Value, target: Value | None = None) -> Value:
        """With a target, it is an update in place."""
        _need_numbers(ufunc.__name__, *args)
        number, traits, types = _loop_for(ufunc, *(x.type for x in args))
        loop = self.pointer(ufunc), number, traits
        if target:
            self.check_write(target)
            if args[-1].type.ndim > target.type.ndim or not np.can_cast(
                types[-1].dtype, target.type.dtype, "same_kind"
            ):
                raise Unsupported(f"it updates {target.type} by {args[-1].type}")
            if types[-1].dtype != target.type.dtype:
                self.assign(target, self._map(loop, types, args))
                return target
        return self._map(loop, types, args, target)

    def operate(self, op: Operator, x: Value, y: Value, target: Value | None = None) -> Value:
        """An operator with an array on either side."""
        if op is operator.matmul and not target:
            return self.product(x, y, False)
        if op is operator.pow and x.type.kind == ARRAY and y.type.is_number:
            # For some exponents the operator calls another ufunc, and which they are depends on the version.
            if y.type is PY_INT and y.known == 2 and x.type.form != "b":
                return self.ufunc(np.square, x, target=target)
            if y.known == 0.5 and x.type.form == "f" and y.type.form == "f":
                return self.ufunc(np.sqrt, x, target=target)
            if x.type.form not in "iu" or y.type is not PY_INT:
                exponent = self.convert(y, NP_FLOAT).slot
                for special in (-1, 0, 0.5, 1, 2):
                    self.fail_if("if_float_equal", exponent, self.real(special))
        if op not in UFUNCS:
            raise Unsupported(f"it applies `{op.__name__}` to {x.type} and {y.type}")
        return self.ufunc(UFUNCS[op], x, y, target=target)

    def where(self, condition: Value, x: Value, y: Value) -> Value:
        _need_numbers("where", condition, x, y)
        if condition.type.kind != ARRAY or condition.type.form != "b":
            raise Unsupported("it gives `where` no array of bools")
        item = scalar_type(
            np.result_type(*(v.type.sample if v.type.is_python else v.type.dtype for v in (x, y)))
        )
        return self._map(
            (-1, 0, _ANY_STRIDES | _AS_FUSED), [condition.type.item, item, item, item], (condition, x, y)
        )

    def reduce(self, ufunc: np.ufunc, x: Value, item: Type, axes: range, keepdims: bool) -> Value:
        is_exact = item.form in "biu"
        is_narrow = x.type.form in "bi" and x.type.dtype.itemsize < 8  # so that no sum is rounded
        if x.type.dtype != item.dtype and not is_exact and not is_narrow and x.type.ndim > 1:
            raise Unsupported("it reduces an array of several axes in another dtype")
        made = self.room(array_type(item.dtype, x.type.ndim - len(axes) * (not keepdims)))
        traits = (
            _KEEPS_AXES * keepdims | _FROM_ZERO * (ufunc in (np.add, np.logical_or)) | _ANY_ORDER * is_exact
        )
        x = self.cast(x, item, ITS_OWN_ORDER if made.type.ndim > 1 else INTO_C_ORDER)
        number = _loop_for(ufunc, item, item)[0]
        self.help("reduce", made, x, self.pointer(ufunc), number, traits, axes.start, axes.stop)
        return self._result(made)

    def arg_extreme(self, x: Value, is_largest: bool, by_rows: bool) -> Value:
        made = self.room(array_type(NP_INT.dtype, int(by_rows)))
        self.help("arg_extreme", made, x, is_largest, by_rows)
        return self._result(made)

    def product(self, x: Value, y: Value, is_dot: bool) -> Value:
        if x.type.ndim not in (1, 2) or y.type.ndim not in (1, 2) or "b" in (x.type.form, y.type.form):
            raise Unsupported(f"it multiplies {x.type} by {y.type}")
        number, _, (item, *_) = _loop_for(np.matmul, x.type.item, y.type.item)
        made = self.room(array_type(item.dtype, x.type.ndim + y.type.ndim - 2))
        self.help(
            "product",
            made,
            self.cast(x, item, ONLY_C_ORDER),
            self.cast(y, item, ONLY_C_ORDER),
            self.pointer(np.matmul),
            number,
            is_dot,
        )
        return self._result(made)
