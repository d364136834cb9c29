/* One real number on its way between an element and Python, by plain C and with no call of a kernel.
 *
 * Nothing here fails or runs Python's code. */
#ifndef NDX_PYTHON_NUMBER_H
#define NDX_PYTHON_NUMBER_H

#include "kernels/halves.h"
#include "python/handle.h"

#include <float.h>
#include <math.h>

/* Any element, to be read or written through a pointer of any alignment. */
typedef union __attribute__((packed, may_alias)) {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    float f32;
    double f64;
} ndx_element;

NDX_INLINE double ndx_float16_to_double(uint16_t bits) {
    uint64_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    ndx_number n = {.natural = (exponent == 31 ? 2047 : exponent + 1008) << 52 | fraction << 42};
    if (!exponent) n.real = (double)fraction * 0x1p-24;
    n.natural |= (uint64_t)(bits >> 15) << 63;
    return n.real;
}

/* `dtype` is not complex. */
NDX_INLINE ndx_number ndx_number_at(const void *item, ndx_dtype dtype) {
    const ndx_element *e = item;
    switch (dtype) {
    case NDX_BOOL: return (ndx_number){e->u8 != 0};
    case NDX_I8: return (ndx_number){e->i8};
    case NDX_U8: return (ndx_number){e->u8};
    case NDX_I16: return (ndx_number){e->i16};
    case NDX_U16: return (ndx_number){e->u16};
    case NDX_I32: return (ndx_number){e->i32};
    case NDX_U32: return (ndx_number){e->u32};
    case NDX_F16: return (ndx_number){.real = ndx_float16_to_double(e->u16)};
    case NDX_BF16: return (ndx_number){.real = from_bfloat16(e->u16)};
    case NDX_F32: return (ndx_number){.real = e->f32};
    default: return (ndx_number){e->i64};
    }
}

/* `dtype` is neither complex nor a half. An integer wraps, and a float is rounded. Returns what was stored.
 */
NDX_INLINE ndx_number ndx_number_put(void *item, ndx_dtype dtype, ndx_number n) {
    ndx_element *e = item;
    switch (dtype) {
    case NDX_BOOL: return (ndx_number){e->u8 = n.integer != 0};
    case NDX_I8: return (ndx_number){e->i8 = (int8_t)n.natural};
    case NDX_U8: return (ndx_number){e->u8 = (uint8_t)n.natural};
    case NDX_I16: return (ndx_number){e->i16 = (int16_t)n.natural};
    case NDX_U16: return (ndx_number){e->u16 = (uint16_t)n.natural};
    case NDX_I32: return (ndx_number){e->i32 = (int32_t)n.natural};
    case NDX_U32: return (ndx_number){e->u32 = (uint32_t)n.natural};
    case NDX_F32: return (ndx_number){.real = e->f32 = (float)n.real};
    default: return (ndx_number){e->i64 = n.integer};
    }
}

/* Reads an exact int of up to 30 bits. */
NDX_INLINE bool ndx_read_small_int(PyObject *object, int64_t *value) {
    if (!PyLong_CheckExact(object)) return false;
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)object)) return false;
    *value = PyUnstable_Long_CompactValue((PyLongObject *)object);
#else
    Py_ssize_t sign = Py_SIZE(object);
    if (sign < -1 || sign > 1) return false;
    *value = sign ? sign * (int64_t)((PyLongObject *)object)->ob_digit[0] : 0;
#endif
    return true;
}

/* The array of an open scalar of ndx's own that has been computed, or NULL. */
NDX_INLINE const ndx_array *ndx_ready_scalar(PyObject *object) {
    if (!ndx_is_plain_handle(object) || ((ndx_handle *)object)->closed) return NULL;
    const ndx_array *x = ((ndx_handle *)object)->array;
    return x->flags & NDX_SCALAR && !ndx_is_pending(x) ? x : NULL;
}

/* Reads such a scalar. Gives its dtype, or NDX_NO_DTYPE for anything else, or if that is complex. */
NDX_INLINE ndx_dtype ndx_read_scalar(PyObject *object, ndx_number *n) {
    if (!ndx_is_plain_handle(object)) return NDX_NO_DTYPE;
    const ndx_handle *handle = (ndx_handle *)object;
    if (NDX_LIKELY(handle->known != NDX_NO_DTYPE)) return *n = handle->number, handle->known;
    const ndx_array *x = ndx_ready_scalar(object);
    if (!x || x->dtype > NDX_F64) return NDX_NO_DTYPE;
    return *n = ndx_number_at(ndx_data(x), x->dtype), x->dtype;
}

