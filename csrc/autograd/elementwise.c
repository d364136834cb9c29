/* The rules in the op table's gradient column. The result is z, of operands x and y. */
#include "autograd/rules.h"

#include <math.h>

#include "ops/creation.h"

static const double PI = 3.14159265358979323846, LN_2 = 0.69314718055994530942,
                    LN_10 = 2.30258509299404568402, TWO_BY_ROOT_PI = 1.12837916709551257390,
                    SQRT_HALF = 0.70710678118654752440;

#define RULE(name)                                                                                           \
    static ndx_array *grad_##name(__attribute__((unused)) const ndx_site *s, ndx_array *g,                   \
                                  __attribute__((unused)) int64_t wrt)
/* A rule that is one derivative. */
#define SLOPE(name, slope)                                                                                   \
    RULE(name) { return ndx_through(g, slope); }

static ndx_array *times(ndx_array *x, double c) { return ndx_multiply(x, ndx_float(c)); }
/* Subtracting keeps the sign of an imaginary zero, which says on which side of a branch cut `x` lies. */
static ndx_array *plus(ndx_array *x, double c) { return ndx_subtract(x, ndx_float(-c)); }
static ndx_array *over(double c, ndx_array *x) { return ndx_divide(ndx_float(c), x); }
static ndx_array *one_minus(ndx_array *x) { return ndx_subtract(ndx_float(1), x); }
static ndx_array *is_zero(ndx_array *x) { return ndx_equal(x, ndx_int(0)); }
static ndx_array *own(const ndx_site *s, int64_t wrt) { return wrt ? s->y : s->x; }
static ndx_array *other(const ndx_site *s, int64_t wrt) { return wrt ? s->x : s->y; }
static bool is_complex(const ndx_site *s) { return ndx_dtype_is((ndx_dtype)s->options[1], NDX_COMPLEX); }

/* ---- Arithmetic ---- */

RULE(same) { return g; }
RULE(flat) { return ndx_zeros(g->dtype, s->input->ndim, s->input->shape); }
RULE(negative) { return ndx_negative(g); }
RULE(conj) { return ndx_conjugated(g); }
RULE(subtract) { return wrt ? ndx_negative(g) : g; }
SLOPE(multiply, other(s, wrt))
SLOPE(divide, wrt ? ndx_negative(ndx_divide(ndx_divide(s->x, s->y), s->y)) : ndx_reciprocal(s->y))
SLOPE(square, times(s->x, 2))
SLOPE(reciprocal, ndx_negative(ndx_square(s->z)))
RULE(remainder) { return wrt ? ndx_chain(g, ndx_negative(ndx_floor_divide(s->x, s->y))) : g; }
RULE(fmod) { return wrt ? ndx_chain(g, ndx_negative(ndx_trunc(ndx_divide(s->x, s->y)))) : g; }

/* x ** 0 and 0 ** y are flat. */
RULE(pow) {
    if (!wrt) return ndx_through(g, ndx_chain(s->y, ndx_pow(s->x, plus(s->y, -1))));
    return ndx_through(g,
                       ndx_chain(ndx_pow(s->x, s->y), ndx_log(ndx_where(is_zero(s->x), ndx_int(1), s->x))));
}

/* ---- Signs and choices ---- */

RULE(abs) { return ndx_chain(g, ndx_sign(s->x)); }
RULE(nextafter) { return wrt ? grad_flat(s, g, wrt) : g; }

/* A complex sign turns with the part of a change that is across it. At 0 a NaN passes, as the curvature that
 * `abs` has there is not known. */
RULE(sign) {
    ndx_array *unknown = ndx_where(ndx_logical_and(is_zero(s->x), ndx_isnan(g)), g, ndx_int(0));
    if (!is_complex(s)) return unknown;
    ndx_array *across = ndx_subtract(g, ndx_chain(ndx_conj(g), ndx_square(ndx_sign(s->x))));
    return ndx_where(is_zero(s->x), unknown, ndx_chain(across, over(0.5, ndx_abs(s->x))));
}

