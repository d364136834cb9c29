/* Slabs: a large pending array, computed a part at a time for work that reads each element once. It is then
 * never stored, and each part is read while it is in the cache. The parts have the bits of the whole. */
#ifndef NDX_OPS_SLAB_H
#define NDX_OPS_SLAB_H

#include "array/array.h"

/* Whether `x` is pending, and too large for one slab. */
bool ndx_suits_slabs(const ndx_array *x);
/* The positions along the first axis that make a slab: at least 1. It depends on the number of threads. */
int64_t ndx_slab_length(const ndx_array *x);
/* A view of such an array as ndx_packed would give it, in memory that outside code cannot write. It `resumes`
 * unless it is the first. */
ndx_array *ndx_slab(ndx_array *part, bool resumes);

#endif
