/* Distinct values, as the runs of a sorted copy. */
#include "ops/sets.h"

#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/index/mask.h"
#include "ops/index/take.h"
#include "ops/join.h"
#include "ops/reduce.h"
#include "ops/scan.h"
#include "ops/sort.h"
#include "ops/view.h"

static ndx_array *without_first(ndx_array *x) {
    return x ? ndx_slice(x, 0, x->shape[0] > 1, ndx_max(x->shape[0] - 1, 0), 1) : NULL;
}
static ndx_array *without_last(ndx_array *x) {
    return x ? ndx_slice(x, 0, 0, ndx_max(x->shape[0] - 1, 0), 1) : NULL;
}

static ndx_array *joined(ndx_array *front, ndx_array *back) {
    return front && back ? ndx_concat(2, (ndx_array *[]){front, back}, 0, NDX_NO_DTYPE) : NULL;
}

/* Whether each element or row differs from the one before it, as the first does. */
static ndx_array *run_starts(ndx_array *sorted, bool equal_nan) {
    if (!sorted) return NULL;
    ndx_array *before = without_last(sorted), *differs = ndx_not_equal(without_first(sorted), before);
    if (sorted->ndim == 2)
        differs = ndx_any(differs, ndx_axis_bit(1), false);
    else if (equal_nan && ndx_dtype_is(sorted->dtype, NDX_INEXACT))
        differs = ndx_logical_and(differs, ndx_equal(before, before));
    return joined(ndx_full(NDX_BOOL, 1, &(int64_t){sorted->shape[0] > 0}, ndx_int(1)), differs);
}

static ndx_array *run_of_each(ndx_array *starts, ndx_array *order) {
    ndx_array *inverse = starts ? ndx_draft(ndx_empty(NDX_I64, 1, starts->shape)) : NULL;
    if (!inverse || !inverse->size) return inverse;
    ndx_array *runs = ndx_cumulative(without_first(starts), 0, NDX_I64, true, false);
    return runs && ndx_put(inverse, order, runs) ? inverse : NULL;
}

static ndx_array *run_lengths(ndx_array *starts) {
    if (!starts) return NULL;
    ndx_array *edges =
        joined(ndx_flatnonzero(starts), ndx_full(NDX_I64, 1, &(int64_t){1}, ndx_int(starts->size)));
    return ndx_subtract(without_first(edges), without_last(edges));
}

int ndx_unique(ndx_array *x, bool equal_nan, const bool wanted[NDX_UNIQUE_RESULTS], ndx_array **results) {
    if (!x) return 0;
    if (x->ndim != 1 && x->ndim != 2)
        return ndx_refuse(NDX_ERR_VALUE, "unique: needs a vector or a matrix, got shape %s",
                          NDX_SHAPE_TEXT(x));
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *order = NULL, *sorted;
    if (x->ndim == 2 || wanted[NDX_UNIQUE_FIRST] || wanted[NDX_UNIQUE_INVERSE]) {
        order = x->ndim == 2 ? ndx_argsort_rows(x) : ndx_argsort(x, 0, false);
        sorted = ndx_take(x, order, 0);
    } else {
        sorted = ndx_sort(x, 0, false);
    }
    ndx_array *starts = run_starts(sorted, equal_nan);
    int count = 0;
    results[count++] = ndx_compress(sorted, 0, starts);
    if (wanted[NDX_UNIQUE_FIRST]) results[count++] = ndx_compress(order, 0, starts);
    if (wanted[NDX_UNIQUE_INVERSE]) results[count++] = run_of_each(starts, order);
    if (wanted[NDX_UNIQUE_COUNTS]) results[count++] = run_lengths(starts);
    return ndx_tmp_close_all(tmp, count, results) ? count : 0;
}
