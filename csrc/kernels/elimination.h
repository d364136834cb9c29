/* Elimination on runs of tiny float64 matrices, for which a call to LAPACK costs more than the arithmetic. */
#ifndef NDX_KERNELS_ELIMINATION_H
#define NDX_KERNELS_ELIMINATION_H

#include "kernels/matrices.h"

enum { NDX_TINY = 8 };

/* a is n x n and b is n x columns, where 1 <= n <= NDX_TINY and columns <= NDX_TINY. */
typedef struct {
    int64_t count;
    int n, columns;
    ndx_matrices a, b, out;
} ndx_systems;

/* A matrix's bits do not depend on the others in the run. There are three kernels:
 *     ndx_tiny_solve     the x of a @ x = b, by partial pivoting; all NaN, and false, where a is singular
 *     ndx_tiny_pivots    a row of n pivots, signed so that their product is the determinant
 *     ndx_tiny_cholesky  the lower factor, from the lower triangle; false if one is not positive definite */
typedef bool ndx_tiny_kernel(const ndx_systems *systems);

#endif
