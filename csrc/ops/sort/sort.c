/* From arrays and axes to rows of plain memory, and back. */
#include "ops/sort.h"

#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "ops/sort/rows.h"
#include "ops/view.h"

enum { VALUES = 1, POSITIONS = 2 };

/* `sorted` has its axes in the order `turn`. Gives them their places back, lying in `order`. */
static ndx_array *turn_back(ndx_array *sorted, int ndim, const int *turn, const int *order) {
    bool in_order = true;
    for (int i = 0; i < ndim; i++) in_order &= turn[i] == (order ? order[i] : i);
    ndx_array *x = ndx_turn(sorted, turn, true);
    return !x || in_order ? x : ndx_convert(x, x->dtype, x->ndim, x->shape, order);
}

int ndx_sort_shape(const ndx_deed *deed, ndx_form *forms) {
    const ndx_array *x = deed->operands[0];
    const int64_t axis = deed->options[0], kept = deed->options[1], outputs = deed->options[2];
    int count = outputs & VALUES && ndx_form_along(forms, x->dtype, x, axis, kept);
    return count + (outputs & POSITIONS && ndx_form_along(forms + count, NDX_I64, x, axis, kept));
}

/* The detail is an ndx_row_sort that says what is wanted of each row. */
bool ndx_sort_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_array *x = deed->operands[0], **out = results->at;
    const int axis = (int)deed->options[0], outputs = (int)deed->options[2];
    ndx_row_sort sort = *(const ndx_row_sort *)deed->detail;
    int order[NDX_MAX_NDIM];
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    if (!x->strides[axis] && outputs == VALUES) /* each row repeats one element */
        return (out[0] = ndx_convert(x, x->dtype, x->ndim, x->shape, order));
    int turn[NDX_MAX_NDIM], ndim = 0;
    for (int i = 0; i < x->ndim; i++)
        if (order[i] != axis) turn[ndim++] = order[i];
    turn[ndim++] = axis;

    ndx_array *rows = ndx_packed(ndx_turn(x, turn, false), x->dtype);
    if (!rows) return false;
    int64_t shape[NDX_MAX_NDIM];
    for (int i = 0; i < ndim; i++) shape[i] = forms->shape.dims[turn[i]];
    for (int k = 0; k < results->count; k++)
        if (!(out[k] = ndx_empty(forms[k].dtype, ndim, shape))) return false;
    if (x->size && sort.kept) {
        sort.x = ndx_data(rows), sort.dtype = x->dtype, sort.fields = 1;
        sort.length = x->shape[axis], sort.rows = x->size / sort.length;
        sort.values = outputs & VALUES ? ndx_data(out[0]) : NULL;
        sort.positions = outputs & POSITIONS ? (int64_t *)ndx_data(out[outputs != POSITIONS]) : NULL;
        bool bare = outputs == VALUES && !ndx_dtype_is(x->dtype, NDX_COMPLEX);
        if (!(bare ? ndx_sort_values(&sort) : ndx_sort_positions(&sort))) return false;
    }
    for (int k = 0; k < results->count; k++)
        if (!(out[k] = turn_back(out[k], ndim, turn, !k && outputs & VALUES ? order : NULL))) return false;
    return true;
}

static ndx_results sort_axis(ndx_array *x, int axis, const ndx_row_sort *sort, int outputs) {
    bool gathers = outputs & VALUES && ndx_is_recorded(x); /* which has a gradient */
    ndx_results sorted =
        NDX_PERFORM(SORT, 1, &x, {axis, sort->kept, gathers ? POSITIONS : outputs}, .detail = sort);
    if (!gathers || !sorted.count) return sorted;
    int order[NDX_MAX_NDIM];
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    ndx_array *values = ndx_take_along_axis(x, sorted.at[0], axis);
    if (values && !(x->flags & NDX_CONTIGUOUS))
        values = ndx_convert(values, x->dtype, x->ndim, values->shape, order);
    return values ? (ndx_results){{values, sorted.at[0]}, 2} : (ndx_results){0};
}

static ndx_array *sort_fully(ndx_array *x, int axis, bool descending, int output) {
    if (!x) return NULL;
    ndx_row_sort sort = {.descending = descending, .wanted.head = x->shape[axis], .kept = x->shape[axis]};
    return sort_axis(x, axis, &sort, output).at[0];
}

