/* Discrete Fourier transforms of any length in O(n log n), in the input's precision, as in numpy.fft.
 *
 * They compute at the call. The result lies in the input's order in memory. The bits of one line depend on
 * its values and on the array's shape and layout, and not on the other lines' values or on the threads. */
#ifndef NDX_OPS_FFT_H
#define NDX_OPS_FFT_H

#include "array/array.h"

typedef enum { NDX_FFT, NDX_IFFT, NDX_RFFT, NDX_IRFFT } ndx_fft_kind;

/* The power of sqrt(n) that a transform of n points is divided by. */
typedef enum { NDX_FFT_UNSCALED, NDX_FFT_BY_ROOT, NDX_FFT_BY_LENGTH } ndx_fft_scaling;

/* The dtype that `dtype` is transformed in. */
NDX_INLINE ndx_dtype ndx_complex_dtype_for(ndx_dtype dtype) {
    return ndx_widened(dtype) == NDX_F32 || dtype == NDX_C64 ? NDX_C64 : NDX_C128;
}

/* Transforms along each of `axes`, which may repeat, after cutting or padding it to its entry in `lengths`.
 * The real side of NDX_RFFT and NDX_IRFFT is the last axis listed, and its length counts real points.
 * NULL `lengths` are those of `x`, but 2 (m - 1) for the m frequencies that NDX_IRFFT takes. */
ndx_array *ndx_fft(ndx_fft_kind kind, ndx_array *x, const ndx_shape *lengths, const ndx_shape *axes,
                   ndx_fft_scaling scaling);

/* Complex numbers from the (real, imaginary) pairs along the last axis, and back. Both copy. */
ndx_array *ndx_from_pairs(ndx_array *x);
ndx_array *ndx_to_pairs(ndx_array *z);

/* The tables of recent lengths are kept, within these bounds. */
enum { NDX_FFT_CACHE_TABLES = 96, NDX_FFT_CACHE_BYTES = 128 << 20 };
int64_t ndx_fft_cache_bytes(void);
/* Forgets them all; a running transform keeps its own. */
void ndx_fft_cache_clear(void);

#endif
