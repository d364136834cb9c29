"""NDArrayAdapter."""

import copy
import gc
import operator
import pickle
import sys
import warnings

import numpy as np
import pytest

import ndx
from tests.support import computed_by_ndx, sample


class Counting(ndx.NDArrayAdapter):
    def __init__(self, values):
        self.data, self.released = np.array(values), []
        self.shape, self.dtype = self.data.shape, self.data.dtype

    def release(self):
        self.released.append(True)


class ByArray(Counting):
    def __array__(self, dtype=None, copy=None):
        return self.data


class ByDLPack(Counting):
    def __dlpack__(self, **options):
        return self.data.__dlpack__(**options)


class ByBuffer(Counting):
    def to_byte_buffer(self, try_direct=False):
        return memoryview(self.data if try_direct else self.data.copy()).cast("B")


class CopiedArray(Counting):
    def __array__(self):
        return self.data.copy()


class CopiedBuffer(Counting):
    def to_byte_buffer(self):
        return bytearray(self.data.tobytes())


class ReadOnly(Counting):
    def to_byte_buffer(self):
        return self.data.tobytes()


class Strict(ByArray):
    fallback = False

    def neg(self):
        return Strict(-self.data)


# Before 2.1, NumPy's capsules cannot say that they may be written.
SHARING = [ByArray, ByBuffer] + [ByDLPack] * (np.__version__ >= "2.1")
COPYING = [CopiedArray, CopiedBuffer, ReadOnly]
DENSE_FAMILIES = ["conversion", "creation", "elementwise", "fourier", "indexing", "linalg",
                  "manipulation", "products", "reductions", "sorting", "special"]  # fmt: skip
A = np.arange(1.0, 7.0).reshape(2, 3)


def same(got, want):
    assert type(got) is ndx.NDArray
    np.testing.assert_array_equal(got.to_numpy(), want, strict=True)


@pytest.mark.parametrize("kind", [ByArray, ByBuffer, ByDLPack, *COPYING])
def test_one_way_to_the_data_gives_every_reading_operation(kind):
    x = kind(A)
    assert (x.ndim, x.size, x.nbytes, len(x), x.is_empty, x.is_scalar) == (2, 6, 48, 2, False, False)
    assert x.device == ndx.zeros(1).device
    same(x.sum(0), A.sum(0))
    same(x.T, A.T)
    same(x.to_sparse(ndx.SparseFormat.CSR).to_dense(), A)
    same(x[:, ::-1], A[:, ::-1])
    same(x.get("1, 1:"), A[1, 1:])
    same(x.get_nd_array_internal().rsub(1), 1 - A)
    same(copy.deepcopy(x), A)
    assert [row.tolist() for row in x] == x.tolist() == memoryview(x).tolist() == A.tolist()
    assert 6 in x
    assert bytes(x.to_byte_buffer()) == x.to_byte_array() == A.tobytes()
    assert (str(x), x.to_string()) == (str(A), ndx.array(A).to_string())
    assert repr(x) == f"<{kind.__name__} shape=(2, 3) dtype=float64>"
    assert x.to_type("float64") is x
    np.testing.assert_array_equal(np.from_dlpack(x), A)


@pytest.mark.parametrize("kind", [ByArray, CopiedBuffer])
@pytest.mark.parametrize(
    "other", [2.0, A + 1, ndx.array(A + 1), ByArray(A + 1)], ids=lambda x: type(x).__name__
)
@pytest.mark.parametrize("op", [operator.sub, operator.pow, operator.lt, operator.eq])
def test_operators_take_an_adapter_on_either_side(kind, other, op):
    same(op(kind(A), other), op(A, np.asarray(other)))
    same(op(other, kind(A)), op(np.asarray(other), A))


@pytest.mark.parametrize("kind", [ByArray, ReadOnly, Strict])
def test_an_adapter_is_accepted_wherever_an_array_is(kind):
    x, plain = kind(A), ndx.array(A)
    same(ndx.asarray(x), A)
    same(ndx.concat([x, plain]), np.concatenate([A, A]))
    same(plain - x, A - A)
    same(plain <= x, A <= A)
    same(np.sqrt(x), np.sqrt(A))
    same(np.sum(x, axis=1), A.sum(1))
    same(np.kron(x, x), np.kron(A, A))
    same(ndx.fuse(lambda a: ndx.square(a) + 1)(x), A * A + 1)
    same(plain[kind([1, 0])], A[[1, 0]])
    same(ndx.zeros(ByArray([1, 2])), np.zeros((1, 2)))
    same(ndx.split(ndx.reshape(x, 6), 2)[1], A[1])
    same(ndx.Manager().from_(x), A)
    assert ndx.NDList(x).shapes == [(2, 3)]
    assert plain.content_equals(x)
    plain[...] = 0
    plain += x
    same(plain, A)
    heir = ndx.zeros(1)
    heir.intern(x)
    same(heir, A)
    assert x.is_released


