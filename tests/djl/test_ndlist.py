"""DJL's NDList."""

import copy

import numpy as np
import pytest

import ndx
from tests.djl.test_manager import block, managers


def named(*names):
    arrays = [ndx.full(i + 1, i) for i in range(len(names))]
    for x, name in zip(arrays, names, strict=True):
        x.name = name
    return arrays


def test_an_ndlist_finds_arrays_by_position_name_and_identity():
    a, b, c = named("a", "b", "b")
    items = ndx.NDList(a, b, c)
    assert items.shapes == ndx.NDList(iter(items)).shapes == [(1,), (2,), (3,)]
    assert (ndx.NDList(c).shapes, ndx.NDList().shapes) == ([(3,)], [])
    assert items.get(-1) is c and items.get("b") is b and items.head() is a
    assert (items.get("z"), items.remove("z"), items.contains("a"), items.contains("z")) == (
        None,
        None,
        True,
        False,
    )
    assert (c in items, c + 0 in items, items.index(c), items.count(c)) == (True, False, 2, 1)
    assert items.remove("b") is b and items.remove(c) is c and items.singleton_or_throw() is a
    assert items.add_all([b, c]) is items
    for part in (items.sub_nd_list(1), items[1:], items[1:2] + items[2:], items[1:].copy()):
        assert (type(part), part.shapes) == (ndx.NDList, [(2,), (3,)])
    for use in (items.singleton_or_throw, ndx.NDList().head, lambda: items.get(3)):
        with pytest.raises(IndexError):
            use()


def test_an_ndlist_holds_only_arrays():
    items = ndx.NDList(block())
    for change in (
        lambda: items.append(1),
        lambda: items.insert(0, np.ones(2)),
        lambda: items.extend([block(), None]),
        lambda: items.__setitem__(0, 1),
        lambda: items.__setitem__(slice(1), [1]),
        lambda: items.__iadd__([1]),
        lambda: ndx.NDList(1),
    ):
        with pytest.raises(TypeError, match="holds ndx arrays"):
            change()
    assert items.shapes == [(1000,)]


def test_an_ndlist_moves_and_closes_its_arrays_together():
    first, second = managers(2)
    with ndx.NDList(named("a", "b")) as items:
        arrays = items.get_resource_nd_arrays()
        items.attach(first)
        items.temp_attach(second)
        assert (items.manager, len(second)) == (second, 2)
        items.return_resource(first)
        assert len(first) == 2
        items.detach()
        assert len(first) == 0
        copies = items.to_device("cpu", copy=True)
    assert (items, [x.is_released for x in arrays]) == ([], [True, True])
    assert copies.get("b").tolist() == [1, 1]


def test_names_are_found_after_every_change():
    def named(name):
        x = ndx.zeros(1)
        x.name = name
        return x

    arrays = ndx.NDList(map(named, ["a", None, "b", "a", None, "c"]))
    changes = [
        arrays.reverse,
        lambda: (arrays.append(named("d")), arrays.reverse()),
        lambda: arrays.insert(0, named("b")),
        lambda: (arrays.pop(1), arrays.append(named("e"))),
        lambda: arrays.__setitem__(0, named("c")),
        lambda: (arrays.__delitem__(0), arrays.extend([named(None)])),
        lambda: setattr(arrays[0], "name", "e"),
        lambda: arrays.sort(key=lambda x: x.name or ""),
        lambda: arrays.remove("a"),
        lambda: (arrays.clear(), arrays.add_all(map(named, "dcbadcba"))),
    ]
    for change in changes:
        change()
        keys = arrays.keys()
        for key in [*"abcde", "arr_0", "arr_1", "arr_2"]:
            assert (key in arrays) == (key in keys)
            assert key not in keys or arrays[key] is arrays[keys.index(key)]
    copied = copy.copy(arrays)
    copied.append(named("z"))
    assert "z" in copied and "z" not in arrays
