/* The decompositions that iterate: eigenvalues, singular values, and least squares by way of those. */
#include <math.h>

#include "ops/linalg/reflectors.h"
#include "ops/linalg/tridiagonal.h"

static bool all_finite(const ndx_batch *batch, ndx_matrices a) {
    const double *values = (const double *)a.data;
    int64_t count = (int64_t)batch->m * batch->n * (batch->is_complex ? 2 : 1);
    bool finite = true;
    for (int64_t i = 0; i < count; i++) finite &= isfinite(values[i]) != 0;
    return finite;
}

/* Whether a finite matrix is far enough from overflow and underflow that LAPACK's drivers would not scale it.
 */
static bool is_modest(const ndx_batch *batch, ndx_matrices a) {
    const double *values = (const double *)a.data;
    int64_t count = (int64_t)batch->m * batch->n * (batch->is_complex ? 2 : 1);
    bool large = false, visible = false;
    for (int64_t i = 0; i < count; i++) large |= fabs(values[i]) > 1e100, visible |= fabs(values[i]) > 1e-100;
    return visible && !large;
}

static void store_reals(ndx_matrices to, int64_t t, const void *values, int count) {
    if (count) memcpy(ndx_matrices_from(to, t).data, values, (size_t)count * sizeof(double));
}

/* ---- Hermitian eigenproblems ---- */

enum { VECTORS = 1, UPPER = 2 };

static bool call_eigh(const ndx_batch *batch, const ndx_scratch *s) {
    const char *job = batch->options & VECTORS ? "V" : "N", *triangle = batch->options & UPPER ? "U" : "L";
    int lda = ndx_leading(batch->n), work = ndx_area_length(batch, NDX_WORK), info = 0;
    int real_work = ndx_area_length(batch, NDX_REAL_WORK), int_work = ndx_area_length(batch, NDX_INT_WORK);
    void *const *area = s->areas;
    if (batch->is_complex)
        batch->blas->syevd.on_complex(job, triangle, &batch->n, area[NDX_A], &lda, area[NDX_VALUES],
                                      area[NDX_WORK], &work, area[NDX_REAL_WORK], &real_work,
                                      area[NDX_INT_WORK], &int_work, &info, 1, 1);
    else
        batch->blas->syevd.on_real(job, triangle, &batch->n, area[NDX_A], &lda, area[NDX_VALUES],
                                   area[NDX_WORK], &work, area[NDX_INT_WORK], &int_work, &info, 1, 1);
    return info == 0;
}

/* The diagonal is in area NDX_VALUES, and its neighbour in NDX_C. The vectors go to NDX_B. */
static bool solve_tridiagonal(const ndx_batch *batch, const ndx_scratch *s) {
    int work = ndx_area_length(batch, NDX_WORK), int_work = ndx_area_length(batch, NDX_INT_WORK), info = 0;
    void *const *area = s->areas;
    batch->blas->stedc.on_real(batch->options & VECTORS ? "I" : "N", &batch->n, area[NDX_VALUES], area[NDX_C],
                               area[NDX_B], &batch->n, area[NDX_WORK], &work, area[NDX_INT_WORK], &int_work,
                               &info, 1);
    return info == 0;
}

/* The steps of syevd, for a lower triangle. Its workspace has room for the vectors beside that of stedc. */
static bool eigh_by_panels(const ndx_batch *batch, ndx_scratch s, ndx_matrices *vectors) {
    const int n = batch->n;
    double *a = s.areas[NDX_A], *scales = (double *)s.areas[NDX_C] + n;
    ndx_batch rest = *batch;
    if (batch->options & VECTORS) {
        s.areas[NDX_B] = vectors->data = s.areas[NDX_WORK];
        s.areas[NDX_WORK] = (double *)s.areas[NDX_WORK] + (int64_t)n * n;
        rest.lengths[NDX_WORK] -= (int64_t)n * n;
    }
    if (!ndx_tridiagonalise(batch, a, s.areas[NDX_VALUES], s.areas[NDX_C], scales) ||
        !ndx_batch_call(&rest, solve_tridiagonal, &s))
        return false;
    ndx_reflectors q = {batch, (char *)(a + 1), n - 1, n - 1, n, NULL};
    return !(batch->options & VECTORS) ||
           (ndx_find_triangles(&q, scales) && ndx_reflect(&q, (double *)vectors->data + 1, n, n, false));
}

