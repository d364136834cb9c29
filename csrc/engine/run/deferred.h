/* Deferred writes: large writes of formulas that wait, to run together as one pass.
 *
 * They have one space, and their targets are disjoint. Each value is pending work that fills its own storage,
 * and all pending work reads the targets as they were *before* these writes. So new work must not read a
 * target: it is given the value in its place if it reads just those elements, and otherwise the writes run
 * first. To everything else, an array is pending while a write to its storage waits.
 *
 * Waiting lets the program drop the temporaries that read a target, as the `f(a)` of `a[1:-1] += f(a)` does.
 * Those that are still held when the writes run are computed first. A write dies with its target's storage.
 *
 * The pass keeps the host's lock, so nobody sees a write half done that seemed to be over. That is why writes
 * are deferred only while one thread uses the core. */
#ifndef NDX_ENGINE_DEFERRED_H
#define NDX_ENGINE_DEFERRED_H

#include "engine/graph/node.h"

enum { NDX_MAX_DEFERRED = 12 };

typedef struct {
    int count;
    ndx_node *writes[NDX_MAX_DEFERRED];
} ndx_write_list;

extern ndx_write_list ndx_deferred;

/* Runs the writes unless one to `target`, a computed array, can join them. */
bool ndx_make_way_for(const ndx_array *target);
/* Takes the node of such a write, which replaces any of the same elements. */
void ndx_defer(ndx_node *write);
/* What new work is to read for `x`, whose storage has a deferred write. It may run them. */
ndx_array *ndx_forward(ndx_array *x);

bool ndx_run_deferred_now(void);
/* After a failure, those that have not run are still deferred. */
NDX_INLINE bool ndx_run_deferred(void) { return NDX_LIKELY(!ndx_deferred.count) || ndx_run_deferred_now(); }
/* Forgets the writes to a storage. */
void ndx_drop_deferred(ndx_storage *storage);

#endif
