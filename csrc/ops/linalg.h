/* Linear algebra on stacks of matrices, which lie on the last two axes.
 *
 * As in NumPy, everything is computed in double precision, single-precision input gives single-precision
 * results, and a half is refused. The work is done at the call, so a singular matrix fails there. Several
 * results come in the order given. */
#ifndef NDX_OPS_LINALG_H
#define NDX_OPS_LINALG_H

#include "ops/operation.h"

ndx_array *ndx_det(ndx_array *a);
/* The sign of the determinant, and the logarithm of its magnitude. */
ndx_results ndx_slogdet(ndx_array *a);
/* The x of a @ x = b. A 1-d b is one vector; otherwise the stacks broadcast. */
ndx_array *ndx_solve(ndx_array *a, ndx_array *b);
/* Unless `strict`, a singular matrix gives NaNs rather than an error. */
ndx_array *ndx_inv(ndx_array *a, bool strict);

/* Reads only the triangle that the factor has. */
ndx_array *ndx_cholesky(ndx_array *a, bool upper);

typedef enum {
    NDX_FACTORS_NONE,     /* for QR, r alone; for the SVD, the singular values alone */
    NDX_FACTORS_REDUCED,  /* min(m, n) vectors */
    NDX_FACTORS_COMPLETE, /* square orthogonal factors */
    NDX_FACTORS_RAW,      /* for QR, the Householder reflectors and their scales */
} ndx_factors;

/* q and r. */
ndx_results ndx_qr(ndx_array *a, ndx_factors factors);
/* s, u and vh. Like the rest below, it refuses infinities and NaNs, on which LAPACK may never return. */
ndx_results ndx_svd(ndx_array *a, ndx_factors factors);
/* The eigenvalues of a Hermitian matrix, rising, and its eigenvectors. Reads one triangle. */
ndx_results ndx_eigh(ndx_array *a, bool upper, bool vectors);
/* Eigenvalues and right eigenvectors, always complex. */
ndx_results ndx_eig(ndx_array *a, bool vectors);
/* For one m x n matrix a and a matrix b: max(m, n) rows, of which the first n are the least-squares solution
 * and the rest have the residuals' sums of squares; the rank; and the singular values. */
ndx_results ndx_lstsq(ndx_array *a, ndx_array *b, double rcond);

#endif
