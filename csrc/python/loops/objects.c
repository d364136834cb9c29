/* The helpers for Python's own objects, and for undoing writes. A typed value is two arguments: its slot, and
 * its type without a hint. */
#include "python/loops/helpers.h"

static PyObject *object_at(void *context, const int32_t *args) {
    return ndx_value_to_python(ndx_slot_at(context, args[0]), args[1]);
}

/* Python does the statement again, and raises then. A signal's exception must be kept. */
static bool fail(void) {
    PyObject *const usual[] = {PyExc_ArithmeticError, PyExc_ValueError, PyExc_TypeError, PyExc_MemoryError};
    for (int k = 0; k < NDX_COUNT(usual); k++)
        if (PyErr_ExceptionMatches(usual[k])) PyErr_Clear();
    return false;
}

static bool load(void *context, const int32_t *args, PyObject *object) {
    return ndx_bare_type_of(object) == args[1] &&
           ndx_value_load(ndx_slot_at(context, args[0]), args[1], object);
}

NDX_INLINE Py_ssize_t length_of(PyObject *sequence) {
    return PyUnicode_CheckExact(sequence) ? PyUnicode_GET_LENGTH(sequence) : Py_SIZE(sequence);
}

NDX_INLINE bool locate(void *context, const int32_t *args, PyObject **sequence, int64_t *position) {
    *sequence = ndx_slot_at(context, args[0])->pointer;
    *position = ndx_slot_at(context, args[1])->integer;
    if (*position < 0) *position += length_of(*sequence);
    return *position >= 0 && *position < length_of(*sequence);
}

/* result, text */
bool ndx_help_length(void *context, const int32_t *args) {
    ndx_slot_at(context, args[0])->integer = length_of(ndx_slot_at(context, args[1])->pointer);
    return true;
}

/* typed result, sequence, position */
bool ndx_help_get_item(void *context, const int32_t *args) {
    PyObject *sequence;
    int64_t position;
    if (!locate(context, args + 2, &sequence, &position)) return false;
    if (!PyUnicode_CheckExact(sequence))
        return load(context, args, PySequence_Fast_GET_ITEM(sequence, position));
    ndx_slot_at(context, args[0])->integer = PyUnicode_READ_CHAR(sequence, position);
    return true;
}

/* list, position, typed value. Only a number is replaced, since slots borrow other items. */
bool ndx_help_set_item(void *context, const int32_t *args) {
    PyObject *list, *value;
    int64_t position;
    if (!locate(context, args, &list, &position)) return false;
    PyObject *old = PyList_GET_ITEM(list, position);
    ndx_value_kind kind = ndx_kind_in(ndx_bare_type_of(old));
    if ((kind < NDX_VALUE_BOOL || kind > NDX_VALUE_CHARACTER) && old != Py_None) return false;
    return (value = object_at(context, args + 2)) ? PyList_SetItem(list, position, value) == 0 : fail();
}

/* Takes the reference to `value`. */
static bool append(PyObject *list, PyObject *value) {
    bool ok = value && PyList_Append(list, value) == 0;
    Py_XDECREF(value);
    return ok || fail();
}

/* list, typed value */
bool ndx_help_append(void *context, const int32_t *args) {
    return append(ndx_slot_at(context, args[0])->pointer, object_at(context, args + 1));
}

/* list, an array that is not used again */
bool ndx_help_append_result(void *context, const int32_t *args) {
    const ndx_strip *x = ndx_strip_at(context, args[1]);
    return ndx_strip_is_alone(x) && append(ndx_slot_at(context, args[0])->pointer, ndx_strip_give_away(x));
}

/* result, count, typed items */
bool ndx_help_tuple(void *context, const int32_t *args) {
    ndx_loop_state *state = context;
    if (!state->made && !(state->made = PyList_New(0))) return fail();
    PyObject *tuple = PyTuple_New(args[1]);
    for (ptrdiff_t k = 0; tuple && k < args[1]; k++)
        tuple = ndx_set_item(tuple, k, object_at(context, args + 2 + 2 * k));
    state->slots[NDX_FUEL].integer -= 8;
    ndx_slot_at(context, args[0])->pointer = tuple;
    return append(state->made, tuple);
}

static PyObject *hush;

void ndx_loop_set_hush(PyObject *context) { Py_XSETREF(hush, Py_NewRef(context)); }

static bool is_numpys_scalar(int32_t type) {
    return ndx_kind_in(type) == NDX_VALUE_SCALAR && !(type >> NDX_TYPE_OWN & 1);
}

/* typed result, a function that is written in C and has no side effect, count, typed arguments */
bool ndx_help_apply(void *context, const int32_t *args) {
    enum { MOST = 4 };
    PyObject *given[MOST], *result = NULL;
    int count = 0;
    while (count < args[3] && (given[count] = object_at(context, args + 4 + (ptrdiff_t)2 * count))) count++;
    bool is_numpys = is_numpys_scalar(args[1]);
    for (ptrdiff_t k = 0; k < count; k++)
        is_numpys |= is_numpys_scalar(args[5 + 2 * k]) && !(args[1] >> NDX_TYPE_OWN & 1);
    if (count == args[3] && (!is_numpys || PyContext_Enter(hush) == 0)) {
        result = PyObject_Vectorcall(ndx_slot_at(context, args[2])->pointer, given, (size_t)count, NULL);
        if (is_numpys) PyContext_Exit(hush);
    }
    while (count) Py_DECREF(given[--count]);
    if (!result) return fail();
    bool ok = load(context, args, result);
    Py_DECREF(result);
    return ok;
}

static bool remember(ndx_loop_state *state, void *address, int itemsize) {
    if (!state->undo) state->undo = PyMem_RawMalloc(NDX_MAX_UNDONE * sizeof *state->undo);
    if (!state->undo || state->undo_count == NDX_MAX_UNDONE) return false;
    struct ndx_undo *undo = &state->undo[state->undo_count++];
    undo->address = address;
    ndx_copy_item(undo->item, address, undo->itemsize = itemsize);
    return true;
}

/* address, itemsize */
bool ndx_help_remember(void *context, const int32_t *args) {
    return remember(context, ndx_slot_at(context, args[0])->pointer, args[1]);
}

static bool remember_from(ndx_loop_state *state, const ndx_strip *x, int axis, char *data) {
    if (axis == x->ndim) return remember(state, data, ndx_itemsize((ndx_dtype)x->dtype));
    for (int64_t k = 0; k < x->axes[axis].length; k++)
        if (!remember_from(state, x, axis + 1, data + k * x->axes[axis].stride)) return false;
    return true;
}

/* array */
bool ndx_help_remember_all(void *context, const int32_t *args) {
    const ndx_strip *x = ndx_strip_at(context, args[0]);
    int64_t size = ndx_strip_size(x);
    return !size || (ndx_loop_spends(context, (double)size, false) && size <= NDX_MAX_UNDONE &&
                     remember_from(context, x, 0, x->data));
}

bool ndx_help_forget(void *context, const int32_t *args) {
    (void)args;
    ((ndx_loop_state *)context)->undo_count = 0;
    return true;
}

void ndx_loop_undo(ndx_loop_state *state) {
    while (state->undo_count) {
        const struct ndx_undo *undo = &state->undo[--state->undo_count];
        ndx_copy_item(undo->address, undo->item, undo->itemsize);
    }
    PyMem_RawFree(state->undo);
}
