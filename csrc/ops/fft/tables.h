/* The tables that Fourier kernels read, and the cache that keeps them.
 *
 * A table is held until the innermost temporary scope ends, so another thread may evict it meanwhile. It
 * enters the cache only once it is complete, and never changes. Each function returns NULL on failure, and
 * may let other threads run. `dtype` is the complex type that is computed in. */
#ifndef NDX_OPS_FFT_TABLES_H
#define NDX_OPS_FFT_TABLES_H

#include "array/dtype.h"
#include "kernels/fft.h"

const ndx_fft_kernels *ndx_fft_kernels_for(ndx_dtype dtype);

/* Whether each prime factor of n has a butterfly. Stages and matrices need such a length. */
bool ndx_fft_is_smooth(int64_t n);

const ndx_fft_stages *ndx_fft_stages_for(int64_t n, ndx_dtype dtype);
bool ndx_fft_matrix_for(int64_t n, ndx_dtype dtype, ndx_fft_matrix *matrix);
/* The `halves` of an ndx_fft_task. */
const void *ndx_fft_halves_for(int64_t n, ndx_dtype dtype);
/* [n]: exp(-pi i k^2 / n). */
const void *ndx_fft_chirp_for(int64_t n, ndx_dtype dtype);

/* Any other table. Its maker is its name in the cache: it gets its memory from one call of
 * ndx_fft_table_alloc, and fills it. */
typedef struct ndx_fft_table ndx_fft_table;
typedef bool ndx_fft_maker(ndx_fft_table *table, int64_t n, ndx_dtype dtype);
const void *ndx_fft_table_for(ndx_fft_maker *make, int64_t n, ndx_dtype dtype);
void *ndx_fft_table_alloc(ndx_fft_table *table, int64_t nbytes);

#endif
