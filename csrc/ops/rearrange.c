#include "ops/rearrange.h"

#include <inttypes.h>

#include "base/host.h"
#include "ops/elementwise.h"
#include "ops/index/take.h"
#include "engine/tape.h"
#include "ops/join.h"
#include "ops/view.h"

/* ---- roll ---- */

/* Each shifted axis is a join of two slices. The outermost comes first, as a tile seldom meets its seam. */
ndx_array *ndx_roll(ndx_array *x, const int64_t *shifts) {
    if (!x) return NULL;
    int order[NDX_MAX_NDIM];
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    ndx_array *rolled = x;
    for (int k = 0; rolled && x->size && k < x->ndim; k++) {
        int axis = order[k];
        int64_t length = x->shape[axis], tail = shifts[axis] % length;
        if (tail < 0) tail += length;
        if (!tail) continue;
        ndx_array *before = rolled, *bare = ndx_is_recorded(before) ? ndx_detached(before) : before;
        ndx_array *parts[] = {ndx_slice(bare, axis, length - tail, tail, 1),
                              ndx_slice(bare, axis, 0, length - tail, 1)};
        rolled = ndx_record(ndx_concat_in_order(2, parts, axis, order),
                            &(ndx_deed){NDX_BY_ROLL, 1, &before, {axis, tail}, .keeps = 0});
    }
    return rolled == x ? ndx_convert(x, x->dtype, x->ndim, x->shape, order) : rolled;
}

/* ---- tile and repeat ---- */

/* A copy in which each axis comes `counts` times: as a whole, or element by element. Either is a broadcast
 * along a new axis beside it. `x` counts as having `ndim` axes, with new ones first. */
static ndx_array *multiply_axes(const char *name, ndx_array *x, int ndim, const int64_t *counts, bool whole) {
    int64_t result[NDX_MAX_NDIM] = {0}, shape[2 * NDX_MAX_NDIM], strides[2 * NDX_MAX_NDIM];
    assert(ndim >= 0 && ndim <= NDX_MAX_NDIM);
    for (int axis = 0; axis < ndim; axis++) {
        int own = axis - (ndim - x->ndim), original = 2 * axis + whole, copies = 2 * axis + !whole;
        shape[original] = own < 0 ? 1 : x->shape[own], strides[original] = own < 0 ? 0 : x->strides[own];
        shape[copies] = counts[axis], strides[copies] = 0;
        if (counts[axis] < 0)
            return ndx_fail(NDX_ERR_VALUE, "%s: a count is negative: %" PRId64, name, counts[axis]);
        if (__builtin_mul_overflow(shape[original], counts[axis], &result[axis]))
            return ndx_fail(NDX_ERR_VALUE, "%s: the result is too big", name);
    }
    int64_t size = ndx_shape_size(ndim, result, ndx_itemsize(x->dtype));
    if (size <= 0) return size < 0 ? NULL : ndx_empty(x->dtype, ndim, result);
    int kept = 0;
    for (int axis = 0; axis < 2 * ndim; axis++)
        if (shape[axis] > 1) shape[kept] = shape[axis], strides[kept++] = strides[axis];
    if (ndx_shape_size(kept, shape, 1) < 0) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    ndx_array *spread = ndx_convert(ndx_strided(x, 0, kept, shape, strides), x->dtype, kept, shape, NULL);
    return ndx_tmp_close(tmp, ndx_reshape(spread, ndim, result, NDX_COPY_IF_NEEDED));
}

ndx_array *ndx_tile(ndx_array *x, const ndx_shape *counts) {
    if (!x) return NULL;
    int64_t all[NDX_MAX_NDIM];
    int ndim = (int)ndx_max(x->ndim, counts->ndim), missing = ndim - counts->ndim;
    for (int axis = 0; axis < ndim; axis++) all[axis] = axis < missing ? 1 : counts->dims[axis - missing];
    /* A few copies of each row are quicker joined than read as rows of two or three. But their gradients
     * would add up in another order. */
    assert(ndim >= 0 && ndim <= NDX_MAX_NDIM);
    const int64_t copies = ndim ? all[ndim - 1] : 0;
    if (x->ndim == ndim && ndim > 1 && copies > 1 && copies <= 3 && !ndx_is_small(x->size) &&
        !ndx_is_recorded(x)) {
        int order[NDX_MAX_NDIM];
        bool done = true;
        all[ndim - 1] = 1;
        for (int axis = 0; axis < ndim; axis++) order[axis] = axis, done &= all[axis] == 1;
        x = ndx_concat_in_order(copies, (ndx_array *[]){x, x, x}, ndim - 1, order);
        if (!x || done) return x;
    }
    return multiply_axes("tile", x, ndim, all, true);
}

/* Position i, counts[i] times, for each i. */
static ndx_array *repeated_positions(const int64_t *counts, int64_t n) {
    enum { AHEAD = 4 };
    int64_t total = 0;
    for (int64_t i = 0; i < n; i++) {
        if (!ndx_uninterrupted_at(i)) return NULL;
        if (counts[i] < 0) return ndx_fail(NDX_ERR_VALUE, "repeat: a count is negative: %" PRId64, counts[i]);
        if (__builtin_add_overflow(total, counts[i], &total))
            return ndx_fail(NDX_ERR_VALUE, "repeat: the result is too big");
    }
    ndx_array *positions = ndx_empty(NDX_I64, 1, &total);
    if (!positions || total == 0) return positions;
    /* The first few copies are written whatever the count, into the slack at worst, as small counts would
     * defeat the branch predictor. The counts may have changed since they were summed. */
    int64_t *out = (int64_t *)ndx_data(positions), done = 0;
    for (int64_t i = 0; i < n; i++) {
        int64_t count = ndx_max(0, ndx_min(__atomic_load_n(&counts[i], __ATOMIC_RELAXED), total - done));
        for (int k = 0; k < AHEAD; k++) out[done + k] = i;
        for (int64_t k = AHEAD; k < count; k++) {
            if (!ndx_uninterrupted_at(done + k)) return NULL;
            out[done + k] = i;
        }
        if (!ndx_uninterrupted_at(i)) return NULL;
        done += count;
    }
    while (done < total) out[done++] = 0;
    return positions;
}

static ndx_array *repeat(ndx_array *x, ndx_array *counts, int axis) {
    if (!ndx_dtype_is(counts->dtype, NDX_BITS) && counts->size > 0)
        return ndx_fail(NDX_ERR_TYPE, "repeat: the counts must be integers, not %s",
                        ndx_dtype_name(counts->dtype));
    if (counts->ndim > 1 || (counts->size != 1 && counts->size != x->shape[axis]))
        return ndx_fail(NDX_ERR_VALUE, "repeat: counts of shape %s do not fit an axis of length %" PRId64,
                        NDX_SHAPE_TEXT(counts), x->shape[axis]);
    if (!(counts = ndx_packed(counts, NDX_I64))) return NULL;
    const int64_t *each = (const int64_t *)ndx_data(counts);
    if (counts->size != 1) return ndx_take(x, repeated_positions(each, counts->size), axis);
    int64_t all[NDX_MAX_NDIM];
    for (int k = 0; k < x->ndim; k++) all[k] = k == axis ? *each : 1;
    return multiply_axes("repeat", x, x->ndim, all, false);
}

ndx_array *ndx_repeat(ndx_array *x, ndx_array *counts, int axis) {
    if (!x || !counts) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, repeat(x, counts, axis));
}
