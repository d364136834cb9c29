/* What follows from Gaussian elimination: determinants, solutions and inverses. */
#include <math.h>

#include "engine/tape.h"
#include "ops/linalg/panels.h"
#include "ops/linalg/tiny.h"
#include "ops/view.h"

/* The options of a batch. */
enum { INVERT = 1, ALLOW_SINGULAR = 2 };

#define SINGULAR "Singular matrix"
/* Never shown, as the interruption itself is on record by then. */
#define INTERRUPTED "interrupted"

/* ---- Solutions ---- */

static const char *solve_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n, *pivots = scratch->areas[NDX_INT_WORK];
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    ndx_factoring outcome = ndx_factor_lu(batch, a.data, pivots);
    if (outcome == NDX_INTERRUPTED) return INTERRUPTED;
    if (outcome == NDX_DEGENERATE) {
        ndx_matrices nans = {(char *)(double[]){NAN, NAN}, 0, 0, 0};
        ndx_copy_matrix(batch->out[0], nans, t, n, batch->columns, batch->itemsize);
        return batch->options & ALLOW_SINGULAR ? NULL : SINGULAR;
    }
    ndx_matrices b = ndx_by_columns(scratch->areas[NDX_B], n, batch->itemsize);
    if (batch->options & INVERT)
        ndx_fill_identity(b.data, n, batch->itemsize);
    else
        ndx_copy_matrix(b, batch->b, t, n, batch->columns, batch->itemsize);
    if (!ndx_solve_lu(batch, a.data, pivots, b.data)) return INTERRUPTED;
    ndx_copy_matrix(batch->out[0], b, t, n, batch->columns, batch->itemsize);
    return NULL;
}

static bool solve_all(ndx_batch *batch) {
    if (!ndx_is_tiny(batch)) {
        batch->in_turn = ndx_suits_panels(batch);
        batch->lengths[NDX_B] = (int64_t)batch->n * batch->columns;
        batch->lengths[NDX_INT_WORK] = batch->n;
        return ndx_batch_run(batch, solve_one, 1 + 3.0 * batch->columns / ndx_leading(batch->n));
    }
    static const double identity[NDX_TINY * NDX_TINY] = {[0] = 1,  [9] = 1,  [18] = 1, [27] = 1,
                                                         [36] = 1, [45] = 1, [54] = 1, [63] = 1};
    _Static_assert(NDX_TINY == 8, "the identity matrix is spelled out");
    if (batch->options & INVERT) batch->b = ndx_by_columns((void *)identity, NDX_TINY, sizeof(double));
    return ndx_tiny_run(batch, &NDX_VARIANT(ndx_tiny_solve_f64),
                        batch->options & ALLOW_SINGULAR ? NULL : SINGULAR);
}

static ndx_array *solve(ndx_array *a, ndx_array *b, bool vector, int options) {
    ndx_batch batch;
    bool ok =
        ndx_batch_open(&batch, a, b, true) &&
        ndx_batch_add_result(&batch, batch.dtype, vector ? 1 : 2, batch.n, vector ? batch.n : batch.columns);
    if (vector) batch.out[0] = ndx_transposed(batch.out[0]);
    batch.options = options;
    ndx_array *x = NULL;
    return ndx_batch_close(&batch, ok && solve_all(&batch), &x) ? x : NULL;
}

ndx_array *ndx_solve(ndx_array *a, ndx_array *b) {
    if ((ndx_is_recorded(a) || ndx_is_recorded(b)) && b) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume(tape, ndx_solve(a, b),
                               &(ndx_deed){NDX_BY_SOLVE, 2, (ndx_array *[]){a, b},
                                           NDX_KEEP_X | NDX_KEEP_RESULT, .options = {b->ndim == 1}});
    }
    if (!a || !b) return NULL;
    if (b->ndim == 0)
        return ndx_fail(NDX_ERR_VALUE, "solve: the right-hand side needs at least one dimension");
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, solve(a, b->ndim == 1 ? ndx_expand_dims(b, 1) : b, b->ndim == 1, 0));
}

ndx_array *ndx_inv(ndx_array *a, bool strict) {
    if (ndx_is_recorded(a)) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume(tape, ndx_inv(a, strict),
                               &(ndx_deed){NDX_BY_INV, 1, &a, .keeps = NDX_KEEP_RESULT});
    }
    return solve(a, a, false, INVERT | (strict ? 0 : ALLOW_SINGULAR));
}

/* ---- Determinants ---- */

