/* Arrays whose elements follow from their positions. Each is ndx_iota and a few elementwise steps, so a large
 * one fuses into the work that reads it. The steps are NumPy's, in its order, and so are the bits. */
#ifndef NDX_OPS_RANGES_H
#define NDX_OPS_RANGES_H

#include "array/array.h"

/* The arithmetic progression of `count` elements that begins with `seed`, a vector of the first two (or of
 * all, if there are no more). */
ndx_array *ndx_progression(ndx_array *seed, int64_t count);
/* The same in int64, from its start and its step. */
ndx_array *ndx_integer_range(int64_t start, int64_t step, int64_t count);

/* `count` samples between bounds that broadcast, along a new `axis`. NDX_NO_DTYPE keeps their float type. */
ndx_array *ndx_linspace(ndx_array *start, ndx_array *stop, int64_t count, bool endpoint, ndx_dtype dtype,
                        int64_t axis);
/* The distance between those samples, or NaN if there is none. */
ndx_array *ndx_linspace_step(ndx_array *start, ndx_array *stop, int64_t count, bool endpoint);

/* Ones on diagonal `k`, which is above the main one if positive; for ndx_tri, below it too. */
ndx_array *ndx_eye(int64_t rows, int64_t columns, int64_t k, ndx_dtype dtype);
ndx_array *ndx_tri(int64_t rows, int64_t columns, int64_t k, ndx_dtype dtype);
/* The last two axes, zeroed above or below diagonal `k`. A vector counts as every row of a square. */
ndx_array *ndx_tril(ndx_array *x, int64_t k);
ndx_array *ndx_triu(ndx_array *x, int64_t k);

#endif
