/* Binary search on keys. A batch of values descends together, without branches, so that the loads of their
 * probes overlap. The searched array is turned into keys beforehand only if there are enough values to
 * pay for that; otherwise each probe is, and a search takes logarithmic time. */
#include "ops/sets.h"

#include "base/bulk.h"
#include "base/host.h"
#include "ops/elementwise.h"
#include "ops/index/mask.h"
#include "ops/sort.h"
#include "ops/sort/rows.h"
#include "ops/sort/team.h"
#include "ops/view.h"

enum { BATCH = NDX_WHOLE, FEW_MEMBERS = 12 };
typedef int64_t batch[NDX_MAX_DIGITS][BATCH];

typedef enum { LEFT, RIGHT, PRESENCE } question;

typedef struct {
    const ndx_array *x; /* not empty */
    const int64_t *sorter;
    int64_t *keys; /* of `x`, or NULL */
    const ndx_array *values;
    int digits;
    question asked;
    char *out;
    _Atomic bool bad_sorter;
} search;

/* The keys of `n` elements of x in the dtype of the values. */
static void encode_items(const search *s, int64_t *keys, int64_t stride, const int64_t *positions,
                         int64_t n) {
    _Alignas(16) char items[BATCH * NDX_MAX_ITEMSIZE], cast[BATCH * NDX_MAX_ITEMSIZE];
    ndx_dtype from = s->x->dtype, to = s->values->dtype;
    ndx_gather_items(items, ndx_data(s->x), s->x->strides[0], positions, n, ndx_itemsize(from));
    if (from != to) ndx_cast_kernels[from][to](cast, (const void *[]){items}, 0, n);
    ndx_encode_digits(keys, stride, from == to ? items : cast, n, to, false);
}

/* Digit d of the key at the sorted position base[i] + step goes to keys[d * stride + i]. */
static void encode_sorted(search *s, int64_t *keys, int64_t stride, const int64_t *base, int64_t step,
                          int64_t n) {
    int64_t positions[BATCH];
    for (int64_t i = 0; i < n; i++) {
        positions[i] = s->sorter ? ((const volatile int64_t *)s->sorter)[base[i] + step] : base[i] + step;
        if (NDX_UNLIKELY((uint64_t)positions[i] >= (uint64_t)s->x->size)) {
            s->bad_sorter = true;
            positions[i] = 0;
        }
    }
    encode_items(s, keys, stride, positions, n);
}

static void encode_range(void *context, int64_t from, int64_t to) {
    search *s = context;
    int64_t steps[BATCH];
    for (int i = 0; i < BATCH; i++) steps[i] = i;
    for (; from < to; from += BATCH)
        encode_sorted(s, s->keys + from, s->x->size, steps, from, ndx_min(BATCH, to - from));
}

/* Compares the element at each base[i] + step with value i: -1, 0 or 1. */
static void compare(search *s, batch values, const int64_t *base, int64_t step, int64_t n, int *signs) {
    assert(s->digits >= 1);
    batch probes;
    if (!s->keys) encode_sorted(s, probes[0], BATCH, base, step, n);
    for (int d = 0; d < s->digits; d++)
        for (int64_t i = 0; i < n; i++) {
            int64_t key = s->keys ? s->keys[d * s->x->size + base[i] + step] : probes[d][i];
            int sign = (key > values[d][i]) - (key < values[d][i]);
            signs[i] = d && signs[i] ? signs[i] : sign;
        }
}

/* Moves each base on by `step` if the element there comes before value i. */
static void advance(search *s, batch values, int64_t *base, int64_t step, int64_t n) {
    if (s->keys && s->digits == 1) {
        const int64_t *keys = s->keys + step;
        if (s->asked == LEFT)
            for (int64_t i = 0; i < n; i++) base[i] += step & -(int64_t)(keys[base[i]] < values[0][i]);
        else
            for (int64_t i = 0; i < n; i++) base[i] += step & -(int64_t)(keys[base[i]] <= values[0][i]);
        return;
    }
    int signs[BATCH], limit = s->asked != LEFT;
    compare(s, values, base, step, n, signs);
    for (int64_t i = 0; i < n; i++) base[i] += step & -(int64_t)(signs[i] < limit);
}

