#include "engine/run/deferred.h"

#include "base/host.h"
#include "engine/cpu/overlap.h"
#include "engine/run/run.h"

ndx_write_list ndx_deferred;

static ndx_node **const writes = ndx_deferred.writes;

static ndx_access target_of(const ndx_node *write) {
    return (ndx_access){write->result->data + write->offset, ndx_itemsize(write->dtype), write->ndim,
                        (int64_t *)write->shape, write->strides};
}

static ndx_storage *value_of(const ndx_node *write) { return write->operands->storage; }

/* Whether any of the first `count` writes meets those elements of a storage. */
static bool is_written(int count, const ndx_storage *storage, ndx_access elements) {
    for (int k = 0; k < count; k++) {
        ndx_access target = target_of(writes[k]);
        if (writes[k]->result == storage && ndx_accesses_meet(&target, &elements)) return true;
    }
    return false;
}

static void forget(int k) {
    ndx_node *write = writes[k];
    memmove((void *)(writes + k), (void *)(writes + k + 1),
            (size_t)(--ndx_deferred.count - k) * sizeof(void *));
    write->result->deferred--;
    ndx_node_free(write);
}

void ndx_drop_deferred(ndx_storage *storage) {
    for (int k = ndx_deferred.count - 1; k >= 0; k--)
        if (writes[k]->result == storage) forget(k);
}

/* ---- New writes and new work ---- */

/* Whether `x` has the elements of a write's target, with its axes in any order. If so, it gives the strides
 * that the value has along those. */
static bool is_target(const ndx_node *write, const ndx_array *x, int64_t *strides) {
    if (x->storage != write->result || x->offset != write->offset || x->dtype != write->dtype ||
        x->size != write->size)
        return false;
    ndx_axes found = 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        int own = 0;
        strides[axis] = 0;
        if (x->shape[axis] == 1) continue;
        while (own < write->ndim && write->strides[own] != x->strides[axis]) own++;
        if (own == write->ndim || write->shape[own] != x->shape[axis] || found & ndx_axis_bit(own))
            return false;
        found |= ndx_axis_bit(own);
        strides[axis] = write->operands->strides[own];
    }
    return true;
}

static bool is_overwritten(const ndx_array *x) {
    return is_written(
        ndx_deferred.count, x->storage,
        (ndx_access){ndx_data(x), ndx_itemsize(x->dtype), x->ndim, (int64_t *)x->shape, x->strides});
}

ndx_array *ndx_forward(ndx_array *x) {
    int64_t strides[NDX_MAX_NDIM];
    for (int k = 0; k < ndx_deferred.count; k++)
        if (is_target(writes[k], x, strides))
            return ndx_array_over(value_of(writes[k]), 0, x->dtype, x->ndim, x->shape, strides);
    return !is_overwritten(x) || ndx_run_deferred() ? x : NULL;
}

static bool has_space_of(const ndx_node *write, const ndx_array *x) {
    int order[NDX_MAX_NDIM], own = 0;
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    for (int k = 0; k < x->ndim; own += x->shape[order[k++]] != 1)
        if (x->shape[order[k]] != 1 && (own == write->ndim || write->shape[own] != x->shape[order[k]]))
            return false;
    return own == write->ndim;
}

bool ndx_make_way_for(const ndx_array *target) {
    if (!ndx_deferred.count) return true;
    int64_t unused[NDX_MAX_NDIM];
    bool joins = ndx_deferred.count < NDX_MAX_DEFERRED && !is_overwritten(target);
    for (int k = 0; k < ndx_deferred.count; k++) joins |= is_target(writes[k], target, unused);
    return (joins && writes[0]->float_mode == ndx_float_mode_now() && has_space_of(writes[0], target)) ||
           ndx_run_deferred();
}

void ndx_defer(ndx_node *write) {
    write->result->deferred++;
    for (int k = ndx_deferred.count - 1; k >= 0; k--)
        if (writes[k]->result == write->result && writes[k]->offset == write->offset) forget(k);
    /* The planner orders steps by age, and all of a pass's loads must come before its writes. */
    write->age |= (uint64_t)1 << 63;
    writes[ndx_deferred.count++] = write;
}

/* ---- The readers that must go first ---- */

static bool reads_targets(int count, const ndx_operand *operand) {
    const ndx_node *node = operand->node;
    char *data = operand->storage->data;
    if (operand->source == NDX_STEP_LOAD && !ndx_is_join(node))
        return is_written(count, operand->storage,
                          (ndx_access){data + operand->offset, ndx_itemsize(operand->dtype), node->ndim,
                                       (int64_t *)node->shape, operand->strides});
    ndx_span span = ndx_operand_span(operand);
    return is_written(count, operand->storage,
                      (ndx_access){data + span.low, 1, 1, &(int64_t){span.high - span.low}, &(int64_t){1}});
}

/* Whether a node is one of the first `count` writes, or the value of one. */
static bool takes_part(int count, const ndx_node *node) {
    for (int k = 0; k < count; k++)
        if (node == writes[k] || node == ndx_node_of(value_of(writes[k]))) return true;
    return false;
}

/* Pushes the nearest results that depend on what the first `count` writes replace, and that an array holds or
 * another write needs. It holds those, and the storages of all the targets. */
