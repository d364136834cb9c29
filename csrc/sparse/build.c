/* Sparse arrays from their parts, and conversion among the formats. */
#include "sparse/pattern.h"

#include "base/host.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "ops/reduce.h"
#include "ops/view.h"

/* ---- Checks ---- */

static bool check_shape(ndx_format format, ndx_dtype dtype, const ndx_shape *shape) {
    if (format == NDX_CSR ? shape->ndim != 2 : shape->ndim == 0)
        return ndx_refuse(NDX_ERR_VALUE, "the %s format needs %s, but the shape is %s",
                          ndx_format_name(format), format == NDX_CSR ? "two axes" : "at least one axis",
                          ndx_shape_text(shape->ndim, shape->dims).text);
    return ndx_shape_size(shape->ndim, shape->dims, ndx_itemsize(dtype)) >= 0;
}

/* Each entry must have the shape of the axes from `keyed` on. */
static bool check_values(const ndx_array *values, const ndx_shape *shape, int keyed) {
    int rest = shape->ndim - keyed;
    if (values->ndim == 1 + rest && ndx_dims_equal(rest, values->shape + 1, shape->dims + keyed)) return true;
    return ndx_refuse(NDX_ERR_VALUE, "data must be a list of entries of shape %s, but it has shape %s",
                      ndx_shape_text(rest, shape->dims + keyed).text, NDX_SHAPE_TEXT(values));
}

/* The caller's integers. Another thread may be writing them, so each is read once, and then checked. */
static const volatile int64_t *read_integers(const char *name, ndx_array *x, int64_t count) {
    if (x->size && !ndx_dtype_is(x->dtype, NDX_INTEGER))
        return ndx_fail(NDX_ERR_TYPE, "%s must be integers, not %s", name, ndx_dtype_name(x->dtype));
    if (x->ndim != 1 || x->size != count)
        return ndx_fail(NDX_ERR_VALUE, "the lengths disagree: %s must have shape (%lld,), not %s", name,
                        (long long)count, NDX_SHAPE_TEXT(x));
    x = ndx_packed(x, NDX_I64);
    return x ? ndx_integers(x) : NULL;
}

static bool refuse_position(int64_t position, int axis, int64_t length) {
    return ndx_refuse(NDX_ERR_VALUE, "index %lld is out of range for axis %d with size %lld",
                      (long long)position, axis, (long long)length);
}

/* ---- From parts ---- */

static bool fill_pointers(const ndx_csr_pattern *p, const volatile int64_t *given) {
    const int64_t entries = p->pointers[p->rows];
    for (int64_t row = 0, before = 0; row <= p->rows; row++) {
        if (!ndx_uninterrupted_at(row)) return false;
        int64_t pointer = given[row];
        if (row == 0 && pointer != 0)
            return ndx_refuse(NDX_ERR_VALUE, "indptr must start at 0, not at %lld", (long long)pointer);
        if (pointer < before)
            return ndx_refuse(NDX_ERR_VALUE, "indptr must not decrease, but %lld follows %lld",
                              (long long)pointer, (long long)before);
        p->pointers[row] = before = pointer;
    }
    return p->pointers[p->rows] == entries ||
           ndx_refuse(NDX_ERR_VALUE, "the lengths disagree: indptr ends at %lld, but data has %lld entries",
                      (long long)p->pointers[p->rows], (long long)entries);
}

static bool fill_columns(const ndx_csr_pattern *p, const volatile int64_t *given, int64_t length,
                         bool *sorted) {
    bool increasing = true;
    for (int64_t row = 0, entry = 0; row < p->rows; row++)
        for (int64_t before = -1, end = p->pointers[row + 1]; entry < end; entry++) {
            if (!ndx_uninterrupted_at(entry)) return false;
            int64_t column = given[entry];
            if (column < 0 || column >= length) return refuse_position(column, 1, length);
            increasing &= column > before;
            ndx_set_column(p, entry, before = column);
        }
    *sorted = increasing;
    return true;
}