RULE(copysign) {
    if (wrt) return grad_flat(s, g, wrt);
    return ndx_chain(g, ndx_multiply(ndx_sign(s->x), ndx_copysign(ndx_float(1), s->y)));
}

RULE(where) {
    if (!wrt) return grad_flat(s, g, wrt);
    return wrt == 1 ? ndx_where(s->x, g, ndx_int(0)) : ndx_where(s->x, ndx_int(0), g);
}

/* Equal operands share the gradient. */
RULE(extreme) {
    ndx_op op = (ndx_op)s->options[0];
    ndx_array *mine = own(s, wrt), *rival = other(s, wrt);
    ndx_array *beaten = (op == NDX_OP_maximum || op == NDX_OP_fmax ? ndx_less : ndx_greater)(mine, rival);
    if (op == NDX_OP_fmax || op == NDX_OP_fmin) beaten = ndx_logical_or(beaten, ndx_isnan(mine));
    return ndx_where(beaten, ndx_int(0), ndx_where(ndx_equal(mine, rival), times(g, 0.5), g));
}

/* ---- Roots, exponentials and logarithms ---- */

SLOPE(sqrt, over(0.5, s->z))
SLOPE(cbrt, over(1.0 / 3, ndx_square(s->z)))
SLOPE(hypot, ndx_chain(own(s, wrt), ndx_reciprocal(ndx_hypot(s->x, s->y))))
SLOPE(exp, s->z)
SLOPE(exp2, times(s->z, LN_2))
SLOPE(expm1, ndx_exp(s->x))
SLOPE(log, ndx_reciprocal(s->x))
SLOPE(log2, over(1 / LN_2, s->x))
SLOPE(log10, over(1 / LN_10, s->x))
SLOPE(log1p, ndx_reciprocal(plus(s->x, 1)))

RULE(logaddexp) {
    ndx_array *same_infinity = ndx_logical_and(ndx_isinf(s->x), ndx_equal(s->x, s->y));
    return ndx_chain(
        g, ndx_sigmoid(ndx_where(same_infinity, ndx_int(0), ndx_subtract(own(s, wrt), other(s, wrt)))));
}

/* ---- Angles ---- */

static ndx_array *one_minus_square(ndx_array *x) {
    if (!x) return NULL;
    bool has_sides = ndx_dtype_is(x->dtype, NDX_COMPLEX);
    ndx_array *product = ndx_multiply(has_sides ? ndx_negative(plus(x, -1)) : one_minus(x), plus(x, 1));
    if (!ndx_is_recorded(x)) return product;
    /* Near 0 the slopes of the two factors cancel. */
    return ndx_where(ndx_less(ndx_abs(x), ndx_float(0.5)), one_minus(ndx_square(x)), product);
}

SLOPE(sin, ndx_cos(s->x))
SLOPE(cos, ndx_negative(ndx_sin(s->x)))
SLOPE(tan, plus(ndx_square(s->z), 1))
SLOPE(asin, over(1, ndx_sqrt(one_minus_square(s->x))))
SLOPE(acos, over(-1, ndx_sqrt(one_minus_square(s->x))))
SLOPE(atan, over(1, plus(ndx_square(s->x), 1)))
SLOPE(sinh, ndx_cosh(s->x))
SLOPE(cosh, ndx_sinh(s->x))
SLOPE(tanh, one_minus(ndx_square(s->z)))
SLOPE(asinh, over(1, is_complex(s) ? ndx_sqrt(plus(ndx_square(s->x), 1)) : ndx_hypot(s->x, ndx_float(1))))
SLOPE(acosh, over(1, ndx_multiply(ndx_sqrt(plus(s->x, -1)), ndx_sqrt(plus(s->x, 1)))))
SLOPE(atanh, over(1, one_minus_square(s->x)))

