#include "ops/index/transfer.h"

#include "engine/program/access.h"
#include "kernels/kernels.h"

enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 16, PREFETCH_BYTES = 512 };

static void group_axes(ndx_axis_group *group, int ndim, const int64_t *shape, const int64_t *indexed,
                       const int64_t *listed) {
    group->size = 1;
    for (int axis = 0; axis < ndim; axis++) {
        group->size *= group->shape[axis] = shape[axis];
        group->strides[NDX_INDEXED][axis] = indexed[axis];
        group->strides[NDX_LISTED][axis] = listed[axis];
    }
    int64_t *strides[] = {group->strides[NDX_INDEXED], group->strides[NDX_LISTED]};
    group->ndim = ndim ? ndx_merge_axes(ndim, group->shape, 2, strides) : 0;
}

void ndx_transfer_lay_out(ndx_transfer *t, const ndx_array *x, const ndx_picks *picks,
                          const ndx_array *list) {
    const int end = picks->axis + picks->count, after = x->ndim - end, itemsize = ndx_itemsize(x->dtype);
    t->dtype = x->dtype;
    t->data[NDX_INDEXED] = ndx_data(x);
    t->data[NDX_LISTED] = ndx_data(list);
    group_axes(&t->before, picks->axis, x->shape, x->strides, list->strides);
    group_axes(&t->block, after, x->shape + end, x->strides + end, list->strides + list->ndim - after);
    const ndx_axis_group *block = &t->block;
    t->block_nbytes = block->size * itemsize;
    t->solid = block->size == 1 || (block->ndim == 1 && block->strides[NDX_INDEXED][0] == itemsize &&
                                    block->strides[NDX_LISTED][0] == itemsize);
}

/* ---- Moving blocks ---- */

static void copy_strided_block(const ndx_transfer *t, char *indexed, char *listed, ndx_side to_side) {
    const ndx_axis_group *b = &t->block;
    const int last = b->ndim - 1, outer = last > 0 ? last - 1 : 0;
    const int64_t columns = b->shape[last], rows = last > 0 ? b->shape[outer] : 1;
    for (int64_t plane = 0, done = 0; done < b->size; plane++, done += rows * columns) {
        ndx_grid grids[2];
        for (int side = NDX_INDEXED; side <= NDX_LISTED; side++) {
            const int64_t *strides = b->strides[side];
            char *first =
                (side == NDX_INDEXED ? indexed : listed) + ndx_flat_offset(outer, b->shape, strides, plane);
            grids[side] = (ndx_grid){first, strides[outer], strides[last]};
        }
        ndx_copy_grid(grids[to_side], grids[!to_side], rows, columns, ndx_itemsize(t->dtype));
    }
}

NDX_INLINE void copy_items(char *indexed, const int64_t *offsets, char *listed, int64_t step, int64_t n,
                           ndx_side to_side, int nbytes) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++, listed += step) {
        /* Loads that miss the cache overlap by themselves, but stores wait for one another. */
        if (to_side == NDX_INDEXED && i + 2 * PREFETCH_DISTANCE < n)
            __builtin_prefetch(indexed + offsets[i + 2 * PREFETCH_DISTANCE], 1);
        char *item = indexed + offsets[i];
        memcpy(to_side == NDX_INDEXED ? item : listed, to_side == NDX_INDEXED ? listed : item, nbytes);
    }
}

NDX_INLINE void copy_blocks(const ndx_transfer *t, char *indexed, const int64_t *offsets, char *listed,
                            int64_t n, ndx_side to_side) {
    const int64_t step = t->step, nbytes = t->block_nbytes, ahead = ndx_min(nbytes, PREFETCH_BYTES);
    switch (t->solid ? nbytes : 0) {
    case 0:
        for (int64_t i = 0; i < n; i++)
            copy_strided_block(t, indexed + offsets[i], listed + i * step, to_side);
        break;
    case 1: copy_items(indexed, offsets, listed, step, n, to_side, 1); break;
    case 2: copy_items(indexed, offsets, listed, step, n, to_side, 2); break;
    case 4: copy_items(indexed, offsets, listed, step, n, to_side, 4); break;
    case 8: copy_items(indexed, offsets, listed, step, n, to_side, 8); break;
    case 16: copy_items(indexed, offsets, listed, step, n, to_side, 16); break;
    default:
        for (int64_t i = 0; i < n; i++, listed += step) {
            if (i + PREFETCH_DISTANCE < n)
                for (int64_t line = 0; line < ahead; line += CACHE_LINE)
                    __builtin_prefetch(indexed + offsets[i + PREFETCH_DISTANCE] + line);
            char *block = indexed + offsets[i];
            ndx_copy_bytes(to_side == NDX_INDEXED ? block : listed, to_side == NDX_INDEXED ? listed : block,
                           nbytes);
        }
    }
}

void ndx_transfer_read(const ndx_transfer *t, char *indexed, const int64_t *offsets, char *listed,
                       int64_t n) {
    copy_blocks(t, indexed, offsets, listed, n, NDX_LISTED);
}

void ndx_transfer_write(const ndx_transfer *t, char *indexed, const int64_t *offsets, char *listed,
                        int64_t n) {
    copy_blocks(t, indexed, offsets, listed, n, NDX_INDEXED);
}

void ndx_transfer_columns(const ndx_transfer *t, int64_t first, int64_t end, ndx_side to_side) {
    enum { ROWS = 256 };
    for (int64_t row = first; row < end; row += ROWS) {
        for (int64_t i = 0; i < t->offsets.size; i++) {
            ndx_grid grids[] = {
                {ndx_transfer_row(t, NDX_INDEXED, row) + t->all[i], 0, t->before.strides[NDX_INDEXED][0]},
                {ndx_transfer_row(t, NDX_LISTED, row) + i * t->step, 0, t->before.strides[NDX_LISTED][0]}};
            ndx_copy_grid(grids[to_side], grids[!to_side], 1, ndx_min(ROWS, end - row), (int)t->block_nbytes);
        }
    }
}
