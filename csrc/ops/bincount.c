/* Counting small integers. Each thread counts in a table of its own. */
#include "ops/sets.h"

#include "base/bulk.h"
#include "base/pool.h"
#include "engine/engine.h"
#include "ops/reduce.h"
#include "ops/view.h"

enum { COUNTING_TASK = 1 << 16 };

/* A bin is checked as it is used, since `x` may be changing. */
typedef struct {
    const volatile int64_t *x;
    const double *weights;
    int64_t n, bins;
    void *tables;
    int64_t table_stride;
} counting;

static void count_range(void *context, int64_t task, int worker) {
    counting c = *(counting *)context;
    int64_t *counts = (int64_t *)c.tables + worker * c.table_stride;
    for (int64_t i = task * COUNTING_TASK, end = ndx_min(c.n, i + COUNTING_TASK); i < end; i++) {
        uint64_t bin = c.x[i];
        if (bin < (uint64_t)c.bins) counts[bin]++;
    }
}

static void sum_weights(void *context, int64_t task, int worker) {
    counting c = *(counting *)context;
    (void)worker;
    for (int64_t i = task * COUNTING_TASK, end = ndx_min(c.n, i + COUNTING_TASK); i < end; i++) {
        uint64_t bin = c.x[i];
        if (bin < (uint64_t)c.bins) ((double *)c.tables)[bin] += c.weights[i];
    }
}

/* -1 with an error if an element is negative. */
static int64_t bins_needed(ndx_array *x) {
    if (!x->size) return 0;
    ndx_array *ends[] = {ndx_extreme(NDX_MIN, x, 1, false), ndx_extreme(NDX_MAX, x, 1, false)};
    if (!ends[0] || !ends[1] || !ndx_wait(2, ends)) return -1;
    int64_t least = *(int64_t *)ndx_data(ends[0]), greatest = *(int64_t *)ndx_data(ends[1]);
    if (least >= 0 && greatest >= 0 && greatest < INT64_MAX) return greatest + 1;
    ndx_fail(NDX_ERR_VALUE, "bincount: elements must be from 0 to 2**63 - 2, but one is %lld",
             (long long)(least < 0 ? least : greatest));
    return -1;
}

static ndx_array *count_bins(ndx_array *x, ndx_array *weights, int64_t min_length) {
    int64_t bins = x ? bins_needed(x) : -1;
    if (bins < 0) return NULL;
    counting c = {(int64_t *)ndx_data(x),
                  weights ? (double *)ndx_data(weights) : NULL,
                  x->size,
                  ndx_max(bins, min_length),
                  NULL,
                  0};
    ndx_job job = {weights ? sum_weights : count_range, &c, ndx_ceil_div(c.n, COUNTING_TASK), .cost = c.n};
    /* Weights are added in order, as NumPy adds them. */
    job.workers =
        weights ? 1
                : (int)ndx_min(ndx_workers(job.tasks, job.cost), ndx_max(1, c.n / 4 / ndx_max(c.bins, 1)));
    /* The gap keeps workers out of one another's cache lines. */
    c.table_stride = job.workers > 1 ? c.bins + 16 : c.bins;
    ndx_array *tables =
        ndx_empty(weights && c.n ? NDX_F64 : NDX_I64, 2, (int64_t[]){job.workers, c.table_stride});
    if (!tables) return NULL;
    c.tables = ndx_data(tables);
    if (!ndx_parallel_copy(c.tables, NULL, ndx_nbytes(tables)) || !ndx_parallel(&job)) return NULL;
    if (job.workers == 1) return ndx_select(tables, 0, 0);
    return ndx_sum(ndx_slice(tables, 1, 0, c.bins, 1), ndx_axis_bit(0), false, NDX_I64);
}

ndx_array *ndx_bincount(ndx_array *x, ndx_array *const *weights, int64_t min_length) {
    if (!x || (weights && !*weights)) return NULL;
    if (x->ndim != 1)
        return ndx_fail(NDX_ERR_VALUE, "bincount: needs a 1-d array, got shape %s", NDX_SHAPE_TEXT(x));
    if (!ndx_dtype_is(x->dtype, NDX_BITS))
        return ndx_fail(NDX_ERR_TYPE, "bincount: needs integers, got %s", ndx_dtype_name(x->dtype));
    if (min_length < 0) return ndx_fail(NDX_ERR_VALUE, "bincount: minlength must not be negative");
    if (weights && !ndx_same_shape(x, *weights))
        return ndx_fail(NDX_ERR_VALUE, "bincount: weights of shape %s do not fit an array of shape %s",
                        NDX_SHAPE_TEXT(*weights), NDX_SHAPE_TEXT(x));
    if (weights && ndx_dtype_is((*weights)->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "bincount: weights must be real, got %s",
                        ndx_dtype_name((*weights)->dtype));
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *packed = weights ? ndx_packed(*weights, NDX_F64) : NULL;
    return ndx_tmp_close(tmp,
                         weights && !packed ? NULL : count_bins(ndx_packed(x, NDX_I64), packed, min_length));
}
