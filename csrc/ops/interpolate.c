/* A batch of points descends together, without branches, among only the samples that lie between its least
 * and its greatest. So points in order, as in resampling, take a step or two each. */
#include "ops/interpolate.h"

#include <math.h>

#include "engine/engine.h"
#include "ops/sort/team.h"

enum { BATCH = 128 };

typedef struct {
    const double *x, *places, *heights;
    int64_t count; /* of samples */
    double outside[2], *out;
} curve;

/* The last sample that is not after `x`, or else the first. */
NDX_INLINE int64_t sample_before(const curve *c, double x) {
    int64_t base = 0;
    for (int64_t left = c->count; left > 1; left -= left / 2)
        base += left / 2 & -(int64_t)(c->places[base + left / 2] <= x);
    return base;
}

/* The value where `x` is not strictly between samples j and j + 1, or one of those is infinite. */
static double irregular(const curve *c, double x, int64_t j) {
    const int64_t last = c->count - 1;
    if (x > c->places[last] || x < c->places[0]) return c->outside[x > c->places[last]];
    if (last && isnan(x)) return x;
    if (j == last || x == c->places[j]) return c->heights[j];
    const double *place = c->places + j, *height = c->heights + j;
    const double y = (height[1] - height[0]) / (place[1] - place[0]) * (x - place[1]) + height[1];
    return isnan(y) && height[0] == height[1] ? height[0] : y;
}

NDX_INLINE double value_at(const curve *c, double x, int64_t j) {
    const double *place = c->places + j, *height = c->heights + j;
    if (j + 1 < c->count && x > place[0] && x < place[1]) {
        const double y = (height[1] - height[0]) / (place[1] - place[0]) * (x - place[0]) + height[0];
        if (NDX_LIKELY(!isnan(y))) return y;
    }
    return irregular(c, x, j);
}

static void interpolate_range(void *context, int64_t from, int64_t to) {
    const curve c = *(const curve *)context;
    for (; from < to; from += BATCH) {
        const double *x = c.x + from;
        int64_t n = ndx_min(BATCH, to - from), first = 0, left = c.count, base[BATCH];
        if (n == BATCH && c.count > BATCH) {
            double least = INFINITY, greatest = -INFINITY;
            for (int i = 0; i < BATCH; i++)
                least = x[i] < least ? x[i] : least, greatest = x[i] > greatest ? x[i] : greatest;
            first = sample_before(&c, least), left = sample_before(&c, greatest) - first + 1;
        }
        for (int64_t i = 0; i < n; i++) base[i] = first;
        for (; left > 1; left -= left / 2) {
            const int64_t step = left / 2;
            for (int64_t i = 0; i < n; i++) base[i] += step & -(int64_t)(c.places[base[i] + step] <= x[i]);
        }
        for (int64_t i = 0; i < n; i++) c.out[from + i] = value_at(&c, x[i], base[i]);
    }
}

static const double *reals(ndx_array *x) {
    if (ndx_dtype_is(x->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "interp: needs real numbers, got %s", ndx_dtype_name(x->dtype));
    return (x = ndx_packed(x, NDX_F64)) ? (const double *)ndx_data(x) : NULL;
}

static ndx_array *interpolate(ndx_array *x, ndx_array *places, ndx_array *heights,
                              ndx_array *const *outside) {
    if (places->ndim != 1 || !places->size || !ndx_same_shape(places, heights))
        return ndx_fail(NDX_ERR_VALUE, "interp: the samples must be two vectors of one length, not %s and %s",
                        NDX_SHAPE_TEXT(places), NDX_SHAPE_TEXT(heights));
    curve c = {.count = places->size};
    if (!(c.x = reals(x)) || !(c.places = reals(places)) || !(c.heights = reals(heights))) return NULL;
    for (int side = 0; side < 2; side++) {
        if (outside[side] && outside[side]->ndim)
            return ndx_fail(NDX_ERR_TYPE, "interp: left and right must be numbers, not of shape %s",
                            NDX_SHAPE_TEXT(outside[side]));
        const double *value = outside[side] ? reals(outside[side]) : c.heights + side * (c.count - 1);
        if (!value) return NULL;
        c.outside[side] = *value;
    }
    ndx_array *result = ndx_mark_scalar(ndx_empty(NDX_F64, x->ndim, x->shape));
    if (!result) return NULL;
    c.out = (double *)ndx_data(result);
    const int64_t levels = 64 - __builtin_clzll((uint64_t)c.count);
    return ndx_team_each(ndx_whole_team(), interpolate_range, &c, x->size, 2 + levels) ? result : NULL;
}

ndx_array *ndx_interpolate(ndx_array *x, ndx_array *places, ndx_array *heights, ndx_array *const outside[2]) {
    if (!x || !places || !heights) return NULL;
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, interpolate(x, places, heights, outside));
}
