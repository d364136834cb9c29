#include "engine/run/sharing.h"

#include "engine/run/deferred.h"
#include "engine/run/run.h"
#include "engine/run/seal.h"

enum { MAX_DUE = 16 };
typedef struct {
    int count;
    ndx_storage *storages[MAX_DUE];
} due_list;
static _Thread_local due_list due;

/* Other threads may add readers meanwhile, but those come after this call as well as before it. */
static bool compute_readers(const ndx_stack *sources, const ndx_storage *except) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack survivors = {0};
    return ndx_tmp_end(tmp, ndx_find_survivors(sources, except, &survivors) &&
                                ndx_compute_sparingly(survivors.count, (ndx_storage **)survivors.items));
}

/* Work too large to compute, or interrupted, must neither block the memory nor see it change. */
static bool release_readers(const ndx_stack *sources, const ndx_storage *except) {
    ndx_error before = ndx_error_kind();
    if (compute_readers(sources, except)) return true;
    bool ok = ndx_forgive_lack_of_memory(before);
    for (int64_t k = 0; k < sources->count; k++) ok = ndx_detach_readers(sources->items[k]) && ok;
    return ok;
}

static bool share_bytes(const ndx_storage *a, const ndx_storage *b) {
    return a == b || (a->data && b->data &&
                      ndx_spans_meet(a->data, (ndx_span){0, a->nbytes}, b->data, (ndx_span){0, b->nbytes}));
}

/* Pushes `storage` and all others that may have pending readers of its bytes. */
static bool find_aliases(ndx_storage *storage, ndx_stack *aliases) {
    if (!ndx_push_held(aliases, storage)) return false;
    for (int k = 0; k < due.count; k++)
        if (share_bytes(due.storages[k], storage) && !ndx_push_held(aliases, due.storages[k])) return false;
    return true;
}

bool ndx_settle(ndx_storage *storage, const ndx_storage *except) {
    if (ndx_is_settled(storage)) return true;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_stack aliases = {0};
    bool ok = ndx_run_deferred() && find_aliases(storage, &aliases) && release_readers(&aliases, except);
    for (int64_t k = 0; ok && k < aliases.count; k++)
        while (ok && ((ndx_storage *)aliases.items[k])->running) ok = ndx_pause();
    return ndx_tmp_end(tmp, ok);
}

bool ndx_make_due(ndx_storage *storage) {
    for (int k = 0; k < due.count; k++)
        if (due.storages[k] == storage) return true;
    bool ok = due.count < MAX_DUE || ndx_settle_due();
    due.storages[due.count++] = ndx_storage_retain(storage);
    return ok;
}

bool ndx_has_due(void) { return due.count; }

/* Computes each result that fits, and leaves the others overdue, reading nothing that can change unseen. */
static bool put_off(const ndx_stack *sources) {
    ndx_stack survivors = {0};
    if (!ndx_find_survivors(sources, NULL, &survivors)) return false;
    for (int64_t k = 0; k < survivors.count; k++) {
        ndx_storage *result = survivors.items[k];
        if (result->overdue || ndx_compute(1, &result)) continue;
        if (!ndx_forgive_lack_of_memory(NDX_OK)) return false;
        result->overdue = true;
    }
    for (int64_t k = 0; k < sources->count; k++) {
        ndx_storage *source = sources->items[k];
        if (ndx_is_exposed(source) && !(source->mapped ? ndx_seal_readers : ndx_detach_readers)(source))
            return false;
    }
    return true;
}

static bool compute_or_put_off(const ndx_stack *sources) {
    ndx_error before = ndx_error_kind();
    if (compute_readers(sources, NULL)) return true;
    bool of_a_file = false;
    for (int64_t k = 0; k < sources->count; k++) {
        const ndx_storage *source = sources->items[k];
        of_a_file |= source->mapped || source->overdue;
    }
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, of_a_file && ndx_forgive_lack_of_memory(before) && put_off(sources));
}

static __attribute__((noinline)) bool settle_due(void) {
    void *taken[MAX_DUE];
    ndx_stack sources = {taken, due.count, MAX_DUE};
    for (int k = 0; k < due.count; k++) taken[k] = due.storages[k];
    due.count = 0;
    bool ok = compute_or_put_off(&sources);
    for (int64_t k = 0; k < sources.count; k++) ndx_storage_release(taken[k]);
    return ok;
}

bool ndx_settle_due(void) { return NDX_LIKELY(!due.count) || settle_due(); }

bool ndx_with_nothing_due(bool (*run)(void)) {
    if (!due.count) return run();
    due_list outer = due;
    due.count = 0;
    bool answer = run();
    assert(!due.count); /* every call settles its own */
    due = outer;
    return answer;
}
