/* Gather: the primitive under all indexing by integer arrays. picks.h says what is selected. */
#ifndef NDX_OPS_INDEX_GATHER_H
#define NDX_OPS_INDEX_GATHER_H

#include "ops/index/picks.h"

/* A copy of the selection, in C order. */
ndx_array *ndx_gather(ndx_array *x, const ndx_picks *picks);

#endif
