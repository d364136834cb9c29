/* The 15 element types, and the rules for mixing them: NumPy 2's, and for bfloat16 those of ml_dtypes. */
#ifndef NDX_ARRAY_DTYPE_H
#define NDX_ARRAY_DTYPE_H

#include "base/common.h"

/* In the order that promotion searches them. */
typedef enum {
    NDX_BOOL,
    NDX_I8,
    NDX_U8,
    NDX_I16,
    NDX_U16,
    NDX_I32,
    NDX_U32,
    NDX_I64,
    NDX_U64,
    NDX_F16,
    NDX_BF16,
    NDX_F32,
    NDX_F64,
    NDX_C64,
    NDX_C128,
    NDX_DTYPE_COUNT,
    NDX_NO_DTYPE = NDX_DTYPE_COUNT, /* an optional dtype that was not given */
} ndx_dtype;

/* Bits, in the order of `same_kind` casting. */
typedef enum {
    NDX_BOOLEAN = 1,
    NDX_UNSIGNED = 2,
    NDX_SIGNED = 4,
    NDX_FLOAT = 8,
    NDX_COMPLEX = 16,
    NDX_INTEGER = NDX_UNSIGNED | NDX_SIGNED,
    NDX_BITS = NDX_BOOLEAN | NDX_INTEGER,
    NDX_INEXACT = NDX_FLOAT | NDX_COMPLEX,
    NDX_NUMERIC = NDX_INTEGER | NDX_INEXACT,
    NDX_REAL = NDX_BITS | NDX_FLOAT,
    NDX_ANY_KIND = NDX_BITS | NDX_INEXACT,
} ndx_kind;

enum { NDX_MAX_ITEMSIZE = 16 };

typedef struct {
    const char *name;
    uint8_t itemsize, alignment, kind;
} ndx_dtype_info;

extern const ndx_dtype_info ndx_dtypes[NDX_DTYPE_COUNT];

NDX_INLINE int ndx_itemsize(ndx_dtype dtype) { return ndx_dtypes[dtype].itemsize; }
NDX_INLINE const char *ndx_dtype_name(ndx_dtype dtype) { return ndx_dtypes[dtype].name; }
NDX_INLINE bool ndx_dtype_is(ndx_dtype dtype, int kinds) { return ndx_dtypes[dtype].kind & kinds; }

/* The *halves* are the floats of 16 bits. They are only stored so, and are computed in float32. */
NDX_INLINE bool ndx_is_half(ndx_dtype dtype) { return dtype == NDX_F16 || dtype == NDX_BF16; }
NDX_INLINE ndx_dtype ndx_widened(ndx_dtype dtype) { return ndx_is_half(dtype) ? NDX_F32 : dtype; }

/* memcpy for one element, without the call. */
NDX_INLINE void ndx_copy_item(void *to, const void *from, int itemsize) {
    switch (itemsize) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, 16);
    }
}

bool ndx_casts_safely(ndx_dtype from, ndx_dtype to);
bool ndx_casts_same_kind(ndx_dtype from, ndx_dtype to);
ndx_dtype ndx_promote(ndx_dtype a, ndx_dtype b);
/* The dtype of an array of `strong` with a Python number, whose kind alone counts. */
ndx_dtype ndx_promote_weak(ndx_dtype strong, ndx_dtype weak);
/* The smallest float or complex type that holds `dtype`: int8 gives float16. */
ndx_dtype ndx_inexact_dtype(ndx_dtype dtype);
/* The type of a complex type's parts; any other as it is. */
ndx_dtype ndx_real_dtype(ndx_dtype dtype);
/* What sums and products give by default: small integers and bools widen to 64 bits. */
ndx_dtype ndx_sum_dtype(ndx_dtype dtype);

#endif
