#include "ops/index/picks.h"

#include <inttypes.h>

void *ndx_fail_position(int64_t position, int axis, int64_t length) {
    return ndx_fail(NDX_ERR_INDEX, "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                    position, axis, length);
}

bool ndx_picks_shape(const ndx_array *x, const ndx_picks *picks, ndx_shape *shape) {
    ndx_shape picked;
    picked.ndim = 0;
    for (int k = 0; k < picks->count; k++) {
        const ndx_array *positions = picks->positions[k];
        if (!positions) return false;
        if (!ndx_dtype_is(positions->dtype, NDX_INTEGER))
            return ndx_refuse(NDX_ERR_INDEX, "indices must be integers, not %s",
                              ndx_dtype_name(positions->dtype));
        if (!ndx_shape_broadcast(&picked, positions->ndim, positions->shape)) {
            /* Lengths that do not broadcast together include two that do not. */
            int j = 0;
            for (; j < k - 1; j++) {
                picked = ndx_shape_of(picks->positions[j]);
                if (!ndx_shape_broadcast(&picked, positions->ndim, positions->shape)) break;
            }
            return ndx_refuse(NDX_ERR_INDEX,
                              "shape mismatch: indexing arrays could not be broadcast together with shapes "
                              "%s %s",
                              NDX_SHAPE_TEXT(picks->positions[j]), NDX_SHAPE_TEXT(positions));
        }
    }
    int ndim = x->ndim - picks->count + picked.ndim;
    if (ndim > NDX_MAX_NDIM)
        return ndx_refuse(NDX_ERR_INDEX, "the selection would have %d axes, and the most is %d", ndim,
                          NDX_MAX_NDIM);
    shape->ndim = 0;
    for (int axis = 0; axis < picks->axis; axis++) shape->dims[shape->ndim++] = x->shape[axis];
    for (int axis = 0; axis < picked.ndim; axis++) shape->dims[shape->ndim++] = picked.dims[axis];
    for (int axis = picks->axis + picks->count; axis < x->ndim; axis++)
        shape->dims[shape->ndim++] = x->shape[axis];
    return true;
}

int ndx_selection_shape(const ndx_deed *deed, ndx_form *forms) {
    const ndx_picks picks = ndx_picks_of(deed);
    forms->dtype = deed->operands[0]->dtype;
    return ndx_picks_shape(deed->operands[0], &picks, &forms->shape);
}
