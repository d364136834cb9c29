/* Matrix products in BLAS's terms: which layouts it can read in place, and the calls themselves. */
#ifndef NDX_OPS_LINALG_GEMM_H
#define NDX_OPS_LINALG_GEMM_H

#include "kernels/matmul.h"
#include "ops/linalg/blas.h"

/* Whether BLAS can describe a matrix of this shape and these strides. */
bool ndx_gemm_reads(const ndx_matrices *x, int64_t rows, int64_t columns, int itemsize);
/* Whether b is the transpose of a, in the same memory. The product is then symmetric. */
bool ndx_gemm_is_gram(const ndx_product *p);
/* Computes a product whose three matrices BLAS can describe, with m and n within 32 bits. For pool tasks. */
void ndx_gemm(const ndx_blas *blas, const ndx_product *p, int itemsize);

#endif
