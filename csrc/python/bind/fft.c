/* ndx._core.fourier: the primitives behind ndx.fft. */
#include "python/bind/primitive.h"

#include "ops/fft.h"

static ndx_array *transform(const ndx_arg *a) {
    if (a[1].integer < 0 || a[1].integer > NDX_IRFFT || a[4].integer < 0 || a[4].integer > NDX_FFT_BY_LENGTH)
        return ndx_fail(NDX_ERR_VALUE, "transform: unknown kind or scaling");
    return ndx_fft((ndx_fft_kind)a[1].integer, a[0].array, a[2].shape, a[3].shape,
                   (ndx_fft_scaling)a[4].integer);
}

static ndx_array *frames(const ndx_arg *a) { return ndx_frames(a[0].array, a[1].integer, a[2].integer); }
static ndx_array *from_pairs(const ndx_arg *a) { return ndx_from_pairs(a[0].array); }
static ndx_array *to_pairs(const ndx_arg *a) { return ndx_to_pairs(a[0].array); }

static PyObject *cache_bytes(const ndx_arg *a) { return (void)a, PyLong_FromLongLong(ndx_fft_cache_bytes()); }
static bool cache_clear(const ndx_arg *a) { return (void)a, ndx_fft_cache_clear(), true; }

static const ndx_primitive primitives[] = {
    {"transform", "aiSsi", .array = transform}, {"frames", "aii", .array = frames},
    {"from_pairs", "a", .array = from_pairs},   {"to_pairs", "a", .array = to_pairs},
    {"cache_bytes", "", .object = cache_bytes}, {"cache_clear", "", .effect = cache_clear},
};
NDX_FAMILY(fourier, primitives)