static const char *eigh_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n;
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    ndx_zero_below_diagonal(batch->options & UPPER ? a : ndx_transposed(a), n, n, batch->itemsize);
    if (!all_finite(batch, a)) return "Eigenvalues did not converge: the array contains infs or NaNs";
    bool by_panels = batch->in_turn && is_modest(batch, a);
    if (!(by_panels ? eigh_by_panels(batch, *scratch, &a) : ndx_batch_call(batch, call_eigh, scratch)))
        return "Eigenvalues did not converge";
    store_reals(batch->out[0], t, scratch->areas[NDX_VALUES], n);
    if (batch->options & VECTORS) ndx_batch_copy(batch, batch->out[1], a, t, n, n);
    return NULL;
}

int ndx_eigh_shape(const ndx_deed *deed, ndx_form *forms) {
    return ndx_batch_shapes(deed, true, deed->options[2] ? "Rn Tnn" : "Rn", forms);
}

bool ndx_eigh_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    batch.options = (deed->options[1] ? UPPER : 0) | (deed->options[2] ? VECTORS : 0);
    batch.lengths[NDX_VALUES] = batch.n;
    if (!batch.is_complex && ndx_suits_reflectors(&batch)) {
        batch.in_turn = true;
        batch.lengths[NDX_C] = 2 * (int64_t)batch.n;
        if (batch.options & UPPER) batch.a = ndx_transposed(batch.a), batch.options &= ~UPPER;
    }
    double n = batch.n, longest = batch.options & VECTORS ? 2 * n * n + 6 * n : (2 + NDX_LAPACK_BLOCK) * n;
    return ndx_batch_query(&batch, call_eigh, longest) && ndx_batch_run(&batch, eigh_one, 10) &&
           ndx_batch_close(&batch);
}

ndx_results ndx_eigh(ndx_array *a, bool upper, bool vectors) {
    return NDX_PERFORM(EIGH, 1, &a, {0, upper, vectors});
}

/* ---- General eigenproblems ---- */

/* A real matrix's eigenvalues come as n real parts and then n imaginary parts. */
static bool call_eig(const ndx_batch *batch, const ndx_scratch *s) {
    const char *job = batch->options & VECTORS ? "V" : "N";
    int lda = ndx_leading(batch->n), work = ndx_area_length(batch, NDX_WORK), info = 0;
    void *const *area = s->areas;
    if (batch->is_complex)
        batch->blas->geev.on_complex("N", job, &batch->n, area[NDX_A], &lda, area[NDX_VALUES], area[NDX_C],
                                     &lda, area[NDX_B], &lda, area[NDX_WORK], &work, area[NDX_REAL_WORK],
                                     &info, 1, 1);
    else
        batch->blas->geev.on_real("N", job, &batch->n, area[NDX_A], &lda, area[NDX_VALUES],
                                  area[NDX_REAL_WORK], area[NDX_C], &lda, area[NDX_B], &lda, area[NDX_WORK],
                                  &work, &info, 1, 1);
    return info == 0;
}

/* The vectors of a conjugate pair of eigenvalues share two columns: their real part, then the imaginary. */
static void store_real_eigenvectors(double *out, const double *columns, const double *imag, int64_t n) {
    for (int64_t j = 0; j < n; j++) {
        bool pair = imag[j] != 0 && j + 1 < n;
        for (int64_t i = 0; i < n; i++) {
            double *item = out + 2 * (i * n + j);
            item[0] = columns[j * n + i], item[1] = pair ? columns[(j + 1) * n + i] : 0;
            if (pair) item[2] = item[0], item[3] = -item[1];
        }
        j += pair;
    }
}

