#include "engine/run/orphans.h"

#include "engine/run/deferred.h"
#include "engine/run/run.h"

/* Marks the nodes downstream of `sources` with `walk`: as far as the survivors, or all if those are NULL. */
static bool walk_down(uint64_t walk, const ndx_stack *sources, const ndx_storage *except,
                      ndx_stack *survivors) {
    ndx_stack between = {0};
    for (int64_t next = 0; next < sources->count + between.count; next++) {
        ndx_storage *storage =
            next < sources->count ? sources->items[next] : between.items[next - sources->count];
        NDX_EACH (link, &storage->readers) {
            ndx_node *node = NDX_CONTAINER(link, ndx_operand, reader)->node;
            if (node->visit == walk || ndx_node_of(node->result) != node) continue;
            node->visit = walk;
            bool held = survivors && node->result->holders > (node->result == except);
            if (!(held ? ndx_push_held(survivors, node->result) : ndx_stack_push(&between, node->result)))
                return false;
        }
    }
    return true;
}

bool ndx_find_survivors(const ndx_stack *sources, const ndx_storage *except, ndx_stack *survivors) {
    return walk_down(ndx_walk_begin(), sources, except, survivors);
}

/* The survivors of the orphans charged to `scope` or below, or of all if it is NULL. */
static bool survivors_within(const ndx_scope *scope, ndx_stack *survivors) {
    ndx_stack orphans = {0};
    NDX_EACH (link, &ndx_orphans) {
        ndx_storage *orphan = NDX_CONTAINER(link, ndx_storage, orphan);
        if (scope && !(orphan->scope && ndx_scope_within(orphan->scope, scope))) continue;
        if (!ndx_stack_push(&orphans, orphan)) return false;
    }
    return ndx_find_survivors(&orphans, NULL, survivors);
}

static bool compute(const ndx_stack *storages) {
    return ndx_compute(storages->count, (ndx_storage **)storages->items);
}

bool ndx_settle_scope(const ndx_scope *scope) {
    if (ndx_list_empty(&ndx_orphans)) return true;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack survivors = {0};
    return ndx_tmp_end(tmp, ndx_run_deferred() && survivors_within(scope, &survivors) && compute(&survivors));
}

bool ndx_make_room_for(int64_t nbytes) {
    const ndx_scope *tight = ndx_scope_short_of(ndx_scope_paying, nbytes);
    ndx_error before = ndx_error_kind();
    return !tight || ndx_settle_scope(tight) || ndx_forgive_lack_of_memory(before);
}

/* ---- Orphans beyond the bound ---- */

/* The memory that computing these would take. It cannot overflow a double. */
static double pending_bytes(int64_t count, ndx_storage *const *storages) {
    double nbytes = 0;
    for (int64_t k = 0; k < count; k++) nbytes += storages[k]->producer ? (double)storages[k]->nbytes : 0;
    return nbytes;
}

/* Takes the oldest orphans, up to the bound and `*left` in number, and computes those of `wanted` that read
 * them. If none does, it computes their survivors, unless those are so large that the orphans hardly count.
 */
static bool settle_group(int64_t *left, int64_t count, ndx_storage *const *wanted) {
    ndx_stack group = {0}, chosen = {0};
    int64_t nbytes = 0;
    while (*left && nbytes <= ndx_tune.orphan_bytes) {
        ndx_storage *orphan = NDX_CONTAINER(ndx_orphans.next, ndx_storage, orphan);
        ndx_link_remove(&orphan->orphan);
        ndx_list_append(&ndx_orphans, &orphan->orphan);
        nbytes += orphan->nbytes;
        --*left;
        if (!ndx_stack_push(&group, orphan)) return false;
    }
    uint64_t walk = ndx_walk_begin();
    if (count && !walk_down(walk, &group, NULL, NULL)) return false;
    for (int64_t k = 0; k < count; k++) {
        const ndx_node *node = ndx_node_of(wanted[k]);
        if (node && node->visit == walk && !ndx_stack_push(&chosen, wanted[k])) return false;
    }
    if (chosen.count) return compute(&chosen);
    return ndx_find_survivors(&group, NULL, &chosen) &&
           (pending_bytes(chosen.count, (ndx_storage **)chosen.items) > 2.0 * (double)nbytes ||
            compute(&chosen));
}

/* Nobody asked for this work, so only Ctrl-C is an error: whatever else fails does so again at the read. */
static bool forgive(void) { return ndx_error_kind() != NDX_ERR_HOST && (ndx_error_clear(), true); }

static bool settle_in_groups(int64_t count, ndx_storage *const *wanted) {
    if (ndx_error_kind()) return true;
    if (!ndx_run_deferred()) return forgive();
    int64_t left = 0;
    NDX_EACH (link, &ndx_orphans) left++;
    while (left && ndx_orphan_bytes > ndx_tune.orphan_bytes) {
        ndx_tmp tmp = ndx_tmp_open();
        if (!ndx_tmp_end(tmp, settle_group(&left, count, wanted)) && !forgive()) return false;
    }
    return true;
}

bool ndx_compute_sparingly(int64_t count, ndx_storage *const *storages) {
    bool grows = ndx_orphan_bytes > ndx_tune.orphan_bytes &&
                 pending_bytes(count, storages) > (double)(ndx_tune.orphan_bytes >> 3);
    return (!grows || settle_in_groups(count, storages)) && ndx_compute(count, storages);
}

bool ndx_orphans_give_way(int64_t nbytes) {
    static int64_t grown; /* small buffers count once they add up */
    if (ndx_orphan_bytes <= ndx_tune.orphan_bytes) return true;
    if (nbytes <= ndx_tune.orphan_bytes - grown) return grown += nbytes, true;
    grown = 0;
    return settle_in_groups(0, NULL);
}

bool ndx_weigh_orphans(void) {
    bool ok = true;
    if (ndx_orphan_bytes > ndx_tune.orphan_bytes && !ndx_error_kind()) {
        ndx_tmp tmp = ndx_tmp_open();
        ndx_stack survivors = {0};
        bool outweigh = ndx_run_deferred() && survivors_within(NULL, &survivors) &&
                        pending_bytes(survivors.count, (ndx_storage **)survivors.items) <
                            (double)(ndx_orphan_bytes - ndx_tune.orphan_bytes);
        ok = ndx_tmp_end(tmp, outweigh) ? settle_in_groups(0, NULL) : forgive();
    }
    ndx_orphan_drift = 0;
    return ok;
}