@pytest.mark.parametrize("family", DENSE_FAMILIES)
@computed_by_ndx()
def test_every_registered_operation_takes_an_adapter(family):
    from tests.ops.test_every_operation import FAMILIES, assert_agrees

    compared = 0
    for case in FAMILIES[family]:
        a = sample((4, 4), "float64" if "float64" in case.dtypes else case.dtypes[-1])
        try:
            with warnings.catch_warnings(action="ignore"):
                want = case.reference(a.copy())
        except (ArithmeticError, LookupError, TypeError, ValueError):
            continue
        assert_agrees(case.run(ByArray(a)), want, case.ulps)
        compared += 1
    assert compared > len(FAMILIES[family]) / 2


def test_every_member_of_an_array_is_forwarded_or_known_to_need_no_data():
    from ndx._interop.adapter import _INHERITED

    for name, member in vars(ndx.NDArray).items():
        if hasattr(member, "__get__") and not isinstance(member, staticmethod | classmethod):
            assert name in vars(ndx.NDArrayAdapter) or _INHERITED.fullmatch(name), name


WRITES = {
    "addi": lambda x: x.addi(1),
    "__imul__": lambda x: operator.imul(x, 2),
    "__setitem__": lambda x: operator.setitem(x, [0, 1], 5),
    "set": lambda x: x.set("0, :", 0),
    "fill": lambda x: x.fill(3),
    "put": lambda x: x.put([0], [9]),
    "sort": lambda x: x.sort(),
    "real": lambda x: setattr(x, "real", 2),
}


@pytest.mark.parametrize("kind", SHARING)
@pytest.mark.parametrize("name", WRITES)
def test_writes_reach_memory_that_is_shared(kind, name):
    x, plain = kind(-A), ndx.array(-A)
    assert (WRITES[name](x) is x) == (WRITES[name](plain) is plain)
    same(plain, x.data)
    assert (x.data != -A).any()
    assert ndx.negative(A, out=x) is x
    np.testing.assert_array_equal(x.data, -A)


@pytest.mark.parametrize("kind", COPYING)
@pytest.mark.parametrize("name", WRITES)
def test_a_write_that_would_be_lost_is_unsupported(kind, name):
    x = kind(A)
    with pytest.raises(ndx.UnsupportedOperation, match=f"{ndx.UNSUPPORTED_MSG}: {kind.__name__}.{name},"):
        WRITES[name](x)
    np.testing.assert_array_equal(x.data, A)


@pytest.mark.parametrize("kind", COPYING)
def test_no_other_route_writes_to_a_copy(kind):
    x = kind(A)
    for write in (
        lambda: ndx.exp(A, out=x),
        lambda: np.exp(A, out=x),
        lambda: ndx.sum(A[None], 0, out=x),
        lambda: ndx.array(A).copy_to(x),
        lambda: x.get_nd_array_internal().rsubi(1),
        lambda: x.intern(ndx.zeros(1)),
        lambda: setattr(x, "requires_grad", True),
    ):
        with pytest.raises(ndx.UnsupportedOperation):
            write()
    with pytest.raises(ValueError, match="read-only"):
        x[0][0] = 1
    with pytest.raises(ValueError, match="read-only"):
        x.copy_to(ndx.broadcast_to(0.0, (2, 3)))


def test_gradients_flow_past_an_adapter_and_are_never_lost_in_one():
    x, w = ByArray(A), ndx.ones((2, 3))
    same(ndx.grad(lambda w: x.mul(w).sum())(w), A)
    same(ndx.grad(lambda x: (x * x).sum())(x), 2 * A)
    for write in (x.addi, x.set, lambda w: ndx.exp(w, out=x)):
        with pytest.raises(ndx.UnsupportedOperation, match="while gradients are being recorded"):
            ndx.grad(lambda w, write=write: (write(w), x.sum())[1])(w)
    assert (x.requires_grad, x.grad, x.addi(1).tolist()) == (False, None, (A + 1).tolist())


def test_without_fallback_only_what_the_subclass_does_is_supported():
    x = Strict(A)
    assert x.neg().to_double_array() == (-A).ravel().tolist()
    for name, use in {
        "exp": lambda: x.exp(),
        "T": lambda: x.T,
        "__add__": lambda: x + 1,
        "__rmul__": lambda: 2 * x,
        "__getitem__": lambda: x[0],
        "addi": lambda: x.addi(1),
    }.items():
        with pytest.raises(ndx.UnsupportedOperation, match=f"^{ndx.UNSUPPORTED_MSG}: Strict.{name}$"):
            use()


