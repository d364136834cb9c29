/* Arrays made from a few numbers. Large ones are pending, and take no memory while they only fuse. */
#ifndef NDX_OPS_CREATION_H
#define NDX_OPS_CREATION_H

#include "array/array.h"

/* `value` cast and broadcast, in C order. */
ndx_array *ndx_full(ndx_dtype dtype, int ndim, const int64_t *shape, ndx_array *value);
ndx_array *ndx_zeros(ndx_dtype dtype, int ndim, const int64_t *shape);
/* As ndx_full, with its axes in `order` (NULL is C). */
ndx_array *ndx_full_in_order(ndx_dtype dtype, int ndim, const int64_t *shape, const int *order,
                             ndx_array *value);

#endif
