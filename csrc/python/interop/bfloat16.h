/* bfloat16 as a numpy.dtype. NumPy has none, so it is that of ml_dtypes, which is imported at first need.
 *
 * Without that package it is a *stand-in*, with which NumPy can name, view and copy elements, but not
 * compute. ndx's own code may make ndarrays of it, and gives none to a user. */
#ifndef NDX_PYTHON_BFLOAT16_H
#define NDX_PYTHON_BFLOAT16_H

#include "python/binding.h"

/* Whether this is the scalar type of either. It imports nothing. */
bool ndx_is_bfloat16_type(const PyTypeObject *type);
/* A new reference, or NULL with an exception. It may run Python's code. */
PyObject *ndx_bfloat16_dtype(void);
/* Fails unless ml_dtypes is there. It looks again, as the user may have installed it on that advice. */
bool ndx_bfloat16_require(void);

#endif
