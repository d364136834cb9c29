/* Bringing sparse arrays of one shape to one pattern, so that their values line up.
 *
 * The patterns are merged row by row, which leaves a flag for each entry. The values then move by dense
 * operations on those masks, and so keep their gradients. */
#ifndef NDX_SPARSE_ALIGN_H
#define NDX_SPARSE_ALIGN_H

#include "sparse/pattern.h"

/* Replaces the sparse ones among `args`, of which `first` is the first, by arrays with the entries that any
 * of them stores; or if `intersects`, that all do. Returns one of those. */
ndx_array *ndx_sparse_align(int arity, ndx_array **args, ndx_array *first, bool intersects);

#endif
