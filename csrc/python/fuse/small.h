/* Short cuts for small ndarrays, whose time under NumPy is mostly the cost of a call.
 *
 * Each gives NumPy's own result, to the bit, and declines whatever NumPy would warn of or refuse: NULL or
 * false, with no exception, having changed nothing. Operands may be any objects. */
#ifndef NDX_PYTHON_FUSE_SMALL_H
#define NDX_PYTHON_FUSE_SMALL_H

#include "python/fuse/work.h"

/* The time that short cuts have saved, less what hands have cost, in units of one hand. Gauges read and clear
 * it. */
extern int64_t ndx_fuse_savings;

/* ---- Arithmetic (small.c) ---- */

PyObject *ndx_small_map(const ndx_mapping *how, PyObject *const *args);
/* Of two floats, at least one a numpy.float64. */
PyObject *ndx_small_scalars(ndx_op op, PyObject *x, PyObject *y);
/* Of two vectors, by NumPy's own routine. numpy.dot `packs` one that runs backwards, and numpy.matmul does
 * not. */
PyObject *ndx_small_dot(PyObject *x, PyObject *y, bool packs);

/* ---- Subscripts (basic.c), of an ndarray of any size ---- */

/* By integers and slices. */
PyObject *ndx_basic_get(PyObject *ndarray, PyObject *key);
/* A vector at a small vector of positions. */
PyObject *ndx_basic_take(PyObject *ndarray, PyObject *positions);
/* Only if no pending work reads the ndarray. */
bool ndx_basic_set(PyObject *ndarray, PyObject *key, PyObject *value);

#endif
