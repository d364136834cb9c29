/* Dead scalars and tiny arrays, kept whole. A loop over them makes and drops one at every turn, and building
 * its handle, array and storage costs several times what computing it does. A spare is charged to no scope.
 */
#ifndef NDX_PYTHON_SPARE_H
#define NDX_PYTHON_SPARE_H

#include "python/handle.h"

/* Takes over a dying handle, whose owner has forgotten it, if it is tiny and nothing else refers to it. */
bool ndx_spare_keep(ndx_handle *handle);
void ndx_spare_clear(void);

/* These need no call. Each gives a new handle charged to `scope` (NULL is the root); or NULL, with no error,
 * if there is no spare or the scope has no room. */

/* A scalar holding `item`, with no note of its origin for ndx.debug. */
PyObject *ndx_spare_scalar(ndx_dtype dtype, const void *item, ndx_scope *scope);
/* An uninitialised result with the shape of `like`, in C order: a scalar if that is 0-d. */
PyObject *ndx_spare_like(const ndx_array *like, ndx_dtype dtype, ndx_scope *scope);

#endif
