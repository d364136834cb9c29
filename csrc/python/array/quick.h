/* The shortest paths for an elementwise operation on scalars and tiny arrays. They take a spare result, open
 * no call and heed errstate. `right` is NULL if `op` takes one operand. Each gives NULL, with no error, if
 * the general path must do it. */
#ifndef NDX_PYTHON_QUICK_H
#define NDX_PYTHON_QUICK_H

#include "engine/table/op.h"
#include "python/binding.h"

/* The commonest operations on real scalars of any dtypes (arithmetic.c). */
PyObject *ndx_quick_arithmetic(ndx_op op, PyObject *left, PyObject *right);
/* The same for a comparison, whose `left` is a handle. */
PyObject *ndx_quick_compare(ndx_op op, PyObject *left, PyObject *right);
/* Those, and any other that is one call of a kernel on operands of one dtype, or one node on such
 * operands of one shape (quick.c). */
PyObject *ndx_quick_apply(ndx_op op, PyObject *left, PyObject *right);
/* The same into `target`, if nothing pending reads that. Gives whether it was done. */
bool ndx_quick_apply_into(ndx_op op, PyObject *left, PyObject *right, PyObject *target);

#endif