ndx_array *ndx_sort(ndx_array *x, int axis, bool descending) {
    return sort_fully(x, axis, descending, VALUES);
}
ndx_array *ndx_argsort(ndx_array *x, int axis, bool descending) {
    return sort_fully(x, axis, descending, POSITIONS);
}

/* As in NumPy, an empty array takes any ranks. */
static bool read_ranks(ndx_array *kth, const ndx_array *x, int axis, ndx_wanted *wanted) {
    if (kth->dtype == NDX_BOOL)
        return ndx_refuse(NDX_ERR_VALUE, "partition: kth must be integers, not bools");
    if (!ndx_dtype_is(kth->dtype, NDX_INTEGER))
        return ndx_refuse(NDX_ERR_TYPE, "partition: kth must be integers, not %s",
                          ndx_dtype_name(kth->dtype));
    if (kth->ndim > 1)
        return ndx_refuse(NDX_ERR_VALUE, "partition: kth must be 0-d or 1-d, but has shape %s",
                          NDX_SHAPE_TEXT(kth));
    if (!x->size || !kth->size) return true;
    ndx_array *given = ndx_packed(kth, NDX_I64);
    int64_t *ranks = given ? ndx_tmp_alloc(kth->size, sizeof *ranks) : NULL, length = x->shape[axis];
    if (!ranks) return false;
    memcpy(ranks, ndx_data(given), kth->size * sizeof *ranks);
    for (int64_t i = 0; i < kth->size; i++) {
        if (ranks[i] < (kth->dtype == NDX_U64 ? 0 : -length) || ranks[i] >= length)
            return ndx_refuse(NDX_ERR_VALUE,
                              "partition: kth %lld is out of bounds for an axis of length %lld",
                              (long long)ranks[i], (long long)length);
        if (ranks[i] < 0) ranks[i] += length;
    }
    ndx_sort_kernels_for(8)->sort(ranks, ndx_segment_of(0, kth->size, 8), &(ndx_wanted){.head = kth->size});
    *wanted = (ndx_wanted){0, ranks, kth->size};
    return true;
}

static ndx_array *sort_partly(ndx_array *x, ndx_array *kth, int axis, int output) {
    if (!x || !kth) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_row_sort sort = {.kept = x->shape[axis]};
    bool ok = read_ranks(kth, x, axis, &sort.wanted);
    return ndx_tmp_close(tmp, ok ? sort_axis(x, axis, &sort, output).at[0] : NULL);
}

ndx_array *ndx_partition(ndx_array *x, ndx_array *kth, int axis) { return sort_partly(x, kth, axis, VALUES); }
ndx_array *ndx_argpartition(ndx_array *x, ndx_array *kth, int axis) {
    return sort_partly(x, kth, axis, POSITIONS);
}

ndx_results ndx_top_k(ndx_array *x, int64_t k, int axis, bool largest) {
    if (x && (k < 0 || k > x->shape[axis]))
        x = ndx_fail(NDX_ERR_VALUE, "top_k: k must be from 0 to the axis's length, %lld, but is %lld",
                     (long long)x->shape[axis], (long long)k);
    return sort_axis(x, axis, &(ndx_row_sort){.descending = largest, .wanted.head = k, .kept = k},
                     VALUES | POSITIONS);
}

ndx_array *ndx_argsort_rows(ndx_array *x) {
    if (!x) return NULL;
    int64_t n = x->shape[0];
    if (!x->size) return ndx_iota(n);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *columns = ndx_packed(ndx_matrix_transpose(x), x->dtype);
    ndx_array *order = columns ? ndx_empty(NDX_I64, 1, &n) : NULL;
    if (!order) return ndx_tmp_close(tmp, NULL);
    ndx_row_sort sort = {
        ndx_data(columns),     x->dtype,         .rows = 1, .length = n,
        .fields = x->shape[1], .wanted.head = n, .kept = n, .positions = (int64_t *)ndx_data(order)};
    return ndx_tmp_close(tmp, ndx_sort_positions(&sort) ? order : NULL);
}
