#include "ops/elementwise.h"

static bool is_weak(const ndx_array *x) { return x->flags & NDX_WEAK; }

/* Of a computed array, such as a weak one. */
static double first_number(const ndx_array *x) {
    double value;
    ndx_cast_item(&value, NDX_F64, ndx_data(x), x->dtype);
    return value;
}

/* Powers with a small Python exponent. NumPy takes the same short cuts for -1, 0.5 and 2. */
static ndx_array *short_power(ndx_array *x, double exponent, ndx_dtype loop) {
    if (exponent == 2) return ndx_map(NDX_OP_square, loop, &x);
    if (exponent == 1) return ndx_map(NDX_OP_copy, loop, &x);
    if (exponent == 0.5) return ndx_map(NDX_OP_sqrt, loop, &x);
    if (exponent == -1) return ndx_map(NDX_OP_reciprocal, loop, &x);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *square = ndx_map(NDX_OP_square, loop, &x);
    return ndx_tmp_close(tmp,
                         ndx_map(NDX_OP_multiply, loop, (ndx_array *[]){square, exponent == 3 ? x : square}));
}

static bool check_integer_exponents(ndx_array *exponents) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *least = exponents;
    if (exponents->size > 1)
        least = ndx_reduce(NDX_MIN, exponents, ndx_all_axes(exponents->ndim), false, exponents->dtype);
    bool ok = (least = ndx_readable(least)) != NULL;
    if (ok && least->size && first_number(least) < 0)
        ok = ndx_refuse(NDX_ERR_VALUE, "Integers to negative integer powers are not allowed.");
    return ndx_tmp_end(tmp, ok);
}

static ndx_array *power(ndx_array *const *args, ndx_dtype loop) {
    if (ndx_dtype_is(loop, NDX_INTEGER) && ndx_dtype_is(args[1]->dtype, NDX_SIGNED) && args[0]->size &&
        !check_integer_exponents(args[1]))
        return NULL;
    if (is_weak(args[1]) && args[1]->dtype != NDX_C128) {
        double exponent = first_number(args[1]);
        /* A cube or a fourth power by multiplication is within 2 ULP, like the general kernel. */
        bool multiplies =
            (exponent == 3 || exponent == 4) && !ndx_is_half(loop) && ndx_dtype_is(loop, NDX_REAL);
        if (exponent == 2 || exponent == 1 || multiplies ||
            (ndx_dtype_is(loop, NDX_INEXACT) && (exponent == 0.5 || exponent == -1)))
            return short_power(args[0], exponent, loop);
    }
    return ndx_map(NDX_OP_pow, loop, args);
}

/* No dtype holds both int64 and uint64. Where the signed side is negative, it compares as -1 does with 0. */
static ndx_array *compare_mixed_signs(ndx_op op, ndx_array *const *args) {
    ndx_tmp tmp = ndx_tmp_open();
    int side = ndx_dtype_is(args[1]->dtype, NDX_SIGNED);
    ndx_array *if_negative = ndx_map(op, NDX_I64, (ndx_array *[]){ndx_int(-!side), ndx_int(-side)});
    return ndx_tmp_close(
        tmp, ndx_where(ndx_less(args[side], ndx_int(0)), if_negative, ndx_map(op, NDX_U64, args)));
}

static ndx_array *compare(ndx_op op, ndx_dtype loop, ndx_array *const *args) {
    if (loop == NDX_F64 && ndx_dtype_is(args[0]->dtype, NDX_INTEGER) &&
        ndx_dtype_is(args[1]->dtype, NDX_INTEGER))
        return compare_mixed_signs(op, args);
    for (int side = 0; side < 2; side++) {
        if (ndx_weak_fits(args[side], loop)) continue;
        if (args[side]->dtype == NDX_U64 && is_weak(args[!side]) && !(args[!side]->flags & NDX_HUGE))
            return args[!side]->dtype == NDX_I64 ? compare_mixed_signs(op, args) : ndx_map(op, NDX_U64, args);
        /* A Python integer beyond the dtype compares with every element as an infinity does. */
        ndx_tmp tmp = ndx_tmp_open();
        ndx_array *pair[2] = {args[0], args[1]};
        if (!is_weak(args[!side])) pair[side] = ndx_float(first_number(args[side]) * 0x1p1000);
        return ndx_tmp_close(tmp, ndx_map(op, NDX_F64, pair));
    }
    return ndx_map(op, loop, args);
}

