#include "autograd/windows.h"

#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/view.h"

/* A view whose gradient is the contraction of `g` and `weights`. Its axes are a stack, then the places of the
 * windows, then the taps within one. `g` has the stack, the places and some channels; `weights` the stack,
 * the channels and the taps. */
typedef struct {
    int stacked, places, channels;
    ndx_shape shape;
    int64_t offset, strides[NDX_MAX_NDIM];
    ndx_array *g, *weights;
} convolution;

static int first_tap(const convolution *c) { return c->stacked + c->places; }
static int axis_in_weights(const convolution *c, int tap) { return tap - c->places + c->channels; }

/* How many places along one axis a step to the next tap goes; or 0 if the two do not overlap, or if the
 * margins would cost more than they save. */
static int64_t reach(const convolution *c, int place, int tap) {
    enum { FEW_PLACES = 32 };
    const int64_t step = c->strides[place], count = c->shape.dims[place], taps = c->shape.dims[tap];
    const int64_t ratio = step && c->strides[tap] % step == 0 ? c->strides[tap] / step : 0;
    return taps > 1 && ratio > 0 && ratio < count && (count > FEW_PLACES || ratio * (taps - 1) <= 2 * count)
               ? ratio
               : 0;
}

/* Keeps the taps from `first` on, `step` apart. */
static convolution some_taps(convolution c, int tap, int64_t first, int64_t step) {
    const int64_t count = step < 0 ? first + 1 : ndx_ceil_div(c.shape.dims[tap] - first, step);
    c.offset += first * c.strides[tap], c.strides[tap] *= step, c.shape.dims[tap] = count;
    c.weights = c.weights ? ndx_slice(c.weights, axis_in_weights(&c, tap), first, count, step) : NULL;
    return c;
}

/* Each axis of taps that runs along an axis of places becomes one of channels: the taps of windows on `g`. */
static bool add_product(convolution c, ndx_dtype dtype, ndx_total *image) {
    int64_t margins[NDX_MAX_NDIM] = {0}, ratios[NDX_MAX_NDIM];
    int along[NDX_MAX_NDIM], moved = 0;
    for (int tap = first_tap(&c); tap < c.shape.ndim && c.g->ndim + moved < NDX_MAX_NDIM; tap++) {
        int place = c.stacked;
        while (place < first_tap(&c) && (margins[place] || !reach(&c, place, tap))) place++;
        if (place == first_tap(&c)) continue;
        along[moved] = place, ratios[moved] = reach(&c, place, tap);
        c.shape.dims[place] += margins[place] = ratios[moved++] * (c.shape.dims[tap] - 1);
        const int axis = axis_in_weights(&c, tap);
        c.weights = ndx_moveaxis(ndx_flip(c.weights, ndx_axis_bit(axis)), axis, c.stacked + c.channels++);
        if (!c.weights) return false;
        for (int next = tap--; ++next < c.shape.ndim;)
            c.shape.dims[next - 1] = c.shape.dims[next], c.strides[next - 1] = c.strides[next];
        c.shape.ndim--;
    }
    ndx_array *g = c.g;
    if (moved) {
        g = ndx_pad(g, margins, margins, NDX_PAD_CONSTANT, ndx_int(0));
        if (!g || !(g = ndx_convert(g, g->dtype, g->ndim, g->shape, NULL))) return false;
        ndx_shape shape = ndx_shape_of(g);
        int64_t strides[NDX_MAX_NDIM];
        memcpy(strides, g->strides, (size_t)g->ndim * sizeof(int64_t));
        for (int k = 0; k < moved; k++) {
            shape.dims[along[k]] -= margins[along[k]];
            shape.dims[shape.ndim] = margins[along[k]] / ratios[k] + 1;
            strides[shape.ndim++] = ratios[k] * g->strides[along[k]];
        }
        g = ndx_strided(g, 0, shape.ndim, shape.dims, strides);
    }
    g = ndx_contract(g, c.weights, c.stacked, c.channels);
    ndx_array *view = ndx_layout_husk(c.offset, dtype, c.shape.ndim, c.shape.dims, c.strides);
    g = ndx_astype(ndx_dtype_is(dtype, NDX_COMPLEX) ? g : ndx_real(g), dtype);
    return g && view && ndx_total_add_view(image, view, g);
}

/* Where windows lie several taps apart, each of those taps is a convolution of its own. */
static bool add_phases(convolution c, int tap, ndx_dtype dtype, ndx_total *image) {
    if (!c.weights) return false;
    if (tap == c.shape.ndim) return add_product(c, dtype, image);
    int64_t phases = 1;
    for (int place = c.stacked; place < first_tap(&c); place++) {
        const int64_t step = c.strides[tap], apart = c.strides[place];
        if (!step || !apart || c.shape.dims[place] < 2) continue;
        const int64_t near = ndx_min(ndx_magnitude(step), ndx_magnitude(apart)),
                      far = ndx_max(ndx_magnitude(step), ndx_magnitude(apart));
        if (far % near || far / near >= c.shape.dims[near == ndx_magnitude(step) ? tap : place]) continue;
        if ((step < 0) != (apart < 0)) c = some_taps(c, tap, c.shape.dims[tap] - 1, -1);
        phases = ndx_magnitude(apart) / near;
        break;
    }
    for (int64_t phase = 0; phase < phases; phase++) {
        ndx_tmp tmp = ndx_tmp_open();
        if (!ndx_tmp_end(tmp, add_phases(some_taps(c, tap, phase, phases), tap + 1, dtype, image)))
            return false;
    }
    return true;
}

bool ndx_slides(ndx_action action, const ndx_site *s, int64_t wrt) {
    if (action != NDX_BY_CONTRACT && action != NDX_BY_MATMUL) return false;
    return s->result->size && (action == NDX_BY_CONTRACT || (wrt ? s->input : s->y)->ndim <= 2);
}

bool ndx_grad_windows(ndx_action action, const ndx_site *s, ndx_array *g, int64_t wrt,
                      const ndx_array *window, ndx_total *image) {
    const bool is_matmul = action == NDX_BY_MATMUL;
    const int stacked = is_matmul ? 0 : (int)s->options[0], taps = is_matmul ? 1 : (int)s->options[1];
    ndx_array *other = ndx_conjugated(wrt ? s->x : s->y);
    if (!other) return false;
    convolution c = {stacked,
                     window->ndim - stacked - taps,
                     other->ndim - stacked - taps,
                     {window->ndim, {0}},
                     .offset = window->offset};
    int order[NDX_MAX_NDIM];
    ndx_rotation(window->ndim, stacked, wrt ? taps : 0, order);
    for (int axis = 0; axis < window->ndim; axis++)
        c.shape.dims[axis] = window->shape[order[axis]], c.strides[axis] = window->strides[order[axis]];
    c.g = wrt ? ndx_rotated(g, stacked, c.channels) : g;
    c.weights = wrt ? other : ndx_rotated(other, stacked, taps);
    return c.g && add_phases(c, first_tap(&c), window->dtype, image);
}