RULE(atan2) {
    ndx_array *closeness = ndx_reciprocal(ndx_hypot(s->x, s->y));
    return ndx_chain(g, ndx_chain(ndx_chain(wrt ? ndx_negative(s->x) : s->y, closeness), closeness));
}

/* ---- Special functions ---- */

/* The derivative of gammaln, as a formula, so that it has derivatives in turn. It reflects what is below 1/2,
 * steps up by digamma(x + 1) = digamma(x) + 1 / x, and ends with the series of DLMF 5.11.2. */
static ndx_array *digamma(ndx_array *x) {
    enum { STEPS = 10 };
    static const double series[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                    1.0 / 252, -1.0 / 120,     1.0 / 12};
    x = ndx_astype(x, NDX_F64);
    ndx_array *low = ndx_less(x, ndx_float(0.5)), *y = ndx_where(low, one_minus(x), x), *far = plus(y, STEPS);
    ndx_array *small = ndx_reciprocal(ndx_square(far)), *rest = ndx_float(0);
    for (int k = 0; k < NDX_COUNT(series); k++) rest = ndx_multiply(plus(rest, series[k]), small);
    rest = ndx_add(rest, over(0.5, far));
    for (int k = STEPS - 1; k >= 0; k--) rest = ndx_add(rest, ndx_reciprocal(plus(y, k)));
    ndx_array *angle = times(ndx_subtract(x, ndx_rint(x)), PI);
    return ndx_subtract(ndx_subtract(ndx_log(far), rest),
                        ndx_where(low, over(PI, ndx_tan(angle)), ndx_int(0)));
}

static ndx_array *bell(ndx_array *x) { return ndx_exp(ndx_negative(ndx_square(x))); }

SLOPE(erf, times(bell(s->x), TWO_BY_ROOT_PI))
SLOPE(erfc, times(bell(s->x), -TWO_BY_ROOT_PI))
SLOPE(erfinv, times(ndx_exp(ndx_square(s->z)), 1 / TWO_BY_ROOT_PI))
SLOPE(gammaln, digamma(s->x))
SLOPE(sigmoid, ndx_multiply(s->z, one_minus(s->z)))

/* These are x times a gate, so the slope is the gate plus x times the gate's slope. */
static ndx_array *gated_slope(ndx_array *x, ndx_array *gate, ndx_array *slope) {
    return ndx_add(gate, ndx_chain(x, slope));
}

RULE(silu) {
    ndx_array *gate = ndx_sigmoid(s->x);
    return ndx_through(g, gated_slope(s->x, gate, ndx_multiply(gate, one_minus(gate))));
}

RULE(mish) {
    ndx_array *gate = ndx_tanh(ndx_logaddexp(s->x, ndx_int(0)));
    return ndx_through(g,
                       gated_slope(s->x, gate, ndx_multiply(one_minus(ndx_square(gate)), ndx_sigmoid(s->x))));
}

RULE(gelu) {
    ndx_array *y = times(s->x, -SQRT_HALF);
    return ndx_through(
        g, gated_slope(s->x, times(ndx_erfc(y), 0.5), times(bell(y), SQRT_HALF * TWO_BY_ROOT_PI / 2)));
}

RULE(selu) {
    const double scale = 1.0507009873554804934, alpha = 1.6732632423543772848;
    return ndx_through(
        g, times(ndx_where(ndx_greater(s->x, ndx_int(0)), ndx_float(1), times(ndx_exp(s->x), alpha)), scale));
}

RULE(xlogy) {
    if (wrt) return ndx_chain(g, ndx_chain(s->x, ndx_reciprocal(s->y)));
    ndx_array *spared = ndx_logical_and(is_zero(s->x), ndx_less_equal(s->y, ndx_int(0)));
    return ndx_chain(g, ndx_where(spared, ndx_int(0), ndx_log(s->y)));
}

/* ---- The table ---- */

static ndx_gradient *const rules[NDX_OP_COUNT] = {
#define NDX_OP(name, arity, accepts, rule, cost, gradient, ...) [NDX_OP_##name] = (gradient),
#include "engine/table/ops.def"
#undef NDX_OP
};

