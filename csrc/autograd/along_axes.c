/* The rules for reductions, scans and Fourier transforms. */
#include "autograd/rules.h"

#include "ops/creation.h"
#include "ops/fft.h"
#include "ops/join.h"
#include "ops/reduce.h"
#include "ops/scan.h"
#include "ops/view.h"

static ndx_array *reversed(ndx_array *x, int axis) { return ndx_flip(x, ndx_axis_bit(axis)); }

/* `x` cut to `length` along an axis, or filled up to it with zeros. */
static ndx_array *resized(ndx_array *x, int axis, int64_t length) {
    if (!x || x->shape[axis] == length) return x;
    if (x->shape[axis] > length) return ndx_slice(x, axis, 0, length, 1);
    ndx_shape shape = ndx_shape_of(x);
    shape.dims[axis] = length - x->shape[axis];
    return ndx_concat(2, (ndx_array *[]){x, ndx_zeros(x->dtype, shape.ndim, shape.dims)}, axis, x->dtype);
}

/* For each element, the product of those before it. */
static ndx_array *products_before(ndx_array *x, int axis) {
    return x ? ndx_slice(ndx_cumulative(x, axis, x->dtype, true, true), axis, 0, x->shape[axis], 1) : NULL;
}

/* ---- Reductions ---- */

ndx_array *ndx_other_products(ndx_array *x) {
    if (!x) return NULL;
    int last = x->ndim - 1;
    return ndx_chain(products_before(x, last), reversed(products_before(reversed(x, last), last), last));
}

/* The same over any axes, which are moved to the end and merged. */
static ndx_array *other_products_over(ndx_array *x, ndx_axes axes) {
    if (!x) return NULL;
    if (!axes || !x->size) return ndx_full(x->dtype, x->ndim, x->shape, ndx_int(1));
    int order[NDX_MAX_NDIM];
    int64_t shape[NDX_MAX_NDIM], folded = 1;
    for (int pass = 0, count = 0; pass < 2; pass++) {
        for (int axis = 0; axis < x->ndim; axis++) {
            if ((axes >> axis & 1) != (unsigned)pass) continue;
            if (pass) folded *= x->shape[axis];
            order[count] = axis, shape[count++] = x->shape[axis];
        }
    }
    ndx_array *rows = ndx_reshape(ndx_turn(x, order, false), 2, (int64_t[]){-1, folded}, NDX_COPY_IF_NEEDED);
    return ndx_turn(ndx_reshape(ndx_other_products(rows), x->ndim, shape, NDX_COPY_IF_NEEDED), order, true);
}

/* A reduction's result, or its gradient, repeated along the axes that it folded. */
static ndx_array *unfolded(ndx_array *z, const ndx_array *x, ndx_axes axes) {
    int64_t strides[NDX_MAX_NDIM];
    for (int axis = 0, own = 0; axis < x->ndim; axis++) {
        bool folded = axes & ndx_axis_bit(axis);
        strides[axis] = folded ? 0 : z->strides[own];
        own += !folded || z->ndim == x->ndim;
    }
    return ndx_array_view(z, 0, z->dtype, x->ndim, x->shape, strides);
}

ndx_array *ndx_grad_reduce(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    ndx_fold fold = (ndx_fold)s->options[0];
    ndx_axes axes = (ndx_axes)s->options[1];
    ndx_dtype dtype = g->dtype;
    if (fold == NDX_SUM) return unfolded(g, s->input, axes);
    if (fold == NDX_PROD)
        return ndx_through(unfolded(g, s->input, axes), other_products_over(ndx_astype(s->x, dtype), axes));
    /* Elements that tie for the extreme share the gradient. A NaN is always the extreme, or never. */
    ndx_array *won = ndx_equal(s->x, unfolded(s->z, s->input, axes));
    if (fold == NDX_MAX || fold == NDX_MIN) won = ndx_logical_or(won, ndx_isnan(s->x));
    ndx_array *share = ndx_divide(g, ndx_sum(won, axes, g->ndim == s->input->ndim, dtype));
    return share ? ndx_where(won, unfolded(share, s->input, axes), ndx_int(0)) : NULL;
}

/* ---- Scans ---- */

static ndx_array *sums_from(ndx_array *g, int axis) {
    return g ? reversed(ndx_cumulative(reversed(g, axis), axis, g->dtype, false, false), axis) : NULL;
}

/* x[i + by], with zeros past the end. */
static ndx_array *shifted(ndx_array *x, int axis, int64_t by) {
    return x ? resized(ndx_slice(x, axis, by, x->shape[axis] - by, 1), axis, x->shape[axis]) : NULL;
}

/* Solves r[i] = g[i] + x[i + 1] r[i + 1] without dividing. Each round doubles the terms that r[i] has. */
static ndx_array *weighted_sums_from(ndx_array *g, ndx_array *x, int axis) {
    int64_t length = g->shape[axis];
    ndx_array *weights = shifted(x, axis, 1);
    for (int64_t reach = 1; reach < length; reach *= 2) {
        ndx_tmp tmp = ndx_tmp_open();
        ndx_array *next[] = {ndx_add(g, ndx_chain(weights, shifted(g, axis, reach))),
                             ndx_chain(weights, shifted(weights, axis, reach))};
        if (!ndx_tmp_close_all(tmp, 2, next)) return NULL;
        g = next[0], weights = next[1];
    }
    return g;
}

ndx_array *ndx_grad_scan(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    int axis = (int)s->options[0];
    int64_t first = s->options[1], length = s->input->shape[axis];
    if (!(g = ndx_slice(g, axis, first, length, 1)) || !g->size) return g;
    if (!s->options[2]) return sums_from(g, axis);
    ndx_array *x = ndx_conjugated(ndx_astype(s->x, g->dtype));
    ndx_array *z = ndx_conjugated(ndx_slice(s->z, axis, first, length, 1));
    /* The quotient is accurate, but its own derivatives cancel where x is small. */
    int vanishes = ndx_is_recorded(x) ? 1 : ndx_any_now(ndx_equal(z, ndx_int(0)));
    if (vanishes < 0) return NULL;
    if (!vanishes) return ndx_chain(sums_from(ndx_chain(g, z), axis), ndx_reciprocal(x));
    return ndx_chain(products_before(x, axis), weighted_sums_from(g, x, axis));
}

/* ---- Fourier transforms ---- */

/* The adjoint of a transform is the opposite one, divided by the same. */
ndx_array *ndx_grad_fft(const ndx_site *s, ndx_array *g, int64_t wrt) {
    (void)wrt;
    static const ndx_fft_kind adjoints[] = {
        [NDX_FFT] = NDX_IFFT, [NDX_IFFT] = NDX_FFT, [NDX_RFFT] = NDX_IFFT, [NDX_IRFFT] = NDX_RFFT};
    int axis = (int)s->options[1];
    int64_t n = s->options[2];
    g = ndx_fft(adjoints[s->options[0]], g, &(ndx_shape){1, {n}}, &(ndx_shape){1, {axis}},
                (ndx_fft_scaling)s->options[3]);
    if (g && s->options[0] == NDX_IRFFT) { /* a frequency with a mirror image was used twice */
        ndx_array *paired = ndx_slice(g, axis, 1, (n - 1) / 2, 1);
        if (!ndx_assign_last(paired, ndx_multiply(paired, ndx_int(2)))) return NULL;
    }
    return resized(g, axis, s->input->shape[axis]);
}
