/* The shortest path for an elementwise operation on scalars and tiny arrays of one dtype: a spare result and
 * one call of the kernel. It opens no call and allocates nothing. */
#ifndef NDX_PYTHON_QUICK_H
#define NDX_PYTHON_QUICK_H

#include "engine/table/op.h"
#include "python/binding.h"

/* `right` is ignored if `op` takes one operand. NULL, with no error, if the general path must do it. */
PyObject *ndx_quick_apply(ndx_op op, PyObject *left, PyObject *right);

#endif
