/* Arithmetic on shapes, strides and axes. Strides are in bytes, everywhere. */
#ifndef NDX_ARRAY_SHAPE_H
#define NDX_ARRAY_SHAPE_H

#include "base/common.h"

enum { NDX_MAX_NDIM = 32 };

/* A shape, or any other list of integers with one to an axis. */
typedef struct {
    int ndim;
    int64_t dims[NDX_MAX_NDIM];
} ndx_shape;

/* A set of axes: bit k is axis k. */
typedef uint32_t ndx_axes;

NDX_INLINE ndx_axes ndx_axis_bit(int axis) { return (ndx_axes)1 << axis; }
NDX_INLINE ndx_axes ndx_all_axes(int ndim) { return (ndx_axes)(((uint64_t)1 << ndim) - 1); }

/* A shape as Python prints it, for messages: ndx_shape_text(x->ndim, x->shape).text */
typedef struct {
    char text[NDX_MAX_NDIM * 22 + 4];
} ndx_text;
ndx_text ndx_shape_text(int ndim, const int64_t *shape);

/* The number of elements, or -1 with an error if there are too many axes, a length is negative or the
 * size in bytes overflows. */
int64_t ndx_shape_size(int ndim, const int64_t *shape, int itemsize);
/* Broadcasts `shape` into `result`. False, with no error and `result` spoilt, if they disagree. */
bool ndx_shape_broadcast(ndx_shape *result, int ndim, const int64_t *shape);

/* Counts a negative axis from the end. -1 with an error if it is out of range. */
int ndx_axis_check(int64_t axis, int ndim);
/* The set of the listed axes, or of all if `list` is NULL. Fails on a repeat or an axis out of range. */
bool ndx_axes_check(const ndx_shape *list, int ndim, ndx_axes *axes);

/* Strides without gaps. `order` lists the axes from outermost to innermost; NULL is C order. */
void ndx_dense_strides(int ndim, const int64_t *shape, const int *order, int itemsize, int64_t *strides);
/* The order of axes, outermost first, that `count` operands lie in: NumPy's "K". C order wins conflicts. */
void ndx_memory_order(int ndim, const int64_t *shape, int count, const int64_t *const *strides, int *order);
/* Drops axes of length 1 and merges neighbours that all `count` operands step through evenly, in place.
 * Returns the new number of axes. */
int ndx_merge_axes(int ndim, int64_t *shape, int count, int64_t *const *strides);

/* The bytes that a layout reaches, relative to its first element: [low, high). Empty if it is. */
typedef struct {
    int64_t low, high;
} ndx_span;
ndx_span ndx_layout_span(int ndim, const int64_t *shape, const int64_t *strides, int itemsize);

/* Whether two spans, each from its own first element, share a byte. */
NDX_INLINE bool ndx_spans_meet(const char *x, ndx_span a, const char *y, ndx_span b) {
    intptr_t gap = (intptr_t)y - (intptr_t)x;
    return a.low < a.high && b.low < b.high && a.low < gap + b.high && gap + b.low < a.high;
}

NDX_INLINE bool ndx_dims_equal(int ndim, const int64_t *a, const int64_t *b) {
    for (int axis = 0; axis < ndim; axis++)
        if (a[axis] != b[axis]) return false;
    return true;
}

/* The byte offset of the element at a flat, C-order position. */
NDX_INLINE int64_t ndx_flat_offset(int ndim, const int64_t *shape, const int64_t *strides, int64_t flat) {
    int64_t offset = 0;
    for (int axis = ndim - 1; axis > 0; axis--) {
        offset += flat % shape[axis] * strides[axis];
        flat /= shape[axis];
    }
    return ndim ? offset + flat * strides[0] : 0;
}

#endif
