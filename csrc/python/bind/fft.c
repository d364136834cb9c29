/* ndx._core.fourier: the primitives behind ndx.fft. */
#include "python/bind/primitive.h"

#include "ops/fft.h"

NDX_FAMILY(fourier);

NDX_PRIMITIVE(array, transform, "aiSsi") {
    if (a[1].integer < 0 || a[1].integer > NDX_IRFFT || a[4].integer < 0 || a[4].integer > NDX_FFT_BY_LENGTH)
        return ndx_fail(NDX_ERR_VALUE, "transform: unknown kind or scaling");
    return ndx_fft((ndx_fft_kind)a[1].integer, a[0].array, a[2].shape, a[3].shape,
                   (ndx_fft_scaling)a[4].integer);
}

NDX_PRIMITIVE(array, from_pairs, "a") { return ndx_from_pairs(a[0].array); }
NDX_PRIMITIVE(array, to_pairs, "a") { return ndx_to_pairs(a[0].array); }

NDX_PRIMITIVE(object, cache_bytes, "") { return PyLong_FromLongLong(ndx_fft_cache_bytes()); }
NDX_PRIMITIVE(effect, cache_clear, "") { return ndx_fft_cache_clear(), true; }
