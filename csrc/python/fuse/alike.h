/* The short way to a box, for the operators of a formula: exact work on numbers, and on arrays of one shape
 * and dtype. It opens no call. */
#ifndef NDX_PYTHON_FUSE_ALIKE_H
#define NDX_PYTHON_FUSE_ALIKE_H

#include "python/fuse/work.h"

/* Whether this operand is a reason to leave work pending. */
NDX_INLINE bool ndx_may_defer(PyObject *object, ndx_site site) {
    return PyArray_CheckExact(object) ? ndx_pays(ndx_ndarray_size(object), site) : ndx_boxed(object) != NULL;
}

/* NULL, with no exception, leaves it to ndx_work_map. */
PyObject *ndx_defer_alike(const ndx_mapping *how, PyObject *const *args);

#endif
