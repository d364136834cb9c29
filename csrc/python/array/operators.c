/* NDArray's operators. */
#include "engine/run/sharing.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "python/interop/foreign.h"
#include "python/interop/gate.h"
#include "python/interop/numpy.h"
#include "python/array/quick.h"
#include "python/array/sparse.h"

enum { MATMUL = NDX_OP_COUNT, DIVMOD };

/* Whether ndx reads `object` as an array of numbers. For any other, such as a Fraction, NumPy decides. */
static bool takes(PyObject *object) {
    if (ndx_is_plain_handle(object) || PyFloat_CheckExact(object) || PyLong_Check(object)) return true;
    if (ndx_is_handle(object) || ndx_is_plain_numpy(object) || PyFloat_Check(object) ||
        PyComplex_Check(object) || PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object))
        return true;
    PyObject *type = (PyObject *)Py_TYPE(object);
    return ndx_is_tensor_type(type) || PyObject_HasAttrString(type, "__array__") ||
           (PyObject_CheckBuffer(object) && !PyBytes_Check(object));
}

static bool is_scalar(PyObject *object) {
    return ndx_is_handle(object) && ((ndx_handle *)object)->array->flags & NDX_SCALAR;
}

/* `[0] * n` repeats the list, as it does for a NumPy integer. */
static bool repeats(PyObject *sequence, PyObject *count) {
    return (PyList_Check(sequence) || PyTuple_Check(sequence)) && is_scalar(count) &&
           ndx_dtype_is(((ndx_handle *)count)->array->dtype, NDX_INTEGER);
}

static ndx_array *apply(int op, ndx_array *x, ndx_array *y) {
    if (!x || !y) return NULL;
    if (op == MATMUL) return ndx_make_room() ? ndx_sparse_matmul(x, y) : NULL;
    return (x->format | y->format ? ndx_sparse_apply : ndx_apply)((ndx_op)op, (ndx_array *[]){x, y});
}

static PyObject *compute_binary(int op, PyObject *left, PyObject *right) {
    if (op == NDX_OP_multiply && (repeats(left, right) || repeats(right, left))) Py_RETURN_NOTIMPLEMENTED;
    ndx_call call = ndx_call_open();
    if (op == DIVMOD) {
        ndx_array *x = ndx_from_python(left), *y = ndx_from_python(right);
        return ndx_call_return(&call,
                               ndx_wrap_all(2, (ndx_array *[]){ndx_floor_divide(x, y), ndx_remainder(x, y)}));
    }
    ndx_array *x = ndx_operand_from_python(left);
    return ndx_call_finish(&call, apply(op, x, ndx_operand_from_python(right)));
}

static PyObject *compute_in_place(int op, PyObject *self, PyObject *other) {
    ndx_call call = ndx_call_open();
    ndx_array *x = (op == MATMUL ? ndx_handle_array : ndx_handle_any_format)(self);
    ndx_array *y = ndx_operand_from_python(other);
    if (op != MATMUL && x && y && x->format | y->format) {
        bool ok = ndx_sparse_apply_into((ndx_op)op, (ndx_array *[]){x, y}, self);
        return ndx_call_return(&call, ok ? Py_NewRef(self) : NULL);
    }
    ndx_array *result = apply(op, x, y);
    if (op == MATMUL && result && !ndx_same_shape(x, result))
        result = ndx_fail(NDX_ERR_VALUE, "@= would change the shape from %s to %s", NDX_SHAPE_TEXT(x),
                          NDX_SHAPE_TEXT(result));
    bool ok = ndx_store_result(op == MATMUL ? "matmul" : ndx_ops[op].name, x, result, NULL);
    return ndx_call_return(&call, ok ? Py_NewRef(self) : NULL);
}

/* `name` is the operator's in the module `operator`. */
static PyObject *through_gate(const char *name, PyObject *(*compute)(int, PyObject *, PyObject *), int op,
                              PyObject *left, PyObject *right) {
    PyObject *args[] = {left, right};
    ndx_verdict verdict = ndx_gate_inspect(args, 2);
    if (verdict != NDX_RAISED && !(takes(left) && takes(right))) verdict = NDX_FOREIGN;
    PyObject *result = verdict == NDX_ADMITTED ? compute(op, left, right) : NULL;
    if (result) return result;
    PyObject *gate = PyUnicode_FromString(name);
    result = gate ? ndx_gate_refer(gate, verdict, args, 2, NULL) : NULL;
    Py_XDECREF(gate);
    return result;
}

static PyObject *binary(const char *name, int op, PyObject *left, PyObject *right) {
    PyObject *quick = op < MATMUL ? ndx_quick_apply((ndx_op)op, left, right) : NULL;
    return quick ? quick : through_gate(name, compute_binary, op, left, right);
}

static PyObject *in_place(const char *name, int op, PyObject *self, PyObject *other) {
    if (is_scalar(self)) Py_RETURN_NOTIMPLEMENTED;
    if (op < MATMUL && ndx_quick_apply_into((ndx_op)op, self, other, self)) return Py_NewRef(self);
    return through_gate(name, compute_in_place, op, self, other);
}

static PyObject *unary(ndx_op op, PyObject *self) {
    PyObject *quick = ndx_quick_apply(op, self, NULL);
    if (quick) return quick;
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_any_format(self);
    return ndx_call_finish(&call, (x && x->format ? ndx_sparse_apply : ndx_apply)(op, &x));
}

