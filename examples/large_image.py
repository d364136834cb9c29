"""Finds the edges in an image that is larger than the memory allowed, a band of rows at a time.

python examples/large_image.py IMAGE.npy EDGES.npy [BUDGET]

The image has rows, columns and three colours. If there is no such file, one of 430 MB is made.
"""

import os
import sys

import numpy as np

import ndx


def make_rings(path, side=12_000):
    image = np.lib.format.open_memmap(path, "w+", np.uint8, (side, side, 3))
    colours, x = np.array([[30, 30, 30], [250, 200, 40]], np.uint8), ndx.arange(side) - side / 2
    for y, row in enumerate(image):
        row[:] = colours[(ndx.sin(ndx.hypot(x, y - side / 3) / 20) > 0).astype(int)]


def edges(band):
    """Sobel's filter, on all but the outermost pixels."""
    grey = (band * np.float32([0.299, 0.587, 0.114])).sum(axis=-1)
    tall, wide = grey[:-2] + 2 * grey[1:-1] + grey[2:], grey[:, :-2] + 2 * grey[:, 1:-1] + grey[:, 2:]
    return np.minimum(np.hypot(tall[:, 2:] - tall[:, :-2], wide[2:] - wide[:-2]) / 4, 255).astype(np.uint8)


def main(source, target, budget="32MB"):
    if not os.path.exists(source):
        make_rings(source)
    with ndx.Scope(limit=budget) as scope:
        image = ndx.load(source, mmap_mode="r")
        height, width = image.shape[0] - 2, image.shape[1] - 2
        result = np.lib.format.open_memmap(target, "w+", np.uint8, (height, width))
        rows = max(scope.limit // (32 * width), 1)
        for top in range(0, height, rows):
            with ndx.Scope():  # all that a band needs is released here
                result[top : top + rows] = edges(image[top : top + rows + 2].copy())
            done = min(top + rows, height) / height
            print(f"\r[{'#' * int(40 * done):40}] {done:4.0%}", end="", file=sys.stderr, flush=True)
        result.flush()
        print(
            f"\n{image.nbytes / 1e6:,.1f} MB of pixels, in {scope.peak_bytes / 1e6:,.1f} MB of memory",
            file=sys.stderr,
        )
        return scope.peak_bytes


if __name__ == "__main__":
    main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else sys.exit(__doc__)