static const char *find_pivots(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n, *exchanges = scratch->areas[NDX_INT_WORK];
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (ndx_factor_lu(batch, a.data, exchanges) == NDX_INTERRUPTED) return INTERRUPTED;
    ndx_matrices diagonal = {a.data, 0, a.row_stride + a.column_stride, 0};
    ndx_copy_matrix(batch->out[0], diagonal, t, 1, n, batch->itemsize);
    bool odd = false;
    for (int i = 0; i < n; i++) odd ^= exchanges[i] != i + 1;
    double *first = (double *)ndx_matrices_from(batch->out[0], t).data;
    for (int part = 0; odd && part <= batch->is_complex; part++) first[part] = -first[part];
    return NULL;
}

/* (real + i imag) 2 ** exponent: a product in this form overflows only if its final value does. */
typedef struct {
    double real, imag;
    int64_t exponent;
} wide;

NDX_INLINE wide rescaled(wide x) {
    double size = fabs(x.real) > fabs(x.imag) ? fabs(x.real) : fabs(x.imag);
    if (NDX_LIKELY(size > 0x1p-400 && size < 0x1p400) || !isfinite(size)) return x;
    int shift = 0;
    frexp(size, &shift);
    return (wide){ldexp(x.real, -shift), ldexp(x.imag, -shift), x.exponent + shift};
}

NDX_INLINE wide product_of(const double *pivots, int64_t n, bool is_complex) {
    wide p = {1, 0, 0};
    for (int64_t i = 0; i < n; i++) {
        wide x = rescaled(is_complex ? (wide){pivots[2 * i], pivots[2 * i + 1], 0} : (wide){pivots[i], 0, 0});
        if (x.real == 0 && x.imag == 0) return (wide){0, 0, 0};
        double real = is_complex ? p.real * x.real - p.imag * x.imag : p.real * x.real;
        double imag = is_complex ? p.real * x.imag + p.imag * x.real : 0;
        p = rescaled((wide){real, imag, p.exponent + x.exponent});
    }
    return p;
}

NDX_INLINE void store_determinant(const ndx_batch *batch, int64_t t, wide p) {
    double *out = (double *)ndx_matrices_from(batch->out[0], t).data;
    int exponent = (int)ndx_max(-4000, ndx_min(p.exponent, 4000));
    out[0] = exponent ? ldexp(p.real, exponent) : p.real;
    if (batch->is_complex) out[1] = ldexp(p.imag, exponent);
}

NDX_INLINE void store_sign_and_logarithm(const ndx_batch *batch, int64_t t, wide p) {
    double *sign = (double *)ndx_matrices_from(batch->out[0], t).data;
    double size = batch->is_complex ? hypot(p.real, p.imag) : fabs(p.real);
    if (batch->is_complex)
        sign[0] = size == 0 ? 0 : p.real / size, sign[1] = size == 0 ? 0 : p.imag / size;
    else
        sign[0] = size == 0 ? 0 : p.real < 0 ? -1 : 1;
    *(double *)ndx_matrices_from(batch->out[1], t).data = log(size) + (double)p.exponent * M_LN2;
}

static int determinants(ndx_array *a, bool logarithm, ndx_array **out) {
    ndx_batch batch;
    bool ok = ndx_batch_open(&batch, a, a, true) && ndx_batch_add_result(&batch, batch.dtype, 1, 1, batch.n);
    batch.in_turn = ndx_suits_panels(&batch);
    batch.lengths[NDX_INT_WORK] = batch.n;
    ok = ok && (ndx_is_tiny(&batch) ? ndx_tiny_run(&batch, &NDX_VARIANT(ndx_tiny_pivots_f64), NULL)
                                    : ndx_batch_run(&batch, find_pivots, 1));

    ndx_matrices pivots = batch.out[0];
    batch.results = 0;
    ok = ok && ndx_batch_add_result(&batch, batch.dtype, 0, 1, 1) &&
         (!logarithm || ndx_batch_add_result(&batch, NDX_F64, 0, 1, 1));
    for (int64_t t = 0; ok && t < batch.count; t++) {
        wide p = product_of((const double *)ndx_matrices_from(pivots, t).data, batch.n, batch.is_complex);
        if (logarithm)
            store_sign_and_logarithm(&batch, t, p);
        else
            store_determinant(&batch, t, p);
    }
    return ndx_batch_close(&batch, ok, out);
}

ndx_array *ndx_det(ndx_array *a) {
    if (ndx_is_recorded(a)) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume(tape, ndx_det(a),
                               &(ndx_deed){NDX_BY_DET, 1, &a, .keeps = NDX_KEEP_X | NDX_KEEP_RESULT});
    }
    ndx_array *det = NULL;
    return determinants(a, false, &det) ? det : NULL;
}

int ndx_slogdet(ndx_array *a, ndx_array **out) {
    if (ndx_is_recorded(a)) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume_all(tape, ndx_slogdet(a, out), out,
                                   (ndx_deed){NDX_BY_SLOGDET, 1, &a, .keeps = NDX_KEEP_X});
    }
    return determinants(a, true, out);
}
