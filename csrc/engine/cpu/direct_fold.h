/* Reductions of computed rows that need no pass: those that fit the cache, and those that their first few
 * elements decide. They fold by the tree of fold_rows.c, so the bits are the same. They keep the host's lock,
 * and cannot fail. The rows are those of `x` with its axes in the order `space`; a result is dense, with an
 * item for each. */
#ifndef NDX_ENGINE_DIRECT_FOLD_H
#define NDX_ENGINE_DIRECT_FOLD_H

#include "engine/program/pass.h"

typedef struct {
    ndx_fold fold;
    const ndx_array *x;
    const int *space;
    ndx_geometry geometry;
    ndx_dtype dtype; /* accumulated in */
} ndx_row_fold;

bool ndx_folds_directly(const ndx_row_fold *f);
void ndx_direct_fold(const ndx_row_fold *f, void *out);

/* Whether it asks for the first true or false element of long rows, as any, all and argmax of bools do. */
bool ndx_may_end_early(const ndx_row_fold *f);
/* Searches while that costs little beside a pass. False, with `out` spoilt, if that did not decide every row.
 */
bool ndx_fold_early(const ndx_row_fold *f, void *out);

#endif
