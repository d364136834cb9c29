"""DLPack against NumPy's, in both directions and with both kinds of capsule."""

import ctypes
import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, assert_same, lay_out, sample

READ_ONLY, IS_COPIED = 1, 2


class Legacy:
    """A producer from before versioned capsules."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


class Holder:
    """A producer of one ready-made capsule."""

    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **request):
        return self.capsule


class Managed(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def opened(source, **request):
    """A versioned capsule and its contents."""
    capsule = source.__dlpack__(max_version=(1, 0), **request)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return capsule, Managed.from_address(address)


@pytest.mark.parametrize("wrap", [lambda source: source, Legacy])
@pytest.mark.parametrize("dtype", DTYPES)
def test_values_cross_in_both_directions(dtype, wrap):
    for layout in LAYOUTS:
        for shape in [(), (0, 2), (3, 4)]:
            x, a = lay_out(sample(shape, dtype), layout)
            assert_same(x, np.from_dlpack(wrap(x)))
            if a.flags.writeable or wrap is not Legacy:
                assert_same(ndx.from_dlpack(wrap(a)), a)


def test_writes_show_on_both_sides():
    x, a = ndx.zeros(4), np.zeros(4)
    np.from_dlpack(x[::2])[1] = 1
    ndx.from_dlpack(a[::-1])[0] = 2
    ndx.from_dlpack(x)[0] = 3
    ndx.from_dlpack(a, copy=True)[0] = np.from_dlpack(x, copy=True)[0] = 9
    assert (x.tolist(), a.tolist()) == ([3, 0, 1, 0], [0, 0, 0, 2])


def test_outside_writes_never_reach_earlier_work():
    x, a = ndx.ones(10**6), np.ones(10**6)
    before = x + 1
    outside = np.from_dlpack(x)
    during, borrowed = x + 1, ndx.from_dlpack(a) + 1
    outside[:] = a[:] = 7
    assert before.max() == during.max() == borrowed.max() == 2


def test_imports_that_may_not_be_written_are_read_only():
    for source in (Legacy(np.ones(2)), np.broadcast_to(np.ones(1), 2)):
        assert not ndx.from_dlpack(source).flags.writeable


@pytest.mark.parametrize(
    ("layout", "reason"),
    [("reversed", "negative stride"), ("unaligned", "unaligned"), ("broadcast", "read-only")],
)
def test_what_consumers_mishandle_is_copied_or_refused(layout, reason):
    x, _ = lay_out(sample((3, 4)), layout)
    _capsule, managed = opened(x)
    assert (managed.flags, managed.strides[:2]) == (IS_COPIED | READ_ONLY, [4, 1])
    with pytest.raises(BufferError, match=reason):
        x.__dlpack__(copy=False)


def test_read_only_memory_is_shared_on_demand():
    _capsule, managed = opened(ndx.broadcast_to(ndx.ones(3), (2, 3)), copy=False)
    assert (managed.flags, managed.strides[:2]) == (READ_ONLY, [0, 1])


def test_other_devices_and_streams_are_refused():
    with pytest.raises(BufferError, match="only to the CPU"):
        ndx.ones(1).__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="no streams"):
        ndx.ones(1).__dlpack__(stream=1)
    assert ndx.ones(1).__dlpack_device__() == np.ones(1).__dlpack_device__()


def test_a_producer_lives_as_long_as_its_views():
    a = np.ones(4)
    alive, view = weakref.ref(a), ndx.from_dlpack(a)[1:]
    del a
    assert alive() is not None
    del view
    assert alive() is None


@pytest.mark.parametrize(
    "consume", [np.from_dlpack, ndx.NDArray.__dlpack__, lambda x: ndx.from_dlpack(Legacy(x))]
)
def test_an_export_outlives_its_array_and_then_frees_it(consume):
    gc.collect()
    before = ndx.memory().live_bytes
    with ndx.Scope():
        exported = consume(ndx.ones(10**5))
        if isinstance(exported, ndx.NDArray):
            exported.detach()
    assert ndx.memory().live_bytes >= before + 8 * 10**5
    del exported
    assert ndx.memory().live_bytes == before


def test_a_deleter_may_run_on_any_thread_without_the_lock():
    gc.collect()
    before = ndx.memory().live_bytes
    capsule, managed = opened(ndx.ones(10**5))
    rename = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    rename(("PyCapsule_SetName", ctypes.pythonapi))(capsule, b"used_dltensor_versioned")
    thread = threading.Thread(target=managed.deleter, args=[ctypes.addressof(managed)])
    thread.start()
    thread.join()
    assert ndx.memory().live_bytes == before


def test_exports_may_outlive_the_interpreter():
    program = "import ndx, numpy; a = numpy.from_dlpack(ndx.ones(9)); c = ndx.from_dlpack(a).__dlpack__()"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("major", 2, "needs DLPack 1, got 2"),
        ("device_type", 2, "not on the CPU"),
        ("ndim", 33, "at most 32 axes"),
        ("code", 4, "type code 4 with 64 bits"),
        ("lanes", 4, "4 lanes"),
        ("data", None, "no data"),
        ("strides", (ctypes.c_int64 * 1)(2**59), "overflow"),
    ],
)
def test_a_tensor_that_is_refused_is_still_deleted(field, value, message):
    a = np.ones(4)
    alive, (capsule, managed) = weakref.ref(a), opened(a)
    setattr(managed, field, value)
    with pytest.raises(BufferError, match=message):
        ndx.from_dlpack(Holder(capsule))
    del a, capsule
    assert alive() is None


def test_missing_strides_and_a_byte_offset_are_understood():
    capsule, managed = opened(np.arange(8)[:6].reshape(2, 3))
    managed.strides, managed.byte_offset = None, 16
    assert ndx.from_dlpack(Holder(capsule)).tolist() == [[2, 3, 4], [5, 6, 7]]
    with pytest.raises(ValueError, match="unused DLPack capsule"):
        ndx.from_dlpack(Holder(capsule))


def test_a_deleter_written_in_python_hides_no_error():
    deleted = []
    capsule, managed = opened(np.ones(4))
    managed.deleter = deleter = type(managed.deleter)(deleted.append)
    with pytest.raises(ValueError, match="broadcast"):
        ndx.add(Holder(capsule), ndx.ones(3))
    assert len(deleted) == 1 and deleter
