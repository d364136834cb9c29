#include "ops/index/offsets.h"

#include "base/pool.h"
#include "engine/engine.h"
#include "ops/elementwise.h"

/* One array of positions, broadcast, and the axis that it indexes. */
typedef struct ndx_offset_term {
    const char *data;
    int ndim, axis_name;
    int64_t axis_length, axis_stride;
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
} term;

bool ndx_offsets_open(ndx_offsets *offsets, const ndx_array *x, const ndx_picks *picks, int ndim,
                      const int64_t *picked) {
    *offsets = (ndx_offsets){ndx_shape_size(ndim, picked, sizeof(int64_t)), picks->count,
                             ndx_tmp_alloc(picks->count, sizeof(term)), false};
    if (offsets->size < 0 || !offsets->terms) return false;
    for (int k = 0; k < picks->count; k++) {
        ndx_array *positions = ndx_readable(ndx_astype(picks->positions[k], NDX_I64));
        if (!positions) return false;
        term *t = &offsets->terms[k];
        t->data = ndx_data(positions);
        t->axis_name = picks->axis_names ? picks->axis_names[k] : picks->axis + k;
        t->axis_length = x->shape[picks->axis + k];
        t->axis_stride = x->strides[picks->axis + k];
        for (int axis = 0; axis < ndim; axis++) t->shape[axis] = picked[axis];
        ndx_broadcast_strides(positions, ndim, picked, t->strides);
        t->ndim = ndim > 1 ? ndx_merge_axes(ndim, t->shape, 1, (int64_t *[]){t->strides}) : ndim;
        if (t->ndim == 0) t->ndim = 1, t->shape[0] = 1, t->strides[0] = 0;
    }
    return true;
}

NDX_INLINE bool apply_run(const term *t, const char *from, int64_t step, int64_t n, int64_t *out, bool add) {
    const uint64_t length = (uint64_t)t->axis_length;
    const int64_t stride = t->axis_stride;
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++) {
        uint64_t position = __atomic_load_n((const uint64_t *)(from + i * step), __ATOMIC_RELAXED);
        if (NDX_UNLIKELY(position >= length) && (position += length) >= length) return false;
        out[i] = (add ? out[i] : 0) + (int64_t)position * stride;
    }
    return true;
}

static bool apply_term(const term *t, int64_t start, int64_t n, int64_t *out, bool add) {
    const int last = t->ndim - 1;
    const int64_t width = t->shape[last], step = t->strides[last];
    int64_t row = last ? start / width : 0, column = start - row * width;
    for (; n > 0; row++, column = 0) {
        const char *from = t->data + ndx_flat_offset(last, t->shape, t->strides, row) + column * step;
        int64_t run = ndx_min(n, width - column);
        if (!(add ? apply_run(t, from, step, run, out, true) : apply_run(t, from, step, run, out, false)))
            return false;
        out += run, n -= run;
    }
    return true;
}

bool ndx_offsets_fill(ndx_offsets *offsets, int64_t start, int64_t n, int64_t *out) {
    for (int k = 0; k < offsets->count; k++) {
        if (!apply_term(&offsets->terms[k], start, n, out, k > 0)) {
            offsets->failed = true;
            return false;
        }
    }
    return true;
}

/* Searches again, in order, so that the message does not depend on which task failed first. */
bool ndx_offsets_check(const ndx_offsets *offsets) {
    if (!offsets->failed) return true;
    for (const term *t = offsets->terms; t < offsets->terms + offsets->count; t++) {
        for (int64_t i = 0; i < offsets->size; i++) {
            int64_t position =
                *(const int64_t *)(t->data + ndx_flat_offset(t->ndim, t->shape, t->strides, i));
            if (position < -t->axis_length || position >= t->axis_length)
                return ndx_fail_position(position, t->axis_name, t->axis_length), false;
        }
    }
    return ndx_refuse(NDX_ERR_INDEX, "an index was out of bounds while another thread changed it");
}

typedef struct {
    ndx_offsets *offsets;
    int64_t *out, task_size;
} fill_job;

static void fill_task(void *context, int64_t task, int worker) {
    (void)worker;
    const fill_job *job = context;
    int64_t start = task * job->task_size, end = ndx_min(start + job->task_size, job->offsets->size);
    for (int64_t batch[NDX_OFFSET_BATCH]; start < end; start += NDX_OFFSET_BATCH)
        if (!ndx_offsets_fill(job->offsets, start, ndx_min(NDX_OFFSET_BATCH, end - start),
                              job->out ? job->out + start : batch))
            return;
}

static bool fill_all(ndx_offsets *offsets, int64_t *out) {
    fill_job job = {offsets, out, ndx_tune.task_size};
    int64_t tasks = ndx_ceil_div(offsets->size, job.task_size), cost = offsets->size * offsets->count;
    bool ok = ndx_parallel(&(ndx_job){fill_task, &job, tasks, ndx_workers(tasks, cost), cost, false});
    return ok && ndx_offsets_check(offsets);
}

const int64_t *ndx_offsets_all(ndx_offsets *offsets) {
    int64_t *out = ndx_tmp_alloc(offsets->size, sizeof(int64_t));
    return out && fill_all(offsets, out) ? out : NULL;
}

bool ndx_offsets_check_all(ndx_offsets *offsets) { return fill_all(offsets, NULL); }
