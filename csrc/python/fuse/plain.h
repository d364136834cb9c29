/* NumPy's objects as fused code sees them. An object is *plain* if using it runs no code but Python's and
 * NumPy's own, and so cannot write an array or look at a frame behind our back. */
#ifndef NDX_PYTHON_FUSE_PLAIN_H
#define NDX_PYTHON_FUSE_PLAIN_H

#include "python/binding.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ndx_fuse_numpy_api
#ifndef NDX_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

int ndx_plain_install(void);

/* Lists and tuples are plain if they are short and their items are. */
bool ndx_is_plain(PyObject *object);
/* Whether reading or setting this attribute only looks in dictionaries and slots. */
bool ndx_is_plain_attribute(PyObject *object, PyObject *name, bool to_set);
/* A Python or NumPy integer, and no bool. */
bool ndx_is_plain_integer(PyObject *object);
/* Whether `key` picks a view, and not a scalar or a copy, from an array of so many axes. */
bool ndx_picks_view(PyObject *key, int ndim);

/* The dtype that the engine computes with exactly as NumPy means it, or NDX_NO_DTYPE. */
ndx_dtype ndx_fusable_dtype(PyArray_Descr *descriptor);
/* An ndarray with the dtype and layout of `x`, over memory that it does not own. */
PyObject *ndx_ndarray_at(const ndx_array *x, char *first);

PyObject *ndx_numpy_double(double value);
/* The NumPy scalar for an aligned item. */
PyObject *ndx_numpy_scalar(char *item, PyArray_Descr *descriptor);

/* NumPy has a private flag, among the high bits, for an array that it warns of writing. */
NDX_INLINE bool ndx_is_freely_writable(PyArrayObject *a) {
    return PyArray_ISWRITEABLE(a) && !(PyArray_FLAGS(a) >> 16);
}

NDX_INLINE bool ndx_is_two(PyObject *object) {
    int overflow;
    return PyLong_CheckExact(object) && PyLong_AsLongAndOverflow(object, &overflow) == 2;
}

NDX_INLINE int64_t ndx_ndarray_size(PyObject *a) {
    int64_t size = 1;
    for (int axis = 0; axis < PyArray_NDIM((PyArrayObject *)a); axis++)
        size *= PyArray_DIM((PyArrayObject *)a, axis);
    return size;
}

#endif
