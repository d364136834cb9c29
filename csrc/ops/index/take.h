/* NumPy's named forms of gather and scatter. An axis is in range and not negative; positions are integers of
 * any dtype, may be negative, and are checked. */
#ifndef NDX_OPS_INDEX_TAKE_H
#define NDX_OPS_INDEX_TAKE_H

#include "ops/index/gather.h"
#include "ops/index/scatter.h"

/* The same positions from every row: the shape of `positions` takes the place of the axis. */
ndx_array *ndx_take(ndx_array *x, ndx_array *positions, int axis);
/* The elements at flat positions, in C order. */
ndx_array *ndx_take_flat(ndx_array *x, ndx_array *positions);
/* Each row's own positions. They have the rank of `x`, and broadcast with it on the other axes. */
ndx_array *ndx_take_along_axis(ndx_array *x, ndx_array *positions, int axis);
bool ndx_put_along_axis(ndx_array *target, ndx_array *positions, ndx_array *value, int axis,
                        ndx_scatter_mode mode);
/* Writes at flat positions, counted in C order. The values repeat if there are too few. */
bool ndx_put(ndx_array *target, ndx_array *positions, ndx_array *values);

#endif
