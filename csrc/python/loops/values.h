/* Python's objects in slots. A *type* is a number: 16 bits for the object itself, and for a list or a tuple,
 * the type of its first item above them. That part is only a hint, since each item is checked as it is read.
 */
#ifndef NDX_PYTHON_LOOPS_VALUES_H
#define NDX_PYTHON_LOOPS_VALUES_H

#include "python/loops/strips.h"

/* ndx/_fuse/loops/values.py has the same list. */
typedef enum {
    NDX_VALUE_NOTHING, /* an empty place */
    NDX_VALUE_OBJECT,  /* any other: only its attributes are of use */
    NDX_VALUE_BOOL,
    NDX_VALUE_INT,
    NDX_VALUE_FLOAT,
    NDX_VALUE_COMPLEX, /* in two slots, like NumPy's */
    NDX_VALUE_SCALAR,
    NDX_VALUE_CHARACTER,
    NDX_VALUE_ARRAY,
    NDX_VALUE_TEXT, /* from here on, the slot has a borrowed reference */
    NDX_VALUE_LIST,
    NDX_VALUE_TUPLE,
    NDX_VALUE_CONSTANT, /* code is compiled for this very object, such as a built-in function */
} ndx_value_kind;

/* Where each part of a type starts. An array or a scalar is NumPy's, unless it is ndx's *own*. */
enum { NDX_TYPE_DTYPE = 4, NDX_TYPE_NDIM = 8, NDX_TYPE_WRITABLE = 11, NDX_TYPE_OWN = 12, NDX_TYPE_ITEM = 16 };

NDX_INLINE ndx_value_kind ndx_kind_in(int64_t type) { return (ndx_value_kind)(type & 15); }
NDX_INLINE ndx_dtype ndx_dtype_in(int64_t type) { return (ndx_dtype)(type >> NDX_TYPE_DTYPE & 15); }

void ndx_values_install(void);

/* `object` may be NULL. The first has no hint. */
int64_t ndx_bare_type_of(PyObject *object);
int64_t ndx_type_of(PyObject *object);
/* Whether code for `type`, and for `constant` if it is one, suits the object. */
bool ndx_has_type(PyObject *object, int64_t type, PyObject *constant);

/* For an object of that type. False for lack of memory, with no exception. */
bool ndx_value_load(ndx_slot_value *slot, int64_t type, PyObject *object);
PyObject *ndx_value_to_python(const ndx_slot_value *slot, int64_t type);

/* A number in slots, as an item of an array. */
void ndx_value_to_item(void *item, const ndx_slot_value *slot, ndx_dtype dtype);

#endif
