#include "ops/formulas.h"

#include <math.h>

#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/view.h"

ndx_array *ndx_formula_input(const char *name, ndx_array *x) {
    if (!x) return NULL;
    if (ndx_dtype_is(x->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "%s: needs real numbers, got %s", name, ndx_dtype_name(x->dtype));
    return ndx_astype(x, ndx_promote(ndx_inexact_dtype(x->dtype), NDX_F32));
}

ndx_array *ndx_formula_output(ndx_array *result, ndx_array *x) {
    return x ? ndx_mark_scalar(ndx_astype(result, ndx_inexact_dtype(x->dtype))) : NULL;
}

ndx_array *ndx_clip(ndx_array *x, int bounded, ndx_array *low, ndx_array *high) {
    if (!(bounded & NDX_CLIP_LOW)) low = x;
    if (!(bounded & NDX_CLIP_HIGH)) high = x;
    if (!x || !low || !high) return NULL;
    if (!bounded) return ndx_copy(x);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_dtype dtype = ndx_result_dtype(3, (ndx_array *[]){x, low, high});
    x = ndx_astype(x, dtype);
    if (bounded & NDX_CLIP_LOW) x = ndx_maximum(x, ndx_astype(low, dtype));
    if (bounded & NDX_CLIP_HIGH) x = ndx_minimum(x, ndx_astype(high, dtype));
    return ndx_tmp_close(tmp, x);
}

/* Scales, rounds and scales back. The power of ten is built by repeated products, as NumPy's is. */
static ndx_array *round_real(ndx_array *x, int64_t decimals) {
    double power = 1;
    for (int64_t left = decimals; left && isfinite(power); left += left < 0 ? 1 : -1) power *= 10;
    ndx_array *scale = ndx_float(power);
    if (decimals > 0) return ndx_divide(ndx_rint(ndx_multiply(x, scale)), scale);
    return ndx_multiply(ndx_rint(ndx_divide(x, scale)), scale);
}

static ndx_array *round_complex(ndx_array *x, int64_t decimals) {
    ndx_array *result = ndx_draft(ndx_copy_as(x, x->dtype, 'K'));
    if (!result) return NULL;
    result->flags &= (uint8_t)~NDX_SCALAR; /* so that its parts are views */
    if (!ndx_assign(ndx_real(result), round_real(ndx_real(x), decimals))) return NULL;
    return ndx_assign(ndx_imag(result), round_real(ndx_imag(x), decimals)) ? result : NULL;
}

ndx_array *ndx_round(ndx_array *x, int64_t decimals) {
    if (!x) return NULL;
    if (ndx_dtype_is(x->dtype, NDX_INTEGER) && decimals >= 0) return ndx_copy(x);
    if (decimals == 0) return ndx_rint(x);
    if (x->dtype == NDX_BOOL) return ndx_fail(NDX_ERR_TYPE, "round: bool has no decimal places");
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *result = (ndx_dtype_is(x->dtype, NDX_COMPLEX) ? round_complex : round_real)(x, decimals);
    return ndx_tmp_close(tmp, ndx_mark_scalar(ndx_astype(result, x->dtype)));
}

static ndx_array *scale(const char *name, ndx_array *x, double factor) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp,
                         ndx_formula_output(ndx_multiply(ndx_formula_input(name, x), ndx_float(factor)), x));
}

ndx_array *ndx_degrees(ndx_array *x) { return scale("degrees", x, 180 / M_PI); }
ndx_array *ndx_radians(ndx_array *x) { return scale("radians", x, M_PI / 180); }

static ndx_array *equal(ndx_array *x, ndx_array *y, bool equal_nan) {
    ndx_array *same = ndx_equal(x, y);
    return equal_nan ? ndx_logical_or(same, ndx_logical_and(ndx_isnan(x), ndx_isnan(y))) : same;
}

/* `result`, which is a Python number again if both of its operands were. */
static ndx_array *as_weak_as(ndx_array *result, const ndx_array *x, const ndx_array *y) {
    if (!result || !(x->flags & y->flags & NDX_WEAK)) return result;
    return (result = ndx_readable(result)) ? ndx_weak(result->dtype, ndx_data(result)) : NULL;
}

ndx_array *ndx_isclose(ndx_array *x, ndx_array *y, ndx_array *rtol, ndx_array *atol, bool equal_nan) {
    if (!x || !y) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    /* Integer differences wrap. */
    if (ndx_dtype_is(y->dtype, NDX_BITS)) y = as_weak_as(ndx_astype(y, NDX_F64), y, y);
    ndx_array *size = as_weak_as(ndx_abs(y), y, y);
    ndx_array *relative = as_weak_as(ndx_multiply(rtol, size), rtol, size);
    ndx_array *tolerance = as_weak_as(ndx_add(atol, relative), atol, relative);
    ndx_array *near =
        ndx_logical_and(ndx_less_equal(ndx_abs(ndx_subtract(x, y)), tolerance), ndx_isfinite(y));
    return ndx_tmp_close(tmp, ndx_logical_or(near, equal(x, y, equal_nan)));
}

ndx_array *ndx_array_equal(ndx_array *x, ndx_array *y, bool equal_nan) {
    if (!x || !y) return NULL;
    if (!ndx_same_shape(x, y)) return ndx_scalar(NDX_BOOL, &(bool){false});
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_all(equal(x, y, equal_nan), ndx_all_axes(x->ndim), false));
}

ndx_array *ndx_count_nonzero(ndx_array *x, ndx_axes axes, bool keepdims) {
    ndx_tmp tmp = ndx_tmp_open();
    /* Any byte but zero is a true bool. A view of pending bytes as bools would not fuse. */
    if (x && ndx_itemsize(x->dtype) == 1 && x->dtype != NDX_BOOL && !ndx_is_pending(x))
        x = ndx_array_view(x, 0, NDX_BOOL, x->ndim, x->shape, x->strides);
    return ndx_tmp_close(tmp, ndx_sum(ndx_astype(x, NDX_BOOL), axes, keepdims, NDX_I64));
}
