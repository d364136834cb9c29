/* Nested lists and tuples of plain numbers and arrays, read straight into one array. */
#ifndef NDX_PYTHON_LISTS_H
#define NDX_PYTHON_LISTS_H

#include "python/binding.h"

/* The array that NumPy would make of `nest`, of `dtype` unless that is NDX_NO_DTYPE. NULL with no error if
 * NumPy must read it: it is empty or ragged, or has an item of another type, or one that may not fit. */
ndx_array *ndx_from_lists(PyObject *nest, ndx_dtype dtype);

#endif
