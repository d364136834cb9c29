"""The walker of containers, through those who use it."""

import collections
import dataclasses
import pickle

import numpy as np
import pytest

import ndx
from ndx._base.trees import ATOMS, leaves, map_leaves

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(eq=False, frozen=True)
class Node:
    value: object
    links: list


def in_a_list(x):
    tree = [x]
    tree += [tree, tree]
    return tree, lambda t: t[0], lambda t: t[2]


def in_a_dict(x):
    tree = {"x": x}
    tree["self"] = tree
    return tree, lambda t: t["x"], lambda t: t["self"]


def in_a_dataclass(x):
    tree = Node(x, [])
    tree.links.append((tree,))
    return tree, lambda t: t.value, lambda t: t.links[0][0]


def in_a_tuple(x):
    tree = ([x],)
    tree[0].append(tree)
    return tree, lambda t: t[0][0], lambda t: t[0][1]


CYCLES = pytest.mark.parametrize("cycle", [in_a_list, in_a_dict, in_a_dataclass, in_a_tuple])


@CYCLES
def test_wait_and_keep_find_the_arrays_in_a_cycle(cycle):
    with ndx.Scope() as scope:
        x = ndx.arange(1e6) + 1
        assert x.is_pending
        ndx.wait(scope.keep(cycle(x)[0]))
    assert not x.is_pending and x[0] == 1


@CYCLES
def test_fuse_returns_a_cycle_of_numpy_arrays(cycle):
    _, value, around = cycle(None)
    tree = ndx.fuse(lambda a: cycle(a + 1)[0])(np.zeros(2))
    assert type(value(tree)) is np.ndarray and value(around(tree)) is value(tree)


@CYCLES
def test_a_gradient_follows_a_parameter_around_a_cycle(cycle):
    tree, value, around = cycle(ndx.array([1.0, 2.0]))
    gradient = ndx.grad(lambda t: (value(t) * value(around(t))).sum())(tree)
    assert value(around(gradient)).tolist() == [2, 4] and value(tree).tolist() == [1, 2]


def test_numpy_is_never_given_a_list_that_holds_itself():
    with pytest.raises(RecursionError, match="holds itself"):
        ndx.trim_zeros(in_a_list(1.0)[0])


def test_an_ndlist_is_rebuilt_with_its_names_inside_any_container():
    x = ndx.ones(2)
    x.name = "x"
    gradient = ndx.grad(lambda p: (p.first["x"] * p.second).sum())(Pair(ndx.NDList(x), ndx.full(2, 3.0)))
    assert type(gradient.first) is ndx.NDList and gradient.first["x"].tolist() == [3, 3]


def test_an_ndlist_of_numpy_arrays_pickles_as_a_list():
    made = map_leaves(np.asarray, ndx.NDList(ndx.zeros(1)))
    assert type(pickle.loads(pickle.dumps(made))) is list and type(made[0]) is np.ndarray


def test_what_does_not_change_is_not_rebuilt():
    kept = {"a": [np.ones(1)], "b": Pair(1, Node(2, []))}
    tree = map_leaves(lambda x: x.to_numpy() if isinstance(x, ndx.NDArray) else x, [kept, ndx.ones(1)])
    assert tree[0] is kept and type(tree[1]) is np.ndarray


def test_a_list_of_numbers_is_passed_over():
    x, seen = ndx.ones(1), []
    map_leaves(seen.append, ([1.0, 2, None] * 100, x))
    assert len(seen) == 1 and seen[0] is x and len(leaves(([1.0] * 100, x), ATOMS)) == 1
