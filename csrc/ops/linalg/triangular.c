/* The factorisations with a triangular factor that NumPy hands out: Cholesky and QR. */
#include "engine/tape.h"
#include "ops/linalg/panels.h"
#include "ops/linalg/tiny.h"

/* ---- Cholesky ---- */

#define INDEFINITE "Matrix is not positive definite"

static const char *cholesky_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (ndx_factor_cholesky(batch, a.data) != NDX_FACTORED) return INDEFINITE;
    ndx_zero_below_diagonal(ndx_transposed(a), batch->n, batch->n, batch->itemsize);
    ndx_copy_matrix(batch->out[0], a, t, batch->n, batch->n, batch->itemsize);
    return NULL;
}

ndx_array *ndx_cholesky(ndx_array *a, bool upper) {
    if (ndx_is_recorded(a)) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume(
            tape, ndx_cholesky(a, upper),
            &(ndx_deed){NDX_BY_CHOLESKY, 1, &a, NDX_KEEP_X | NDX_KEEP_RESULT, .options = {upper}});
    }
    ndx_batch batch;
    bool ok =
        ndx_batch_open(&batch, a, a, true) && ndx_batch_add_result(&batch, batch.dtype, 2, batch.n, batch.n);
    /* The upper factor of a is the transpose of the lower factor of its transpose. */
    if (upper) batch.a = ndx_transposed(batch.a), batch.out[0] = ndx_transposed(batch.out[0]);
    batch.in_turn = ndx_suits_panels(&batch);
    ok = ok && (ndx_is_tiny(&batch) ? ndx_tiny_run(&batch, &NDX_VARIANT(ndx_tiny_cholesky_f64), INDEFINITE)
                                    : ndx_batch_run(&batch, cholesky_one, 0.5));
    ndx_array *factor = NULL;
    return ndx_batch_close(&batch, ok, &factor) ? factor : NULL;
}

/* ---- QR ---- */

/* The columns of q, which are the rows of r. */
static int inner_length(const ndx_batch *batch) {
    return batch->options == NDX_FACTORS_COMPLETE ? batch->m : (int)ndx_min(batch->m, batch->n);
}

static bool find_reflectors(const ndx_batch *batch, const ndx_scratch *s) {
    int lda = ndx_leading(batch->m), length = ndx_area_length(batch, NDX_WORK), info = 0;
    batch->blas->geqrf(&batch->m, &batch->n, s->areas[NDX_A], &lda, s->areas[NDX_VALUES], s->areas[NDX_WORK],
                       &length, &info);
    return info == 0;
}

static bool multiply_reflectors(const ndx_batch *batch, const ndx_scratch *s) {
    int lda = ndx_leading(batch->m), length = ndx_area_length(batch, NDX_WORK), info = 0;
    int columns = inner_length(batch), reflectors = (int)ndx_min(batch->m, batch->n);
    batch->blas->orgqr(&batch->m, &columns, &reflectors, s->areas[NDX_A], &lda, s->areas[NDX_VALUES],
                       s->areas[NDX_WORK], &length, &info);
    return info == 0;
}

static const char *qr_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    static const char failure[] = "Incorrect argument found while performing QR factorization";
    int m = batch->m, n = batch->n, inner = inner_length(batch), itemsize = batch->itemsize;
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (!find_reflectors(batch, scratch)) return failure;
    if (batch->options == NDX_FACTORS_RAW) {
        ndx_copy_matrix(batch->out[0], ndx_transposed(a), t, n, m, itemsize);
        ndx_copy_matrix(batch->out[1], ndx_by_columns(scratch->areas[NDX_VALUES], 1, itemsize), t, 1, inner,
                        itemsize);
        return NULL;
    }
    ndx_matrices r = batch->out[batch->results - 1];
    ndx_copy_matrix(r, a, t, inner, n, itemsize);
    ndx_zero_below_diagonal(ndx_matrices_from(r, t), inner, n, itemsize);
    if (batch->options == NDX_FACTORS_NONE) return NULL;
    if (!multiply_reflectors(batch, scratch)) return failure;
    ndx_copy_matrix(batch->out[0], a, t, m, inner, itemsize);
    return NULL;
}

int ndx_qr(ndx_array *a, ndx_factors factors, ndx_array **out) {
    if (ndx_is_recorded(a) && factors != NDX_FACTORS_RAW) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume_all(tape, ndx_qr(a, factors, out), out,
                                   (ndx_deed){NDX_BY_QR, 1, &a, NDX_KEEP_X, .options = {0, factors}});
    }
    ndx_batch batch;
    bool ok = ndx_batch_open(&batch, a, a, false);
    batch.options = factors;
    int m = batch.m, n = batch.n, inner = inner_length(&batch);
    if (factors == NDX_FACTORS_RAW) {
        ok = ok && ndx_batch_add_result(&batch, batch.dtype, 2, n, m) &&
             ndx_batch_add_result(&batch, batch.dtype, 1, 1, inner);
    } else {
        if (factors != NDX_FACTORS_NONE)
            ok = ok && ndx_batch_add_result(&batch, batch.dtype, 2, m, inner) &&
                 ndx_batch_query(&batch, multiply_reflectors, (double)inner * NDX_LAPACK_BLOCK);
        ok = ok && ndx_batch_add_result(&batch, batch.dtype, 2, inner, n);
    }
    batch.lengths[NDX_A] = m * ndx_max(n, inner);
    batch.lengths[NDX_VALUES] = inner;
    ok = ok && ndx_batch_query(&batch, find_reflectors, (double)n * NDX_LAPACK_BLOCK) &&
         ndx_batch_run(&batch, qr_one, 5);
    return ndx_batch_close(&batch, ok, out);
}