static const char *eig_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int n = batch->n;
    if (!all_finite(batch, ndx_batch_load(batch, t, scratch))) return "Array must not contain infs or NaNs";
    if (!call_eig(batch, scratch)) return "Eigenvalues did not converge";
    double *values = (double *)ndx_matrices_from(batch->out[0], t).data;
    const double *found = scratch->areas[NDX_VALUES], *imag = scratch->areas[NDX_REAL_WORK];
    for (int64_t i = 0; i < n; i++) {
        values[2 * i] = batch->is_complex ? found[2 * i] : found[i];
        values[2 * i + 1] = batch->is_complex ? found[2 * i + 1] : imag[i];
    }
    if (!(batch->options & VECTORS)) return NULL;
    void *vectors = scratch->areas[NDX_B];
    if (batch->is_complex)
        ndx_copy_matrix(batch->out[1], ndx_by_columns(vectors, n, batch->itemsize), t, n, n, batch->itemsize);
    else
        store_real_eigenvectors((double *)ndx_matrices_from(batch->out[1], t).data, vectors, imag, n);
    return NULL;
}

int ndx_eig_shape(const ndx_deed *deed, ndx_form *forms) {
    return ndx_batch_shapes(deed, true, deed->options[0] ? "Cn Cnn" : "Cn", forms);
}

bool ndx_eig_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    if (deed->options[0]) batch.options = VECTORS, batch.lengths[NDX_B] = batch.lengths[NDX_A];
    batch.lengths[NDX_VALUES] = batch.n;
    batch.lengths[NDX_REAL_WORK] = 2 * (int64_t)batch.n;
    return ndx_batch_query(&batch, call_eig, 5.0 * NDX_LAPACK_BLOCK * batch.n) &&
           ndx_batch_run(&batch, eig_one, 30) && ndx_batch_close(&batch);
}

ndx_results ndx_eig(ndx_array *a, bool vectors) { return NDX_PERFORM(EIG, 1, &a, {vectors}); }

/* ---- Singular values ---- */

static int least_length(const ndx_batch *batch) { return (int)ndx_min(batch->m, batch->n); }
static int longer_length(const ndx_batch *batch) { return (int)ndx_max(batch->m, batch->n); }

/* How many singular vectors of this length there are. */
static int vector_count(const ndx_batch *batch, int length) {
    if (batch->options == NDX_FACTORS_NONE) return 0;
    return batch->options == NDX_FACTORS_COMPLETE ? length : least_length(batch);
}

static bool call_svd(const ndx_batch *batch, const ndx_scratch *s) {
    const char *job = batch->options == NDX_FACTORS_NONE       ? "N"
                      : batch->options == NDX_FACTORS_COMPLETE ? "A"
                                                               : "S";
    int lda = ndx_leading(batch->m), ldv = ndx_leading(vector_count(batch, batch->n));
    int work = ndx_area_length(batch, NDX_WORK), info = 0;
    void *const *area = s->areas;
    if (batch->is_complex)
        batch->blas->gesdd.on_complex(job, &batch->m, &batch->n, area[NDX_A], &lda, area[NDX_VALUES],
                                      area[NDX_B], &lda, area[NDX_C], &ldv, area[NDX_WORK], &work,
                                      area[NDX_REAL_WORK], area[NDX_INT_WORK], &info, 1);
    else
        batch->blas->gesdd.on_real(job, &batch->m, &batch->n, area[NDX_A], &lda, area[NDX_VALUES],
                                   area[NDX_B], &lda, area[NDX_C], &ldv, area[NDX_WORK], &work,
                                   area[NDX_INT_WORK], &info, 1);
    return info == 0;
}

