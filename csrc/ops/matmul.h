/* Matrix products. They are computed at the call, in tiles chosen from the operands' shapes and layouts
 * alone, so the bits do not depend on the number of threads. */
#ifndef NDX_OPS_MATMUL_H
#define NDX_OPS_MATMUL_H

#include "array/array.h"

/* NumPy's `x @ y`: stacks broadcast, and a vector is a row on the left and a column on the right. */
ndx_array *ndx_matmul(ndx_array *x, ndx_array *y);
/* The same for tensors, which are read where they lie. Both begin with the same `stacked` axes, and the last
 * `summed` axes of `x` meet those that come next in `y`. The result has the other axes of `x`, then of `y`.
 */
ndx_array *ndx_contract(ndx_array *x, ndx_array *y, int64_t stacked, int64_t summed);
/* A copy in `dtype`. Of windows and broadcasts, it is the same view of a copy of what they look at. */
ndx_array *ndx_cast_compactly(ndx_array *x, ndx_dtype dtype);

#endif