@pytest.mark.parametrize("kind", [ByArray, ReadOnly, Strict])
def test_an_adapter_is_saved_as_an_ordinary_array(kind, tmp_path):
    x = kind(A)
    x.name = "w"
    ndx.save(tmp_path / "w.npy", x)
    same(ndx.load(tmp_path / "w.npy"), A)
    copies = [
        ndx.NDArray.decode(x.encode()),
        *(pickle.loads(pickle.dumps(x, protocol)) for protocol in (2, 5)),
    ]
    copies += [ndx.NDList.decode(ndx.NDList(x).encode(form))[0] for form in ("nd_list", "npz", "safetensors")]
    for copied in copies:
        same(copied, A)
        assert copied.name == "w"


def test_shape_and_dtype_may_be_class_attributes_or_properties():
    class Ones(ndx.NDArrayAdapter):
        dtype = "int8"
        shape = property(lambda self: (2,))

        def to_byte_buffer(self):
            return b"\1\1"

    same(Ones() + 1, np.full(2, 2, "int8"))
    assert Ones().dtype.kind == "i"


@pytest.mark.parametrize("values", [3.0, np.zeros((0, 2)), A.astype(">f4"), A.T, [True], [1j]], ids=repr)
def test_any_shape_dtype_and_layout_is_read(values):
    x = ByArray(values)
    same(ndx.asarray(x), np.asarray(values).astype(x.dtype))


def test_a_subclass_that_breaks_the_contract_is_told_how():
    with pytest.raises(AttributeError, match="must give its shape"):
        len(ndx.NDArrayAdapter())
    with pytest.raises(TypeError, match="must override __dlpack__, __array__ or to_byte_buffer"):
        Counting(A).sum()
    for kind, message in [(ByArray, r"gave data of shape \(2, 3\)"), (ReadOnly, "needs 56 bytes")]:
        x = kind(A)
        x.shape = (7,)
        with pytest.raises(ValueError, match=message):
            ndx.sum(x)
    with pytest.raises(BufferError, match="no raw bytes"):
        np.ndarray(6, buffer=ByArray(A))


# ---- Ownership ----


def test_a_scope_closes_an_adapter_and_release_runs_once():
    with ndx.Scope("inner") as scope:
        x, kept = ByArray(A), scope.keep({"key": ByArray(A)})["key"]
        x.name = "weights"
        assert x.manager is scope
        assert list(map(id, scope)) == [id(x)]
        assert x.duplicate().name == "weights"
        assert x.uid != kept.uid
    assert (x.released, kept.released) == ([True], [])
    assert (x.shape, repr(x)) == ((2, 3), "<closed ByArray shape=(2, 3) dtype=float64>")
    assert x.to_string() == "This array is already closed"
    for use in (x.sum, x.__array__, lambda: np.asarray(x), lambda: ndx.sum(x), lambda: kept + x):
        with pytest.raises(ndx.ClosedError, match="this ByArray 'weights' was closed by scope 'inner'"):
            use()
    x.close()
    released = x.released
    x.__del__()
    assert released == [True]


@pytest.mark.parametrize("in_cycle", [False, True])
def test_dropping_an_adapter_releases_it(in_cycle):
    with ndx.Scope():
        x = ByArray(A)
        released, x.itself = x.released, x if in_cycle else None
        del x
        if in_cycle:
            gc.collect()
        assert released == [True]
    assert released == [True]


@pytest.mark.parametrize("use", [lambda x: x[1], ndx.asarray, np.asarray, memoryview, iter])
@pytest.mark.parametrize("closed", [False, True])
def test_release_waits_for_the_last_user_of_the_data(use, closed):
    x = ByArray(A)
    user, released = use(x), x.released
    if closed:
        x.close()
    del x
    assert not released
    del user
    assert released == [True]


def test_neither_a_result_nor_an_error_holds_release_back():
    x = ByArray(np.ones(100_000))
    result = x * 2
    with pytest.raises(ValueError, match="reshape") as caught:
        x.reshape(7)
    x.close()
    assert (x.released, result.sum().item(), caught.type) == ([True], 200_000, ValueError)


def test_an_adapter_is_attached_lent_and_passes_its_owner_to_results():
    home, away, x = ndx.Manager(), ndx.Manager(), ByArray(A)
    assert x.attach(home) is ndx.Scope.system()
    assert all(y.manager is home for y in (x.exp(), x[0], 1 + x, ndx.exp(x), ndx.asarray(x), x.zeros_like()))
    x.temp_attach(away)
    assert x.manager is away
    away.close()
    assert (x.manager, x.released) == (home, [])
    home.cap()
    assert x.tolist() == A.tolist()
    x.detach()
    home.close()
    assert not x.released
    ndx.NDList(x).close()
    assert x.released == [True]


def test_a_release_that_raises_is_reported_and_the_scope_still_closes(monkeypatch):
    class Failing(ByArray):
        def release(self):
            super().release()
            raise OSError("no such handle")

    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_type))
    with ndx.Scope():
        before, x, after = ndx.zeros(2), Failing(A), ndx.zeros(2)
    assert (before.is_released, after.is_released, x.released, reports) == (True, True, [True], [OSError])