static void search_range(void *context, int64_t from, int64_t to) {
    search *s = context;
    for (ndx_dtype dtype = s->values->dtype; from < to; from += BATCH) {
        int64_t n = ndx_min(BATCH, to - from), base[BATCH] = {0};
        batch values;
        ndx_encode_digits(values[0], BATCH, ndx_data(s->values) + from * ndx_itemsize(dtype), n, dtype,
                          false);
        for (int64_t left = s->x->size; left > 1; left -= left / 2) advance(s, values, base, left / 2, n);
        int signs[BATCH], limit = s->asked != LEFT;
        compare(s, values, base, 0, n, signs);
        if (s->asked == PRESENCE)
            for (int64_t i = 0; i < n; i++) s->out[from + i] = signs[i] == 0;
        else
            for (int64_t i = 0; i < n; i++) ((int64_t *)s->out)[from + i] = base[i] + (signs[i] < limit);
    }
}

static ndx_array *look_up(ndx_array *x, ndx_array *values, question asked, const int64_t *sorter) {
    if (!x || !values) return NULL;
    values = ndx_packed(values, ndx_promote(x->dtype, values->dtype));
    x = values ? ndx_readable(x) : NULL;
    ndx_array *out =
        x ? ndx_empty(asked == PRESENCE ? NDX_BOOL : NDX_I64, values->ndim, values->shape) : NULL;
    if (!out) return NULL;
    if (!x->size) return memset(ndx_data(out), 0, ndx_nbytes(out)), out;
    search s = {x, sorter, NULL, values, ndx_key_digits(values->dtype), asked, ndx_data(out), false};
    if (values->size >= x->size / 8) {
        s.keys = ndx_tmp_alloc(x->size, s.digits * sizeof *s.keys);
        if (!s.keys || !ndx_team_each(ndx_whole_team(), encode_range, &s, x->size, 2)) return NULL;
    }
    int64_t levels = 64 - __builtin_clzll(x->size);
    if (!ndx_team_each(ndx_whole_team(), search_range, &s, values->size, 2 + levels)) return NULL;
    return s.bad_sorter ? ndx_fail(NDX_ERR_VALUE, "searchsorted: a position in sorter is out of range") : out;
}

ndx_array *ndx_searchsorted(ndx_array *x, ndx_array *values, bool right, ndx_array *const *sorter) {
    if (!x || (sorter && !*sorter)) return NULL;
    if (x->ndim != 1)
        return ndx_fail(NDX_ERR_VALUE, "searchsorted: the sorted array must be 1-d, but has shape %s",
                        NDX_SHAPE_TEXT(x));
    if (sorter && ((*sorter)->ndim != 1 || !ndx_dtype_is((*sorter)->dtype, NDX_INTEGER)))
        return ndx_fail(NDX_ERR_TYPE, "searchsorted: sorter must be a 1-d array of integers");
    if (sorter && (*sorter)->size != x->size)
        return ndx_fail(NDX_ERR_VALUE, "searchsorted: sorter has %lld positions for %lld elements",
                        (long long)(*sorter)->size, (long long)x->size);
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *order = sorter ? ndx_packed(*sorter, NDX_I64) : NULL;
    if (sorter && !order) return ndx_tmp_close(tmp, NULL);
    return ndx_tmp_close(tmp, ndx_mark_scalar(look_up(x, values, right ? RIGHT : LEFT,
                                                      order ? (int64_t *)ndx_data(order) : NULL)));
}

/* ---- Membership ---- */

/* A byte for each key from `low` on, and one more, false, for all other keys. */
typedef struct {
    const ndx_array *x;
    const char *present;
    uint64_t low, size;
    char *out;
} table;

static void read_table(void *context, int64_t from, int64_t to) {
    table t = *(table *)context;
    int64_t keys[4 * BATCH];
    for (; from < to; from += NDX_COUNT(keys)) {
        int64_t n = ndx_min(NDX_COUNT(keys), to - from);
        ndx_encode_digits(keys, 0, ndx_data(t.x) + from * ndx_itemsize(t.x->dtype), n, t.x->dtype, false);
        for (int64_t i = 0; i < n; i++)
            t.out[from + i] = t.present[keys[i] - t.low < t.size ? keys[i] - t.low : t.size];
    }
}

static bool encode_members(const ndx_array *members, int64_t *keys, ndx_bounds *bounds) {
    *bounds = (ndx_bounds){INT64_MAX, INT64_MIN};
    for (int64_t done = 0, n; done < members->size; done += n) {
        if (done && !ndx_uninterrupted()) return false;
        n = ndx_min(NDX_STRETCH / 4, members->size - done);
        ndx_encode_digits(keys + done, 0, ndx_data(members) + done * ndx_itemsize(members->dtype), n,
                          members->dtype, false);
        ndx_bounds found = ndx_key_kernels_for(8)->bounds(keys + done, n);
        *bounds = (ndx_bounds){ndx_min(bounds->low, found.low), ndx_max(bounds->high, found.high)};
    }
    return true;
}

