#include "sparse/pattern.h"

#include "base/bulk.h"
#include "base/host.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "ops/join.h"
#include "ops/sort.h"

const char *ndx_format_name(ndx_format format) {
    static const char *const names[] = {"DENSE", "ROW_SPARSE", "CSR", "COO"};
    return names[format];
}

bool ndx_format_check(int64_t number) {
    return (number >= 0 && number < NDX_FORMAT_COUNT) || ndx_refuse(NDX_ERR_VALUE, "no such format");
}

void *ndx_fail_sparse(const ndx_array *x, const char *what) {
    return ndx_fail(NDX_ERR_TYPE,
                    "%s is not available for a sparse (%s) array of shape %s; call to_dense() first", what,
                    ndx_format_name(x->format), NDX_SHAPE_TEXT(x));
}

int64_t ndx_key_stride(const ndx_array *x, int axis) {
    int64_t stride = 1;
    for (int inner = axis + 1; inner < ndx_keyed_axes(x); inner++) stride *= ndx_max(x->shape[inner], 1);
    return stride;
}

ndx_array *ndx_new_integers(int64_t count) { return ndx_empty(NDX_I64, 1, &count); }

ndx_array *ndx_first_integers(ndx_array *integers, int64_t count) {
    if (count == integers->size) return integers;
    ndx_array *first = ndx_new_integers(count);
    return first && ndx_parallel_copy(ndx_data(first), ndx_data(integers), ndx_nbytes(first)) ? first : NULL;
}

static ndx_array *part(ndx_array *x, int64_t offset, ndx_dtype dtype, int64_t count) {
    ndx_array *view = ndx_array_over(x->storage, offset, dtype, 1, &count, NULL);
    if (view) view->flags |= NDX_READONLY;
    return view;
}

/* ---- CSR ---- */

static ndx_dtype column_dtype(int64_t columns) { return columns > INT32_MAX ? NDX_I64 : NDX_I32; }
static int64_t pointer_nbytes(int64_t rows) { return (rows + 1) * (int64_t)sizeof(int64_t); }

ndx_array *ndx_csr_bytes(ndx_array *x) { return x ? part(x, 0, NDX_U8, x->storage->nbytes) : NULL; }

ndx_csr_pattern ndx_csr_open(const ndx_array *bytes, int64_t rows, int64_t columns) {
    return (ndx_csr_pattern){rows, ndx_integers(bytes), ndx_data(bytes) + pointer_nbytes(rows),
                             column_dtype(columns) == NDX_I64};
}

ndx_array *ndx_csr_new(int64_t rows, int64_t columns, int64_t entries, ndx_csr_pattern *pattern) {
    if (rows > INT64_MAX / 32 || entries > INT64_MAX / 32)
        return ndx_fail(NDX_ERR_MEMORY, "no memory holds a CSR array of %lld rows and %lld entries",
                        (long long)rows, (long long)entries);
    int64_t nbytes = pointer_nbytes(rows) + entries * ndx_itemsize(column_dtype(columns));
    ndx_array *bytes = ndx_empty(NDX_U8, 1, &nbytes);
    if (!bytes) return NULL;
    *pattern = ndx_csr_open(bytes, rows, columns);
    pattern->pointers[rows] = entries;
    return bytes;
}

static ndx_array *csr_columns(ndx_array *x) {
    return part(x, pointer_nbytes(x->shape[0]), column_dtype(x->shape[1]), ndx_entry_count(x));
}

/* row * per_row + column * per_column, for each entry. */
NDX_INLINE ndx_array *expand(ndx_array *x, int64_t per_row, int64_t per_column) {
    ndx_array *result = ndx_new_integers(ndx_entry_count(x));
    if (!result) return NULL;
    const ndx_csr_pattern p = ndx_csr_of(x);
    int64_t *out = ndx_integers(result);
    for (int64_t row = 0, entry = 0; row < p.rows; row++) {
        if (!ndx_uninterrupted_at(row)) return NULL;
        for (int64_t end = p.pointers[row + 1]; entry < end; entry++) {
            if (!ndx_uninterrupted_at(entry)) return NULL;
            out[entry] = row * per_row + ndx_column(&p, entry) * per_column;
        }
    }
    return result;
}

static ndx_array *compress(const ndx_array *keys, int64_t rows, int64_t columns) {
    ndx_csr_pattern p = {0};
    ndx_array *bytes = ndx_csr_new(rows, columns, keys->size, &p);
    assert(!bytes || p.pointers);
    const int64_t *key = ndx_integers(keys), count = keys->size;
    for (int64_t row = 0, entry = 0; bytes && row < rows; row++) {
        if (!ndx_uninterrupted_at(row)) return NULL;
        p.pointers[row] = entry;
        for (; entry < count && key[entry] - row * columns < columns; entry++) {
            if (!ndx_uninterrupted_at(entry)) return NULL;
            ndx_set_column(&p, entry, key[entry] - row * columns);
        }
    }
    return bytes;
}

/* ---- Reading ---- */

ndx_array *ndx_keys(ndx_array *x) {
    if (!x) return NULL;
    return x->format == NDX_CSR ? expand(x, x->shape[1], 1) : part(x, 0, NDX_I64, ndx_entry_count(x));
}

