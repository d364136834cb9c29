/* How the kernels of linear algebra see a stack of matrices. */
#ifndef NDX_KERNELS_MATRICES_H
#define NDX_KERNELS_MATRICES_H

#include "kernels/kernels.h"

/* The first of a run of matrices, with the bytes to its next row, its next column and the next matrix. */
typedef struct {
    char *data;
    int64_t row_stride, column_stride, step;
} ndx_matrices;

NDX_INLINE ndx_matrices ndx_transposed(ndx_matrices x) {
    return (ndx_matrices){x.data, x.column_stride, x.row_stride, x.step};
}

/* The run from its matrix `t` on. */
NDX_INLINE ndx_matrices ndx_matrices_from(ndx_matrices x, int64_t t) {
    return (ndx_matrices){x.data + t * x.step, x.row_stride, x.column_stride, x.step};
}

#endif