/* Reads Python's bool, float, or int of up to 64 bits. Gives its dtype, or NDX_NO_DTYPE for anything else. */
NDX_INLINE ndx_dtype ndx_read_python_number(PyObject *object, ndx_number *n) {
    if (PyFloat_CheckExact(object)) return n->real = PyFloat_AS_DOUBLE(object), NDX_F64;
    if (ndx_read_small_int(object, &n->integer)) return NDX_I64;
    if (PyBool_Check(object)) return n->integer = object == Py_True, NDX_BOOL;
    int overflow = 1;
    if (PyLong_CheckExact(object)) n->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow ? NDX_NO_DTYPE : NDX_I64;
}

/* Makes a number of dtype `from` one of `to`, if that is plain: it keeps or raises its kind, is in range, and
 * is rounded at most once. So nobody could want to hear of it. */
NDX_INLINE bool ndx_number_convert(ndx_number *n, ndx_dtype from, ndx_dtype to) {
    if (from == to) return true;
    if (to == NDX_F64 || to == NDX_F32) {
        if (from < NDX_F16) {
            if (n->integer > 1LL << 53 || n->integer < (from == NDX_U64 ? 0 : -(1LL << 53))) return false;
            n->real = (double)n->integer;
        }
        if (to == NDX_F64) return true;
        if (!(fabs(n->real) <= FLT_MAX) || (fabs(n->real) < FLT_MIN && n->real != 0)) return false;
        return n->real = (float)n->real, true;
    }
    if (from >= NDX_F16 || to >= NDX_F16 || to == NDX_BOOL) return false;
    if (n->integer < 0 && (from == NDX_U64 || ndx_dtype_is(to, NDX_UNSIGNED))) return false;
    ndx_element narrowed;
    return ndx_number_put(&narrowed, to, *n).integer == n->integer;
}

/* Whether `object` is Python's number or a scalar, and plainly a value of `dtype`; and then its bytes. */
NDX_INLINE bool ndx_read_element(PyObject *object, ndx_dtype dtype, void *item) {
    ndx_number n;
    ndx_dtype own = ndx_read_python_number(object, &n);
    if (own == NDX_NO_DTYPE) {
        const ndx_array *x = ndx_ready_scalar(object);
        if (x && x->dtype == dtype) return ndx_copy_item(item, ndx_data(x), ndx_itemsize(dtype)), true;
        if (!x || x->dtype > NDX_F64) return false;
        n = ndx_number_at(ndx_data(x), own = x->dtype);
    }
    return ndx_number_convert(&n, own, dtype) && (ndx_number_put(item, dtype, n), true);
}

/* The same for an assignment, which also takes an int for a bool or a half, and a real number for a complex
 * one. `item` has room for any element. */
NDX_INLINE bool ndx_read_assigned(PyObject *object, ndx_dtype dtype, char *item) {
    int64_t integer;
    if (ndx_read_element(object, dtype, item)) return true;
    if (ndx_is_half(dtype)) /* both hold these exactly */
        return ndx_read_small_int(object, &integer) && ndx_magnitude(integer) <= 256 &&
               (ndx_cast_item(item, dtype, &integer, NDX_I64), true);
    if (dtype == NDX_BOOL)
        return ndx_read_small_int(object, &integer) && (*item = (char)(integer != 0), true);
    return dtype > NDX_F64 &&
           ndx_read_element(object, ndx_real_dtype(dtype), memset(item, 0, NDX_MAX_ITEMSIZE));
}

/* Reads a small int, or an integer scalar that fits int64. */
NDX_INLINE bool ndx_read_position(PyObject *object, int64_t *value) {
    if (ndx_read_small_int(object, value)) return true;
    ndx_number n;
    const ndx_dtype dtype = ndx_read_scalar(object, &n);
    if (dtype == NDX_BOOL || dtype >= NDX_F16) return false;
    return *value = n.integer, n.integer >= 0 || dtype != NDX_U64;
}

#endif