/* The slot's name, the operator's, and its operation. */
#define BINARY_OPERATORS(X)                                                                                  \
    X(add, add, NDX_OP_add)                                                                                  \
    X(subtract, sub, NDX_OP_subtract)                                                                        \
    X(multiply, mul, NDX_OP_multiply)                                                                        \
    X(true_divide, truediv, NDX_OP_divide)                                                                   \
    X(floor_divide, floordiv, NDX_OP_floor_divide)                                                           \
    X(remainder, mod, NDX_OP_remainder)                                                                      \
    X(and, and, NDX_OP_bitwise_and)                                                                          \
    X(or, or, NDX_OP_bitwise_or)                                                                             \
    X(xor, xor, NDX_OP_bitwise_xor)                                                                          \
    X(lshift, lshift, NDX_OP_bitwise_left_shift)                                                             \
    X(rshift, rshift, NDX_OP_bitwise_right_shift)                                                            \
    X(matrix_multiply, matmul, MATMUL)

#define DEFINE(slot, name, op)                                                                               \
    static PyObject *nb_##slot(PyObject *x, PyObject *y) { return binary("__" #name "__", op, x, y); }       \
    static PyObject *nb_inplace_##slot(PyObject *x, PyObject *y) {                                           \
        return in_place("__i" #name "__", op, x, y);                                                         \
    }
BINARY_OPERATORS(DEFINE)

static PyObject *nb_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? binary("__pow__", NDX_OP_pow, left, right) : Py_NewRef(Py_NotImplemented);
}

static PyObject *nb_inplace_power(PyObject *self, PyObject *other, PyObject *modulus) {
    return modulus == Py_None ? in_place("__ipow__", NDX_OP_pow, self, other) : Py_NewRef(Py_NotImplemented);
}

static PyObject *nb_divmod(PyObject *left, PyObject *right) {
    return binary("__divmod__", DIVMOD, left, right);
}

static PyObject *nb_negative(PyObject *self) { return unary(NDX_OP_negative, self); }
static PyObject *nb_positive(PyObject *self) { return unary(NDX_OP_positive, self); }
static PyObject *nb_absolute(PyObject *self) { return unary(NDX_OP_abs, self); }
static PyObject *nb_invert(PyObject *self) { return unary(NDX_OP_bitwise_invert, self); }

static PyObject *compare(PyObject *self, PyObject *other, int relation) {
    static const ndx_op ops[] = {[Py_LT] = NDX_OP_less,    [Py_LE] = NDX_OP_less_equal,
                                 [Py_EQ] = NDX_OP_equal,   [Py_NE] = NDX_OP_not_equal,
                                 [Py_GT] = NDX_OP_greater, [Py_GE] = NDX_OP_greater_equal};
    static const char *const names[] = {[Py_LT] = "__lt__", [Py_LE] = "__le__", [Py_EQ] = "__eq__",
                                        [Py_NE] = "__ne__", [Py_GT] = "__gt__", [Py_GE] = "__ge__"};
    PyObject *quick = ndx_quick_compare(ops[relation], self, other);
    if (quick) return quick;
    bool inert = (relation == Py_EQ || relation == Py_NE) &&
                 (other == Py_None || PyUnicode_Check(other) || Py_IS_TYPE(other, &PyBaseObject_Type));
    if (!inert) return binary(names[relation], (int)ops[relation], self, other);
    /* As in NumPy, no element equals None, a string or a sentinel. */
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_array(self);
    return ndx_call_finish(
        &call, x ? ndx_mark_scalar(ndx_full(NDX_BOOL, x->ndim, x->shape, ndx_int(relation == Py_NE))) : NULL);
}

static int contains(PyObject *self, PyObject *value) {
    ndx_verdict verdict = ndx_gate_inspect(&value, 1);
    if (verdict == NDX_RAISED) return -1;
    int huge = 0; /* an integer that may fit no dtype */
    if (PyLong_Check(value)) PyLong_AsLongLongAndOverflow(value, &huge);
    if (verdict == NDX_FOREIGN || !takes(value) || huge) {
        PyObject *equal = PyObject_RichCompare(self, value, Py_EQ);
        if (equal && PyObject_HasAttrString(equal, "any"))
            Py_SETREF(equal, PyObject_CallMethod(equal, "any", NULL));
        int found = equal ? PyObject_IsTrue(equal) : -1;
        Py_XDECREF(equal);
        return found;
    }
    ndx_call call = ndx_call_open();
    ndx_array *x = ndx_handle_array(self);
    int found = ndx_any_now(ndx_equal(x, ndx_from_python(value)));
    return ndx_call_status(&call, found >= 0) < 0 ? -1 : found;
}

#define SLOTS(slot, name, op) {Py_nb_##slot, nb_##slot}, {Py_nb_inplace_##slot, nb_inplace_##slot},
const PyType_Slot ndx_operator_slots[] = {
    BINARY_OPERATORS(SLOTS) SLOTS(power, pow, NDX_OP_pow)
    /* Those with no form in place: */
    {Py_nb_divmod, nb_divmod},
    {Py_nb_negative, nb_negative},
    {Py_nb_positive, nb_positive},
    {Py_nb_absolute, nb_absolute},
    {Py_nb_invert, nb_invert},
    {Py_tp_richcompare, compare},
    {Py_sq_contains, contains},
    {0},
};
