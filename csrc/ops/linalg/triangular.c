/* The factorisations with a triangular factor that NumPy hands out: Cholesky and QR. */
#include "ops/linalg/panels.h"
#include "ops/linalg/reflectors.h"
#include "ops/linalg/tiny.h"

/* ---- Cholesky ---- */

#define INDEFINITE "Matrix is not positive definite"

static const char *cholesky_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (ndx_factor_cholesky(batch, a.data) != NDX_FACTORED) return INDEFINITE;
    ndx_zero_below_diagonal(ndx_transposed(a), batch->n, batch->n, batch->itemsize);
    ndx_batch_copy(batch, batch->out[0], a, t, batch->n, batch->n);
    return NULL;
}

bool ndx_cholesky_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    /* The upper factor of a is the transpose of the lower factor of its transpose. */
    if (deed->options[0]) batch.a = ndx_transposed(batch.a), batch.out[0] = ndx_transposed(batch.out[0]);
    batch.in_turn = ndx_suits_panels(&batch);
    return (ndx_is_tiny(&batch) ? ndx_tiny_run(&batch, &NDX_VARIANT(ndx_tiny_cholesky_f64), INDEFINITE)
                                : ndx_batch_run(&batch, cholesky_one, 0.5)) &&
           ndx_batch_close(&batch);
}

ndx_array *ndx_cholesky(ndx_array *a, bool upper) { return NDX_PERFORM(CHOLESKY, 1, &a, {upper}).at[0]; }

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
    ndx_matrices r = batch->out[batch->results->count - 1];
    ndx_copy_matrix(r, a, t, inner, n, itemsize);
    ndx_zero_below_diagonal(ndx_matrices_from(r, t), inner, n, itemsize);
    if (batch->options == NDX_FACTORS_NONE) return NULL;
    if (!multiply_reflectors(batch, scratch)) return failure;
    ndx_copy_matrix(batch->out[0], a, t, m, inner, itemsize);
    return NULL;
}

static const char *qr_by_panels(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int m = batch->m, n = batch->n, inner = inner_length(batch), itemsize = batch->itemsize;
    ndx_matrices a = ndx_batch_load(batch, t, scratch), r = batch->out[batch->results->count - 1];
    ndx_reflectors q;
    if (!ndx_factor_qr(batch, a.data, &q)) return NDX_STOPPED;
    ndx_batch_copy(batch, r, a, t, inner, n);
    ndx_zero_below_diagonal(ndx_matrices_from(r, t), inner, n, itemsize);
    if (batch->options == NDX_FACTORS_NONE) return NULL;
    ndx_fill_identity(scratch->areas[NDX_B], m, inner, itemsize);
    if (!ndx_reflect(&q, scratch->areas[NDX_B], m, inner, true)) return NDX_STOPPED;
    ndx_batch_copy(batch, batch->out[0], ndx_by_columns(scratch->areas[NDX_B], m, itemsize), t, m, inner);
    return NULL;
}

int ndx_qr_shape(const ndx_deed *deed, ndx_form *forms) {
    static const char *const by_factors[] = {"Tkn", "Tmk Tkn", "Tmm Tmn", "Tnm Tk"};
    return ndx_batch_shapes(deed, false, by_factors[deed->options[1]], forms);
}

bool ndx_qr_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    batch.options = (int)deed->options[1];
    int m = batch.m, n = batch.n, inner = inner_length(&batch);
    bool with_q = batch.options == NDX_FACTORS_REDUCED || batch.options == NDX_FACTORS_COMPLETE;
    if (batch.options != NDX_FACTORS_RAW && ndx_suits_reflectors(&batch)) {
        batch.in_turn = true;
        batch.lengths[NDX_B] = with_q ? (int64_t)m * inner : 0;
        return ndx_batch_run(&batch, qr_by_panels, 5) && ndx_batch_close(&batch);
    }
    batch.lengths[NDX_A] = m * ndx_max(n, inner);
    batch.lengths[NDX_VALUES] = inner;
    return (!with_q || ndx_batch_query(&batch, multiply_reflectors, (double)inner * NDX_LAPACK_BLOCK)) &&
           ndx_batch_query(&batch, find_reflectors, (double)n * NDX_LAPACK_BLOCK) &&
           ndx_batch_run(&batch, qr_one, 5) && ndx_batch_close(&batch);
}

ndx_results ndx_qr(ndx_array *a, ndx_factors factors) {
    if (factors == NDX_FACTORS_RAW) return NDX_PERFORM(RAW_QR, 1, &a, {0, factors});
    return NDX_PERFORM(QR, 1, &a, {0, factors});
}
