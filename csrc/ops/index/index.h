/* NumPy's indexing: x[items] and x[items] = value.
 *
 * Positions, slices, new axes and the ellipsis make a view. Arrays then gather from that view, or scatter
 * into it; a lone mask compresses it. */
#ifndef NDX_OPS_INDEX_INDEX_H
#define NDX_OPS_INDEX_INDEX_H

#include "array/array.h"

typedef enum {
    NDX_AT,
    NDX_AT_COPYING, /* a position given as a 0-d array, for which NumPy makes no view */
    NDX_POSITIONS,
    NDX_MASK,
    NDX_SLICE,
    NDX_NEW_AXIS,
    NDX_ELLIPSIS,
} ndx_index_kind;

typedef struct {
    ndx_index_kind kind;
    /* A position is `start`. A slice is as in Python, with INT64_MIN or INT64_MAX for a bound left out and a
     * step that is neither 0 nor INT64_MIN. */
    int64_t start, stop, step;
    ndx_array *array; /* of integers for NDX_POSITIONS, of bools for NDX_MASK */
} ndx_index_item;

/* A bound of a slice, as a position on an axis of `length` or just beyond the end that the slice runs to. */
NDX_INLINE int64_t ndx_slice_bound(int64_t bound, int64_t length, bool backwards) {
    return bound < 0 ? ndx_max(bound + length, -backwards) : ndx_min(bound, length - backwards);
}

/* How many positions a slice selects on an axis of `length`. If there are any, `start` is the first. */
NDX_INLINE int64_t ndx_slice_positions(const ndx_index_item *slice, int64_t length, int64_t *start) {
    const bool backwards = slice->step < 0;
    *start = ndx_slice_bound(slice->start, length, backwards);
    const int64_t stop = ndx_slice_bound(slice->stop, length, backwards), step = ndx_magnitude(slice->step);
    const int64_t extent = backwards ? *start - stop : stop - *start;
    return extent <= 0 ? 0 : step == 1 ? extent : (extent - 1) / step + 1;
}

enum { NDX_MAX_INDEX_ITEMS = 2 * NDX_MAX_NDIM + 1 };

typedef struct {
    int count;
    ndx_index_item items[NDX_MAX_INDEX_ITEMS];
} ndx_index;

ndx_array *ndx_index_get(ndx_array *x, const ndx_index *index);
bool ndx_index_set(ndx_array *target, const ndx_index *index, ndx_array *value);
/* Adds `value` to the selection, once for each time that an element is selected, as numpy.add.at does. */
bool ndx_index_add(ndx_array *target, const ndx_index *index, ndx_array *value);

/* x[start:stop], by the shortest path. `x` is not 0-d. */
ndx_array *ndx_index_range(ndx_array *x, int64_t start, int64_t stop);
/* The element `offset` bytes from the first, as a scalar. */
ndx_array *ndx_element_get(ndx_array *x, int64_t offset);
/* Stores there the item at `item`, which has the target's dtype. */
bool ndx_element_set(ndx_array *target, int64_t offset, const void *item);

#endif
