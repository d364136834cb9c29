#include "engine/run/run.h"

#include "base/host.h"
#include "engine/run/seal.h"

#include <pthread.h>
#include <time.h>

enum { MAX_WANTED = 64 }; /* in one plan, which keeps planning linear */

typedef struct {
    ndx_link link;
    pthread_t thread;
    ndx_pass *next; /* this pass and those after it are claimed */
} execution;

static ndx_link executions = NDX_LIST_INIT(executions);

static void claim(const ndx_pass *pass) {
    for (int i = 0; i < pass->count; i++) {
        const ndx_step *step = &pass->steps[i];
        if (!step->storage) continue;
        ndx_storage_retain(step->storage);
        if (step->fills) ndx_node_of(step->storage)->claimed = true;
        if (step->kind == NDX_STEP_LOAD) step->storage->running++;
    }
}

static void conclude(const ndx_pass *pass, bool done) {
    for (int i = 0; i < pass->count; i++) {
        const ndx_step *step = &pass->steps[i];
        if (step->kind == NDX_STEP_LOAD) step->storage->running--;
        if (!step->fills) continue;
        if (done) {
            ndx_node_free(ndx_node_of(step->storage));
        } else {
            ndx_node_of(step->storage)->claimed = false;
            ndx_storage_deallocate(step->storage);
        }
    }
    for (int i = 0; i < pass->count; i++)
        if (pass->steps[i].storage) ndx_storage_release(pass->steps[i].storage);
}

static void abandon(execution *e) {
    for (; e->next; e->next = e->next->next) conclude(e->next, false);
    ndx_link_remove(&e->link);
}

/* In a forked child, the other threads' work goes back to being pending. */
static void abandon_other_threads(void) {
    for (ndx_link *link = executions.next; link != &executions;) {
        execution *e = NDX_CONTAINER(link, execution, link);
        link = link->next;
        if (!pthread_equal(e->thread, pthread_self())) abandon(e);
    }
}

/* Whether all that a pass does is to fill one storage with zeros, which fresh pages are already. */
static bool only_clears(const ndx_pass *pass) {
    static const char zero[NDX_MAX_ITEMSIZE];
    const ndx_step *last = &pass->steps[pass->count - 1], *value = &pass->steps[last->in[0]];
    if (last->kind != NDX_STEP_STORE || !last->fills) return false;
    for (int i = 0; i < pass->count - 1; i++)
        if (pass->steps[i].kind != NDX_STEP_CONSTANT) return false;
    return !memcmp(value->constant, zero, sizeof zero);
}

static bool run_band(const ndx_band *band) {
    bool clears = band->count == 1 && only_clears(band->first);
    for (const ndx_pass *pass = band->first; pass != band->end; pass = pass->next)
        for (int i = 0; i < pass->count; i++)
            if (pass->steps[i].fills && !ndx_storage_allocate(pass->steps[i].storage, clears)) return false;
    for (const ndx_pass *pass = band->first; pass != band->end; pass = pass->next)
        if (!ndx_check_seals(pass)) return false;
    return clears || ndx_band_run(band);
}

bool ndx_plan_run(const ndx_plan *plan) {
    static bool fork_handled;
    if (!fork_handled) fork_handled = pthread_atfork(NULL, NULL, abandon_other_threads) == 0;
    execution e = {.thread = pthread_self(), .next = plan->passes};
    for (const ndx_pass *pass = plan->passes; pass; pass = pass->next) claim(pass);
    ndx_list_append(&executions, &e.link);
    while (e.next) {
        ndx_band band = ndx_band_from(e.next);
        if (!run_band(&band)) break;
        for (; e.next != band.end; e.next = e.next->next) conclude(e.next, true);
    }
    bool ok = !e.next;
    abandon(&e);
    return ok;
}

bool ndx_pause(void) {
    NDX_EACH (link, &executions) {
        if (pthread_equal(NDX_CONTAINER(link, execution, link)->thread, pthread_self()))
            return ndx_refuse(NDX_ERR_RUNTIME,
                              "a signal handler cannot wait for arrays that are being computed");
    }
    if (ndx_host.exiting())
        return ndx_refuse(NDX_ERR_RUNTIME, "a daemon thread was using this array when the program ended");
    void *token = ndx_host.unlock();
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    ndx_host.lock(token);
    return ndx_uninterrupted();
}

bool ndx_plan_when_free(ndx_plan *plan, ndx_wanted *wanted, void *context) {
    for (bool frugal = plan->frugal;;) {
        ndx_tmp tmp = ndx_tmp_open();
        ndx_stack nodes = {0};
        *plan = (ndx_plan){.frugal = frugal};
        if (!wanted(context, &nodes)) return false;
        if (nodes.count && !ndx_plan_make(plan, nodes.count, (ndx_node **)nodes.items)) return false;
        if (!plan->blocked) return true;
        if (!ndx_tmp_end(tmp, ndx_pause())) return false;
    }
}

typedef struct {
    int64_t count;
    ndx_storage *const *storages;
} batch;

static bool pending_in_batch(void *context, ndx_stack *nodes) {
    const batch *b = context;
    for (int64_t k = 0; k < b->count; k++)
        if (b->storages[k]->producer && !ndx_stack_push(nodes, ndx_node_of(b->storages[k]))) return false;
    return true;
}

bool ndx_forgive_lack_of_memory(ndx_error before) {
    if (before != NDX_OK || (ndx_error_kind() != NDX_ERR_MEMORY && ndx_error_kind() != NDX_ERR_BUDGET))
        return false;
    ndx_error_clear();
    return true;
}

static bool compute_batch(batch b) {
    ndx_tmp tmp = ndx_tmp_open();
    ndx_plan plan = {0};
    ndx_error before = ndx_error_kind();
    if (!ndx_plan_when_free(&plan, pending_in_batch, &b)) return ndx_tmp_end(tmp, false);
    if (ndx_plan_run(&plan)) return ndx_tmp_end(tmp, true);
    if (!plan.lavish || !ndx_forgive_lack_of_memory(before)) return ndx_tmp_end(tmp, false);
    plan.frugal = true;
    return ndx_tmp_end(tmp, ndx_plan_when_free(&plan, pending_in_batch, &b) && ndx_plan_run(&plan));
}

/* The longest batch from the first of the storages, which is pending, whose work is all of one mode. */
static batch batch_from(int64_t count, ndx_storage *const *storages, ndx_float_mode mode) {
    batch b = {1, storages};
    for (; b.count < ndx_min(count, MAX_WANTED); b.count++)
        if (storages[b.count]->producer && ndx_node_of(storages[b.count])->float_mode != mode) break;
    return b;
}

bool ndx_compute(int64_t count, ndx_storage *const *storages) {
    for (int64_t done = 0; done < count;) {
        const ndx_node *first = ndx_node_of(storages[done]);
        if (!first) {
            done++;
            continue;
        }
        batch b = batch_from(count - done, storages + done, first->float_mode);
        ndx_float_mode own = ndx_float_mode_swap(first->float_mode);
        bool ok = compute_batch(b);
        ndx_float_mode_swap(own);
        if (!ok) return false;
        done += b.count;
    }
    return true;
}

bool ndx_compute_other_modes(int count, ndx_array *const *arrays) {
    for (int k = 0; k < count; k++) {
        const ndx_node *node = arrays[k] ? ndx_node_of(arrays[k]->storage) : NULL;
        if (node && node->float_mode != ndx_float_mode_now() && !ndx_compute(1, &arrays[k]->storage))
            return false;
    }
    return true;
}