static bool find_readers(int count, ndx_stack *found) {
    ndx_stack reached = {0};
    uint64_t walk = ndx_walk_begin();
    for (int k = 0; k < ndx_deferred.count; k++)
        if (!ndx_storage_hold(writes[k]->result) ||
            (k < count && !ndx_stack_push(&reached, writes[k]->result)))
            return false;
    for (int64_t next = 0; next < reached.count; next++) {
        ndx_storage *storage = reached.items[next];
        bool needed = next >= count && storage->holders;
        NDX_EACH (link, &storage->readers) {
            const ndx_operand *operand = NDX_CONTAINER(link, ndx_operand, reader);
            ndx_node *node = operand->node;
            if (needed || node->visit == walk || takes_part(count, node) ||
                (next < count && !reads_targets(count, operand)))
                continue;
            if (ndx_node_of(node->result) != node) {
                needed = next >= count;
                continue;
            }
            node->visit = walk;
            if (!ndx_stack_push(&reached, node->result)) return false;
        }
        if (needed && !(ndx_storage_hold(storage) && ndx_stack_push(found, storage))) return false;
    }
    return true;
}

/* Work that is too large to compute gets copies to read. */
static bool release_readers(int count, const ndx_stack *readers) {
    ndx_error before = ndx_error_kind();
    if (ndx_compute(readers->count, (ndx_storage **)readers->items)) return true;
    bool ok = ndx_forgive_lack_of_memory(before);
    for (int k = 0; ok && k < ndx_min(count, ndx_deferred.count); k++)
        ok = ndx_detach_readers(writes[k]->result);
    return ok;
}

/* ---- The pass ---- */

/* The work that gives a write's value again, once it is in the target. */
static ndx_node *copy_of_target(const ndx_node *write) {
    int order[NDX_MAX_NDIM];
    ndx_memory_order(write->ndim, write->shape, 1, (const int64_t *[]){write->operands->strides}, order);
    ndx_array *target =
        ndx_array_over(write->result, write->offset, write->dtype, write->ndim, write->shape, write->strides);
    return target ? ndx_node_new(write->ndim, write->shape, order, 1, &target, write->dtype, NULL) : NULL;
}

/* The pass spoils the operands of the values, which then become pending copies of their targets. */
static bool run_last(const ndx_plan *plan, int count) {
    ndx_node *copies[NDX_MAX_DEFERRED];
    int made = 0;
    while (made < count && (copies[made] = copy_of_target(writes[made]))) made++;
    bool outer = ndx_keeps_lock;
    ndx_keeps_lock = true;
    bool ok = made == count && ndx_plan_run(plan);
    ndx_keeps_lock = outer;
    for (int k = 0; k < made; k++) {
        ndx_node *old = ok ? ndx_node_of(value_of(writes[k])) : NULL;
        if (old) copies[k]->age = old->age;
        ndx_node_free(old ? old : copies[k]);
        if (old) ndx_node_attach(copies[k], value_of(writes[k]));
    }
    while (ok && count) forget(--count);
    return ok;
}

static double bytes_filled(const ndx_pass *pass) {
    double nbytes = 0;
    NDX_EACH_STEP (step, pass) nbytes += step->fills ? (double)ndx_storage_of(pass, step)->nbytes : 0;
    return nbytes;
}

/* Takes one step towards running the first `*count` writes, or decides that they must go one at a time. As
 * anything may happen while the lock is let go, the caller then looks at them afresh. */
static bool advance(int *count, bool *frugal) {
    ndx_stack readers = {0};
    if (!find_readers(*count, &readers)) return false;
    if (readers.count) return release_readers(*count, &readers);
    for (int k = 0; k < *count; k++)
        if (writes[k]->result->running) return ndx_pause();

    ndx_plan plan = {.frugal = *frugal};
    if (!ndx_plan_make(&plan, *count, writes)) return false;
    if (plan.blocked) return ndx_pause();
    ndx_pass **last = &plan.passes;
    double filled = 0;
    for (; (*last)->next; last = &(*last)->next) filled += bytes_filled(*last);
    bool fits = ndx_write_count(*last) == *count && ndx_untangle(*last);
    if (*count > 1 && (!fits || filled > 2.0 * (double)writes[0]->size * ndx_itemsize(writes[0]->dtype)))
        return *count = 1, true;
    if (!fits) {
        ndx_storage *value = ndx_storage_hold(value_of(writes[0]));
        assert(!value || value->producer);
        return value && ndx_compute(1, &value);
    }
    ndx_error before = ndx_error_kind();
    bool is_alone = last == &plan.passes;
    if (!is_alone) *last = NULL;
    if (is_alone ? run_last(&plan, *count) : ndx_plan_run(&plan)) return true;
    return plan.lavish && ndx_forgive_lack_of_memory(before) && (*frugal = true);
}

bool ndx_run_deferred_now(void) {
    bool ok = true, frugal = false, outer = ndx_plan_resumes;
    for (int most = NDX_MAX_DEFERRED; ok && ndx_deferred.count;) {
        int all = (int)ndx_min(most, ndx_deferred.count), count = all;
        ndx_float_mode own = ndx_float_mode_swap(writes[0]->float_mode);
        ndx_tmp tmp = ndx_tmp_open();
        ok = ndx_tmp_end(tmp, advance(&count, &frugal));
        ndx_float_mode_swap(own);
        if (count < all) most = count;
        ndx_plan_resumes = true; /* a plan that was not run is no reason to store its work */
    }
    ndx_plan_resumes = outer;
    return ok;
}
