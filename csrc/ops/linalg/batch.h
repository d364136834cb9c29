/* Runs LAPACK over a stack of matrices.
 *
 * An operation opens a batch, reserves scratch areas and runs a function for one matrix.
 * That function copies its matrix into scratch, by columns as LAPACK wants it, and its results out again. */
#ifndef NDX_OPS_LINALG_BATCH_H
#define NDX_OPS_LINALG_BATCH_H

#include "kernels/matrices.h"
#include "ops/linalg.h"
#include "ops/linalg/blas.h"

/* Three matrices, a vector of values, and LAPACK's workspaces of elements, reals and integers. */
typedef enum { NDX_A, NDX_B, NDX_C, NDX_VALUES, NDX_WORK, NDX_REAL_WORK, NDX_INT_WORK, NDX_AREAS } ndx_area;

typedef struct {
    void *areas[NDX_AREAS];
} ndx_scratch;

typedef struct {
    const ndx_blas *blas; /* set when it is first needed */
    ndx_dtype dtype;      /* float64 or complex128 */
    int itemsize;
    bool is_complex;

    int64_t count;
    int m, n, columns; /* a is m x n, and b is m x columns */
    ndx_matrices a, b;
    int options;  /* the operation's own */
    double rcond; /* for least squares */

    /* A few large matrices are taken in turn on the calling thread, with the host's lock, and the function
     * for one matrix uses the pool itself. */
    bool in_turn;
    int64_t lengths[NDX_AREAS]; /* in items */
    const ndx_form *forms;
    ndx_results *results;              /* in double precision, until the batch is closed */
    ndx_matrices out[NDX_MAX_RESULTS]; /* a vector is one row */
} ndx_batch;

/* The shape rule of all. `results` has a word for each: its dtype, then its axes after those of the stack.
 * The dtype is T for the operands' own, R or C for the real or complex one like it, or I for int32. An axis
 * is m, n, c for `columns`, k for min(m, n) or l for max(m, n). A 1-d second operand is one column. */
int ndx_batch_shapes(const ndx_deed *deed, bool square, const char *results, ndx_form *forms);
/* Computes the operands, and makes the results. */
bool ndx_batch_open(ndx_batch *batch, const ndx_deed *deed, const ndx_form *forms, ndx_results *results);

/* Calls one LAPACK routine with the workspace lengths in `batch`, and says whether it succeeded. */
typedef bool ndx_lapack_call(const ndx_batch *batch, const ndx_scratch *scratch);
enum { NDX_LAPACK_BLOCK = 32 }; /* the most columns that ILAENV gives a block of any routine used here */
/* Asks a routine how much workspace it wants, and lengthens the areas to suit. LAPACK works that out in 32
 * bits and does not notice an overflow, so `longest` is a bound on it, from the routine's formula. */
bool ndx_batch_query(ndx_batch *batch, ndx_lapack_call *call, double longest);

/* Returns NULL, or the message of the LinAlgError to raise. */
typedef const char *ndx_matrix_task(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch);
/* Never shown, as the error is on record by then. */
#define NDX_STOPPED "stopped"
/* `weight` is the work for one matrix, in multiples of that of an LU factorisation. */
bool ndx_batch_run(ndx_batch *batch, ndx_matrix_task *task, double weight);
/* Rounds the results to the dtypes of their forms. */
bool ndx_batch_close(const ndx_batch *batch);

/* ---- For the function of one matrix ---- */

/* LAPACK wants a leading dimension of at least 1, even for an empty matrix. */
NDX_INLINE int ndx_leading(int rows) { return rows > 1 ? rows : 1; }
NDX_INLINE int ndx_area_length(const ndx_batch *batch, ndx_area area) { return (int)batch->lengths[area]; }

/* Scratch that holds a matrix by columns. */
NDX_INLINE ndx_matrices ndx_by_columns(void *data, int leading, int itemsize) {
    return (ndx_matrices){data, itemsize, (int64_t)ndx_leading(leading) * itemsize, 0};
}

/* Copies matrix `t` of one run to matrix `t` of another. */
void ndx_copy_matrix(ndx_matrices to, ndx_matrices from, int64_t t, int rows, int columns, int itemsize);
/* The same, on the pool if the batch takes its matrices in turn. */
void ndx_batch_copy(const ndx_batch *batch, ndx_matrices to, ndx_matrices from, int64_t t, int rows,
                    int columns);
/* Makes a call, without the host's lock even if the batch takes its matrices in turn. */
bool ndx_batch_call(const ndx_batch *batch, ndx_lapack_call *call, const ndx_scratch *scratch);
/* Copies matrix `t` of `a` to area NDX_A, and returns that. */
ndx_matrices ndx_batch_load(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch);
/* Zeroes what is below the diagonal of a matrix whose rows or columns are contiguous. */
void ndx_zero_below_diagonal(ndx_matrices x, int rows, int columns, int itemsize);
/* Makes the first columns of an identity matrix, by columns. */
void ndx_fill_identity(void *x, int rows, int columns, int itemsize);

#endif
