/* Keeping laziness from costing memory.
 *
 * An orphan is a computed storage that only pending work keeps alive. Had that work run at once, the orphan
 * would be gone and its survivors, the nearest results that someone holds, would have memory instead. So
 * orphans may outweigh their survivors by no more than ndx_tune.orphan_bytes. And as computing a survivor
 * needs room for both, orphans beyond that size are settled, a few at a time, before other memory grows. */
#ifndef NDX_ENGINE_ORPHANS_H
#define NDX_ENGINE_ORPHANS_H

#include "array/array.h"
#include "engine/table/tuning.h"

NDX_INLINE bool ndx_push_held(ndx_stack *stack, ndx_storage *storage) {
    return ndx_storage_hold(storage) && ndx_stack_push(stack, storage);
}

/* Pushes the survivors of `sources`, held until the innermost temporary scope ends. With them computed, what
 * lies between has no reader and goes. One holder of `except`, which may be NULL, does not count. */
bool ndx_find_survivors(const ndx_stack *sources, const ndx_storage *except, ndx_stack *survivors);
/* ndx_compute (run.h), in an order that lets orphans go before the rest takes memory. */
bool ndx_compute_sparingly(int64_t count, ndx_storage *const *storages);
/* Computes the pending work that alone keeps alive memory charged to `scope` or below. */
bool ndx_settle_scope(const ndx_scope *scope);

/* ---- These compute as far as memory allows, and fail only on Ctrl-C. ---- */

/* Frees the orphans of a budget that has not room for so many more bytes. */
bool ndx_make_room_for(int64_t nbytes);
/* Call before an operation that may allocate at the call. Under a tight budget, it frees the orphans while
 * there is still room for the results that replace them. */
NDX_INLINE bool ndx_make_room(void) {
    return NDX_LIKELY(!ndx_orphan_bytes) || ndx_make_room_for(2 * ndx_orphan_bytes);
}
/* For ndx_storage_growing. */
bool ndx_orphans_give_way(int64_t nbytes);

/* Whether enough has been dropped since the orphans were last weighed. The binding asks after each call and
 * each death of a handle, and then calls the other. */
NDX_INLINE bool ndx_orphans_need_weighing(void) { return ndx_orphan_drift > ndx_tune.orphan_bytes >> 3; }
bool ndx_weigh_orphans(void);

#endif
