/* What follows from Gaussian elimination: determinants, solutions and inverses. */
#include <math.h>

#include "ops/linalg/panels.h"
#include "ops/linalg/tiny.h"

/* The options of a batch. */
enum { INVERT = 1, ALLOW_SINGULAR = 2 };

#define SINGULAR "Singular matrix"

/* ---- Solutions ---- */

static const char *solve_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n, *pivots = scratch->areas[NDX_INT_WORK];
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    ndx_factoring outcome = ndx_factor_lu(batch, a.data, pivots);
    if (outcome == NDX_INTERRUPTED) return NDX_STOPPED;
    if (outcome == NDX_DEGENERATE) {
        ndx_matrices nans = {(char *)(double[]){NAN, NAN}, 0, 0, 0};
        ndx_copy_matrix(batch->out[0], nans, t, n, batch->columns, batch->itemsize);
        return batch->options & ALLOW_SINGULAR ? NULL : SINGULAR;
    }
    ndx_matrices b = ndx_by_columns(scratch->areas[NDX_B], n, batch->itemsize);
    if (batch->options & INVERT)
        ndx_fill_identity(b.data, n, n, batch->itemsize);
    else
        ndx_batch_copy(batch, b, batch->b, t, n, batch->columns);
    if (!ndx_solve_lu(batch, a.data, pivots, b.data)) return NDX_STOPPED;
    ndx_batch_copy(batch, batch->out[0], b, t, n, batch->columns);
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

int ndx_solve_shape(const ndx_deed *deed, ndx_form *forms) {
    if (deed->operands[1]->ndim == 0)
        return ndx_refuse(NDX_ERR_VALUE, "solve: the right-hand side needs at least one dimension");
    return ndx_batch_shapes(deed, true, deed->options[0] ? "Tn" : "Tnc", forms);
}

bool ndx_solve_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    if (deed->action == NDX_BY_INV)
        batch.options = INVERT | (deed->options[0] ? 0 : ALLOW_SINGULAR);
    else if (deed->options[0])
        batch.out[0] = ndx_transposed(batch.out[0]);
    return solve_all(&batch) && ndx_batch_close(&batch);
}

ndx_array *ndx_solve(ndx_array *a, ndx_array *b) {
    return NDX_PERFORM(SOLVE, 2, (ndx_array *[]){a, b}, {b && b->ndim == 1}).at[0];
}

ndx_array *ndx_inv(ndx_array *a, bool strict) { return NDX_PERFORM(INV, 1, &a, {strict}).at[0]; }

/* ---- Determinants ---- */

static const char *find_pivots(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n, *exchanges = scratch->areas[NDX_INT_WORK];
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (ndx_factor_lu(batch, a.data, exchanges) == NDX_INTERRUPTED) return NDX_STOPPED;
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

int ndx_det_shape(const ndx_deed *deed, ndx_form *forms) {
    return ndx_batch_shapes(deed, true, deed->action == NDX_BY_DET ? "T" : "T R", forms);
}

bool ndx_det_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    ndx_array *pivots = ndx_empty(batch.dtype, 2, (int64_t[]){batch.count, batch.n});
    if (!pivots) return false;
    const int64_t step = (int64_t)batch.n * batch.itemsize;
    const ndx_matrices first = batch.out[0];
    batch.out[0] = (ndx_matrices){ndx_data(pivots), step, batch.itemsize, step};
    batch.in_turn = ndx_suits_panels(&batch);
    batch.lengths[NDX_INT_WORK] = batch.n;
    if (!(ndx_is_tiny(&batch) ? ndx_tiny_run(&batch, &NDX_VARIANT(ndx_tiny_pivots_f64), NULL)
                              : ndx_batch_run(&batch, find_pivots, 1)))
        return false;
    batch.out[0] = first;
    for (int64_t t = 0; t < batch.count; t++) {
        wide p = product_of((const double *)(ndx_data(pivots) + t * step), batch.n, batch.is_complex);
        if (deed->action == NDX_BY_DET)
            store_determinant(&batch, t, p);
        else
            store_sign_and_logarithm(&batch, t, p);
    }
    return ndx_batch_close(&batch);
}

ndx_array *ndx_det(ndx_array *a) { return NDX_PERFORM(DET, 1, &a).at[0]; }
ndx_results ndx_slogdet(ndx_array *a) { return NDX_PERFORM(SLOGDET, 1, &a); }
