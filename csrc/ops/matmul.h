/* Matrix products. They are computed at the call, in tiles chosen from the operands' shapes and layouts
 * alone, so the bits do not depend on the number of threads. */
#ifndef NDX_OPS_MATMUL_H
#define NDX_OPS_MATMUL_H

#include "array/array.h"

/* NumPy's `x @ y`: stacks broadcast, and a vector is a row on the left and a column on the right. */
ndx_array *ndx_matmul(ndx_array *x, ndx_array *y);

#endif
