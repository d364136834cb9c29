#include "ops/index/gather.h"

#include "ops/view.h"
#include "base/pool.h"
#include "engine/engine.h"
#include "ops/index/lookup.h"
#include "ops/index/transfer.h"

enum { HUGE_BLOCK_TASKS = 32 }; /* a block with the elements of so many tasks is shared out */

static void gather_task(void *context, int64_t task, int worker) {
    (void)worker;
    ndx_transfer *t = context;
    const int64_t picked = t->offsets.size, start = task * t->task_size;
    int64_t left = ndx_min(t->task_size, t->before.size * picked - start);
    int64_t row = start / picked, column = start % picked, batch[NDX_OFFSET_BATCH];
    if (ndx_transfer_is_narrow(t)) {
        ndx_transfer_columns(t, row, row + left / picked, NDX_LISTED);
        return;
    }
    char *listed = t->data[NDX_LISTED] + start * t->step;
    while (left > 0) {
        int64_t n = ndx_min(ndx_min(left, picked - column), NDX_OFFSET_BATCH);
        if (!t->all && !ndx_offsets_fill(&t->offsets, column, n, batch)) return;
        ndx_transfer_read(t, ndx_transfer_row(t, NDX_INDEXED, row), t->all ? t->all + column : batch, listed,
                          n);
        listed += n * t->step, left -= n;
        if ((column += n) == picked) row++, column = 0;
    }
}

/* A block too large to be one task is copied by the engine, on all threads. */
static bool gather_by_views(const ndx_transfer *t, ndx_array *x, const ndx_picks *picks, ndx_array *result) {
    int64_t shape[NDX_MAX_NDIM], strides[2][NDX_MAX_NDIM];
    int ndim = 0;
    for (int axis = 0; axis < x->ndim; axis++) {
        if (axis >= picks->axis && axis < picks->axis + picks->count) continue;
        strides[NDX_INDEXED][ndim] = x->strides[axis];
        strides[NDX_LISTED][ndim] =
            result->strides[axis < picks->axis ? axis : axis + result->ndim - x->ndim];
        shape[ndim++] = x->shape[axis];
    }
    bool ok = ndx_draft(result);
    for (int64_t i = 0; ok && i < t->offsets.size; i++) {
        ndx_tmp tmp = ndx_tmp_open();
        ok = ndx_tmp_end(tmp, ndx_assign(ndx_strided(result, i * t->step, ndim, shape, strides[NDX_LISTED]),
                                         ndx_strided(x, t->all[i], ndim, shape, strides[NDX_INDEXED])));
    }
    return ok;
}

bool ndx_gather_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_array *x = deed->operands[0];
    const ndx_picks picks = ndx_picks_of(deed);
    const ndx_shape *shape = &forms->shape;
    if (!ndx_try_lookup(x, &picks, shape, &results->at[0])) return false;
    if (results->at[0]) return true;
    ndx_array *result = results->at[0] = ndx_empty(x->dtype, shape->ndim, shape->dims);
    ndx_transfer t;
    if (!result || !ndx_offsets_open(&t.offsets, x, &picks, shape->ndim - x->ndim + picks.count,
                                     shape->dims + picks.axis))
        return false;
    if (result->size == 0 || x->size == 0) return !t.offsets.size || ndx_offsets_all(&t.offsets);
    if (ndx_is_pending(x) && !ndx_wait(1, &x)) return false;

    ndx_transfer_lay_out(&t, x, &picks, result);
    t.step = t.block_nbytes;
    t.all = NULL;
    bool huge = t.block.size / HUGE_BLOCK_TASKS >= ndx_tune.task_size;
    if ((t.before.size > 1 || huge) && !(t.all = ndx_offsets_all(&t.offsets))) return false;
    if (huge) return gather_by_views(&t, x, &picks, result);
    t.task_size = ndx_ceil_div(ndx_tune.task_size, t.block.size);
    if (ndx_transfer_is_narrow(&t)) t.task_size = ndx_round_up(t.task_size, t.offsets.size);
    int64_t blocks = t.before.size * t.offsets.size;
    int64_t tasks = ndx_ceil_div(blocks, t.task_size), cost = ndx_transfer_cost(&t, blocks);
    bool ok = ndx_parallel(&(ndx_job){gather_task, &t, tasks, ndx_workers(tasks, cost), cost, false});
    return ok && ndx_offsets_check(&t.offsets);
}

ndx_array *ndx_gather(ndx_array *x, const ndx_picks *picks) {
    return NDX_PERFORM(GATHER, 1, &x, {picks->axis}, picks->count, picks->positions, picks->axis_names).at[0];
}
