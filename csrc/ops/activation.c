#include "ops/activation.h"

#include <float.h>

#include "engine/tape.h"
#include "ops/elementwise.h"
#include "ops/formulas.h"
#include "ops/reduce.h"

/* `x` with its infinities made finite, so that a limit such as -inf * 0 comes out as 0. */
static ndx_array *tame(ndx_array *x, int bounded) {
    if (!x) return NULL;
    double largest = x->dtype == NDX_F32 ? FLT_MAX : DBL_MAX;
    return ndx_clip(x, bounded, ndx_float(-largest), ndx_float(largest));
}

/* The shift that keeps a softmax from overflowing. It cancels, so no gradient need follow it. */
static ndx_array *peak(ndx_array *x, ndx_axes axes) {
    return ndx_extreme(NDX_MAX, ndx_detached(x), axes, true);
}

ndx_array *ndx_softmax(ndx_array *x, ndx_axes axes) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *t = ndx_formula_input("softmax", x);
    ndx_array *weights = ndx_exp(ndx_subtract(t, peak(t, axes)));
    ndx_array *y = ndx_divide(weights, ndx_sum(weights, axes, true, NDX_NO_DTYPE));
    return ndx_tmp_close(tmp, ndx_formula_output(y, x));
}

ndx_array *ndx_log_softmax(ndx_array *x, ndx_axes axes) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *t = ndx_formula_input("log_softmax", x), *top = peak(t, axes);
    ndx_array *shifted = ndx_subtract(t, ndx_where(ndx_isfinite(top), top, ndx_int(0)));
    ndx_array *y = ndx_subtract(shifted, ndx_log(ndx_sum(ndx_exp(shifted), axes, true, NDX_NO_DTYPE)));
    return ndx_tmp_close(tmp, ndx_formula_output(y, x));
}

ndx_array *ndx_relu(ndx_array *x) {
    if (!x) return NULL;
    if (ndx_dtype_is(x->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "relu: needs real numbers, got %s", ndx_dtype_name(x->dtype));
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *zero = ndx_astype(ndx_int(0), x->dtype);
    /* The same values; but a maximum would pass half of the gradient at 0, and would keep more for it. */
    if (ndx_is_recorded(x)) return ndx_tmp_close(tmp, ndx_where(ndx_less_equal(x, zero), zero, x));
    return ndx_tmp_close(tmp, ndx_maximum(x, zero));
}

static ndx_array *formula(ndx_activation kind, ndx_array *x, double a) {
    switch (kind) {
    case NDX_LEAKY_RELU: return ndx_where(ndx_greater(x, ndx_int(0)), x, ndx_multiply(x, ndx_float(a)));
    case NDX_ELU: return ndx_where(ndx_greater(x, ndx_int(0)), x, ndx_multiply(ndx_expm1(x), ndx_float(a)));
    case NDX_SELU: return ndx_selu(x);
    case NDX_GELU: return ndx_gelu(x);
    case NDX_MISH: return ndx_mish(x);
    case NDX_SOFT_PLUS: return ndx_logaddexp(x, ndx_int(0));
    case NDX_SOFT_SIGN:
        x = tame(x, NDX_CLIP_LOW | NDX_CLIP_HIGH);
        return ndx_divide(x, ndx_add(ndx_abs(x), ndx_int(1)));
    case NDX_SWISH: break;
    }
    if (a == 1) return ndx_silu(x);
    ndx_array *gate = ndx_sigmoid(ndx_multiply(x, ndx_float(a)));
    return ndx_multiply(tame(x, a > 0 ? NDX_CLIP_LOW : NDX_CLIP_HIGH), gate);
}

ndx_array *ndx_activate(ndx_activation kind, ndx_array *x, double parameter) {
    static const char *const names[] = {"leaky_relu", "elu",       "selu",  "gelu",
                                        "soft_plus",  "soft_sign", "swish", "mish"};
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp,
                         ndx_formula_output(formula(kind, ndx_formula_input(names[kind], x), parameter), x));
}
