/* Loops over plain memory: no arrays, no allocation, no errors, no lock.
 *
 * Each family is one source, compiled for each element type and instruction set (see vec.h). An object
 * exports a table of named rows, and the engine finds an operation's kernel by its name. */
#ifndef NDX_KERNELS_KERNELS_H
#define NDX_KERNELS_KERNELS_H

#include "array/dtype.h"

/* An elementwise kernel: out[i] = f(in[0][i], in[1][i], ...) for 0 <= i < n, with n > 0.
 *
 * - Operands are contiguous and aligned to their element type only.
 * - It works in whole vectors, so it may read and write up to NDX_SLACK bytes past element n of each
 *   operand, but never past a multiple of NDX_WHOLE elements. What it reads there is arbitrary.
 * - If bit k of `splat` is set, in[k] is one value, repeated to fill NDX_SLACK bytes.
 * - `out` may be the same address as an input of the same item size.
 * - An element's bits depend on its own inputs alone: not on its position, neighbours, n or `splat`.
 * - Any non-zero byte is a true bool; a bool result is 0 or 1. */
typedef void ndx_map_kernel(void *out, const void *const *in, unsigned splat, int64_t n);
enum { NDX_WHOLE = 64 };
/* With this bit in `splat`, the entry of `in` after the operands is memory that will be needed next. A slow
 * kernel prefetches as much of it as it writes, little by little, so that memory works while it does. */
enum { NDX_AHEAD = 8 };

/* Reduces each of `rows` rows of `length` elements, lying end to end, to one value of the same type.
 * 1 <= length <= NDX_LEAF. It may read NDX_SLACK bytes past the last row, and writes exactly `rows` values.
 * The order within a row depends on `length` alone, and sums are at least as accurate as NumPy's. */
typedef void ndx_fold_kernel(void *out, const void *x, int64_t rows, int64_t length);
/* The same for the first extreme of each row, a NaN beating every number: its value and its position. */
typedef void ndx_find_kernel(void *values, int64_t *positions, const void *x, int64_t rows, int64_t length);
/* The same for a product of floats, as a value near 1 in size and a power of two, which cannot overflow. */
typedef void ndx_scaled_kernel(void *values, int64_t *exponents, const void *x, int64_t rows, int64_t length);
enum { NDX_LEAF = 256 };

/* Where x[i] strictly beats best[i], sets best[i] to it and positions[i] to `position`. Touches exactly n. */
typedef void ndx_beat_kernel(void *best, int64_t *positions, const void *x, int64_t position, int64_t n);

/* Rows are named after operations ("add"), and: "to_<dtype name>" for casts, "fold_<operation>" for add,
 * multiply, maximum and minimum, "find_" and "beat_" with maximum and minimum, and "scaled_multiply". */
typedef struct {
    const char *name;
    union {
        ndx_map_kernel *map;
        ndx_fold_kernel *fold;
        ndx_find_kernel *find;
        ndx_beat_kernel *beat;
        ndx_scaled_kernel *scaled;
    };
} ndx_kernel_row;

typedef struct {
    const ndx_kernel_row *rows;
    int count;
} ndx_kernel_table;

/* The row for inputs of `dtype` (for "where", its last two) on the chosen instruction set, or NULL.
 * A half has only casts, "where" and those of half.c: the engine computes the rest in float32. */
const ndx_kernel_row *ndx_kernel_named(const char *name, ndx_dtype dtype);

/* One side of a strided copy: its first item, and the bytes to the next row and the next column. */
typedef struct {
    char *data;
    int64_t row_stride, column_stride;
} ndx_grid;

/* Copies rows x columns items of 1, 2, 4, 8 or 16 bytes, writing no other byte. It may read the bytes
 * between two neighbours in a row or column, but no others. Any strides and any alignment; the two sides
 * do not overlap. Runs, repeats, reversals and transposes are all fast. */
void ndx_copy_grid(ndx_grid to, ndx_grid from, int64_t rows, int64_t columns, int itemsize);

#endif
