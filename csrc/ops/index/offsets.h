/* Turns the positions of a gather or scatter into checked byte offsets.
 *
 * Another thread may change a position at any time, so each is read once, checked and used from the copy. */
#ifndef NDX_OPS_INDEX_OFFSETS_H
#define NDX_OPS_INDEX_OFFSETS_H

#include "ops/index/picks.h"

/* Offsets are made and used in batches that stay in the first-level cache. */
enum { NDX_OFFSET_BATCH = 512 };

typedef struct {
    int64_t size; /* of the picked shape */
    int count;
    struct ndx_offset_term *terms;
    _Atomic bool failed;
} ndx_offsets;

/* Computes the positions. What it makes lasts as long as the innermost temporary scope. */
bool ndx_offsets_open(ndx_offsets *offsets, const ndx_array *x, const ndx_picks *picks, int ndim,
                      const int64_t *picked);
/* Fills `out` with the offsets from flat position `start` on, or sets `failed`. For pool tasks. */
bool ndx_offsets_fill(ndx_offsets *offsets, int64_t start, int64_t n, int64_t *out);
/* False, with an error that names a position out of range, if `failed` is set. */
bool ndx_offsets_check(const ndx_offsets *offsets);
/* All the offsets, in scratch memory. */
const int64_t *ndx_offsets_all(ndx_offsets *offsets);
/* Checks them all, and keeps none. */
bool ndx_offsets_check_all(ndx_offsets *offsets);

#endif
