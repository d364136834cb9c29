/* Sorting the rows of plain memory: as values (values.c) or as positions (positions.c). */
#ifndef NDX_OPS_SORT_ROWS_H
#define NDX_OPS_SORT_ROWS_H

#include "kernels/sort.h"

typedef struct {
    const char *x; /* rows, none empty, that lie end to end */
    ndx_dtype dtype;
    int64_t rows, length;
    int64_t fields; /* 1; or for a single row, how many such rows follow one another to break its ties */
    bool descending;
    ndx_wanted wanted; /* a head or ranks, not both */
    int64_t kept;      /* how much of each sorted row is written */
    char *values;      /* either may be NULL */
    int64_t *positions;
} ndx_row_sort;

/* Only for whole rows of real values, with no positions. */
bool ndx_sort_values(const ndx_row_sort *sort);
bool ndx_sort_positions(const ndx_row_sort *sort);

/* A value as 64-bit keys, the most significant first. A complex one has three: which of its parts are NaN,
 * then each part. Digit d of x[i] goes to keys[d * stride + i]. */
enum { NDX_MAX_DIGITS = 3 };
NDX_INLINE int ndx_key_digits(ndx_dtype dtype) { return ndx_dtype_is(dtype, NDX_COMPLEX) ? 3 : 1; }
void ndx_encode_digits(int64_t *keys, int64_t stride, const char *x, int64_t n, ndx_dtype dtype,
                       bool descending);

/* out[i] is the item `stride` * positions[i] bytes into `x`. The positions are in range. */
void ndx_gather_items(char *out, const char *x, int64_t stride, const int64_t *positions, int64_t n,
                      int itemsize);

#endif
