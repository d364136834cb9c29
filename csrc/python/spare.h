/* Dead scalars, kept whole. A loop over elements makes and drops a scalar at every turn, and building one's
 * handle, array and storage costs several times what reading the element does. A spare is charged to no
 * scope. */
#ifndef NDX_PYTHON_SPARE_H
#define NDX_PYTHON_SPARE_H

#include "python/handle.h"

/* Takes over a dying handle, whose owner has forgotten it, if it is a scalar that nothing else refers to. */
bool ndx_spare_keep(ndx_handle *handle);
/* A scalar holding `item`, charged to `scope` (NULL is the root), with no note of its origin for ndx.debug.
 * It needs no call. NULL, with no error, if there is no spare or no room in the budget. */
PyObject *ndx_spare_scalar(ndx_dtype dtype, const void *item, ndx_scope *scope);

#endif
