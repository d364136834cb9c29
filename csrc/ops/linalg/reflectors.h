/* Products of Householder reflectors, for a batch that takes its matrices in turn: the pool shares out panels
 * of columns. Matrices lie by columns. Each function returns false after an error or Ctrl-C, and takes its
 * scratch from the innermost temporary scope. */
#ifndef NDX_OPS_LINALG_REFLECTORS_H
#define NDX_OPS_LINALG_REFLECTORS_H

#include "ops/linalg/batch.h"

/* The unitary matrix Q of `count` reflectors, as LAPACK's geqrf leaves them. */
typedef struct {
    const ndx_batch *batch;
    char *vectors; /* below the diagonal of a matrix */
    int rows, count, leading;
    char *triangles; /* for each panel, the factor that makes one step of its reflectors */
} ndx_reflectors;

/* Whether the batch's QR factorisations should be made so. It depends on the shape alone. */
NDX_INLINE bool ndx_suits_reflectors(const ndx_batch *batch) {
    int64_t size = (int64_t)batch->m * batch->n;
    return ndx_min(batch->m, batch->n) >= 96 && size >= 40000 && size <= INT32_MAX && batch->count < 8;
}

/* As geqrf on the batch's m x n matrix `a`. */
bool ndx_factor_qr(const ndx_batch *batch, void *a, ndx_reflectors *q);
/* Finds the triangles from the scales that LAPACK gave. */
bool ndx_find_triangles(ndx_reflectors *q, const void *scales);
/* c = Q c. It is quicker if `c` is known to start as columns of the identity. */
bool ndx_reflect(const ndx_reflectors *q, void *c, int leading, int columns, bool is_identity);

#endif
