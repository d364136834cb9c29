"""Arrays of more than 2**31 elements, which are zeros but for a few marks.

Pages of zeros that are never written take no memory, so the checks that only read are cheap. With
`LARGE_RESULTS=1` those with results of that size run too, in under 9 GB.
"""

import os

import numpy as np
import pytest

import ndx

N = 2**31 + 2**16
MARKS = {5: 1, 2**31 - 1: 2, 2**31: 3, 2**31 + 77: -4, N - 1: 9}
PLACES, VALUES = list(MARKS), list(MARKS.values())
WIDTH = 2**16


def marked(dtype="int8"):
    a = np.zeros(N, dtype)
    a[PLACES] = VALUES
    return ndx.asarray(a)


def has_marks(x, places=PLACES, values=VALUES):
    """Read by NumPy, so that a fault in ndx's indexing cannot hide another."""
    a = np.asarray(x).reshape(-1)
    return a[places].tolist() == values and np.count_nonzero(a) == np.count_nonzero(values)


def indexing(x):
    assert x[2**31] == 3 and x[-1] == 9 and x[2**31 - 1 :: 78].tolist()[:2] == [2, -4]
    assert x[PLACES].tolist() == x.take(PLACES).tolist() == VALUES
    assert x[::-1][[N - 1 - place for place in PLACES]].tolist() == VALUES
    assert x.reshape(-1, WIDTH).T[77, 2**15] == x.flat[2**31 + 77] == -4
    x[[2**31 + 1]] = 6
    ndx.add.at(x, [2**31 + 1] * 2, 1)
    x.put(2**31 + 2, 7)
    x[2**31 + 3 : 2**31 + 5] += 1
    assert x[2**31 : 2**31 + 6].tolist() == [3, 8, 7, 1, 1, 0]
    assert str(x) == "[0 0 0 ... 0 0 9]"


def generators(x):
    assert ndx.arange(N)[-2:].copy().tolist() == [N - 2, N - 1]
    doubled = ndx.arange(N).reshape(-1, WIDTH).T * 2
    assert doubled[-1, -2:].copy().tolist() == [
        2 * (N - 1 - WIDTH),
        2 * (N - 1),
    ]
    assert ndx.searchsorted(x[: 2**31 + 1][6:], [1, 3, 4]).tolist() == [2**31 - 7, 2**31 - 6, 2**31 - 5]


def extremes(x):
    assert (x.argmax(), x.min()) == (N - 1, -4)


def positions(x):
    assert ndx.flatnonzero(x.view(bool)).tolist() == PLACES


def reductions(x):
    assert (x.sum(), x.argmin(), ndx.count_nonzero(x == 0)) == (sum(VALUES), 2**31 + 77, N - len(MARKS))
    rows = x.reshape(-1, WIDTH)
    assert rows.sum(1)[-2:].tolist() == [2, 8] and rows.max(0)[[0, 5, -1]].tolist() == [3, 1, 9]
    assert has_marks(x.reshape(-1, 2).max(1), [place // 2 for place in PLACES], [1, 2, 3, 0, 9])


def elementwise(x):
    assert has_marks(x * 2 - x)
    x *= 3
    assert has_marks(x, values=[3 * value for value in VALUES])


def masks(x):
    mask = x != 0
    assert x[mask].tolist() == VALUES
    assert [some.tolist() for some in ndx.nonzero(mask.reshape(-1, WIDTH))] == [
        list(some) for some in zip(*(divmod(place, WIDTH) for place in PLACES), strict=True)
    ]
    x[mask] = [1, 2, 3, 4, 5]
    del mask
    assert has_marks(x[ndx.ones(N, bool)], values=[1, 2, 3, 4, 5])


def taking(x):
    assert has_marks(x.reshape(-1, WIDTH).take(ndx.arange(N // WIDTH), 0))


def scans(x):
    assert marked("float32").cumsum()[PLACES].tolist() == np.cumsum(VALUES).tolist()


def sorting(x):
    assert has_marks(ndx.sort(x), [0, -4, -3, -2, -1], sorted(VALUES))
    assert ndx.partition(x, N - 2)[-2:].tolist() == [3, 9]


def copies(x):
    assert has_marks(x[::-1].copy(), [N - 1 - place for place in PLACES])
    moved = [place % WIDTH * (N // WIDTH) + place // WIDTH for place in PLACES]
    assert has_marks(x.reshape(-1, WIDTH).T.copy(), moved)


def joining(x):
    assert has_marks(ndx.concat([x[:9], x]), [5, *(place + 9 for place in PLACES)], [1, *VALUES])
    assert has_marks(ndx.roll(x, 1), [(place + 1) % N for place in PLACES])
    assert has_marks(ndx.pad(x, 1), [place + 1 for place in PLACES])
    assert has_marks(
        ndx.repeat(x[N // 2 :], 2),
        [-2, -1, *(2 * p - N + k for p in PLACES[1:4] for k in (0, 1))],
        [9, 9, 2, 2, 3, 3, -4, -4],
    )


def products(x):
    assert x @ x == sum(value**2 for value in VALUES)
    assert has_marks(x[:, None] @ ndx.ones((1, 1), "int8"))
    floats = marked("float32")
    assert floats @ floats == x @ x
    halves = floats.reshape(2, -1)
    assert (halves @ halves.T).tolist() == [[1, 0], [0, 110]]


def files(x):
    ndx.save("large", x)
    assert has_marks(ndx.load("large.npy")) and has_marks(np.load("large.npy", "r"))
    os.remove("large.npy")
    ndx.save_safetensors("large", {"x": x, "after": x[-2:]})
    found = ndx.load("large", mmap=True)
    os.remove("large")
    assert has_marks(found["x"]) and found["after"].tolist() == [0, 9]
    ndx.savez("large", x=x, after=x[-2:])
    found = ndx.load("large.npz")
    os.remove("large.npz")
    assert has_marks(found["x"]) and found["after"].tolist() == [0, 9]


CHECKS = [indexing, generators, extremes, positions]
if os.environ.get("LARGE_RESULTS"):
    CHECKS += [reductions, elementwise, masks, taking, scans, sorting, copies, joining, products, files]


@pytest.mark.parametrize("check", CHECKS)
def test_positions_past_32_bits(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ndx.Scope(limit="9GB"):
        check(marked())