ndx_array *ndx_coordinates(ndx_array *x, int axis) {
    if (x->format == NDX_CSR) return axis ? csr_columns(x) : expand(x, 1, 0);
    ndx_array *keys = ndx_keys(x);
    if (axis + 1 < ndx_keyed_axes(x)) keys = ndx_floor_divide(keys, ndx_int(ndx_key_stride(x, axis)));
    return axis ? ndx_remainder(keys, ndx_int(x->shape[axis])) : keys;
}

bool ndx_entry_picks(ndx_array *x, ndx_array **room, ndx_picks *picks) {
    *picks = (ndx_picks){.count = ndx_keyed_axes(x), .positions = room};
    for (int axis = 0; axis < picks->count; axis++)
        if (!(room[axis] = ndx_coordinates(x, axis))) return false;
    return true;
}

ndx_array *ndx_sparse_indices(ndx_array *x) {
    ndx_array *rows[NDX_MAX_NDIM];
    ndx_picks picks;
    if (x->format != NDX_COO) return ndx_copy_as(ndx_coordinates(x, ndx_keyed_axes(x) - 1), NDX_I64, 'C');
    return ndx_entry_picks(x, rows, &picks) ? ndx_stack_arrays(x->ndim, rows, 0, NDX_I64) : NULL;
}

ndx_array *ndx_sparse_pointers(ndx_array *x) {
    return ndx_copy_as(part(x, 0, NDX_I64, x->shape[0] + 1), NDX_I64, 'C');
}

/* ---- Making ---- */

ndx_array *ndx_sparse_over(ndx_format format, const ndx_shape *shape, ndx_array *pattern, ndx_array *values) {
    static const int64_t no_strides[NDX_MAX_NDIM];
    if (values && values->base) values = ndx_copy_as(values, values->dtype, 'C');
    if (!pattern || !values) return NULL;
    ndx_array *x = ndx_array_over(pattern->storage, 0, values->dtype, shape->ndim, shape->dims, no_strides);
    if (!x) return NULL;
    x->flags = 0;
    x->format = (uint8_t)format;
    x->values = ndx_array_retain(values);
    return x;
}

ndx_array *ndx_sparse_with(ndx_array *x, ndx_array *values) {
    ndx_shape shape = ndx_shape_of(x);
    return ndx_sparse_over(x->format, &shape, x, values);
}

ndx_array *ndx_from_sorted(ndx_format format, const ndx_shape *shape, ndx_array *keys, ndx_array *values) {
    if (!keys || !values) return NULL;
    return ndx_sparse_over(format, shape,
                           format == NDX_CSR ? compress(keys, shape->dims[0], shape->dims[1]) : keys, values);
}

ndx_array *ndx_spread(ndx_array *values, ndx_array *slots, int64_t count) {
    if (!values || !slots) return NULL;
    ndx_shape shape = ndx_shape_of(values);
    shape.dims[0] = count;
    ndx_array *result = ndx_draft(ndx_zeros(values->dtype, shape.ndim, shape.dims));
    ndx_picks picks = {.count = 1, .positions = &slots};
    return ndx_scatter(result, &picks, values, NDX_SCATTER_SET) ? result : NULL;
}

/* As ndx_spread, where each slot has one value or more. The sums start from -0, which leaves a -0 as it is.
 */
static ndx_array *sum_into(ndx_array *values, ndx_array *slots, int64_t count) {
    ndx_shape shape = ndx_shape_of(values);
    shape.dims[0] = count;
    ndx_array *zero = ndx_zeros(values->dtype, 0, NULL);
    if (ndx_dtype_is(values->dtype, NDX_INEXACT)) zero = ndx_negative(zero);
    ndx_array *sums = ndx_draft(ndx_full(values->dtype, shape.ndim, shape.dims, zero));
    ndx_picks picks = {.count = 1, .positions = &slots};
    return ndx_scatter(sums, &picks, values, NDX_SCATTER_ADD) ? sums : NULL;
}

static bool increases(const ndx_array *keys) {
    const int64_t *key = ndx_integers(keys);
    for (int64_t k = 1; k < keys->size; k++)
        if (key[k - 1] >= key[k]) return false;
    return true;
}

/* Sorts `keys` and their values, and makes one entry of each run of equal keys. */
static bool sort_entries(ndx_array **keys, ndx_array **values) {
    ndx_array *order = ndx_packed(ndx_argsort(*keys, 0, false), NDX_I64);
    ndx_array *sorted = order ? ndx_packed(ndx_take(*keys, order, 0), NDX_I64) : NULL;
    if (!sorted) return false;
    if (increases(sorted)) {
        *keys = sorted, *values = ndx_take(*values, order, 0);
        return true;
    }
    ndx_array *slots = *keys;
    int64_t *key = ndx_integers(sorted), *slot = ndx_integers(slots), last = 0;
    const int64_t *source = ndx_integers(order);
    for (int64_t k = 0, count = sorted->size; k < count; k++) {
        if (!ndx_uninterrupted_at(k)) return false;
        last += key[k] != key[last];
        key[last] = key[k];
        slot[source[k]] = last;
    }
    *keys = ndx_first_integers(sorted, last + 1), *values = sum_into(*values, slots, last + 1);
    return true;
}

ndx_array *ndx_from_keys(ndx_format format, const ndx_shape *shape, ndx_array *keys, ndx_array *values) {
    if (!keys || !values) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    if (increases(keys))
        values = ndx_copy_as(values, values->dtype, 'C');
    else if (!sort_entries(&keys, &values))
        keys = NULL;
    return ndx_tmp_close(tmp, ndx_from_sorted(format, shape, keys, values));
}
