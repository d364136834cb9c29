/* Transposing, and choosing rows. Each makes a pattern, and gathers the values from where they were. */
#include "sparse/pattern.h"

#include "base/pool.h"
#include "ops/elementwise.h"
#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "ops/reduce.h"
#include "ops/view.h"

/* How many of the increasing `items` are below `bound`. */
static int64_t count_below(const int64_t *items, int64_t count, int64_t bound) {
    int64_t low = 0;
    while (low < count) {
        int64_t middle = low + (count - low) / 2;
        if (items[middle] < bound)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* ---- Transposing ---- */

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
    for (int64_t entry = part * t.part_size; entry < end; entry++) counts[ndx_column(&t.from, entry)]++;
}

static void place_entries(void *context, int64_t part, int worker) {
    (void)worker;
    const transposition t = *(const transposition *)context;
    int64_t *next = t.counts + part * t.to.rows, entry = part * t.part_size;
    const int64_t end = ndx_min(entry + t.part_size, t.from.pointers[t.from.rows]);
    for (int64_t row = count_below(t.from.pointers, t.from.rows, entry + 1) - 1; entry < end; row++)
        for (int64_t stop = ndx_min(end, t.from.pointers[row + 1]); entry < stop; entry++) {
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
    if (!ndx_parallel(&(ndx_job){count_columns, &t, parts, parts, cost, false})) return NULL;
    for (int64_t column = 0, place = 0; column < columns; column++) {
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
    ndx_axes seen;
    if (axes && axes->ndim != x->ndim)
        return ndx_fail(NDX_ERR_VALUE, "axes %s don't match an array of shape %s",
                        ndx_shape_text(axes->ndim, axes->dims).text, NDX_SHAPE_TEXT(x));
    if (!ndx_axes_check(axes, x->ndim, &seen)) return NULL;
    ndx_shape order = {.ndim = x->ndim}, shape = {.ndim = x->ndim};
    for (int k = 0; k < x->ndim; k++) {
        order.dims[k] = axes ? ndx_axis_check(axes->dims[k], x->ndim) : x->ndim - 1 - k;
        shape.dims[k] = x->shape[order.dims[k]];
    }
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

/* ---- Rows ---- */

static int64_t first_entry(const ndx_array *x, int64_t row) {
    if (x->format == NDX_CSR) return ndx_integers(x)[row];
    return count_below(ndx_integers(x), ndx_entry_count(x), row * ndx_key_stride(x, 0));
}

typedef struct {
    int64_t row, first, count;
} run;

/* The entries of each row that is asked for, and how many they are in all. */
static run *find_runs(ndx_array *x, ndx_array *positions, int64_t *total) {
    ndx_array *packed = ndx_packed(positions, NDX_I64);
    run *runs = packed ? ndx_tmp_alloc(packed->size, sizeof(run)) : NULL;
    for (int64_t k = 0; runs && k < packed->size; k++) {
        int64_t given = ((const volatile int64_t *)ndx_data(packed))[k],
                row = given + (given < 0) * x->shape[0];
        if (row < 0 || row >= x->shape[0]) return ndx_fail_position(given, 0, x->shape[0]);
        int64_t first = first_entry(x, row);
        runs[k] = (run){row, first, first_entry(x, row + 1) - first};
        if (__builtin_add_overflow(*total, runs[k].count, total))
            return ndx_fail(NDX_ERR_MEMORY, "no memory holds the entries of these rows");
    }
    return runs;
}

/* One row for each position, whatever their shape. */
static ndx_array *take_rows(ndx_array *x, ndx_array *positions) {
    if (!positions) return NULL;
    ndx_shape shape = ndx_shape_of(x);
    const int64_t rows = shape.dims[0] = positions->size, stride = ndx_key_stride(x, 0);
    if (ndx_shape_size(shape.ndim, shape.dims, ndx_itemsize(x->dtype)) < 0) return NULL;
    int64_t total = 0;
    const run *runs = find_runs(x, positions, &total);
    ndx_array *sources = runs ? ndx_new_integers(total) : NULL;
    if (!sources) return NULL;
    const bool csr = x->format == NDX_CSR;
    ndx_csr_pattern from = csr ? ndx_csr_of(x) : (ndx_csr_pattern){0}, to = {0};
    ndx_array *pattern = csr ? ndx_csr_new(rows, x->shape[1], total, &to) : ndx_new_integers(total);
    if (!pattern) return NULL;
    int64_t *source = ndx_integers(sources), *new_key = ndx_integers(pattern);
    const int64_t *key = ndx_integers(x);
    for (int64_t k = 0, place = 0; k < rows; k++) {
        const run r = runs[k];
        if (csr) to.pointers[k] = place;
        for (int64_t entry = r.first; entry < r.first + r.count; source[place++] = entry++) {
            if (csr)
                ndx_set_column(&to, place, ndx_column(&from, entry));
            else
                new_key[place] = key[entry] + (k - r.row) * stride;
        }
    }
    return ndx_sparse_over(x->format, &shape, pattern, ndx_take(x->values, sources, 0));
}

static ndx_array *take(ndx_array *x, ndx_array *positions) {
    if (!positions) return NULL;
    if (positions->ndim == 1) return take_rows(x, positions);
    ndx_shape shape = ndx_shape_of(positions);
    if (shape.ndim + x->ndim - 1 > NDX_MAX_NDIM)
        return ndx_fail(NDX_ERR_INDEX, "the result would have more than %d axes", NDX_MAX_NDIM);
    for (int axis = 1; axis < x->ndim; axis++) shape.dims[shape.ndim++] = x->shape[axis];
    ndx_array *rows = ndx_as_format(take_rows(x, positions), NDX_COO); /* whose keys fit any shape */
    if (!rows) return NULL;
    return shape.ndim ? ndx_sparse_over(NDX_COO, &shape, rows, rows->values)
                      : ndx_sum(rows->values, 1, false, x->dtype);
}

ndx_array *ndx_sparse_take(ndx_array *x, ndx_array *positions, int axis) {
    if (axis) return ndx_fail_sparse(x, "take along any axis but the first");
    if (!ndx_dtype_is(positions->dtype, NDX_INTEGER))
        return ndx_fail(NDX_ERR_INDEX, "positions must be integers, not %s",
                        ndx_dtype_name(positions->dtype));
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, take(x, positions));
}

/* Goes through the entries, since the rows of a keyed array may be far more than it stores. */
static ndx_array *slice_keyed(ndx_array *x, int64_t start, int64_t rows, int64_t step) {
    const int64_t last = start + (rows - 1) * step, stride = ndx_key_stride(x, 0), *key = ndx_integers(x);
    const int64_t first = rows ? first_entry(x, ndx_min(start, last)) : 0;
    const int64_t end = rows ? first_entry(x, ndx_max(start, last) + 1) : 0;
    ndx_array *keys = ndx_new_integers(end - first), *sources = ndx_new_integers(end - first);
    if (!keys || !sources) return NULL;
    int64_t count = 0;
    for (int64_t entry = first; entry < end; entry++) {
        int64_t row = key[entry] / stride;
        if ((row - start) % step) continue;
        ndx_integers(keys)[count] = (row - start) / step * stride + key[entry] % stride;
        ndx_integers(sources)[count++] = entry;
    }
    ndx_shape shape = ndx_shape_of(x);
    shape.dims[0] = rows;
    if (!(sources = ndx_first_integers(sources, count))) return NULL;
    return ndx_from_keys(x->format, &shape, ndx_first_integers(keys, count), ndx_take(x->values, sources, 0));
}

static int64_t slice_bound(int64_t bound, int64_t length, int64_t step) {
    return bound < 0 ? ndx_max(bound + length, -(step < 0)) : ndx_min(bound, length - (step < 0));
}

static ndx_array *slice(ndx_array *x, const ndx_index_item *item) {
    const int64_t step = item->step, start = slice_bound(item->start, x->shape[0], step);
    const int64_t reach = (slice_bound(item->stop, x->shape[0], step) - start) * (step < 0 ? -1 : 1);
    const int64_t rows = reach > 0 ? ndx_ceil_div(reach, ndx_magnitude(step)) : 0;
    if (x->format != NDX_CSR) return slice_keyed(x, start, rows, rows > 1 ? step : 1);
    return take_rows(x, ndx_add(ndx_multiply(ndx_iota(rows), ndx_int(step)), ndx_int(start)));
}

/* ---- Index expressions ---- */

static bool takes_all(const ndx_index_item *item) {
    return item->kind == NDX_ELLIPSIS ||
           (item->kind == NDX_SLICE && item->start == 0 && item->stop == INT64_MAX && item->step == 1);
}

static bool drops_axis(const ndx_index_item *item) {
    return item->kind == NDX_AT || item->kind == NDX_AT_COPYING;
}

static ndx_array *apply_item(ndx_array *x, const ndx_index_item *item) {
    if (drops_axis(item)) return take(x, ndx_scalar(NDX_I64, &item->start));
    if (item->kind == NDX_SLICE) return slice(x, item);
    if (item->kind == NDX_POSITIONS) return take(x, item->array);
    return ndx_mask_check(x, 0, item->array) ? take(x, ndx_flatnonzero(item->array)) : NULL;
}

ndx_array *ndx_sparse_index(ndx_array *x, const ndx_index *index) {
    const ndx_index_item *items = index->items;
    int count = index->count, axes = 0, ellipses = 0;
    assert(count >= 0 && count <= NDX_COUNT(index->items));
    for (int k = 0; k < count; k++) {
        ellipses += items[k].kind == NDX_ELLIPSIS;
        axes += items[k].kind != NDX_ELLIPSIS && items[k].kind != NDX_NEW_AXIS;
    }
    if (axes > x->ndim || ellipses > 1)
        return ndx_fail(NDX_ERR_INDEX, "too many indices for an array of shape %s", NDX_SHAPE_TEXT(x));
    while (count && takes_all(&items[count - 1])) count--;
    for (int k = 0; k < count; k++)
        if ((k + 1 < count && !drops_axis(&items[k])) || items[k].kind == NDX_NEW_AXIS ||
            (items[k].kind == NDX_MASK && items[k].array->ndim != 1))
            return ndx_fail_sparse(x, "an index that does more than choose rows");
    if (count == 0) return ndx_to_format(x, x->format);
    ndx_tmp tmp = ndx_tmp_open();
    for (int k = 0; x && k < count; k++) x = apply_item(x, &items[k]);
    return ndx_tmp_close(tmp, x);
}
