/* LU and Cholesky factorisations of one square matrix, which lies by columns and is overwritten.
 *
 * In a batch that takes its matrices in turn, they are cut into panels of columns that the pool shares out.
 * Otherwise each is one call to LAPACK. The functions of the first kind may be interrupted. */
#ifndef NDX_OPS_LINALG_PANELS_H
#define NDX_OPS_LINALG_PANELS_H

#include "ops/linalg/batch.h"

typedef enum { NDX_FACTORED, NDX_DEGENERATE, NDX_INTERRUPTED } ndx_factoring;

/* Whether the batch should take its matrices in turn. It depends on the shape alone. */
NDX_INLINE bool ndx_suits_panels(const ndx_batch *batch) { return batch->n >= 128 && batch->count < 8; }

/* As LAPACK's getrf. A singular matrix is NDX_DEGENERATE, but is factored all the same. */
ndx_factoring ndx_factor_lu(const ndx_batch *batch, void *a, int *pivots);
/* As getrs: overwrites the batch->columns right-hand sides in b. False if interrupted. */
bool ndx_solve_lu(const ndx_batch *batch, void *a, int *pivots, void *b);
/* As potrf on the lower triangle, but it spoils the upper. NDX_DEGENERATE if not positive definite. */
ndx_factoring ndx_factor_cholesky(const ndx_batch *batch, void *a);

#endif
