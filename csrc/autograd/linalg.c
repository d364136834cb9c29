/* The rules for products and factorisations of matrices.
 *
 * Sources: Giles, "An extended collection of matrix derivative results" (2008); Murray, "Differentiation of
 * the Cholesky decomposition" (2016); Roberts and Roberts, "QR and LQ decomposition matrix backpropagation
 * algorithms" (2020); Townsend, "Differentiating the singular value decomposition" (2016); and Wan and Zhang,
 * "Automatic differentiation for complex valued SVD" (2019).
 *
 * A rule is linear in g, so each result of a factorisation has its own. */
#include "autograd/rules.h"

#include <float.h>
#include <math.h>

#include "ops/creation.h"
#include "ops/join.h"
#include "ops/linalg.h"
#include "ops/matmul.h"
#include "ops/ranges.h"
#include "ops/reduce.h"
#include "ops/view.h"

static ndx_array *adjoint(ndx_array *a) { return ndx_matrix_transpose(ndx_conjugated(a)); }
static ndx_array *as_row(ndx_array *v) { return ndx_expand_dims(v, -2); }
static ndx_array *as_column(ndx_array *v) { return ndx_expand_dims(v, -1); }
static ndx_array *per_matrix(ndx_array *x) { return as_column(as_column(x)); }
static ndx_array *skew(ndx_array *a) { return ndx_subtract(a, adjoint(a)); }
static ndx_array *half(ndx_array *x) { return ndx_multiply(x, ndx_float(0.5)); }
static int64_t row_count(const ndx_array *a) { return a->shape[a->ndim - 2]; }
static int64_t column_count(const ndx_array *a) { return a->shape[a->ndim - 1]; }
static ndx_array *product(ndx_array *a, ndx_array *b, ndx_array *c) {
    return ndx_matmul(ndx_matmul(a, b), c);
}
/* b @ inv(adjoint(a)) */
static ndx_array *over_adjoint(ndx_array *b, ndx_array *a) { return adjoint(ndx_solve(a, adjoint(b))); }

static ndx_array *first_rows(ndx_array *a, int64_t k) {
    return a ? ndx_slice(a, a->ndim - 2, 0, k, 1) : NULL;
}
static ndx_array *first_columns(ndx_array *a, int64_t k) {
    return a ? ndx_slice(a, a->ndim - 1, 0, k, 1) : NULL;
}

/* The square matrices `a`, with the diagonal of `diagonal`. */
static ndx_array *with_diagonal(ndx_array *a, ndx_array *diagonal) {
    return a ? ndx_where(ndx_eye(row_count(a), row_count(a), 0, NDX_BOOL), diagonal, a) : NULL;
}

static ndx_array *largest(ndx_array *a) {
    return a ? ndx_extreme(NDX_MAX, ndx_abs(a), ndx_axis_bit(a->ndim - 2) | ndx_axis_bit(a->ndim - 1), true)
             : NULL;
}

