/* Running sums, products and extremes along an axis.
 *
 * Threads share out the other axes. A long axis is also cut into chunks, by the shape alone: a task scans
 * its chunk from scratch, waits for the last value of the chunk before, and adds that while the chunk is
 * still in its cache, so memory is passed over once. Within the first chunk the bits are NumPy's; beyond it
 * rounding errors grow more slowly than NumPy's, and a sum of non-negative numbers still never falls.
 * Products of floats are never cut, since a chunk could overflow where the running product does not.
 * A half accumulates in float32. */
#ifndef NDX_OPS_SCAN_H
#define NDX_OPS_SCAN_H

#include "engine/table/op.h"

/* `axis` is in range and not negative. NDX_NO_DTYPE means NumPy's default. The result lies in the order in
 * memory of `x`, and starts with 0 or 1 if `include_initial`. */
ndx_array *ndx_cumulative(ndx_array *x, int axis, ndx_dtype dtype, bool include_initial, bool product);
/* The same for NDX_MAX or NDX_MIN, of real numbers and in their dtype. A NaN wins. It has no gradient. */
ndx_array *ndx_running_extreme(ndx_fold fold, ndx_array *x, int axis);

#endif
