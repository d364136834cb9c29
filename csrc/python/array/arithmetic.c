/* Arithmetic on two real scalars, or one and a Python number, in plain C. Each formula gives the kernel's
 * bits: float32 computed in double and rounded again is still correctly rounded. */
#include "python/array/quick.h"

#include "engine/engine.h"
#include "engine/tape.h"
#include "python/interop/gate.h"
#include "python/array/spare.h"
#include "python/number.h"

/* How two numbers stand, as a bit. */
enum { UNORDERED = 1, LESS = 2, EQUAL = 4, GREATER = 8 };

/* When each comparison holds. */
static const uint8_t holds[NDX_OP_COUNT] = {
    [NDX_OP_equal] = EQUAL,     [NDX_OP_not_equal] = UNORDERED | LESS | GREATER,
    [NDX_OP_less] = LESS,       [NDX_OP_less_equal] = LESS | EQUAL,
    [NDX_OP_greater] = GREATER, [NDX_OP_greater_equal] = GREATER | EQUAL,
};

NDX_INLINE int standing(ndx_dtype dtype, ndx_number x, ndx_number y) {
    if (dtype >= NDX_F16) return 1 << ((x.real < y.real) + 2 * (x.real == y.real) + 3 * (x.real > y.real));
    if (dtype == NDX_U64) return LESS << ((x.natural >= y.natural) + (x.natural > y.natural));
    return LESS << ((x.integer >= y.integer) + (x.integer > y.integer));
}

/* By the real parts, and then the imaginary ones. */
static PyObject *compare_complex(ndx_op op, const ndx_array *x, const ndx_array *y) {
    const ndx_dtype part = ndx_real_dtype(x->dtype);
    int found[2];
    for (int k = 0; k < 2; k++)
        found[k] = standing(part, ndx_number_at(ndx_data(x) + k * ndx_itemsize(part), part),
                            ndx_number_at(ndx_data(y) + k * ndx_itemsize(part), part));
    return found[1] == UNORDERED ? NULL : ndx_spare_truth(holds[op] & found[found[0] == EQUAL]);
}

PyObject *ndx_quick_compare(ndx_op op, PyObject *left, PyObject *right) {
    const ndx_handle *a = (ndx_handle *)left, *b = (ndx_handle *)right;
    if (Py_IS_TYPE(right, Py_TYPE(left)) && ndx_is_small(1)) {
        if (a->known == b->known && a->known != NDX_NO_DTYPE)
            return ndx_spare_truth(holds[op] & standing(a->known, a->number, b->number));
        const ndx_array *x = ndx_ready_scalar(left), *y = ndx_ready_scalar(right);
        if (x && y && x->dtype == y->dtype && x->dtype > NDX_F64) return compare_complex(op, x, y);
    }
    return ndx_quick_arithmetic(op, left, right);
}

/* These two replace `x` by the result, or give false if they have no formula for the case. */

NDX_INLINE bool on_floats(ndx_op op, double *x, double y) {
    switch (op) {
    case NDX_OP_add: return *x += y, true;
    case NDX_OP_subtract: return *x -= y, true;
    case NDX_OP_multiply: return *x *= y, true;
    case NDX_OP_divide: return *x /= y, true;
    case NDX_OP_square: return *x *= *x, true;
    case NDX_OP_sqrt: return *x = sqrt(*x), true;
    case NDX_OP_negative: return isnormal((float)*x) && (*x = -*x, true);
    case NDX_OP_abs: return isnormal((float)*x) && (*x = fabs(*x), true);
    default: return false;
    }
}

NDX_INLINE bool on_integers(ndx_op op, ndx_dtype dtype, ndx_number *x, ndx_number y) {
    switch (op) {
    case NDX_OP_bitwise_and: return x->natural &= y.natural, true;
    case NDX_OP_bitwise_or: return x->natural |= y.natural, true;
    case NDX_OP_bitwise_xor: return x->natural ^= y.natural, true;
    case NDX_OP_bitwise_invert: return x->natural = dtype == NDX_BOOL ? !x->natural : ~x->natural, true;
    default: break;
    }
    if (dtype == NDX_BOOL) return false;
    const bool natural = x->integer >= 0, shifts = y.natural < 8U * ndx_itemsize(dtype);
    switch (op) {
    case NDX_OP_add: return x->natural += y.natural, true;
    case NDX_OP_subtract: return x->natural -= y.natural, true;
    case NDX_OP_multiply: return x->natural *= y.natural, true;
    case NDX_OP_square: return x->natural *= x->natural, true;
    case NDX_OP_negative: return x->natural = -x->natural, true;
    case NDX_OP_floor_divide: return natural && y.integer > 0 && (x->integer /= y.integer, true);
    case NDX_OP_remainder: return natural && y.integer > 0 && (x->integer %= y.integer, true);
    case NDX_OP_bitwise_left_shift: return shifts && (x->natural <<= y.natural, true);
    case NDX_OP_bitwise_right_shift: return shifts && natural && (x->natural >>= y.natural, true);
    default: return false;
    }
}

/* A scalar's value and dtype, or a Python number's, which is `weak`. NDX_NO_DTYPE for anything else. */
NDX_INLINE ndx_dtype read_operand(PyObject *object, ndx_number *n, bool *weak) {
    return (*weak = !ndx_is_plain_handle(object)) ? ndx_read_python_number(object, n)
                                                  : ndx_read_scalar(object, n);
}

PyObject *ndx_quick_arithmetic(ndx_op op, PyObject *left, PyObject *right) {
    ndx_number x, y = {0};
    bool x_weak, y_weak = true;
    const ndx_dtype x_dtype = read_operand(left, &x, &x_weak);
    if (x_dtype == NDX_NO_DTYPE) return NULL;
    const ndx_dtype y_dtype = right ? read_operand(right, &y, &y_weak) : x_dtype;
    if (y_dtype == NDX_NO_DTYPE || (x_weak && y_weak) || ndx_open_tapes || !ndx_is_small(1)) return NULL;

    const ndx_rule rule = ndx_ops[op].rule;
    ndx_dtype dtype = x_dtype;
    if (x_dtype != y_dtype || (rule == NDX_QUOTIENT && dtype < NDX_F16)) {
        dtype = x_weak   ? ndx_promote_weak(y_dtype, x_dtype)
                : y_weak ? ndx_promote_weak(x_dtype, y_dtype)
                         : ndx_promote(x_dtype, y_dtype);
        if (rule == NDX_QUOTIENT && dtype < NDX_F16) dtype = NDX_F64;
        if (!ndx_number_convert(&x, x_dtype, dtype) || !ndx_number_convert(&y, y_dtype, dtype)) return NULL;
    }
    if (rule == NDX_COMPARE) return ndx_spare_truth(holds[op] & standing(dtype, x, y));
    if (ndx_is_half(dtype) || !ndx_gate_is_quiet() ||
        !(dtype >= NDX_F32 ? on_floats(op, &x.real, y.real) : on_integers(op, dtype, &x, y)))
        return NULL;
    ndx_task_state task = ndx_task_current();
    return task.debug ? NULL : ndx_spare_number(dtype, x, task.scope);
}