ndx_array *ndx_apply(ndx_op op, ndx_array *const *args) {
    const ndx_op_info *info = &ndx_ops[op];
    int flags = 0;
    for (int k = 0; k < info->arity; k++) {
        if (!args[k]) return NULL;
        flags |= args[k]->flags;
    }
    ndx_dtype loop = ndx_op_loop_dtype(op, args);
    if (loop == NDX_NO_DTYPE) return NULL;
    if ((op == NDX_OP_isnan || op == NDX_OP_isinf || op == NDX_OP_isfinite) && ndx_dtype_is(loop, NDX_BITS) &&
        args[0]->flags & NDX_CONTIGUOUS && !ndx_is_small(args[0]->size))
        return ndx_mark_scalar(ndx_convert(ndx_scalar(NDX_BOOL, &(bool){op == NDX_OP_isfinite}), NDX_BOOL,
                                           args[0]->ndim, args[0]->shape, NULL));
    if (info->rule == NDX_COMPARE) return compare(op, loop, args);
    for (int k = info->rule == NDX_SELECT; k < info->arity && flags & NDX_WEAK; k++)
        if (!ndx_weak_check(args[k], loop)) return NULL;
    return op == NDX_OP_pow ? power(args, loop) : ndx_map(op, loop, args);
}

ndx_array *ndx_copy_as(ndx_array *x, ndx_dtype dtype, char order) {
    if (!x || !ndx_weak_check(x, dtype)) return NULL;
    if (!order || !strchr("CFAK", order))
        return ndx_fail(NDX_ERR_VALUE, "order must be one of 'C', 'F', 'A' or 'K'");
    int axes[NDX_MAX_NDIM];
    bool in_c_order =
        order == 'C' || (order != 'F' && x->flags & NDX_CONTIGUOUS) || (order == 'A' && !ndx_is_fortran(x));
    for (int k = 0; k < x->ndim; k++) axes[k] = x->ndim - 1 - k;
    if (!in_c_order && order == 'K')
        ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, axes);
    ndx_array *copy = ndx_convert(x, dtype, x->ndim, x->shape, in_c_order ? NULL : axes);
    return x->flags & NDX_SCALAR ? ndx_mark_scalar(copy) : copy;
}

ndx_array *ndx_astype(ndx_array *x, ndx_dtype dtype) {
    return !x || (x->dtype == dtype && !is_weak(x)) ? x : ndx_copy_as(x, dtype, 'K');
}

bool ndx_store_result(const char *name, ndx_array *out, ndx_array *result, ndx_array *mask) {
    int64_t strides[NDX_MAX_NDIM];
    if (!out || !result) return false;
    if (!ndx_casts_same_kind(result->dtype, out->dtype))
        return ndx_refuse(NDX_ERR_TYPE,
                          "cannot cast the output of %s from %s to %s with casting rule 'same_kind'", name,
                          ndx_dtype_name(result->dtype), ndx_dtype_name(out->dtype));
    if (!ndx_broadcast_strides(result, out->ndim, out->shape, strides))
        return ndx_refuse(NDX_ERR_VALUE, "%s: an output of shape %s cannot hold a result of shape %s", name,
                          NDX_SHAPE_TEXT(out), NDX_SHAPE_TEXT(result));
    return mask ? ndx_assign_where(out, result, mask) : ndx_assign_lazily(out, result, true);
}
