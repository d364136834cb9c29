/* The transform of one line at a time, vectorised along the line: for few lines, long ones, and lengths with
 * a large prime factor, which become a convolution of a smooth length (Bluestein's algorithm). */
#ifndef NDX_OPS_FFT_LINE_H
#define NDX_OPS_FFT_LINE_H

#include "ops/fft/tables.h"

/* The tables and scratch memory for a task. Both last until the innermost temporary scope ends. */
typedef struct {
    const ndx_fft_kernels *kernels;
    ndx_fft_task task;
    int64_t itemsize, points; /* of the complex transform at the heart of the task */
    int64_t size;             /* of the matrix: `points`, or the length of the convolution */
    ndx_fft_matrix matrix;
    const void *chirp, *filter; /* NULL for a smooth length */
    int threads;                /* that share each line */
    char *scratch;              /* a part for each line in progress, which the offsets are into */
    int64_t scratch_nbytes, inner_offset, middle_offset, work_offset, work_nbytes;
} ndx_fft_line_plan;

/* The rough nanoseconds that a complex transform of n points takes on one core. */
int64_t ndx_fft_cost(int64_t n, ndx_dtype dtype);

/* Prepares for `workers` pool tasks that each transform whole lines. With 0, the calling thread transforms
 * the lines in turn, and spreads each over the pool. The bits are the same either way. */
bool ndx_fft_line_prepare(ndx_fft_line_plan *plan, const ndx_fft_task *task, ndx_dtype dtype, int workers);
/* `to` may be `from`. Only a line that is spread can fail, by an interrupt. */
bool ndx_fft_line_run(const ndx_fft_line_plan *plan, char *to, char *from, int worker);

#endif
