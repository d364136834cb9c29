/* Permuting axes: a new pattern, and the values gathered from where they were. */
#include "sparse/pattern.h"

#include "base/bulk.h"
#include "base/host.h"
#include "base/pool.h"
#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "ops/view.h"

/* A counting sort by column. Each part has a run of the entries, and its own count for every column. The
 * sort is stable, so the number of parts does not show in the result. */
typedef struct {
    ndx_csr_pattern from, to;
    int64_t *sources, *counts, part_size;
} transposition;

enum { TRANSPOSE_COST = 4, PREFETCH_DISTANCE = 16 };

static void count_columns(void *context, int64_t part, int worker) {
    (void)worker;
    const transposition t = *(const transposition *)context;
    int64_t *counts = t.counts + part * t.to.rows;
    memset(counts, 0, (size_t)t.to.rows * sizeof *counts);
    const int64_t end = ndx_min((part + 1) * t.part_size, t.from.pointers[t.from.rows]);
    for (int64_t entry = part * t.part_size; entry < end && !ndx_job_cancelled_at(entry); entry++)
        counts[ndx_column(&t.from, entry)]++;
}

static void place_entries(void *context, int64_t part, int worker) {
    (void)worker;
    const transposition t = *(const transposition *)context;
    int64_t *next = t.counts + part * t.to.rows, entry = part * t.part_size;
    const int64_t end = ndx_min(entry + t.part_size, t.from.pointers[t.from.rows]);
    for (int64_t row = ndx_count_below(t.from.pointers, t.from.rows, entry + 1) - 1; entry < end; row++)
        for (int64_t stop = ndx_min(end, t.from.pointers[row + 1]); entry < stop; entry++) {
            if (ndx_job_cancelled_at(entry)) return;
            __builtin_prefetch(next + ndx_column(&t.from, ndx_min(entry + PREFETCH_DISTANCE, end - 1)));
            int64_t place = next[ndx_column(&t.from, entry)]++;
            t.sources[place] = entry;
            ndx_set_column(&t.to, place, row);
        }
}

static ndx_array *transpose_csr(ndx_array *x, const ndx_shape *shape) {
    const int64_t entries = ndx_entry_count(x), columns = x->shape[1], cost = entries * TRANSPOSE_COST;
    const int parts = ndx_workers(entries / ndx_max(columns, 1), cost);
    transposition t = {.from = ndx_csr_of(x), .part_size = ndx_ceil_div(entries, parts)};
    ndx_array *bytes = ndx_csr_new(columns, x->shape[0], entries, &t.to);
    ndx_array *sources = bytes ? ndx_new_integers(entries) : NULL;
    if (!sources || !(t.counts = ndx_tmp_alloc(parts * columns, sizeof(int64_t)))) return NULL;
    t.sources = ndx_integers(sources);
    if (!ndx_parallel_touch(t.sources, ndx_nbytes(sources)) ||
        !ndx_parallel_touch(ndx_data(bytes), ndx_nbytes(bytes)))
        return NULL;
    if (!ndx_parallel(&(ndx_job){count_columns, &t, parts, parts, cost, false})) return NULL;
    for (int64_t column = 0, place = 0; column < columns; column++) {
        if (!ndx_uninterrupted_at(column)) return NULL;
        t.to.pointers[column] = place;
        for (int part = 0; part < parts; part++) {
            int64_t count = t.counts[part * columns + column];
            t.counts[part * columns + column] = place;
            place += count;
        }
    }
    if (!ndx_parallel(&(ndx_job){place_entries, &t, parts, parts, cost, false})) return NULL;
    return ndx_sparse_over(NDX_CSR, shape, bytes, ndx_take(x->values, sources, 0));
}

static ndx_array *permute(ndx_array *x, const ndx_shape *axes) {
    ndx_shape order, shape = {.ndim = x->ndim};
    if (!ndx_order_check(x, axes, &order)) return NULL;
    for (int k = 0; k < x->ndim; k++) shape.dims[k] = x->shape[order.dims[k]];
    if (x->format == NDX_CSR) return order.dims[0] ? transpose_csr(x, &shape) : ndx_to_format(x, NDX_CSR);
    if (x->format == NDX_ROW_SPARSE && order.dims[0] == 0)
        return ndx_sparse_over(x->format, &shape, x,
                               ndx_copy_as(ndx_permute_dims(x->values, &order), x->dtype, 'C'));
    if (!(x = ndx_as_format(x, NDX_COO))) return NULL;
    ndx_array *coordinates[NDX_MAX_NDIM];
    for (int k = 0; k < x->ndim; k++)
        if (!(coordinates[k] = ndx_coordinates(x, (int)order.dims[k]))) return NULL;
    return ndx_coo(x->values, x->ndim, coordinates, &shape);
}

ndx_array *ndx_sparse_permute_dims(ndx_array *x, const ndx_shape *axes) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, permute(x, axes));
}
