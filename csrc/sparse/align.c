#include "sparse/align.h"

#include "base/host.h"
#include "base/pool.h"
#include "engine/engine.h"
#include "ops/creation.h"
#include "ops/index/mask.h"
#include "ops/view.h"

/* A pattern of any format, as rows of increasing columns. Keys are the wide columns of a single row. */
typedef struct {
    ndx_array *holder; /* whose storage it lies in */
    int64_t entries;
    int64_t ends[2]; /* the pointers of that single row */
} pattern;

static ndx_csr_pattern as_rows(pattern *p, const ndx_array *like) {
    if (like->format == NDX_CSR) return ndx_csr_open(p->holder, like->shape[0], like->shape[1]);
    p->ends[0] = 0, p->ends[1] = p->entries;
    return (ndx_csr_pattern){1, p->ends, ndx_data(p->holder), true};
}

static ndx_array *new_holder(const ndx_array *like, int64_t entries) {
    if (like->format != NDX_CSR) return ndx_new_integers(entries);
    return ndx_csr_new(like->shape[0], like->shape[1], entries, &(ndx_csr_pattern){0});
}

/* Merges `a` and `b` into `to`, and returns how many entries that makes, or -1 after Ctrl-C. In a union, each
 * side gets a flag for each merged entry: whether it has it. In an intersection, it gets one for each of its
 * own: whether it is kept.
 *
 * Only the end of a row is a branch to mispredict. So the loop reads one column past the end of a side, and a
 * store that should not happen is overwritten by a later one or goes into the slack. */
NDX_INLINE int64_t merge_as(bool intersects, bool wide, ndx_csr_pattern a, ndx_csr_pattern b,
                            ndx_csr_pattern to, bool *a_flags, bool *b_flags) {
    a.wide = b.wide = to.wide = wide;
    int64_t i = 0, j = 0, count = 0;
    for (int64_t row = 0, turn = 0; row < to.rows; row++) {
        if (!ndx_uninterrupted_at(row)) return -1;
        to.pointers[row] = count;
        for (const int64_t a_end = a.pointers[row + 1], b_end = b.pointers[row + 1]; i + j < a_end + b_end;) {
            if (!ndx_uninterrupted_at(turn++)) return -1;
            /* A side that has ended reads as the greatest number, which is no column. */
            const uint64_t x = (uint64_t)(ndx_column(&a, i) | -(int64_t)(i == a_end));
            const uint64_t y = (uint64_t)(ndx_column(&b, j) | -(int64_t)(j == b_end));
            ndx_set_column(&to, count, (int64_t)(x < y ? x : y));
            if (intersects)
                count += a_flags[i] = b_flags[j] = x == y;
            else
                a_flags[count] = x <= y, b_flags[count++] = y <= x;
            i += x <= y, j += y <= x;
        }
    }
    return to.pointers[to.rows] = count;
}

static int64_t merge_rows(bool intersects, ndx_csr_pattern a, ndx_csr_pattern b, ndx_csr_pattern to,
                          bool *a_flags, bool *b_flags) {
    if (to.wide)
        return intersects ? merge_as(true, true, a, b, to, a_flags, b_flags)
                          : merge_as(false, true, a, b, to, a_flags, b_flags);
    return intersects ? merge_as(true, false, a, b, to, a_flags, b_flags)
                      : merge_as(false, false, a, b, to, a_flags, b_flags);
}

/* Merges the pattern of `x` into `common`, which has its format, and makes the flags of both. */
static bool merge(bool intersects, pattern *common, ndx_array *x, ndx_array *flags[2]) {
    pattern sides[] = {*common, {x, .entries = ndx_entry_count(x)}};
    const int64_t m = sides[0].entries, n = sides[1].entries, most = intersects ? ndx_min(m, n) : m + n;
    *common = (pattern){new_holder(x, most), .entries = most};
    for (int side = 0; side < 2; side++)
        flags[side] = ndx_empty(NDX_BOOL, 1, intersects ? &sides[side].entries : &most);
    if (!common->holder || !flags[0] || !flags[1]) return false;
    const int64_t count =
        merge_rows(intersects, as_rows(&sides[0], x), as_rows(&sides[1], x), as_rows(common, x),
                   (bool *)ndx_data(flags[0]), (bool *)ndx_data(flags[1]));
    if (count < 0 || count == most) return count >= 0;

    /* The columns come last, so a pattern with fewer is the start of this one. */
    ndx_array *exact = new_holder(x, count);
    if (!exact || !ndx_parallel_copy(ndx_data(exact), ndx_data(common->holder), ndx_nbytes(exact)))
        return false;
    *common = (pattern){exact, .entries = count};
    for (int side = 0; side < 2 && !intersects; side++) flags[side] = ndx_slice(flags[side], 0, 0, count, 1);
    return flags[0] && flags[1];
}

/* The values of one side, for the `count` merged entries. */
static ndx_array *move_values(bool intersects, ndx_array *values, ndx_array *flags, int64_t count) {
    if (!values || values->shape[0] == count) return values;
    if (intersects) return ndx_compress(values, 0, flags);
    ndx_shape shape = ndx_shape_of(values);
    shape.dims[0] = count;
    ndx_array *all = ndx_draft(ndx_zeros(values->dtype, shape.ndim, shape.dims));
    return ndx_assign_masked(all, 0, flags, values) ? all : NULL;
}

/* Unlike a conversion, it shares the values where it can. */
static ndx_array *in_format(ndx_array *x, ndx_format format, const ndx_shape *shape) {
    if (x->format == format || x->format == NDX_ROW_SPARSE) return ndx_as_format(x, format);
    return ndx_from_sorted(format, shape, ndx_keys(x), x->values);
}

ndx_array *ndx_sparse_align(int arity, ndx_array **args, ndx_array *first, bool intersects) {
    ndx_format format = first->format;
    bool aligned = true;
    for (int k = 0; k < arity; k++) {
        if (!args[k]->format) continue;
        aligned &= args[k]->storage == first->storage && args[k]->format == first->format;
        if (format == NDX_ROW_SPARSE) format = args[k]->format;
    }
    if (aligned) return first;

    const ndx_shape shape = ndx_shape_of(first);
    ndx_array *values[NDX_MAX_ARITY] = {0}, *flags[2], *model = NULL;
    pattern common = {0};
    for (int k = 0; k < arity; k++) {
        if (!args[k]->format) continue;
        ndx_array *x = in_format(args[k], format, &shape);
        if (!x) return NULL;
        values[k] = x->values;
        if (!common.holder) {
            common = (pattern){x, .entries = ndx_entry_count(x)};
            continue;
        }
        if (!merge(intersects, &common, x, flags)) return NULL;
        for (int j = 0; j <= k; j++)
            values[j] = move_values(intersects, values[j], flags[j == k], common.entries);
    }
    for (int k = 0; k < arity; k++)
        if (args[k]->format && !(args[k] = model = ndx_sparse_over(format, &shape, common.holder, values[k])))
            return NULL;
    return model;
}
