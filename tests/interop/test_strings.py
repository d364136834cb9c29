"""String arrays, which are built on NDArrayAdapter."""

import copy
import pickle

import numpy as np
import pytest

import ndx


def test_a_manager_makes_string_arrays():
    words = ["a", "", "naïve\0", "\U0001f600"]
    with ndx.Manager() as manager:
        x = manager.create(words, (2, 2))
        assert isinstance(x, ndx.NDArrayAdapter)
        assert (x.shape, x.dtype.kind, x.manager) == ((2, 2), "U", manager)
        assert x.to_string_array() == x.reshape(-1).tolist() == words
        assert x.to_string_array("latin-1")[2] == "naÃ¯ve\0"
        assert x.to_debug_string() == x.to_string() == str(x) == f"[{', '.join(words)}]"
        assert [row.tolist() for row in x] == [words[:2], words[2:]]
        assert x[1, 1].item() == words[3]
        assert x.content_equals(manager.create([words[:2], words[2:]]))
        assert not x.content_equals(x.reshape(4))
        assert (ndx.zeros((2, 2)).shape_equals(x), ndx.zeros((2, 2)).content_equals(x)) == (True, False)
        assert ndx.fuse(lambda strings: strings)(x) is x
        assert manager.create("one").shape == ()
        assert manager.create([], dtype=str).to_string() == "[]"
        assert np.asarray(manager.create(np.array(["a", "bc"]))).tolist() == ["a", "bc"]
        x.name = "words"
        for copied in (x.duplicate(), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.decode(x.encode())):
            assert (copied.name, copied.content_equals(x)) == ("words", True)
    assert x.to_debug_string() == "This array is already closed"
    with pytest.raises(ndx.ClosedError):
        x.to_string_array()


def test_strings_and_numbers_do_not_mix():
    manager = ndx.Manager()
    x = manager.create(["a", "b"])
    for use in (
        lambda: manager.create(["a", 1]),
        lambda: manager.create([["a"], ["b", "c"]]),
        lambda: ndx.zeros(2) + x,
        lambda: ndx.sum(x),
        x.to_byte_buffer,
        x.to_float_array,
        ndx.zeros(2).to_string_array,
    ):
        with pytest.raises(TypeError, match="string"):
            use()
    with pytest.raises(ndx.UnsupportedOperation, match=r"StringArray\.exp"):
        x.exp()
