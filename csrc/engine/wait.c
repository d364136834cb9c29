/* Reads, which compute what is pending. */
#include "engine/engine.h"
#include "engine/plan/plan.h"
#include "engine/run/orphans.h"

bool ndx_wait(int64_t count, ndx_array *const *arrays) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack pending = {0};
    for (int64_t k = 0; k < count; k++)
        if (!arrays[k] || (ndx_is_pending(arrays[k]) && !ndx_stack_push(&pending, arrays[k]->storage)))
            return ndx_tmp_end(tmp, false);
    return !pending.count ||
           ndx_tmp_end(tmp, ndx_compute_sparingly(pending.count, (ndx_storage **)pending.items));
}

bool ndx_wait_for_part(ndx_array *part, bool resumes) {
    bool outer = ndx_plan_resumes;
    ndx_plan_resumes = resumes;
    bool ok = ndx_wait(1, &part);
    ndx_plan_resumes = outer;
    return ok;
}

bool ndx_wait_all(void) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack held = {0};
    NDX_EACH (link, &ndx_pending) {
        ndx_storage *result = NDX_CONTAINER(link, ndx_node, pending)->result;
        if (result->holders && !ndx_push_held(&held, result)) return ndx_tmp_end(tmp, false);
    }
    return ndx_tmp_end(tmp, ndx_compute_sparingly(held.count, (ndx_storage **)held.items));
}
