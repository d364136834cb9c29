/* What gather and scatter share: moving blocks, which are the axes after the picked ones, between two sides.
 *
 * On one side is the array that is indexed, where a block lies at an offset. On the other is the list of
 * blocks, where it lies at a regular step. The axes before the picked ones repeat all that, as rows. Nothing
 * here needs the host's lock, and memory may be unaligned. */
#ifndef NDX_OPS_INDEX_TRANSFER_H
#define NDX_OPS_INDEX_TRANSFER_H

#include "ops/index/offsets.h"

typedef enum { NDX_INDEXED, NDX_LISTED } ndx_side;

typedef struct {
    int ndim;
    int64_t size, shape[NDX_MAX_NDIM], strides[2][NDX_MAX_NDIM]; /* on each side */
} ndx_axis_group;

typedef struct {
    ndx_dtype dtype;
    char *data[2];
    ndx_axis_group before, block;
    int64_t block_nbytes;
    bool solid; /* a block is one run of bytes on both sides */

    /* The caller sets the rest. */
    int64_t step; /* between listed blocks */
    ndx_offsets offsets;
    const int64_t *all; /* the offsets, if they were made beforehand */
    int64_t task_size;  /* blocks for a gather, rows for a scatter */
} ndx_transfer;

/* `list` has the shape of the selection, or that with the picked axes merged. Neither array is empty. */
void ndx_transfer_lay_out(ndx_transfer *t, const ndx_array *x, const ndx_picks *picks, const ndx_array *list);

NDX_INLINE char *ndx_transfer_row(const ndx_transfer *t, ndx_side side, int64_t row) {
    return t->data[side] + ndx_flat_offset(t->before.ndim, t->before.shape, t->before.strides[side], row);
}

/* Copy `n` blocks of one row, in order: from their offsets to the list, or the other way. */
void ndx_transfer_read(const ndx_transfer *t, char *indexed, const int64_t *offsets, char *listed, int64_t n);
void ndx_transfer_write(const ndx_transfer *t, char *indexed, const int64_t *offsets, char *listed,
                        int64_t n);

/* A few items from each of many rows, as in x[:, [2, 0]], are quicker to move column by column. */
NDX_INLINE bool ndx_transfer_is_narrow(const ndx_transfer *t) {
    return t->before.ndim == 1 && t->block.size == 1 && t->offsets.size <= 16 && t->before.size >= 32;
}
/* Copies the rows [first, end) of a narrow transfer, which needs all the offsets. */
void ndx_transfer_columns(const ndx_transfer *t, int64_t first, int64_t end, ndx_side to_side);

/* Rough nanoseconds to move so many blocks, each a likely miss in the cache. */
NDX_INLINE int64_t ndx_transfer_cost(const ndx_transfer *t, int64_t blocks) {
    return blocks + blocks * t->block_nbytes / 8;
}

#endif
