/* Sums of products along axes. They are made of the engine's operations, so they fuse with what feeds them.
 */
#ifndef NDX_OPS_NORM_H
#define NDX_OPS_NORM_H

#include "array/array.h"

/* The sum of conj(x) * y. `axis` is counted in each operand's own axes, and the others broadcast. */
ndx_array *ndx_vecdot(ndx_array *x, ndx_array *y, int64_t axis, bool keepdims);
/* The sum of abs(x) ** order, to the power 1 / order; with NumPy's meanings for 0 and the infinities. */
ndx_array *ndx_vector_norm(ndx_array *x, ndx_axes axes, bool keepdims, double order);

#endif
