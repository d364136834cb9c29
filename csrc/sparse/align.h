/* Bringing sparse arrays of one shape to one pattern, so that their values line up.
 *
 * The patterns are merged row by row, which leaves a flag for each entry. The values then move by dense
 * operations on those masks, and so keep their gradients. */
#ifndef NDX_SPARSE_ALIGN_H
#define NDX_SPARSE_ALIGN_H

#include "engine/table/op.h"
#include "sparse/pattern.h"

/* Replaces the sparse ones among `args`, of which `first` is the first, by arrays with the entries that any
 * of them stores; or if `intersects`, that all do. Returns one of those. */
ndx_array *ndx_sparse_align(int arity, ndx_array **args, ndx_array *first, bool intersects);

/* A sum, a difference or an extreme of two like arrays that are not recorded is computed as their patterns
 * are merged, with no aligned copy of either. The first says whether `args`, of which one is sparse, are
 * such. */
bool ndx_merges_values(ndx_op op, ndx_array *const *args);
ndx_array *ndx_merge_values(ndx_op op, ndx_array *x, ndx_array *y);

#endif
