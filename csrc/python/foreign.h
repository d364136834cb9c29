/* Arguments whose data Python code has to fetch: adapters, and other libraries' tensors.
 *
 * An adapter is a handle, so that scopes own it like any array, but its own array is an empty placeholder.
 * Whatever reads an argument must therefore go through ndx_from_python. All of this is only for use inside a
 * call, and the arrays returned are held until it ends. */
#ifndef NDX_PYTHON_FOREIGN_H
#define NDX_PYTHON_FOREIGN_H

#include "python/binding.h"

bool ndx_is_adapter(PyObject *object);
/* With `to_write`, it fails unless writes reach the adapter's own memory. */
ndx_array *ndx_from_adapter(PyObject *adapter, bool to_write);
/* Anything but a handle or a Python number: a tensor is shared, and the rest is left to NumPy. */
ndx_array *ndx_from_foreign(PyObject *object, ndx_dtype dtype);

#endif