static ndx_array *apply(ndx_gradient *rule, const ndx_site *s, ndx_array *g, int64_t wrt) {
    ndx_op op = (ndx_op)s->options[0];
    ndx_dtype loop = (ndx_dtype)s->options[1];
    ndx_site cast = *s; /* the rule sees the operands as the kernel did */
    if (s->x && !(cast.x = ndx_astype(s->x, ndx_op_operand_dtype(op, 0, loop)))) return NULL;
    if (s->y && !(cast.y = ndx_astype(s->y, loop))) return NULL;
    return rule(&cast, g, wrt);
}

/* ---- Roots at 0 ---- */

ndx_steepness ndx_steepness_after(ndx_op op, ndx_steepness first, const ndx_array *second) {
    if (ndx_is_root(op) || op == NDX_OP_acos || op == NDX_OP_acosh)
        return first == NDX_ANY_ROOT || (first && op == NDX_OP_sqrt) ? NDX_ANY_ROOT : NDX_SQUARE_ROOT;
    if (op == NDX_OP_cbrt || (op == NDX_OP_square && first == NDX_ANY_ROOT)) return NDX_ANY_ROOT;
    if (op != NDX_OP_pow || !second || second->size != 1 || ndx_is_pending(second)) return NDX_SMOOTH;
    double exponent;
    ndx_cast_item(&exponent, NDX_F64, ndx_data(second), second->dtype);
    return exponent > 0 && exponent < 1 ? NDX_ANY_ROOT : NDX_SMOOTH;
}

/* Whether the operation is flat at a root's 0, so that the slope of the two together is a limit. */
static bool flattens_root(const ndx_site *s, int64_t wrt) {
    ndx_op op = (ndx_op)s->options[0];
    if (op == NDX_OP_multiply) return s->steepness[0] && s->steepness[1];
    return s->steepness[0] && !wrt &&
           (op == NDX_OP_square || op == NDX_OP_cos || op == NDX_OP_cosh || op == NDX_OP_pow);
}

/* So is a sum of slopes that cancel at its 0. */
static ndx_array *unless_cancelled(const ndx_site *s, ndx_array *g) {
    ndx_array *at_zero = is_zero(s->z ? s->z : s->y ? ndx_hypot(s->x, s->y) : s->x);
    return ndx_where(ndx_logical_and(ndx_logical_and(at_zero, s->used), is_zero(g)), ndx_float(NAN), g);
}

/* There the gradient is NaN and not 0. A zero slope further back, such as a norm's, still absorbs it. */
ndx_array *ndx_grad_map(const ndx_site *s, ndx_array *g, int64_t wrt) {
    if (s->used && ndx_is_root((ndx_op)s->options[0]) && !(g = unless_cancelled(s, g))) return NULL;
    ndx_array *found = apply(rules[s->options[0]], s, g, wrt);
    if (!flattens_root(s, wrt)) return found;
    ndx_array *lost = ndx_logical_and(is_zero(s->x), ndx_logical_and(is_zero(found), g));
    if (s->options[0] == NDX_OP_pow) {
        lost = ndx_logical_and(lost, s->y);
        if (s->steepness[0] == NDX_SQUARE_ROOT)
            lost = ndx_logical_and(lost, ndx_less_equal(s->y, ndx_int(2)));
    }
    return ndx_where(lost, ndx_float(NAN), found);
}

bool ndx_is_root(ndx_op op) { return op == NDX_OP_sqrt || op == NDX_OP_abs || op == NDX_OP_hypot; }

RULE(squared_root) {
    if (s->options[0] != NDX_OP_sqrt) return ndx_chain(g, times(own(s, wrt), 2));
    return ndx_chain(g, ndx_where(ndx_isnan(s->z), s->z, ndx_int(1)));
}

ndx_array *ndx_grad_squared_root(const ndx_site *s, ndx_array *g, int64_t wrt) {
    return apply(grad_squared_root, s, g, wrt);
}
