/* Linear interpolation between samples, with NumPy's arithmetic. It records no gradient. */
#ifndef NDX_OPS_INTERPOLATE_H
#define NDX_OPS_INTERPOLATE_H

#include "array/array.h"

/* At each of `x`, the line through the samples on either side, in float64. The samples are `heights` at the
 * ascending `places`: real vectors of one length, which is not 0. `outside` has the results before the first
 * and after the last, or NULL for their own heights. A 0-d result is a scalar. */
ndx_array *ndx_interpolate(ndx_array *x, ndx_array *places, ndx_array *heights, ndx_array *const outside[2]);

#endif
