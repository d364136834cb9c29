/* Gaussian elimination with partial pivoting, for runs of tiny float64 systems. */
#ifndef NDX_KERNELS_ELIMINATION_H
#define NDX_KERNELS_ELIMINATION_H

#include "kernels/matrices.h"

enum { NDX_TINY = 8 };

/* a is n x n and b is n x columns, where 1 <= n <= NDX_TINY and columns <= NDX_TINY.
 *
 * `out` is contiguous, and gets the solution of each a @ x = b; all NaN if a is singular. With no columns it
 * gets each matrix's n pivots instead, signed so that their product is the determinant. */
typedef struct {
    int64_t count;
    int n, columns;
    ndx_matrices a, b;
    double *out;
} ndx_systems;

/* Returns false if any pivot was zero. A system's bits do not depend on the others in the run. */
typedef bool ndx_elimination_kernel(const ndx_systems *systems);

#endif
