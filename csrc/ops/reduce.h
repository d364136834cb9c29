/* Reductions with NumPy's dtypes and rules for empty input. Where a dtype is taken, NDX_NO_DTYPE means
 * NumPy's default. A 0-d result is a scalar. */
#ifndef NDX_OPS_REDUCE_H
#define NDX_OPS_REDUCE_H

#include "array/array.h"

ndx_array *ndx_sum(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_prod(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_mean(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype);
ndx_array *ndx_var(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype, double correction);
ndx_array *ndx_std(ndx_array *x, ndx_axes axes, bool keepdims, ndx_dtype dtype, double correction);
ndx_array *ndx_amax(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_amin(ndx_array *x, ndx_axes axes, bool keepdims);
/* These two skip NaN, and give it only where there is nothing else. They refuse all but real floats. */
ndx_array *ndx_nanmax(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_nanmin(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_argmax(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_argmin(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_any(ndx_array *x, ndx_axes axes, bool keepdims);
ndx_array *ndx_all(ndx_array *x, ndx_axes axes, bool keepdims);

/* Whether any element is non-zero, computed now: 1, 0, or -1 with an error. For checks on values. */
int ndx_any_now(ndx_array *x);

#endif
