/* Operations that only move elements about: further views, and copies that shift, repeat or extend. */
#ifndef NDX_OPS_REARRANGE_H
#define NDX_OPS_REARRANGE_H

#include "array/array.h"

/* A view with these axes reversed. */
ndx_array *ndx_flip(ndx_array *x, ndx_axes axes);
/* A view of x[i, i + offset] over two axes, which are checked; the diagonal becomes the last axis. It is as
 * writable as `x`, where NumPy's is read-only. */
ndx_array *ndx_diagonal(ndx_array *x, int64_t offset, int64_t axis1, int64_t axis2);

/* `shifts` has one for each axis. */
ndx_array *ndx_roll(ndx_array *x, const int64_t *shifts);
/* Whole copies side by side, as numpy.tile makes. Large results are pending, and fuse. */
ndx_array *ndx_tile(ndx_array *x, const ndx_shape *counts);
/* Each slice along `axis`, as many times as its count says; one count serves for all. */
ndx_array *ndx_repeat(ndx_array *x, ndx_array *counts, int axis);

typedef enum {
    NDX_PAD_CONSTANT,
    NDX_PAD_EDGE,
    NDX_PAD_REFLECT,
    NDX_PAD_SYMMETRIC,
    NDX_PAD_WRAP
} ndx_pad_mode;

/* Extends each axis by `before` and `after` elements, as numpy.pad does. Only NDX_PAD_CONSTANT reads
 * `values`, which broadcasts to a pair for each axis. */
ndx_array *ndx_pad(ndx_array *x, const int64_t *before, const int64_t *after, ndx_pad_mode mode,
                   ndx_array *values);

#endif
