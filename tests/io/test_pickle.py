"""Pickle, copy and deepcopy."""

import copy
import io
import pickle

import numpy as np
import pytest

import ndx
from tests.support import DTYPES, LAYOUTS, assert_same, lay_out, run_python, sample

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)

# Version 1, as it was first written, of the list that `golden_list` makes. These bytes never change.
GOLDEN = {
    4: bytes.fromhex(
        "800495b6000000000000008c0b6e64782e5f6e646c697374948c064e444c697374949394298194288c0b6e64782e5f70"
        "69636b6c65948c07726573746f7265949394284b018c0564656e7365948c0177947d94288c056474797065948c033c69"
        "32948c057368617065944b024b0386948c056f72646572948c0146948c046461746194430c0000030001000400020005"
        "009475749452946806284b018c067363616c6172944e7d9428680a8c033c663494681043040000c03f94757494529465"
        "2e"
    ),
    5: bytes.fromhex(
        "800595bd000000000000008c0b6e64782e5f6e646c697374948c064e444c697374949394298194288c0b6e64782e5f70"
        "69636b6c65948c07726573746f7265949394284b018c0564656e7365948c0177947d94288c056474797065948c033c69"
        "32948c057368617065944b024b0386948c056f72646572948c0146948c046461746194960c0000000000000000000300"
        "01000400020005009475749452946806284b018c067363616c6172944e7d9428680a8c033c663494681043040000c03f"
        "947574945294652e"
    ),
}


def golden_list():
    matrix = ndx.array(np.asfortranarray(np.arange(6, dtype="int16").reshape(2, 3)))
    matrix.name = "w"
    return ndx.NDList(matrix, ndx.array([1.5], "float32")[0])


@pytest.mark.parametrize("protocol", GOLDEN)
def test_version_1_still_loads(protocol):
    arrays = pickle.loads(GOLDEN[protocol])
    matrix, scalar = arrays
    assert type(arrays) is ndx.NDList and (matrix.name, scalar.name) == ("w", None)
    assert_same(matrix, np.arange(6, dtype="int16").reshape(2, 3))
    assert_same(scalar, np.float32(1.5))
    assert matrix.flags.f_contiguous and hash(scalar) == hash(1.5)


def test_what_is_written_is_version_1():
    fields = {"dtype": "<i2", "shape": (2, 3), "order": "F", "data": b"\0\0\3\0\1\0\4\0\2\0\5\0"}
    restore, arguments = golden_list()[0].__reduce_ex__(4)
    assert (restore.__module__, restore.__name__) == ("ndx._pickle", "restore")
    assert arguments == (1, "dense", "w", fields)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_dtype_and_layout_comes_back_as_writable_memory_of_our_own(protocol):
    for dtype in DTYPES:
        for layout in LAYOUTS:
            for shape in [(), (0, 2), (1,), (3, 4)]:
                x, a = lay_out(sample(shape, dtype), layout)
                with ndx.Scope() as scope:
                    y = pickle.loads(pickle.dumps(x, protocol))
                    assert scope.live_bytes >= a.nbytes and y.flags.writeable
                    assert_same(y, a)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_scalars_stay_scalars_and_0d_arrays_stay_arrays(protocol):
    scalar, array = pickle.loads(pickle.dumps([ndx.arange(3).sum(), ndx.zeros(())], protocol))
    assert {3: "found"}[scalar] == "found"
    with pytest.raises(TypeError):
        hash(array)


@pytest.mark.parametrize("layout", ["c", "fortran", "strided", "pending"])
def test_out_of_band_data_is_not_copied(layout):
    x, a = lay_out(sample((100, 50)), layout)
    buffers = []
    data = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(data) < 200 and [buffer.raw().nbytes for buffer in buffers] == [a.nbytes]
    y = pickle.loads(data, buffers=buffers)
    assert np.shares_memory(np.asarray(y), np.asarray(x)) == (layout != "strided")
    x.close()
    assert_same(y, a)
    assert y.flags.writeable
    assert not pickle.loads(data, buffers=[buffers[0].raw().toreadonly()]).flags.writeable
    with pytest.raises(ValueError, match="8 bytes are no float64 array of shape"):
        pickle.loads(data, buffers=[bytes(8)])


def test_pickling_leaves_no_export_behind():
    x = ndx.array(sample(200_000))
    y = pickle.loads(pickle.dumps(x, 5))
    assert (x + 1).is_pending and (y + 1).is_pending


def test_the_python_pickler_takes_tiny_arrays():
    arrays = [ndx.broadcast_to(ndx.ones(n, "uint8"), (n,)) for n in (0, 0, 1, 1, 2, 2)]
    stream = io.BytesIO()
    pickle._Pickler(stream, 5).dump(arrays)
    assert [x.tolist() for x in pickle.loads(stream.getvalue())] == [x.tolist() for x in arrays]


def test_big_endian_data_is_swapped():
    restore = ndx.zeros(1).__reduce_ex__(4)[0]
    for data in (b"\1\0", memoryview(b"\1\0")):
        x = restore(1, "dense", None, {"dtype": ">i2", "shape": (1,), "order": "C", "data": data})
        assert_same(x, np.array([256], "int16"))


@pytest.mark.parametrize(("version", "kind"), [(2, "dense"), (1, "hexagonal")])
def test_a_later_form_asks_for_a_newer_ndx(version, kind):
    with pytest.raises(ValueError, match="needs a newer ndx"):
        ndx.zeros(1).__reduce_ex__(4)[0](version, kind, None, {})


def test_a_closed_array_does_not_pickle():
    x = ndx.zeros(3)
    x.close()
    with pytest.raises(ndx.ClosedError):
        pickle.dumps(x)


def test_copies_are_independent_and_keep_names():
    arrays = golden_list()
    arrays.append(arrays[0])
    shallow, deep, single = copy.copy(arrays), copy.deepcopy(arrays), copy.copy(arrays[0])
    arrays[0][0, 0] = 9
    assert type(shallow) is type(deep) is ndx.NDList and shallow[0] is arrays[0] and deep[0] is deep[2]
    assert deep["w"][0, 0] == single[0, 0] == 0 and single.name == "w" and hash(deep[1]) == hash(1.5)


class Image(ndx.NDArray):
    pass


@pytest.mark.parametrize("again", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_subclass_comes_back_as_itself(again):
    x = ndx.arange(6).reshape(2, 3).T.view(Image)
    x.name = "image"
    y = again(x)
    x[0, 0] = 9
    assert (type(y), y.name, y.strides) == (Image, "image", x.strides)
    assert y.tolist() == [[0, 3], [1, 4], [2, 5]]


def test_buffers_may_become_garbage_in_a_cycle():
    run_python("""
        import gc, pickle, ndx
        buffers = []
        frame = pickle.dumps(ndx.ones(9), 5, buffer_callback=buffers.append)
        cycle = [buffers.pop()]
        cycle.append(cycle)
        del cycle
        gc.collect()
        try:
            pickle.loads(frame, buffers=[memoryview(bytearray(8))])
        except ValueError as error:
            error.cycle = error
        gc.collect()
    """)
