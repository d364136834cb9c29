/* Counting small integers. Each thread counts in a table of its own; weights are summed by one, in order. */
#ifndef NDX_OPS_BINCOUNT_H
#define NDX_OPS_BINCOUNT_H

#include "array/array.h"

/* How often each non-negative integer occurs in the 1-d array `x`. If `weights` is not NULL it points to a
 * weight for each element, and those are summed instead, in order and in float64. */
ndx_array *ndx_bincount(ndx_array *x, ndx_array *const *weights, int64_t min_length);

#endif
