/* Reductions with NumPy's dtypes and rules for empty input. Where a dtype is taken, NDX_NO_DTYPE means
 * NumPy's default. A 0-d result is a scalar. */
#ifndef NDX_OPS_REDUCE_H
#define NDX_OPS_REDUCE_H

#include "engine/engine.h"

ndx_shape ndx_reduced_shape(const ndx_array *x, ndx_axes axes, bool keepdims);
ndx_dtype ndx_mean_dtype(const ndx_array *x, ndx_dtype asked);

ndx_array *ndx_sum(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_prod(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_mean(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
/* The variance, or its `root`, the standard deviation. */
ndx_array *ndx_variance(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype, double correction,
                        bool root);
/* A maximum or a minimum, or its position. NDX_FMAX and NDX_FMIN skip NaN, give it only where there is
 * nothing else, and refuse all but real floats. */
ndx_array *ndx_extreme(ndx_fold kind, ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_any(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_all(ndx_array *x, ndx_axes axes, bool keepdims);

/* Whether any element is non-zero, computed now: 1, 0, or -1 with an error. For checks on values. */
int ndx_any_now(ndx_array *x);

#endif