/* That of a tall matrix follows from that of R in its QR factorisation, whose workspace is no longer. */
static bool svd_by_panels(const ndx_batch *batch, const ndx_scratch *s) {
    const int m = batch->m, n = batch->n, left = vector_count(batch, m), itemsize = batch->itemsize;
    ndx_batch square = *batch;
    ndx_scratch small = *s;
    ndx_reflectors q;
    square.m = n;
    if (!(small.areas[NDX_A] = ndx_tmp_alloc((int64_t)n * n, (size_t)itemsize)) ||
        !(small.areas[NDX_B] = ndx_tmp_alloc((int64_t)n * vector_count(&square, n), (size_t)itemsize)) ||
        !ndx_factor_qr(batch, s->areas[NDX_A], &q))
        return false;
    ndx_matrices r = ndx_by_columns(small.areas[NDX_A], n, itemsize);
    ndx_batch_copy(batch, r, ndx_by_columns(s->areas[NDX_A], m, itemsize), 0, n, n);
    ndx_zero_below_diagonal(r, n, n, itemsize);
    if (!ndx_batch_call(&square, call_svd, &small)) return false;
    if (!left) return true;
    ndx_fill_identity(s->areas[NDX_B], m, left, itemsize);
    ndx_batch_copy(batch, ndx_by_columns(s->areas[NDX_B], m, itemsize),
                   ndx_by_columns(small.areas[NDX_B], n, itemsize), 0, n, n);
    return ndx_reflect(&q, s->areas[NDX_B], m, left, false);
}

static const char *svd_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int m = batch->m, n = batch->n, itemsize = batch->itemsize;
    int left = vector_count(batch, m), right = vector_count(batch, n);
    void *u = scratch->areas[NDX_B], *vh = scratch->areas[NDX_C];
    ndx_matrices a = ndx_batch_load(batch, t, scratch);
    if (!all_finite(batch, a)) return "SVD did not converge: the array contains infs or NaNs";
    if (m == 0 || n == 0)
        ndx_fill_identity(u, left, left, itemsize), ndx_fill_identity(vh, right, right, itemsize);
    else if (!(batch->in_turn && is_modest(batch, a) ? svd_by_panels(batch, scratch)
                                                     : ndx_batch_call(batch, call_svd, scratch)))
        return "SVD did not converge";
    store_reals(batch->out[0], t, scratch->areas[NDX_VALUES], least_length(batch));
    ndx_batch_copy(batch, batch->out[1], ndx_by_columns(u, m, itemsize), t, m, left);
    ndx_copy_matrix(batch->out[2], ndx_by_columns(vh, right, itemsize), t, right, n, itemsize);
    return NULL;
}

/* The query leaves this out; the lengths are from the documentation of zgesdd. A matrix twice as long as it
 * is wide is always made square first, by a QR factorisation. */
static double svd_real_work(const ndx_batch *batch) {
    double least = least_length(batch), most = longer_length(batch);
    if (!batch->is_complex) return 0;
    if (batch->options == NDX_FACTORS_NONE) return 7 * least;
    return least * fmax(5 * least + 7, most >= 2 * least ? 0 : 2 * (most + least) + 1);
}

static double svd_work_bound(const ndx_batch *batch) {
    double least = least_length(batch), most = longer_length(batch);
    double blocks = NDX_LAPACK_BLOCK * (3 * least + (batch->options == NDX_FACTORS_COMPLETE ? most : 0));
    double squares = batch->options == NDX_FACTORS_NONE ? 0 : most + 1 > least * 11 / 6 ? 4 : 3;
    return fmax(squares * least * least + 8 * least + blocks, fmax(most, svd_real_work(batch)));
}

int ndx_svd_shape(const ndx_deed *deed, ndx_form *forms) {
    static const char *const by_factors[] = {"Rk", "Rk Tmk Tkn", "Rk Tmm Tnn"};
    return ndx_batch_shapes(deed, false, by_factors[deed->options[1]], forms);
}

bool ndx_svd_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    batch.options = (int)deed->options[1];
    int64_t m = batch.m, n = batch.n, least = least_length(&batch);
    int left = vector_count(&batch, batch.m), right = vector_count(&batch, batch.n);
    if (!ndx_batch_query(&batch, call_svd, svd_work_bound(&batch))) return false;
    batch.lengths[NDX_B] = m * left, batch.lengths[NDX_C] = right * n;
    batch.lengths[NDX_VALUES] = least;
    batch.lengths[NDX_INT_WORK] = 8 * least;
    batch.lengths[NDX_REAL_WORK] = (int64_t)svd_real_work(&batch);
    batch.in_turn = m >= 2 * n && ndx_suits_reflectors(&batch);
    return ndx_batch_run(&batch, svd_one, 20) && ndx_batch_close(&batch);
}

