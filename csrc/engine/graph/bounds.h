/* What can be said of integers without computing them. */
#ifndef NDX_ENGINE_BOUNDS_H
#define NDX_ENGINE_BOUNDS_H

#include "array/array.h"

typedef struct {
    int64_t low, high; /* both included */
} ndx_bounds;

/* Of the elements of an integer array, once cast to int64: from its dtype, from the last few steps of its
 * pending work, such as a clip or a remainder, and from the pending lookups that have checked them. */
ndx_bounds ndx_bounds_of(const ndx_array *x);

#endif
