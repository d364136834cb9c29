/* The way in for writes. A write is never deferred. */
#include "engine/cpu/direct.h"
#include "engine/cpu/overlap.h"
#include "engine/engine.h"
#include "engine/run/run.h"
#include "engine/run/sharing.h"
#include "engine/tape.h"

static bool prepare(ndx_array *target, const ndx_storage *except) {
    if (target->flags & NDX_READONLY) return ndx_refuse(NDX_ERR_VALUE, "assignment destination is read-only");
    if (NDX_UNLIKELY(ndx_open_tapes) && !ndx_tape_admit_write(target)) return false;
    return (!ndx_is_pending(target) || ndx_wait(1, &target)) && ndx_settle(target->storage, except);
}

bool ndx_write_begin(ndx_array *target) {
    return target && ndx_check_unrecorded(target, "the target of a write that has no gradient rule") &&
           prepare(target, NULL);
}

/* Whether the target, once it is written, could stand for the pending value. */
static bool can_stand_for(const ndx_array *target, const ndx_array *value) {
    return ndx_is_pending(value) && !value->base && value->storage->holders == 1 &&
           ndx_list_empty(&value->storage->readers) && !value->storage->overdue && value->size > 1 &&
           value->dtype == target->dtype && ndx_same_shape(target, value) &&
           ndx_nbytes(value) == value->storage->nbytes && !ndx_is_exposed(target->storage) &&
           !ndx_may_overlap_itself(target);
}

/* Runs a write that spoils the operands of its own value, which then becomes a pending copy of the target. So
 * the value is never stored if, as is usual, it is dropped next. */
static bool run_and_repoint(ndx_plan *plan, ndx_array *target, const ndx_array *value) {
    int order[NDX_MAX_NDIM];
    ndx_node *old = plan->spoils = ndx_node_of(value->storage);
    assert(old);
    ndx_memory_order(value->ndim, value->shape, 1, (const int64_t *[]){value->strides}, order);
    ndx_node *copy = ndx_node_new(value->ndim, value->shape, order, 1, &target, value->dtype, NULL);
    if (!copy) return false;
    bool ok = ndx_plan_run(plan);
    copy->age = old->age;
    ndx_node_free(ok ? old : copy);
    if (ok) ndx_node_attach(copy, value->storage);
    return ok;
}

/* Computes `value` into `target`, unless the two are tangled (cpu/overlap.h); then it sets `*conflict`. */
static bool write_through(ndx_array *target, ndx_array *value, ndx_array *mask, bool repoints,
                          bool *conflict) {
    int order[NDX_MAX_NDIM];
    if (!ndx_compute_other_modes(2, (ndx_array *[]){value, mask})) return false;
    ndx_memory_order(target->ndim, target->shape, 1, (const int64_t *[]){target->strides}, order);
    ndx_node *node = ndx_node_new(target->ndim, target->shape, order, mask ? 2 : 1,
                                  (ndx_array *[]){value, mask}, target->dtype, target);
    if (!node) return false;
    if (ndx_may_overlap_itself(target)) node->order = NDX_C_ORDER;
    ndx_plan plan = {0};
    bool ok = ndx_plan_when_free(&plan, node, 0, NULL);
    const ndx_pass *last = ok ? plan.passes : NULL;
    while (last && last->next) last = last->next;
    *conflict = last && ndx_overlap_of(last) == NDX_TANGLED;
    repoints = ok && repoints && ndx_is_pending(value) && !ndx_node_of(value->storage)->notes->root;
    ok = ok && (*conflict || (repoints ? run_and_repoint(&plan, target, value) : ndx_plan_run(&plan)));
    ndx_node_free(node);
    return ok;
}

/* `value` without the leading axes of length 1 that `target` lacks, if it then broadcasts. */
static ndx_array *fit(const ndx_array *target, ndx_array *value) {
    int64_t strides[NDX_MAX_NDIM];
    int dropped = 0;
    while (value->ndim - dropped > target->ndim && value->shape[dropped] == 1) dropped++;
    ndx_array *fitted = !dropped ? value
                                 : ndx_array_view(value, 0, value->dtype, value->ndim - dropped,
                                                  value->shape + dropped, value->strides + dropped);
    if (!fitted || ndx_broadcast_strides(fitted, target->ndim, target->shape, strides)) return fitted;
    return ndx_fail(NDX_ERR_VALUE, "could not broadcast input array from shape %s into shape %s",
                    NDX_SHAPE_TEXT(value), NDX_SHAPE_TEXT(target));
}

