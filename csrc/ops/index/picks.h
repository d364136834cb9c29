/* Picks: how integer arrays select from an array, for gather (gather.h) and its adjoint, scatter (scatter.h).
 *
 * `count` neighbouring axes of an array, from `axis` on, each get an array of positions. Those broadcast to
 * one shape, which takes the place of the axes: the selection has shape before + picked + after. A position
 * may be negative; one out of range is an index error, and then nothing is written. */
#ifndef NDX_OPS_INDEX_PICKS_H
#define NDX_OPS_INDEX_PICKS_H

#include "ops/operation.h"

typedef struct {
    int axis, count;
    ndx_array *const *positions; /* of any integer dtype */
    const int *axis_names;       /* what messages call the axes; NULL for their own numbers */
} ndx_picks;

NDX_INLINE ndx_picks ndx_picks_of(const ndx_deed *deed) {
    return (ndx_picks){(int)deed->options[0], (int)deed->extra_count, deed->extras, deed->detail};
}

/* The shape of the selection. */
bool ndx_picks_shape(const ndx_array *x, const ndx_picks *picks, ndx_shape *shape);

/* Records NumPy's error for a position out of range. Returns NULL. */
void *ndx_fail_position(int64_t position, int axis, int64_t length);

#endif
