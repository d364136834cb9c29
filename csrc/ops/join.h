/* Joining arrays. The result has `dtype`, or their promoted dtype given NDX_NO_DTYPE, and lies in memory in
 * their order of axes. An axis may be negative, and is checked. A large join of a few arrays is pending, and
 * fuses with the work on both sides of it. */
#ifndef NDX_OPS_JOIN_H
#define NDX_OPS_JOIN_H

#include "array/array.h"

/* Along an axis that they have. */
ndx_array *ndx_concat(int64_t count, ndx_array *const *arrays, int64_t axis, ndx_dtype dtype);
/* The same, with the result's axes in `order`, outermost first. */
ndx_array *ndx_concat_in_order(int64_t count, ndx_array *const *arrays, int axis, const int *order);
/* Along a new axis. */
ndx_array *ndx_stack_arrays(int64_t count, ndx_array *const *arrays, int64_t axis, ndx_dtype dtype);

#endif
