#include "array/dtype.h"

const ndx_dtype_info ndx_dtypes[NDX_DTYPE_COUNT] = {
    [NDX_BOOL] = {"bool", 1, 1, NDX_BOOLEAN},        [NDX_I8] = {"int8", 1, 1, NDX_SIGNED},
    [NDX_U8] = {"uint8", 1, 1, NDX_UNSIGNED},        [NDX_I16] = {"int16", 2, 2, NDX_SIGNED},
    [NDX_U16] = {"uint16", 2, 2, NDX_UNSIGNED},      [NDX_I32] = {"int32", 4, 4, NDX_SIGNED},
    [NDX_U32] = {"uint32", 4, 4, NDX_UNSIGNED},      [NDX_I64] = {"int64", 8, 8, NDX_SIGNED},
    [NDX_U64] = {"uint64", 8, 8, NDX_UNSIGNED},      [NDX_F16] = {"float16", 2, 2, NDX_FLOAT},
    [NDX_BF16] = {"bfloat16", 2, 2, NDX_FLOAT},      [NDX_F32] = {"float32", 4, 4, NDX_FLOAT},
    [NDX_F64] = {"float64", 8, 8, NDX_FLOAT},        [NDX_C64] = {"complex64", 8, 4, NDX_COMPLEX},
    [NDX_C128] = {"complex128", 16, 8, NDX_COMPLEX},
};

bool ndx_casts_same_kind(ndx_dtype from, ndx_dtype to) {
    return ndx_dtypes[from].kind <= ndx_dtypes[to].kind;
}

bool ndx_casts_safely(ndx_dtype from, ndx_dtype to) {
    if (from == NDX_BOOL) return true;
    if (!ndx_casts_same_kind(from, to)) return false;
    ndx_dtype have = ndx_real_dtype(from), room = ndx_real_dtype(to);
    /* NumPy calls int64 to float64 safe. */
    return room == have || ndx_itemsize(room) > ndx_itemsize(have) || room == NDX_F64;
}

ndx_dtype ndx_promote(ndx_dtype a, ndx_dtype b) {
    if (a == b) return a;
    ndx_dtype dtype = a > b ? a : b;
    while (!ndx_casts_safely(a, dtype) || !ndx_casts_safely(b, dtype)) dtype++;
    return dtype;
}

static int category(ndx_dtype dtype) {
    return ndx_dtype_is(dtype, NDX_INTEGER) ? NDX_SIGNED : ndx_dtypes[dtype].kind;
}

ndx_dtype ndx_promote_weak(ndx_dtype strong, ndx_dtype weak) {
    if (category(weak) <= category(strong)) return strong;
    if (ndx_dtype_is(strong, NDX_FLOAT)) return ndx_promote(strong, NDX_C64);
    return ndx_dtype_is(weak, NDX_INTEGER) ? NDX_I64 : weak;
}

ndx_dtype ndx_inexact_dtype(ndx_dtype dtype) {
    return ndx_dtype_is(dtype, NDX_INEXACT) ? dtype : ndx_promote(dtype, NDX_F16);
}

ndx_dtype ndx_real_dtype(ndx_dtype dtype) {
    return dtype == NDX_C64 ? NDX_F32 : dtype == NDX_C128 ? NDX_F64 : dtype;
}

ndx_dtype ndx_sum_dtype(ndx_dtype dtype) {
    return ndx_dtype_is(dtype, NDX_INEXACT) ? dtype : ndx_dtype_is(dtype, NDX_UNSIGNED) ? NDX_U64 : NDX_I64;
}
