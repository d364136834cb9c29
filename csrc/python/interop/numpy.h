/* All that ndx does with NumPy's C API. */
#ifndef NDX_PYTHON_NUMPY_H
#define NDX_PYTHON_NUMPY_H

#include "python/binding.h"

int ndx_numpy_import(void);

/* The element of a NumPy scalar of one of the usual types, and its dtype. NULL for anything else. */
const void *ndx_numpy_item(PyObject *object, ndx_dtype *dtype);
/* An ndarray itself, and not of a subclass; or a NumPy scalar. */
bool ndx_is_plain_numpy(PyObject *object);
/* An ndarray of any class, in this machine's byte order. */
bool ndx_is_native_ndarray(PyObject *object);
bool ndx_is_numpy_bool(PyObject *object);
/* Whether a plain one has a dtype that ndx lacks. A lone string or record does not count. */
bool ndx_is_other_numpy(PyObject *object);
/* NDX_NO_DTYPE unless it is a numpy.dtype that ndx has, in this machine's byte order. */
ndx_dtype ndx_native_dtype(PyObject *object);
/* A dtype; or an ndarray, not of a subclass, or a scalar that ndx can take as it is. */
bool ndx_is_ordinary_numpy(PyObject *object);
/* Such an ndarray that is no view. */
bool ndx_is_new_ndarray(PyObject *object);
/* Anything but a handle or a Python number, by way of numpy.asarray. A nest must be steady (nested.h).
 * `literal` says that the caller gave a list, a tuple or a range, which is read straight into `dtype`, or for
 * bfloat16 into float64. */
ndx_array *ndx_from_numpy(PyObject *object, ndx_dtype dtype, bool literal);
/* An ndarray that shares the memory of `x`. Its dtype may be a stand-in (bfloat16.h). */
PyObject *ndx_to_numpy(ndx_array *x);
/* Whether `storage` is the memory of an ndarray that owns it, and that nothing else refers to. */
bool ndx_is_sole_heir(const ndx_storage *storage);

#endif