static double epsilon(const ndx_array *x) {
    return ndx_real_dtype(x->dtype) == NDX_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* ---- Equal eigenvalues and singular values ----
 *
 * Their vectors have no derivative. A loss may have one, as a function of the matrix has, but it is a limit
 * of 0 / 0 that the gradients of the values and the vectors do not determine, even where those are all 0. So
 * it is NaN if the loss so much as reads one of those vectors. */

/* The size of the rounding errors in the values of each matrix. */
static ndx_array *noise(ndx_array *v) {
    if (!v || !v->size) return v;
    return ndx_multiply(ndx_extreme(NDX_MAX, ndx_abs(v), ndx_axis_bit(v->ndim - 1), true),
                        ndx_float(16 * epsilon(v)));
}

static ndx_array *gaps(ndx_array *v) { return ndx_subtract(as_row(v), as_column(v)); }

/* Whether v[j] - v[i] is within `slack` and so many times their size. */
static ndx_array *ties(ndx_array *v, double relative, ndx_array *slack) {
    ndx_array *reach = ndx_add(slack, ndx_multiply(ndx_abs(v), ndx_float(relative)));
    return ndx_less_equal(ndx_abs(gaps(v)), ndx_maximum(as_row(reach), as_column(reach)));
}

/* Equal values share their gradients, as in a maximum, so that the choice of their vectors does not matter.
 */
static ndx_array *shared(ndx_array *g, ndx_array *v) {
    ndx_array *tied = ties(v, 16 * epsilon(v), ndx_int(0));
    if (!tied) return NULL;
    ndx_axes last = ndx_axis_bit(tied->ndim - 1);
    return ndx_divide(ndx_sum(ndx_where(tied, as_row(g), ndx_int(0)), last, false, g->dtype),
                      ndx_sum(tied, last, false, g->dtype));
}

/* For each of the first k columns, or rows, of the vectors: NaN if it was read, else 0. */
static ndx_array *doubts(const ndx_site *s, ndx_array *v, bool rows) {
    if (!v || !s->used) return v ? ndx_full(v->dtype, v->ndim, v->shape, ndx_float(NAN)) : NULL;
    ndx_array *read = ndx_any(s->used, ndx_axis_bit(s->used->ndim - (rows ? 1 : 2)), false);
    return ndx_where(first_columns(read, column_count(v)), ndx_astype(ndx_float(NAN), v->dtype), ndx_int(0));
}

/* 1 / (v[j] - v[i]), and 0 on the diagonal. A gap counts if it keeps a quarter of the digits. */
static ndx_array *inverse_gaps(ndx_array *v, ndx_array *doubt) {
    ndx_array *tied = ties(v, pow(epsilon(v), 0.75), noise(v));
    return with_diagonal(ndx_where(tied, ndx_add(as_row(doubt), as_column(doubt)), ndx_reciprocal(gaps(v))),
                         ndx_int(0));
}

/* ---- Products and elimination ---- */

static ndx_array *as_one_matrix(ndx_array *a) {
    return ndx_reshape(a, 2, (int64_t[]){-1, column_count(a)}, NDX_COPY_IF_NEEDED);
}

ndx_array *ndx_grad_matmul(const ndx_site *s, ndx_array *g, int64_t wrt) {
    bool row = (wrt ? s->x : s->input)->ndim == 1, column = (wrt ? s->input : s->y)->ndim == 1;
    if (column) g = as_column(g);
    if (row) g = as_row(g);
    if (!wrt) return ndx_matmul(g, adjoint(column ? as_column(s->y) : s->y));
    ndx_array *x = row ? as_row(s->x) : s->x;
    /* One matrix served a whole stack, so its gradient is one long product. */
    if (x && g && x->ndim > 2 && s->input->ndim <= 2 && x->size && g->size)
        x = as_one_matrix(x), g = as_one_matrix(g);
    g = ndx_matmul(adjoint(x), g);
    return g && column ? ndx_select(g, g->ndim - 1, 0) : g;
}

void ndx_rotation(int ndim, int64_t stacked, int64_t count, int *order) {
    for (int axis = 0; axis < ndim; axis++)
        order[axis] = axis < stacked ? axis : (int)(stacked + (axis - stacked + count) % (ndim - stacked));
}

ndx_array *ndx_rotated(ndx_array *x, int64_t stacked, int64_t count) {
    int order[NDX_MAX_NDIM];
    ndx_rotation(x->ndim, stacked, count, order);
    return ndx_turn(x, order, false);
}

ndx_array *ndx_grad_contract(const ndx_site *s, ndx_array *g, int64_t wrt) {
    int64_t stacked = s->options[0], summed = s->options[1],
            kept = (wrt ? s->x : s->y)->ndim - stacked - summed;
    return wrt ? ndx_contract(ndx_conjugated(ndx_rotated(s->x, stacked, kept)), g, stacked, kept)
               : ndx_contract(g, ndx_conjugated(ndx_rotated(s->y, stacked, summed)), stacked, kept);
}

ndx_array *ndx_grad_inv(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    return ndx_negative(product(adjoint(s->z), g, adjoint(s->z)));
}

ndx_array *ndx_grad_solve(const ndx_site *s, ndx_array *g, int64_t wrt) {
    bool vector = s->options[0];
    g = ndx_solve(adjoint(s->x), vector ? as_column(g) : g);
    if (wrt) return g && vector ? ndx_select(g, g->ndim - 1, 0) : g;
    return ndx_negative(ndx_matmul(g, adjoint(vector ? as_column(s->z) : s->z)));
}

/* Whether the derivatives of det(a) inv(a) would cancel in more than half of their digits: 1, 0 or -1. */
static int nearly_singular(ndx_array *a, ndx_array *inverse) {
    if (!inverse || !a->size) return inverse ? 0 : -1;
    ndx_array *condition = ndx_multiply(largest(a), largest(inverse));
    return ndx_any_now(ndx_greater(condition, ndx_float(1 / sqrt(epsilon(a)))));
}

/* The cofactors are det(a) inv(a).T, or for a singular matrix they follow from its SVD. */
ndx_array *ndx_grad_det(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    int singular = ndx_any_now(ndx_equal(s->z, ndx_int(0)));
    ndx_array *inverse = singular ? NULL : ndx_inv(s->x, false);
    if (!singular && ndx_is_recorded(s->x)) singular = nearly_singular(s->x, inverse);
    if (!singular) return ndx_chain(per_matrix(ndx_through(g, s->z)), adjoint(inverse));
    ndx_results f = ndx_svd(singular < 0 ? NULL : s->x, NDX_FACTORS_REDUCED);
    if (!f.count) return NULL;
    g = per_matrix(ndx_through(g, ndx_multiply(ndx_det(f.at[1]), ndx_det(f.at[2]))));
    return ndx_chain(g, ndx_matmul(ndx_multiply(f.at[1], as_row(ndx_other_products(f.at[0]))), f.at[2]));
}

/* Fetches all `count` results as they were kept. If they were not, or if they need a history because this
 * pass is recorded, the caller computes them again. */
static bool recall(const ndx_site *s, int count, ndx_results *results) {
    if (s->extra_count < count || ndx_is_recorded(s->x)) return false;
    for (int k = 0; k < count; k++) results->at[k] = s->extras[k];
    return true;
}

ndx_array *ndx_grad_slogdet(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    ndx_results f;
    if (s->options[0] == 0) { /* only a complex sign can turn */
        if (!ndx_dtype_is(g->dtype, NDX_COMPLEX)) return ndx_zeros(g->dtype, s->x->ndim, s->x->shape);
        if (!recall(s, 2, &f) && !(f = ndx_slogdet(s->x)).count) return NULL;
        g = ndx_through(g, f.at[0]);
        g = ndx_subtract(g, ndx_real(g));
    }
    return ndx_chain(per_matrix(g), adjoint(ndx_inv(s->x, false)));
}

/* ---- Factorisations ---- */

/* `g` is the gradient among Hermitian matrices, and stands if `a` is one. Of any other `a`, only a triangle
 * counts. */
static ndx_array *as_read(ndx_array *g, ndx_array *a, bool upper) {
    if (!g || !a->size) return g;
    ndx_array *hermitian =
        ndx_less_equal(largest(skew(a)), ndx_multiply(largest(a), ndx_float(sqrt(epsilon(a)))));
    ndx_array *folded = ndx_multiply(upper ? ndx_triu(g, 1) : ndx_tril(g, -1), ndx_int(2));
    return ndx_where(hermitian, g, with_diagonal(folded, g));
}

ndx_array *ndx_grad_cholesky(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    bool upper = s->options[0];
    ndx_array *u = upper ? s->z : adjoint(s->z), *p = ndx_matmul(u, upper ? adjoint(g) : g);
    p = half(ndx_add(ndx_tril(p, 0), adjoint(ndx_tril(p, -1))));
    return as_read(over_adjoint(ndx_solve(u, p), u), s->x, upper);
}

static ndx_factors with_vectors(int64_t factors) {
    return factors == NDX_FACTORS_NONE ? NDX_FACTORS_REDUCED : (ndx_factors)factors;
}

/* The gradient of the first k columns of an orthogonal factor. Any others are an arbitrary basis. */
static ndx_array *determined_columns(const char *name, ndx_array *g, int64_t k) {
    if (!g || column_count(g) == k) return g;
    int used = ndx_any_now(ndx_slice(g, g->ndim - 1, k, column_count(g) - k, 1));
    if (used <= 0) return used ? NULL : first_columns(g, k);
    return ndx_fail(NDX_ERR_RUNTIME,
                    "%s has no gradient rule for the extra vectors of a complete factorisation, which the "
                    "matrix does not determine; ask for the reduced one",
                    name);
}

ndx_array *ndx_grad_qr(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    ndx_results f;
    if (!recall(s, 2, &f) && !(f = ndx_qr(s->x, with_vectors(s->options[1]))).count) return NULL;
    int64_t n = column_count(s->x), k = ndx_min(row_count(s->x), n);
    bool of_r = s->options[0] == s->extra_count - 1;
    ndx_array *q = first_columns(f.at[0], k), *r = first_rows(f.at[1], k);
    g = of_r ? first_rows(g, k) : determined_columns("qr", g, k);
    ndx_array *m = of_r ? ndx_matmul(g, adjoint(r)) : ndx_negative(ndx_matmul(adjoint(q), g));
    if (k == n) {
        m = with_diagonal(ndx_add(ndx_triu(m, 1), adjoint(ndx_triu(m, 1))), ndx_real(m));
        return over_adjoint(of_r ? ndx_matmul(q, m) : ndx_add(ndx_matmul(q, m), g), r);
    }
    /* Only the first k columns of a wide matrix decide q. */
    m = skew(adjoint(m));
    m = over_adjoint(ndx_matmul(q, with_diagonal(ndx_tril(m, 0), half(m))), first_columns(r, k));
    ndx_array *rest = ndx_slice(ndx_zeros(s->x->dtype, s->x->ndim, s->x->shape), s->x->ndim - 1, k, n - k, 1);
    m = ndx_concat(2, (ndx_array *[]){m, rest}, -1, NDX_NO_DTYPE);
    return of_r ? ndx_add(m, ndx_matmul(q, g)) : m;
}

ndx_array *ndx_grad_eigh(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    ndx_results f;
    if (!recall(s, 2, &f) && !(f = ndx_eigh(s->x, s->options[1], true)).count) return NULL;
    ndx_array *v = f.at[1];
    if (s->options[0] == 0)
        return as_read(ndx_matmul(ndx_multiply(v, as_row(shared(g, f.at[0]))), adjoint(v)), s->x,
                       s->options[1]);
    ndx_array *turn =
        ndx_multiply(half(skew(ndx_matmul(adjoint(v), g))), inverse_gaps(f.at[0], doubts(s, f.at[0], false)));
    return as_read(product(v, turn, adjoint(v)), s->x, s->options[1]);
}

/* For the left vectors u of u diag(values) vh. The phase of a complex pair is counted on one side only. */
static ndx_array *grad_left_vectors(ndx_array *g, ndx_array *u, ndx_array *values, ndx_array *vh,
                                    ndx_array *doubt, bool phase) {
    ndx_array *within = ndx_matmul(adjoint(u), g), *turn = skew(within);
    ndx_array *inverse =
        as_row(ndx_where(ndx_less_equal(values, noise(values)), doubt, ndx_reciprocal(values)));
    ndx_array *portion = ndx_divide(as_row(values), ndx_add(as_row(values), as_column(values)));
    ndx_array *core = ndx_multiply(turn, ndx_chain(portion, inverse_gaps(values, doubt)));
    if (phase) core = with_diagonal(core, ndx_multiply(half(turn), inverse));
    ndx_array *left = ndx_matmul(u, core);
    if (left && row_count(u) > column_count(u))
        left = ndx_add(left, ndx_multiply(ndx_subtract(g, ndx_matmul(u, within)), inverse));
    return ndx_matmul(left, vh);
}

ndx_array *ndx_grad_svd(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    ndx_results f;
    if (!recall(s, 3, &f) && !(f = ndx_svd(s->x, with_vectors(s->options[1]))).count) return NULL;
    int64_t k = ndx_min(row_count(s->x), column_count(s->x));
    ndx_array *u = first_columns(f.at[1], k), *vh = first_rows(f.at[2], k);
    if (s->options[0] == 0) return ndx_matmul(ndx_multiply(u, as_row(shared(g, f.at[0]))), vh);
    ndx_array *doubt = doubts(s, f.at[0], s->options[0] == 2);
    if (s->options[0] == 1)
        return grad_left_vectors(determined_columns("svd", g, k), u, f.at[0], vh, doubt,
                                 ndx_dtype_is(g->dtype, NDX_COMPLEX));
    return adjoint(grad_left_vectors(determined_columns("svd", adjoint(g), k), adjoint(vh), f.at[0],
                                     adjoint(u), doubt, false));
}
