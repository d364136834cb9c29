/* Gather and scatter: the two primitives under all indexing by integer arrays, each the other's adjoint.
 *
 * `count` neighbouring axes of an array, from `axis` on, each get an array of positions. Those broadcast to
 * one shape, which takes the place of the axes: the selection has shape before + picked + after. A position
 * may be negative; one out of range is an index error, and then nothing is written. */
#ifndef NDX_OPS_INDEX_GATHER_H
#define NDX_OPS_INDEX_GATHER_H

#include "array/array.h"

typedef struct {
    int axis, count;
    ndx_array *const *positions; /* of any integer dtype */
    const int *axis_names;       /* what messages call the axes; NULL for their own numbers */
} ndx_picks;

/* The shape of the selection. */
bool ndx_picks_shape(const ndx_array *x, const ndx_picks *picks, ndx_shape *shape);

/* A copy of the selection, in C order. */
ndx_array *ndx_gather(ndx_array *x, const ndx_picks *picks);

typedef enum { NDX_SCATTER_SET, NDX_SCATTER_ADD } ndx_scatter_mode;

/* Stores or adds `value`, cast and broadcast, into the selection. Repeated positions take their turns in C
 * order on any number of threads. The value and the positions may overlap the target. */
bool ndx_scatter(ndx_array *target, const ndx_picks *picks, ndx_array *value, ndx_scatter_mode mode);

/* Records NumPy's error for a position out of range. Returns NULL. */
void *ndx_fail_position(int64_t position, int axis, int64_t length);
/* `value` without the leading axes of length 1 that it has beyond `ndim`, as assignment allows. */
ndx_array *ndx_trim_value(ndx_array *value, int ndim);

#endif
