/* Finding and selecting the non-zero elements of an array, in C order. These compute the mask at the call,
 * as the shape of the result depends on it. A mask may have any dtype. */
#ifndef NDX_OPS_INDEX_MASK_H
#define NDX_OPS_INDEX_MASK_H

#include "array/array.h"

ndx_array *ndx_flatnonzero(ndx_array *x);
/* One row of int64 coordinates for each non-zero element. */
ndx_array *ndx_argwhere(ndx_array *x);
/* The columns of that, each contiguous: fills `coordinates` with x->ndim arrays. `x` is not 0-d. */
bool ndx_nonzero(ndx_array *x, ndx_array **coordinates);

/* x[:, ..., :, mask], where the mask covers the axes from `axis` on that it has. */
ndx_array *ndx_compress(ndx_array *x, int axis, ndx_array *mask);
/* target[:, ..., :, mask] = value */
bool ndx_assign_masked(ndx_array *target, int axis, ndx_array *mask, ndx_array *value);

/* Fails with an index error unless the mask has the lengths of the axes that it covers. As in NumPy, a
 * length of 0 fits any axis. */
bool ndx_mask_check(const ndx_array *x, int axis, const ndx_array *mask);

#endif
