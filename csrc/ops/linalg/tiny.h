/* Runs a batch of tiny real matrices through a kernel of our own, in place of LAPACK. */
#ifndef NDX_OPS_LINALG_TINY_H
#define NDX_OPS_LINALG_TINY_H

#include "base/cpu.h"
#include "kernels/elimination.h"
#include "ops/linalg/batch.h"

NDX_DECLARE_VARIANTS(ndx_tiny_kernel, ndx_tiny_solve_f64);
NDX_DECLARE_VARIANTS(ndx_tiny_kernel, ndx_tiny_pivots_f64);
NDX_DECLARE_VARIANTS(ndx_tiny_kernel, ndx_tiny_cholesky_f64);

NDX_INLINE bool ndx_is_tiny(const ndx_batch *batch) {
    return !batch->is_complex && batch->n <= NDX_TINY && batch->columns <= NDX_TINY;
}

/* Fills the first result. If the kernel returns false, `failure` is the LinAlgError, or NULL for none. */
bool ndx_tiny_run(const ndx_batch *batch, ndx_tiny_kernel *kernel, const char *failure);

#endif