ndx_results ndx_svd(ndx_array *a, ndx_factors factors) { return NDX_PERFORM(SVD, 1, &a, {0, factors}); }

/* ---- Least squares ---- */

/* LAPACK needs a right-hand side even to find the rank, which it leaves in area NDX_C. */
static bool call_lstsq(const ndx_batch *batch, const ndx_scratch *s) {
    int lda = ndx_leading(batch->m), ldb = ndx_leading(longer_length(batch)),
        columns = ndx_leading(batch->columns);
    int work = ndx_area_length(batch, NDX_WORK), info = 0;
    void *const *area = s->areas;
    if (batch->is_complex)
        batch->blas->gelsd.on_complex(&batch->m, &batch->n, &columns, area[NDX_A], &lda, area[NDX_B], &ldb,
                                      area[NDX_VALUES], &batch->rcond, area[NDX_C], area[NDX_WORK], &work,
                                      area[NDX_REAL_WORK], area[NDX_INT_WORK], &info);
    else
        batch->blas->gelsd.on_real(&batch->m, &batch->n, &columns, area[NDX_A], &lda, area[NDX_B], &ldb,
                                   area[NDX_VALUES], &batch->rcond, area[NDX_C], area[NDX_WORK], &work,
                                   area[NDX_INT_WORK], &info);
    return info == 0;
}

static const char *lstsq_one(const ndx_batch *batch, int64_t t, const ndx_scratch *scratch) {
    int rows = longer_length(batch), itemsize = batch->itemsize;
    if (!all_finite(batch, ndx_batch_load(batch, t, scratch)))
        return "SVD did not converge in Linear Least Squares: the array contains infs or NaNs";
    ndx_matrices b = ndx_by_columns(scratch->areas[NDX_B], rows, itemsize);
    memset(b.data, 0, (size_t)(batch->lengths[NDX_B] * itemsize));
    ndx_copy_matrix(b, batch->b, t, batch->m, batch->columns, itemsize);
    if (!call_lstsq(batch, scratch)) return "SVD did not converge in Linear Least Squares";
    ndx_copy_matrix(batch->out[0], b, t, rows, batch->columns, itemsize);
    memcpy(ndx_matrices_from(batch->out[1], t).data, scratch->areas[NDX_C], sizeof(int32_t));
    store_reals(batch->out[2], t, scratch->areas[NDX_VALUES], least_length(batch));
    return NULL;
}

/* The tree of gelsd's divide and conquer takes under 300 numbers for each singular value. A wide matrix is
 * made square in the workspace. */
static double lstsq_work_bound(const ndx_batch *batch) {
    double least = least_length(batch), sides = ndx_leading(batch->columns), n = batch->n;
    double square = n > 1.5 * least ? least * least + n : 0;
    return 300 * least + 128 * sides + (batch->is_complex ? n : least) * (sides + 1) + square;
}

int ndx_lstsq_shape(const ndx_deed *deed, ndx_form *forms) {
    return ndx_batch_shapes(deed, false, "Tlc I Rk", forms);
}

bool ndx_lstsq_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_batch batch;
    if (!ndx_batch_open(&batch, deed, forms, results)) return false;
    batch.rcond = *(const double *)deed->detail;
    batch.lengths[NDX_B] = (int64_t)longer_length(&batch) * ndx_leading(batch.columns);
    batch.lengths[NDX_C] = 1;
    batch.lengths[NDX_VALUES] = least_length(&batch);
    return ndx_batch_query(&batch, call_lstsq, lstsq_work_bound(&batch)) &&
           ndx_batch_run(&batch, lstsq_one, 10) && ndx_batch_close(&batch);
}

ndx_results ndx_lstsq(ndx_array *a, ndx_array *b, double rcond) {
    return NDX_PERFORM(LSTSQ, 2, (ndx_array *[]){a, b}, .detail = &rcond);
}