/* The same elements with the same history, so that assigning one to the other changes nothing. */
static bool is_same_view(const ndx_array *x, const ndx_array *y) {
    return x->storage == y->storage && x->offset == y->offset && x->dtype == y->dtype &&
           ndx_same_shape(x, y) && ndx_dims_equal(x->ndim, x->strides, y->strides) &&
           ndx_entry_of(x) == ndx_entry_of(y);
}

/* `x` computed, in memory of its own. */
static ndx_array *set_apart(ndx_array *x) {
    if (!ndx_is_pending(x)) x = ndx_map(NDX_OP_copy, x->dtype, &x);
    return ndx_wait(1, &x) ? x : NULL;
}

/* With no `mask`, it writes every element. */
static bool overwrite(ndx_array *target, ndx_array *value, ndx_array *mask, bool last) {
    bool dies = last && value->refs == 1, repoints = !dies && !mask && can_stand_for(target, value);
    if (!prepare(target, dies || repoints ? value->storage : NULL)) return false;
    repoints = repoints && !ndx_list_empty(&target->storage->readers);
    if (ndx_is_small(target->size) && !ndx_is_pending(value) && !(mask && ndx_is_pending(mask))) {
        ndx_direct_assign(target, value, mask);
        return true;
    }
    bool conflict;
    if (!write_through(target, value, mask, repoints, &conflict)) return false;
    if (!conflict) return true;
    if (!(value = set_apart(value)) || (mask && !(mask = set_apart(mask)))) return false;
    return write_through(target, value, mask, false, &conflict);
}

static bool assign(ndx_array *target, ndx_array *value, bool last) {
    if (!target || !value || !ndx_weak_check(value, target->dtype) || !(value = fit(target, value)))
        return false;
    if (!(target->flags & NDX_READONLY) && (target->size == 0 || is_same_view(target, value))) return true;
    ndx_array *both[] = {target, value};
    if (!ndx_any_recorded(2, both) || !ndx_dtype_is(target->dtype, NDX_INEXACT) ||
        target->flags & NDX_READONLY)
        return overwrite(target, value, NULL, last);
    ndx_entry *entry = ndx_record_write(&(ndx_deed){NDX_BY_WRITE, 2, both, .keeps = 0});
    if (!entry || !overwrite(target, value, NULL, last)) return false;
    ndx_commit_write(target, entry);
    return true;
}

bool ndx_assign(ndx_array *target, ndx_array *value) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, assign(target, value, false));
}

bool ndx_assign_last(ndx_array *target, ndx_array *value) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, assign(target, value, true));
}

static bool assign_where(ndx_array *target, ndx_array *value, ndx_array *mask) {
    int64_t strides[NDX_MAX_NDIM];
    if (!target || !value || !mask || !ndx_weak_check(value, target->dtype) || !(value = fit(target, value)))
        return false;
    if (!ndx_broadcast_strides(mask, target->ndim, target->shape, strides))
        return ndx_refuse(NDX_ERR_VALUE, "could not broadcast a mask of shape %s into shape %s",
                          NDX_SHAPE_TEXT(mask), NDX_SHAPE_TEXT(target));
    if (target->size && !ndx_any_recorded(2, (ndx_array *[]){target, value}))
        return overwrite(target, value, mask, true);
    /* The tape knows only whole writes. */
    return assign(target, ndx_map(NDX_OP_where, target->dtype, (ndx_array *[]){mask, value, target}), true);
}

bool ndx_assign_where(ndx_array *target, ndx_array *value, ndx_array *mask) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, assign_where(target, value, mask));
}

static void end_draft(void *storage) {
    ((ndx_storage *)storage)->draft = false;
    ndx_storage_release(storage);
}

ndx_array *ndx_draft(ndx_array *x) {
    if (!x || x->storage->embedded) return x;
    x->storage->draft = true;
    return ndx_tmp_defer(ndx_storage_retain(x->storage), end_draft) ? x : NULL;
}