ndx_array *ndx_csr(ndx_array *values, ndx_array *pointers, ndx_array *columns, const ndx_shape *shape) {
    if (!values || !pointers || !columns) return NULL;
    if (!check_shape(NDX_CSR, values->dtype, shape) || !check_values(values, shape, 2)) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    const volatile int64_t *starts =
        read_integers("indptr", pointers, ndx_min(shape->dims[0], INT64_MAX - 1) + 1);
    const volatile int64_t *given = starts ? read_integers("indices", columns, values->size) : NULL;
    ndx_csr_pattern p;
    ndx_array *bytes = given ? ndx_csr_new(shape->dims[0], shape->dims[1], values->size, &p) : NULL;
    bool sorted = false;
    bool ok = bytes && fill_pointers(&p, starts) && fill_columns(&p, given, shape->dims[1], &sorted);
    ndx_array *x = ndx_tmp_close(tmp, ok ? ndx_sparse_over(NDX_CSR, shape, bytes, values) : NULL);
    if (!x) return NULL;
    return sorted ? ndx_to_format(x, NDX_CSR) : ndx_from_keys(NDX_CSR, shape, ndx_keys(x), values);
}

/* Appends a digit, the position along `axis`, to each key. */
static bool extend_keys(ndx_array *keys, ndx_array *positions, int axis, int64_t length) {
    const volatile int64_t *given = read_integers("indices", positions, keys->size);
    int64_t *key = ndx_integers(keys);
    for (int64_t k = 0, count = given ? keys->size : 0; k < count; k++) {
        if (!ndx_uninterrupted_at(k)) return false;
        int64_t position = given[k];
        if (position < 0 || position >= length) return refuse_position(position, axis, length);
        key[k] = (axis ? key[k] * length : 0) + position;
    }
    return given;
}

static ndx_array *from_positions(ndx_format format, ndx_array *values, int keyed, ndx_array *const *positions,
                                 const ndx_shape *shape) {
    if (!check_shape(format, values->dtype, shape) || !check_values(values, shape, keyed)) return NULL;
    ndx_array *keys = ndx_new_integers(values->shape[0]);
    for (int axis = 0; keys && axis < keyed; axis++) {
        ndx_tmp tmp = ndx_tmp_open();
        if (!ndx_tmp_end(tmp, extend_keys(keys, positions[axis], axis, shape->dims[axis]))) return NULL;
    }
    return ndx_from_keys(format, shape, keys, values);
}

ndx_array *ndx_coo(ndx_array *values, int64_t count, ndx_array *const *coordinates, const ndx_shape *shape) {
    if (count != shape->ndim)
        return ndx_fail(NDX_ERR_VALUE, "indices must have a row for each of the %d axes, but it has %lld",
                        shape->ndim, (long long)count);
    return values ? from_positions(NDX_COO, values, shape->ndim, coordinates, shape) : NULL;
}

ndx_array *ndx_row_sparse(ndx_array *values, ndx_array *rows, const ndx_shape *shape) {
    return values && rows ? from_positions(NDX_ROW_SPARSE, values, 1, &rows, shape) : NULL;
}

ndx_array *ndx_sparse_zeros(ndx_format format, ndx_dtype dtype, const ndx_shape *shape) {
    if (!check_shape(format, dtype, shape)) return NULL;
    ndx_shape none = *shape;
    none.dims[0] = 0;
    ndx_array *values = ndx_empty(dtype, format == NDX_ROW_SPARSE ? none.ndim : 1, none.dims);
    return ndx_from_sorted(format, shape, ndx_new_integers(0), values);
}

/* ---- Conversion ---- */

static ndx_array *to_dense(ndx_array *x) {
    ndx_array *room[NDX_MAX_NDIM], *dense = ndx_draft(ndx_zeros(x->dtype, x->ndim, x->shape));
    ndx_picks picks;
    return dense && ndx_entry_picks(x, room, &picks) && ndx_scatter(dense, &picks, x->values, NDX_SCATTER_SET)
               ? dense
               : NULL;
}

