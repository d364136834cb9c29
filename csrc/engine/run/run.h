/* Running plans, safely beside other threads.
 *
 * A running plan holds all its storages, claims the nodes that it will store and counts itself in
 * `running` of those that it reads. A thread that needs claimed work waits, holding no claim of its own. */
#ifndef NDX_ENGINE_RUN_H
#define NDX_ENGINE_RUN_H

#include "engine/plan/plan.h"

enum { NDX_MAX_WANTED = 64 }; /* storages in one plan, which keeps planning linear */

/* Plans a write, which may be NULL, and those of the storages that are pending. It waits for any other thread
 * that is computing work behind them, and then looks again, as the graph may have changed. */
bool ndx_plan_when_free(ndx_plan *plan, ndx_node *write, int64_t count, ndx_storage *const *storages);
/* Runs a plan that was made since the host's lock was last let go. After a failure, the passes that had
 * finished stay finished, and the rest stays pending. */
bool ndx_plan_run(const ndx_plan *plan);

/* Computes those of the storages that are pending. The caller holds them. */
bool ndx_compute(int64_t count, ndx_storage *const *storages);
/* Computes those of the arrays, which may be NULL, that were issued in another floating-point mode than this
 * thread's. Call it before making a node of them, as a plan runs in one mode. */
bool ndx_compute_other_modes(int count, ndx_array *const *arrays);
/* Lets other threads run for a moment. Fails on Ctrl-C, or if this thread is inside a plan itself. */
bool ndx_pause(void);
/* Clears the error on record if it is a lack of memory or budget, and says so. `before` is what was on record
 * when the attempt began: an earlier failure is still to be raised, and stays. */
bool ndx_forgive_lack_of_memory(ndx_error before);

#endif
