/* The loops of the Fourier transform. The tables that they read are made in ops/fft/tables.c.
 *
 * There is one algorithm: mixed-radix decimation in time, in place, with an independent transform in each
 * lane of a vector, so that no butterfly needs a shuffle. Lines come into the lanes already in digit-reversed
 * order. A batch gives each lane one of its lines; one long line is read as a matrix, and gives the lanes
 * first its columns and then its rows. The inverse is the forward transform with real and imaginary parts
 * exchanged on the way in and out.
 *
 * A line's bits depend on its own values alone. Complex numbers in memory are (real, imaginary) pairs,
 * aligned to one part; `work` and `middle` are aligned to a vector. No kernel touches slack. */
#ifndef NDX_KERNELS_FFT_H
#define NDX_KERNELS_FFT_H

#include "base/common.h"

/* The largest prime with a butterfly. Its cost grows with the radix, and about here Bluestein's is lower. */
enum { NDX_FFT_MAX_RADIX = 127, NDX_FFT_MAX_STAGES = 32, NDX_FFT_MAX_LANES = 16 };

/* Below, w(k, n) is exp(-2 pi i k / n). */

/* Joins `radix` neighbouring transforms of `span` points into one. */
typedef struct {
    int64_t radix, span;
    const void *twiddles; /* [span][radix - 1]: w(j (q + 1), span radix) */
    const void *roots;    /* [radix]: w(q, radix) */
} ndx_fft_stage;

/* A transform of `n` points in each lane. */
typedef struct {
    int64_t n;
    const int32_t *order; /* [n + 1]: where each point starts out; the last entry is n */
    int count;
    ndx_fft_stage stages[NDX_FFT_MAX_STAGES];
} ndx_fft_stages;

/* A line of rows x columns points as a matrix in C order (Bailey's four-step transform). The twiddle of
 * row r and column b lanes + l is coarse[b][r] fine[r][l], which keeps the tables small. */
typedef struct {
    const ndx_fft_stages *down, *across; /* of `rows` points, and of `columns` */
    const void *coarse;                  /* [blocks of columns][rows]: w(r b lanes, n) */
    const void *fine;                    /* [rows][2][lanes]: the parts of w(r l, n) */
    bool real; /* the line is real and of odd length, and only n / 2 + 1 frequencies are made */
} ndx_fft_matrix;

NDX_INLINE int64_t ndx_fft_needed_rows(const ndx_fft_matrix *matrix) {
    return matrix->real ? matrix->down->n / 2 + 1 : matrix->down->n;
}

/* How a line lies in memory. Past `points`, a line that is read counts as zero. */
typedef struct {
    int64_t points, stride;
    int parts; /* 1 if real, 2 if complex */
} ndx_fft_line;

/* A transform of length `n` between two layouts. If `from` is real it is a forward transform, and `to` has
 * n / 2 + 1 or all n points; if `to` is real it is an inverse one, and `from` has at most n / 2 + 1. A real
 * line of even length is transformed as n / 2 complex points, and then `halves` is set. */
typedef struct {
    int64_t n;
    ndx_fft_line from, to;
    bool inverse;
    double scale;
    const void *halves; /* [n / 4 + 1]: -i w(k, n) */
} ndx_fft_task;

typedef struct {
    int lanes;

    /* Transforms 1 to `lanes` lines, which start at from[i] and to[i]; these may be the same. `work` has room
     * for n + 1 complex numbers in each lane. */
    void (*batch)(const ndx_fft_task *task, const ndx_fft_stages *stages, char *const *from, char *const *to,
                  int count, void *work);

    /* The two halves of a matrix transform, for one block of `lanes` columns or rows. `middle` has room for
     * (rows rounded up to lanes) x columns complex numbers, and `work` for lanes x (the longer side + lanes).
     */
    void (*columns)(const ndx_fft_matrix *matrix, void *middle, char *from, bool inverse, int64_t block,
                    void *work);
    void (*rows)(const ndx_fft_matrix *matrix, char *to, const void *middle, bool inverse, double scale,
                 int64_t block, void *work);

    /* The rest work along one line, on positions k in [begin, end). */

    /* Turns the transform of a real line's n / 2 pairs into the line's n / 2 + 1 frequencies, or back if the
     * task is an inverse. It does k and n / 2 - k together, so end <= n / 4 + 1. May be in place. */
    void (*untangle)(const ndx_fft_task *task, void *to, const void *from, int64_t begin, int64_t end);
    /* to[k] = scale from[k] factors[k], with the parts of `from` or of `to` exchanged. May be in place. */
    void (*multiply)(void *to, bool swap_to, const void *from, bool swap_from, const void *factors,
                     double scale, int64_t begin, int64_t end);
    /* line[n - k] = conj(line[k]), for 0 < k < n - k. */
    void (*reflect)(void *line, int64_t n, int64_t begin, int64_t end);
    /* The real to[k] and to[n - k] are re - im and re + im of from[k], for odd n and k <= n / 2. Done before
     * and after a forward transform of a real line, it makes an inverse one. */
    void (*hartley)(void *to, const void *from, int64_t n, int64_t begin, int64_t end);
    /* to[k] = from[k], adding or dropping the imaginary part. Only a dense line can be padded. */
    void (*copy)(char *to, const ndx_fft_line *to_line, const char *from, const ndx_fft_line *from_line,
                 int64_t begin, int64_t end);
} ndx_fft_kernels;

#endif
