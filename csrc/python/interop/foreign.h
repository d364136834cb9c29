/* Arguments whose data Python code has to fetch: adapters, and other libraries' tensors.
 *
 * An adapter is a handle, so that scopes own it like any array, but its own array is an empty placeholder.
 * Whatever reads an argument must therefore go through ndx_from_python. The conversions are only for use
 * inside a call, and the arrays that they return are held until it ends. */
#ifndef NDX_PYTHON_FOREIGN_H
#define NDX_PYTHON_FOREIGN_H

#include "python/binding.h"

/* Whether the type has __dlpack__ and takes no part in NumPy's dispatch, like PyTorch's, JAX's and
 * PaddlePaddle's tensors. Their own operators refuse our arrays, and `==` would then give False. */
bool ndx_is_tensor_type(PyObject *type);
bool ndx_is_adapter(PyObject *object);
/* With `to_write`, it fails unless writes reach the adapter's own memory. */
ndx_array *ndx_from_adapter(PyObject *adapter, bool to_write);
/* Anything but a handle or a Python number: a tensor is shared, and the rest is left to NumPy. */
ndx_array *ndx_from_foreign(PyObject *object, ndx_dtype dtype);

/* The type that adapters derive from: a new reference. Raises on failure. */
PyObject *ndx_adapter_base(void);
/* Gives the function that turns a tensor into an array over the same memory. */
void ndx_share_tensors_with(PyObject *function);

#endif
