/* Operations that are a short formula over the engine's own. They are composed here, within one call, so that
 * they make one pass even over memory that must be read at once. A 0-d result is a scalar. */
#ifndef NDX_OPS_FORMULAS_H
#define NDX_OPS_FORMULAS_H

#include "array/array.h"

/* `x` between bounds, in the dtype that all three promote to. `bounded` tells which bounds to use. */
enum { NDX_CLIP_LOW = 1, NDX_CLIP_HIGH = 2 };
ndx_array *ndx_clip(ndx_array *x, int bounded, ndx_array *low, ndx_array *high);
ndx_array *ndx_round(ndx_array *x, int64_t decimals);
ndx_array *ndx_degrees(ndx_array *x);
ndx_array *ndx_radians(ndx_array *x);

ndx_array *ndx_isclose(ndx_array *x, ndx_array *y, ndx_array *rtol, ndx_array *atol, bool equal_nan);
/* A bool scalar. Nothing broadcasts. */
ndx_array *ndx_array_equal(ndx_array *x, ndx_array *y, bool equal_nan);
ndx_array *ndx_count_nonzero(ndx_array *x, ndx_axes axes, bool keepdims);

/* For formulas of a real variable: `x` as the float that holds it, but at least float32. Refuses complex. */
ndx_array *ndx_formula_input(const char *name, ndx_array *x);
/* Rounds such a formula's `result` to the float that holds `x`. */
ndx_array *ndx_formula_output(ndx_array *result, ndx_array *x);

#endif
