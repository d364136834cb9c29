/* A few elements, chosen by positions or by a mask, to be read or written with no call open.
 *
 * Nothing here raises or runs Python's code. Whatever is unusual, such as a position out of range, is left to
 * the general path, with nothing done. */
#ifndef NDX_PYTHON_FEW_H
#define NDX_PYTHON_FEW_H

#include "python/handle.h"

enum { NDX_MOST_CHOSEN = 1024 };

typedef struct {
    const ndx_handle *source;
    ndx_scope *owner; /* of the first operand that has one */
    int64_t most, count, offsets[NDX_MOST_CHOSEN];
} ndx_few;

/* From a mask of the array's shape, or an item for each axis: a position or, for one at least, a vector or a
 * list of them. */
bool ndx_few_indexed(ndx_few *few, const ndx_handle *source, PyObject *index, bool to_write);
/* From a vector or a list of flat positions. */
bool ndx_few_flat(ndx_few *few, const ndx_handle *source, PyObject *positions, bool to_write);

/* A vector of them, if a spare result is at hand. */
PyObject *ndx_few_get(const ndx_few *few);
/* Stores a number that the dtype plainly holds, or a vector of that dtype with an element for each. */
bool ndx_few_set(const ndx_few *few, PyObject *value);

#endif
