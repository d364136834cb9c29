/* The reduction of a large real symmetric matrix to a tridiagonal one, on the pool. */
#ifndef NDX_OPS_LINALG_TRIDIAGONAL_H
#define NDX_OPS_LINALG_TRIDIAGONAL_H

#include "ops/linalg/batch.h"

/* As LAPACK's sytrd on the lower triangle of `a`, which lies by columns; but it spoils the upper. It is for a
 * batch that takes its matrices in turn. False after an error or Ctrl-C. */
bool ndx_tridiagonalise(const ndx_batch *batch, double *a, double *diagonal, double *beside, double *scales);

#endif