/* Keys that lie close together are looked up in a table, and others in sorted order. */
static ndx_array *find_members(ndx_array *x, ndx_array *members, ndx_dtype dtype) {
    x = ndx_packed(x, dtype);
    members = x ? ndx_packed(ndx_ravel(members), dtype) : NULL;
    if (!members) return NULL;
    if (members->size && ndx_dtype_is(dtype, NDX_BITS)) {
        int64_t *keys = ndx_tmp_alloc(members->size, sizeof *keys);
        ndx_bounds bounds;
        if (!keys || !encode_members(members, keys, &bounds)) return NULL;
        uint64_t spread = (uint64_t)bounds.high - (uint64_t)bounds.low;
        if (spread / 8 < (uint64_t)(x->size + members->size)) {
            char *present = ndx_tmp_alloc((int64_t)spread + 2, 1);
            ndx_array *out = present ? ndx_empty(NDX_BOOL, x->ndim, x->shape) : NULL;
            if (!out || !ndx_parallel_copy(present, NULL, (int64_t)spread + 2)) return NULL;
            for (int64_t i = 0; i < members->size; i++) {
                if (!ndx_uninterrupted_at(i)) return NULL;
                present[keys[i] - bounds.low] = 1;
            }
            table t = {x, present, bounds.low, spread + 1, ndx_data(out)};
            return ndx_team_each(ndx_whole_team(), read_table, &t, x->size, 2) ? out : NULL;
        }
    }
    return look_up(ndx_sort(members, 0, false), x, PRESENCE, NULL);
}

/* A few members are quicker compared with one by one, in a formula. */
static ndx_array *equals_any(ndx_array *x, ndx_array *members) {
    ndx_array *found = NULL;
    members = ndx_packed(ndx_ravel(members), members->dtype);
    for (int64_t k = 0; members && k < members->size; k++) {
        ndx_array *equal = ndx_equal(x, ndx_select(members, 0, k));
        found = k ? ndx_logical_or(found, equal) : equal;
    }
    return found;
}

ndx_array *ndx_isin(ndx_array *x, ndx_array *members) {
    if (!x || !members) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    if (members->size && members->size <= FEW_MEMBERS && x->ndim && x->flags & NDX_CONTIGUOUS &&
        !ndx_is_small(x->size) && ndx_dtype_is(x->dtype, NDX_INEXACT))
        return ndx_tmp_close(tmp, equals_any(x, members));
    if (ndx_dtype_is(x->dtype, NDX_BITS) && ndx_dtype_is(members->dtype, NDX_BITS) &&
        !ndx_is_small(x->size) && ndx_itemsize(x->dtype) < ndx_itemsize(members->dtype) &&
        members->size < x->size) {
        /* Only the members that fit can be met, so `x` need not be widened. */
        ndx_array *narrow = ndx_astype(members = ndx_ravel(members), x->dtype),
                  *fits = ndx_equal(narrow, members);
        if (!fits || !(members = ndx_compress(narrow, 0, fits))) return ndx_tmp_close(tmp, NULL);
    }
    ndx_dtype dtype = ndx_promote(x->dtype, members->dtype);
    ndx_array *found;
    if (!ndx_dtype_is(dtype, NDX_INEXACT)) {
        found = find_members(x, members, dtype);
    } else if (ndx_dtype_is(x->dtype, NDX_INTEGER) && ndx_dtype_is(members->dtype, NDX_INTEGER)) {
        /* A signed and an unsigned integer are equal if their bits are, and the top one is clear. */
        x = ndx_astype(x, NDX_I64);
        found = find_members(x, members, NDX_I64);
        found = ndx_logical_and(found, ndx_greater_equal(x, ndx_int(0)));
    } else {
        found = find_members(x, members, dtype);
        found = ndx_logical_and(found, ndx_equal(x, x)); /* NaNs share a key, but equal nothing */
    }
    /* NumPy gives a 0-d array here, never a scalar. */
    return ndx_tmp_close(tmp, found && !found->ndim ? ndx_reshape(found, 0, found->shape, NDX_COPY_IF_NEEDED)
                                                    : found);
}
