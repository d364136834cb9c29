/* Choosing rows: a new pattern, and the values gathered from where they were. */
#include "sparse/pattern.h"

#include "base/pool.h"
#include "engine/engine.h"
#include "engine/tape.h"
#include "ops/elementwise.h"
#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "ops/ranges.h"
#include "ops/reduce.h"
#include "ops/view.h"

static int64_t first_entry(const ndx_array *x, int64_t row) {
    if (x->format == NDX_CSR) return ndx_integers(x)[row];
    return ndx_count_below(ndx_integers(x), ndx_entry_count(x), row * ndx_key_stride(x, 0));
}

typedef struct {
    int64_t row, first, count, place; /* the last is that of its first entry in the result */
} run;

/* The entries of each row that is asked for, and how many they are in all. */
static run *find_runs(ndx_array *x, ndx_array *positions, int64_t *total) {
    ndx_array *packed = ndx_packed(positions, NDX_I64);
    run *runs = packed ? ndx_tmp_alloc(packed->size, sizeof(run)) : NULL;
    for (int64_t k = 0; runs && k < packed->size; k++) {
        if (!ndx_uninterrupted_at(k)) return NULL;
        int64_t given = ((const volatile int64_t *)ndx_data(packed))[k],
                row = given + (given < 0) * x->shape[0];
        if (row < 0 || row >= x->shape[0]) return ndx_fail_position(given, 0, x->shape[0]);
        int64_t first = first_entry(x, row);
        runs[k] = (run){row, first, first_entry(x, row + 1) - first, *total};
        if (__builtin_add_overflow(*total, runs[k].count, total))
            return ndx_fail(NDX_ERR_MEMORY, "no memory holds the entries of these rows");
    }
    return runs;
}

/* Copies runs to a new pattern, with their values or else with the `sources` of those. */
typedef struct {
    const ndx_array *x, *values; /* the values are packed, or NULL */
    const run *runs;
    int64_t rows, task_rows, value_nbytes;
    ndx_csr_pattern from, to; /* keys count as wide columns */
    char *out;
} copier;

static void copy_runs(void *context, int64_t task, int worker) {
    enum { AHEAD = 8 };
    (void)worker;
    const copier c = *(const copier *)context;
    const bool csr = c.x->format == NDX_CSR;
    const int64_t size = c.from.wide ? 8 : 4, stride = csr ? 0 : ndx_key_stride(c.x, 0);
    const char *values = c.values ? ndx_data(c.values) : NULL, *columns = c.from.columns;
    for (int64_t k = task * c.task_rows, end = ndx_min(k + c.task_rows, c.rows); k < end; k++) {
        const run *next = &c.runs[ndx_min(k + AHEAD, end - 1)];
        for (int64_t entry = next->first, side = 0; side < 2; side++, entry += next->count) {
            __builtin_prefetch(columns + entry * size);
            if (values) __builtin_prefetch(values + entry * c.value_nbytes);
        }
        const run r = c.runs[k];
        if (csr) {
            c.to.pointers[k] = r.place;
            memcpy((char *)c.to.columns + r.place * size, columns + r.first * size, (size_t)(r.count * size));
        }
        for (int64_t i = 0; !csr && i < r.count; i++)
            ndx_set_column(&c.to, r.place + i, ndx_column(&c.from, r.first + i) + (k - r.row) * stride);
        if (values)
            memcpy(c.out + r.place * c.value_nbytes, values + r.first * c.value_nbytes,
                   (size_t)(r.count * c.value_nbytes));
        for (int64_t i = 0; !values && i < r.count; i++) ((int64_t *)c.out)[r.place + i] = r.first + i;
    }
}

/* One row for each position, whatever their shape. */
static ndx_array *take_rows(ndx_array *x, ndx_array *positions) {
    if (!positions) return NULL;
    ndx_shape shape = ndx_shape_of(x);
    const int64_t rows = shape.dims[0] = positions->size;
    if (ndx_shape_size(shape.ndim, shape.dims, ndx_itemsize(x->dtype)) < 0) return NULL;
    ndx_shape stored = ndx_shape_of(x->values);
    int64_t total = 0;
    copier c = {x, .runs = find_runs(x, positions, &total), .rows = rows};
    if (!c.runs) return NULL;
    const bool csr = x->format == NDX_CSR;
    ndx_array *pattern = csr ? ndx_csr_new(rows, x->shape[1], total, &c.to) : ndx_new_integers(total);
    if (!pattern) return NULL;
    c.from = csr ? ndx_csr_of(x) : (ndx_csr_pattern){.columns = ndx_data(x), .wide = true};
    if (!csr) c.to = (ndx_csr_pattern){.columns = ndx_data(pattern), .wide = true};
    if (x->values->size && x->values->flags & NDX_CONTIGUOUS && !ndx_is_pending(x->values) &&
        !ndx_is_recorded(x->values))
        c.values = x->values, c.value_nbytes = ndx_nbytes(x->values) / stored.dims[0];
    stored.dims[0] = total;
    ndx_array *made = c.values ? ndx_empty(x->dtype, stored.ndim, stored.dims) : ndx_new_integers(total);
    if (!made) return NULL;
    c.out = ndx_data(made);
    const int64_t cost = 20 * rows + ndx_nbytes(made) / 8;
    c.task_rows = ndx_max(rows / (cost / ndx_tune.task_size + 1), 1);
    const int64_t tasks = ndx_ceil_div(rows, c.task_rows);
    if (!ndx_parallel(&(ndx_job){copy_runs, &c, tasks, ndx_workers(tasks, cost), .cost = cost})) return NULL;
    return ndx_sparse_over(x->format, &shape, pattern, c.values ? made : ndx_take(x->values, made, 0));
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
    if (shape.ndim) return ndx_sparse_over(NDX_COO, &shape, rows, rows->values);
    if (ndx_entry_count(rows))
        return ndx_mark_scalar(ndx_copy_as(ndx_select(rows->values, 0, 0), x->dtype, 'C'));
    return ndx_sum(rows->values, 1, false, x->dtype); /* a zero that has a gradient */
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
        if (!ndx_uninterrupted_at(entry)) return NULL;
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

static ndx_array *slice(ndx_array *x, const ndx_index_item *item) {
    int64_t start;
    const int64_t rows = ndx_slice_positions(item, x->shape[0], &start), step = rows > 1 ? item->step : 1;
    return x->format == NDX_CSR ? take_rows(x, ndx_integer_range(start, step, rows))
                                : slice_keyed(x, start, rows, step);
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
    if (x->format == NDX_ROW_SPARSE && count == x->ndim && drops_axis(&items[count - 1])) {
        /* An element of a stored row is read where it lies, since other formats would drop a -0. */
        ndx_array *row = take_rows(x, ndx_scalar(NDX_I64, &items[0].start));
        ndx_index within = *index;
        within.count = count, within.items[0].start = 0;
        if (!row || ndx_entry_count(row))
            return ndx_tmp_close(tmp, row ? ndx_index_get(row->values, &within) : NULL);
    }
    for (int k = 0; x && k < count; k++) x = apply_item(x, &items[k]);
    return ndx_tmp_close(tmp, x);
}
