/* Copies that shift or repeat the elements of an array. They are made of views and joins, or of a
 * gather, and so have gradients. */
#ifndef NDX_OPS_REARRANGE_H
#define NDX_OPS_REARRANGE_H

#include "array/array.h"

/* `shifts` has one for each axis. */
ndx_array *ndx_roll(ndx_array *x, const int64_t *shifts);
/* Whole copies side by side, as numpy.tile makes. Large results are pending, and fuse. */
ndx_array *ndx_tile(ndx_array *x, const ndx_shape *counts);
/* Each slice along `axis`, as many times as its count says; one count serves for all. */
ndx_array *ndx_repeat(ndx_array *x, ndx_array *counts, int axis);

#endif
