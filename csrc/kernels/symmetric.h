/* What the reduction of a symmetric matrix needs that BLAS cannot do in parts. */
#ifndef NDX_KERNELS_SYMMETRIC_H
#define NDX_KERNELS_SYMMETRIC_H

#include "kernels/kernels.h"

/* Adds to y the part of a x that comes from the first `columns` of a's lower triangle, and from their mirror
 * image. The matrix lies by columns. */
typedef void ndx_symmetric_kernel(double *y, const double *a, int64_t leading, const double *x, int64_t rows,
                                  int64_t columns);

#endif
