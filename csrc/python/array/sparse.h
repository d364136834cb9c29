/* Where the binding lets sparse arrays in. Everywhere else, ndx_handle_array refuses them. */
#ifndef NDX_PYTHON_SPARSE_H
#define NDX_PYTHON_SPARSE_H

#include "python/handle.h"
#include "sparse/sparse.h"

/* A sparse array is never of a subclass, which could only get one through intern. */
NDX_INLINE bool ndx_is_sparse(PyObject *object) {
    return ndx_is_plain_handle(object) && NDX_UNLIKELY(((ndx_handle *)object)->array->format);
}

/* As ndx_from_python, but the array may have any format. */
NDX_INLINE ndx_array *ndx_operand_from_python(PyObject *object) {
    if (!ndx_is_plain_handle(object)) return ndx_from_python(object);
    return ndx_error_kind() ? NULL : ndx_handle_any_format(object);
}

/* Stores the result of operation `name` in `out`, where either may be sparse. A sparse `out` takes on the
 * result's pattern. Only inside a call, like the next. */
bool ndx_sparse_store(const char *name, PyObject *out, ndx_array *result);
/* out[...] = op(args). Adding a sparse array to `out` touches only what it stores. */
bool ndx_sparse_apply_into(ndx_op op, ndx_array *const *args, PyObject *out);

#endif