/* The mask is a private copy, so that the keys are right even if another thread writes `x`. */
static ndx_array *nonzero_keys(ndx_array *x) {
    ndx_array *found = ndx_flatnonzero(ndx_copy_as(x, NDX_BOOL, 'C'));
    return ndx_packed(ndx_copy_as(found, NDX_I64, 'C'), NDX_I64);
}

static ndx_array *from_dense(ndx_array *x, ndx_format format, const ndx_shape *shape) {
    bool by_rows = format == NDX_ROW_SPARSE;
    ndx_array *keys = nonzero_keys(by_rows ? ndx_any(x, ndx_all_axes(x->ndim) - 1, false) : x);
    return keys ? ndx_from_sorted(format, shape, keys, ndx_take(by_rows ? x : ndx_ravel(x), keys, 0)) : NULL;
}

static int64_t row_size(const ndx_shape *shape) {
    return ndx_shape_size(shape->ndim - 1, shape->dims + 1, 1);
}

/* The elements of the stored rows that are not zero. */
static ndx_array *split_rows(ndx_array *x, ndx_format format, const ndx_shape *shape) {
    ndx_array *flat = ndx_ravel(x->values), *keys = nonzero_keys(flat);
    ndx_array *values = keys ? ndx_take(flat, keys, 0) : NULL;
    ndx_array *moved = values ? ndx_new_integers(keys->size) : NULL;
    if (!moved) return NULL;
    const int64_t *row = ndx_integers(x), *key = ndx_integers(keys), size = row_size(shape);
    for (int64_t k = 0; k < keys->size; k++) {
        if (!ndx_uninterrupted_at(k)) return NULL;
        ndx_integers(moved)[k] = row[key[k] / size] * size + key[k] % size;
    }
    return ndx_from_sorted(format, shape, moved, values);
}

static ndx_array *join_rows(ndx_array *x, const ndx_shape *shape) {
    const int64_t count = ndx_entry_count(x), size = row_size(shape);
    ndx_array *keys = ndx_keys(x), *rows = ndx_new_integers(count), *slots = ndx_new_integers(count);
    if (!keys || !rows || !slots) return NULL;
    ndx_shape stored = *shape;
    int64_t *row = ndx_integers(rows), last = -1;
    for (int64_t k = 0; k < count; k++) {
        if (!ndx_uninterrupted_at(k)) return NULL;
        int64_t key = ndx_integers(keys)[k];
        if (last < 0 || key - row[last] * size >= size) row[++last] = key / size;
        ndx_integers(slots)[k] = key + (last - row[last]) * size;
    }
    stored.dims[0] = last + 1;
    ndx_array *values = ndx_spread(x->values, slots, stored.dims[0] * size);
    return ndx_from_sorted(NDX_ROW_SPARSE, shape, ndx_first_integers(rows, stored.dims[0]),
                           ndx_reshape(values, stored.ndim, stored.dims, NDX_COPY_IF_NEEDED));
}

static ndx_array *convert(ndx_array *x, ndx_format format) {
    if (format == NDX_DENSE) return x->format ? to_dense(x) : ndx_copy_as(x, x->dtype, 'C');
    if (format == x->format) return ndx_sparse_with(x, ndx_copy_as(x->values, x->dtype, 'C'));
    ndx_shape shape = ndx_shape_of(x);
    if (!check_shape(format, x->dtype, &shape)) return NULL;
    if (x->format == NDX_DENSE) return from_dense(x, format, &shape);
    if (x->format == NDX_ROW_SPARSE) return split_rows(x, format, &shape);
    if (format == NDX_ROW_SPARSE) return join_rows(x, &shape);
    return ndx_from_sorted(format, &shape, ndx_keys(x), ndx_copy_as(x->values, x->dtype, 'C'));
}

ndx_array *ndx_to_format(ndx_array *x, ndx_format format) {
    if (!x) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, convert(x, format));
}

ndx_array *ndx_as_format(ndx_array *x, ndx_format format) {
    return x && x->format == format ? x : ndx_to_format(x, format);
}
