/* Dead scalars, kept whole. A loop over elements makes and drops a scalar at every turn, and building one's
 * handle, array and storage costs several times what reading the element does. A spare is charged to no
 * scope. */
#ifndef NDX_PYTHON_SPARE_H
#define NDX_PYTHON_SPARE_H

#include "python/handle.h"

/* Takes over a dying handle, whose owner has forgotten it, if it is a scalar that nothing else refers to. */
bool ndx_spare_keep(ndx_handle *handle);
/* A scalar holding `item`, charged as a call's result on `operand` would be. It needs no call. NULL, with no
 * error, if there is no spare or the scalar must be made in the ordinary way. */
PyObject *ndx_spare_scalar(ndx_dtype dtype, const void *item, const ndx_handle *operand);

#endif
