#include "ops/index/gather.h"

#include <inttypes.h>

#include "base/pool.h"
#include "engine/tape.h"
#include "ops/elementwise.h"
#include "ops/index/offsets.h"
#include "ops/view.h"

enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 16, PREFETCH_BYTES = 512 };

/* Both primitives move blocks (the axes after the picked ones) between two sides: the array that is indexed,
 * where a block lies at an offset, and the list of blocks, where it lies at a regular step. */
enum { INDEXED, LISTED };

typedef struct {
    int ndim;
    int64_t size, shape[NDX_MAX_NDIM], strides[2][NDX_MAX_NDIM];
} axis_group;

typedef struct {
    ndx_dtype dtype;
    char *data[2];
    axis_group before, block;
    int64_t step; /* between listed blocks */
    int64_t block_nbytes;
    bool solid; /* a block is one run of bytes on both sides */
    ndx_offsets offsets;
    const int64_t *all; /* the offsets, if they were made beforehand */
    int64_t task_size;  /* blocks for a gather, rows for a scatter */
    int64_t bands;      /* that a scatter cuts the range of offsets into */
    ndx_span reach;     /* that range */
    ndx_scatter_mode mode;
} transfer;

void *ndx_fail_position(int64_t position, int axis, int64_t length) {
    return ndx_fail(NDX_ERR_INDEX, "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                    position, axis, length);
}

ndx_array *ndx_trim_value(ndx_array *value, int ndim) {
    if (!value) return NULL;
    int extra = 0;
    while (value->ndim - extra > ndim && value->shape[extra] == 1) extra++;
    return extra ? ndx_squeeze(value, ndx_all_axes(extra)) : value;
}

bool ndx_picks_shape(const ndx_array *x, const ndx_picks *picks, ndx_shape *shape) {
    ndx_shape picked;
    picked.ndim = 0;
    for (int k = 0; k < picks->count; k++) {
        const ndx_array *positions = picks->positions[k];
        if (!positions) return false;
        if (!ndx_dtype_is(positions->dtype, NDX_INTEGER))
            return ndx_refuse(NDX_ERR_INDEX, "indices must be integers, not %s",
                              ndx_dtype_name(positions->dtype));
        if (!ndx_shape_broadcast(&picked, positions->ndim, positions->shape)) {
            /* Lengths that do not broadcast together include two that do not. */
            int j = 0;
            for (; j < k - 1; j++) {
                picked = ndx_shape_of(picks->positions[j]);
                if (!ndx_shape_broadcast(&picked, positions->ndim, positions->shape)) break;
            }
            return ndx_refuse(NDX_ERR_INDEX,
                              "shape mismatch: indexing arrays could not be broadcast together with shapes "
                              "%s %s",
                              NDX_SHAPE_TEXT(picks->positions[j]), NDX_SHAPE_TEXT(positions));
        }
    }
    int ndim = x->ndim - picks->count + picked.ndim;
    if (ndim > NDX_MAX_NDIM)
        return ndx_refuse(NDX_ERR_INDEX, "the selection would have %d axes, and the most is %d", ndim,
                          NDX_MAX_NDIM);
    shape->ndim = 0;
    for (int axis = 0; axis < picks->axis; axis++) shape->dims[shape->ndim++] = x->shape[axis];
    for (int axis = 0; axis < picked.ndim; axis++) shape->dims[shape->ndim++] = picked.dims[axis];
    for (int axis = picks->axis + picks->count; axis < x->ndim; axis++)
        shape->dims[shape->ndim++] = x->shape[axis];
    return true;
}

static void group_axes(axis_group *group, int ndim, const int64_t *shape, const int64_t *indexed,
                       const int64_t *listed) {
    group->size = 1;
    for (int axis = 0; axis < ndim; axis++) {
        group->size *= group->shape[axis] = shape[axis];
        group->strides[INDEXED][axis] = indexed[axis];
        group->strides[LISTED][axis] = listed[axis];
    }
    int64_t *strides[] = {group->strides[INDEXED], group->strides[LISTED]};
    group->ndim = ndim ? ndx_merge_axes(ndim, group->shape, 2, strides) : 0;
}

/* `list` has the shape of the selection, or that with the picked axes merged. Neither array is empty. */
static void lay_out(transfer *t, const ndx_array *x, const ndx_picks *picks, const ndx_array *list) {
    const int end = picks->axis + picks->count, after = x->ndim - end, itemsize = ndx_itemsize(x->dtype);
    t->dtype = x->dtype;
    t->data[INDEXED] = ndx_data(x);
    t->data[LISTED] = ndx_data(list);
    group_axes(&t->before, picks->axis, x->shape, x->strides, list->strides);
    group_axes(&t->block, after, x->shape + end, x->strides + end, list->strides + list->ndim - after);
    const axis_group *block = &t->block;
    t->block_nbytes = block->size * itemsize;
    t->solid = block->size == 1 || (block->ndim == 1 && block->strides[INDEXED][0] == itemsize &&
                                    block->strides[LISTED][0] == itemsize);
}

NDX_INLINE char *row_data(const transfer *t, int side, int64_t row) {
    return t->data[side] + ndx_flat_offset(t->before.ndim, t->before.shape, t->before.strides[side], row);
}

/* ---- Moving blocks ---- */

/* Copies `width` to 2 * `width` bytes as two pieces that may overlap. */
NDX_INLINE void copy_ends(char *to, const char *from, int64_t nbytes, int width) {
    memcpy(to, from, width);
    memcpy(to + nbytes - width, from + nbytes - width, width);
}

/* A call to memcpy costs more than a short row does. */
NDX_INLINE void copy_bytes(char *to, const char *from, int64_t nbytes) {
    if (nbytes > 64)
        memcpy(to, from, nbytes);
    else if (nbytes >= 32)
        copy_ends(to, from, nbytes, 32);
    else if (nbytes >= 16)
        copy_ends(to, from, nbytes, 16);
    else if (nbytes >= 8)
        copy_ends(to, from, nbytes, 8);
    else if (nbytes >= 4)
        copy_ends(to, from, nbytes, 4);
    else
        copy_ends(to, from, nbytes, 2);
}

static void copy_strided_block(const transfer *t, char *indexed, char *listed, int to_side) {
    const axis_group *b = &t->block;
    const int last = b->ndim - 1, outer = last > 0 ? last - 1 : 0;
    const int64_t columns = b->shape[last], rows = last > 0 ? b->shape[outer] : 1;
    for (int64_t plane = 0, done = 0; done < b->size; plane++, done += rows * columns) {
        ndx_grid grids[2];
        for (int side = INDEXED; side <= LISTED; side++) {
            const int64_t *strides = b->strides[side];
            char *first =
                (side == INDEXED ? indexed : listed) + ndx_flat_offset(outer, b->shape, strides, plane);
            grids[side] = (ndx_grid){first, strides[outer], strides[last]};
        }
        ndx_copy_grid(grids[to_side], grids[!to_side], rows, columns, ndx_itemsize(t->dtype));
    }
}

NDX_INLINE void copy_items(char *indexed, const int64_t *offsets, char *listed, int64_t step, int64_t n,
                           int to_side, int nbytes) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < n; i++, listed += step) {
        /* Loads that miss the cache overlap by themselves, but stores wait for one another. */
        if (to_side == INDEXED && i + 2 * PREFETCH_DISTANCE < n)
            __builtin_prefetch(indexed + offsets[i + 2 * PREFETCH_DISTANCE], 1);
        char *item = indexed + offsets[i];
        memcpy(to_side == INDEXED ? item : listed, to_side == INDEXED ? listed : item, nbytes);
    }
}

NDX_INLINE void copy_blocks(const transfer *t, char *indexed, const int64_t *offsets, char *listed, int64_t n,
                            int to_side) {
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
            copy_bytes(to_side == INDEXED ? block : listed, to_side == INDEXED ? listed : block, nbytes);
        }
    }
}

/* A few items from each of many rows, as in x[:, [2, 0]], are quicker to move column by column. */
static bool is_narrow(const transfer *t) {
    return t->before.ndim == 1 && t->block.size == 1 && t->offsets.size <= 16 && t->before.size >= 32;
}

static void copy_columns(const transfer *t, int64_t first, int64_t end, int to_side) {
    enum { ROWS = 256 };
    for (int64_t row = first; row < end; row += ROWS) {
        for (int64_t i = 0; i < t->offsets.size; i++) {
            ndx_grid grids[] = {{row_data(t, INDEXED, row) + t->all[i], 0, t->before.strides[INDEXED][0]},
                                {row_data(t, LISTED, row) + i * t->step, 0, t->before.strides[LISTED][0]}};
            ndx_copy_grid(grids[to_side], grids[!to_side], 1, ndx_min(ROWS, end - row), (int)t->block_nbytes);
        }
    }
}

/* Rough nanoseconds to move `blocks` of them, each a likely miss in the cache. */
static int64_t cost_of(const transfer *t, int64_t blocks) { return blocks + blocks * t->block_nbytes / 8; }

/* ---- Gather ---- */

static void gather_task(void *context, int64_t task, int worker) {
    (void)worker;
    transfer *t = context;
    const int64_t picked = t->offsets.size, start = task * t->task_size;
    int64_t left = ndx_min(t->task_size, t->before.size * picked - start);
    int64_t row = start / picked, column = start % picked, batch[NDX_OFFSET_BATCH];
    if (is_narrow(t)) {
        copy_columns(t, row, row + left / picked, LISTED);
        return;
    }
    char *listed = t->data[LISTED] + start * t->step;
    while (left > 0) {
        int64_t n = ndx_min(ndx_min(left, picked - column), NDX_OFFSET_BATCH);
        if (!t->all && !ndx_offsets_fill(&t->offsets, column, n, batch)) return;
        copy_blocks(t, row_data(t, INDEXED, row), t->all ? t->all + column : batch, listed, n, LISTED);
        listed += n * t->step, left -= n;
        if ((column += n) == picked) row++, column = 0;
    }
}

static ndx_array *gather(ndx_array *x, const ndx_picks *picks) {
    ndx_shape shape;
    transfer t;
    if (!ndx_picks_shape(x, picks, &shape) ||
        !ndx_offsets_open(&t.offsets, x, picks, shape.ndim - x->ndim + picks->count,
                          shape.dims + picks->axis))
        return NULL;
    ndx_array *result = ndx_empty(x->dtype, shape.ndim, shape.dims);
    if (!result) return NULL;
    if (result->size == 0 || x->size == 0)
        return !t.offsets.size || ndx_offsets_all(&t.offsets) ? result : NULL;
    if (!ndx_wait(1, &x)) return NULL;

    lay_out(&t, x, picks, result);
    t.step = t.block_nbytes;
    t.all = NULL;
    if (t.before.size > 1 && !(t.all = ndx_offsets_all(&t.offsets))) return NULL;
    t.task_size = ndx_ceil_div(ndx_tune.task_size, t.block.size);
    if (is_narrow(&t)) t.task_size = ndx_round_up(t.task_size, t.offsets.size);
    int64_t blocks = t.before.size * t.offsets.size;
    int64_t tasks = ndx_ceil_div(blocks, t.task_size), cost = cost_of(&t, blocks);
    bool ok = ndx_parallel(&(ndx_job){gather_task, &t, tasks, ndx_workers(tasks, cost), cost, false});
    return ok && ndx_offsets_check(&t.offsets) ? result : NULL;
}

ndx_array *ndx_gather(ndx_array *x, const ndx_picks *picks) {
    if (!x) return NULL;
    if (ndx_is_recorded(x)) {
        ndx_tape *tape = ndx_tape_pause();
        return ndx_tape_resume(
            tape, ndx_gather(x, picks),
            &(ndx_deed){NDX_BY_GATHER, 1, &x, 0, {picks->axis}, picks->count, picks->positions});
    }
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_close(tmp, ndx_mark_scalar(gather(x, picks)));
}

/* ---- Scatter ---- */

/* Defines add_<name>(to, from): one item of any alignment. */
#define ADDER(name, type, sum)                                                                               \
    NDX_INLINE void add_##name(char *to, const char *from) {                                                 \
        type a, b;                                                                                           \
        memcpy(&a, to, sizeof a), memcpy(&b, from, sizeof b);                                                \
        a = (type)(sum);                                                                                     \
        memcpy(to, &a, sizeof a);                                                                            \
    }
ADDER(b8, uint8_t, a || b)
ADDER(u8, uint8_t, a + b)
ADDER(u16, uint16_t, a + b)
ADDER(u32, uint32_t, a + b)
ADDER(u64, uint64_t, a + b)
ADDER(f32, float, a + b)
ADDER(f64, double, a + b)
ADDER(c64, float _Complex, a + b)
ADDER(c128, double _Complex, a + b)

NDX_INLINE void add_f16(char *to, const char *from) {
    float a, b;
    ndx_cast_item(&a, NDX_F32, to, NDX_F16), ndx_cast_item(&b, NDX_F32, from, NDX_F16);
    a += b;
    ndx_cast_item(to, NDX_F16, &a, NDX_F32);
}

NDX_INLINE void add_each(void (*add)(char *, const char *), const transfer *t, char *indexed,
                         const int64_t *offsets, const char *listed, int64_t n) {
    const axis_group *b = &t->block;
    const int64_t step = t->step;
    if (b->size == 1) {
        for (int64_t i = 0; i < n; i++) add(indexed + offsets[i], listed + i * step);
        return;
    }
    const int last = b->ndim - 1;
    const int64_t columns = b->shape[last], rows = b->size / columns;
    const int64_t to_step = b->strides[INDEXED][last], from_step = b->strides[LISTED][last];
    for (int64_t i = 0; i < n; i++) {
        for (int64_t row = 0; row < rows; row++) {
            char *to = indexed + offsets[i] + ndx_flat_offset(last, b->shape, b->strides[INDEXED], row);
            const char *from = listed + i * step + ndx_flat_offset(last, b->shape, b->strides[LISTED], row);
            for (int64_t j = 0; j < columns; j++) add(to + j * to_step, from + j * from_step);
        }
    }
}

static void store_blocks(const transfer *t, char *indexed, const int64_t *offsets, char *listed, int64_t n) {
    if (t->mode == NDX_SCATTER_SET) {
        copy_blocks(t, indexed, offsets, listed, n, INDEXED);
        return;
    }
    switch (t->dtype) {
    case NDX_BOOL: add_each(add_b8, t, indexed, offsets, listed, n); break;
    case NDX_I8:
    case NDX_U8: add_each(add_u8, t, indexed, offsets, listed, n); break;
    case NDX_I16:
    case NDX_U16: add_each(add_u16, t, indexed, offsets, listed, n); break;
    case NDX_I32:
    case NDX_U32: add_each(add_u32, t, indexed, offsets, listed, n); break;
    case NDX_I64:
    case NDX_U64: add_each(add_u64, t, indexed, offsets, listed, n); break;
    case NDX_F16: add_each(add_f16, t, indexed, offsets, listed, n); break;
    case NDX_F32: add_each(add_f32, t, indexed, offsets, listed, n); break;
    case NDX_F64: add_each(add_f64, t, indexed, offsets, listed, n); break;
    case NDX_C64: add_each(add_c64, t, indexed, offsets, listed, n); break;
    default: add_each(add_c128, t, indexed, offsets, listed, n); break;
    }
}

/* A task owns some rows, or within a row a band of destinations. Either way it alone writes its elements,
 * in the order of the positions. */
static void scatter_task(void *context, int64_t task, int worker) {
    (void)worker;
    const transfer *t = context;
    const int64_t first = task / t->bands * t->task_size, end = ndx_min(first + t->task_size, t->before.size);
    if (t->mode == NDX_SCATTER_SET && is_narrow(t)) {
        copy_columns(t, first, end, INDEXED);
        return;
    }
    const int64_t width = ndx_ceil_div(t->reach.high - t->reach.low, t->bands);
    const int64_t low = t->reach.low + task % t->bands * width;
    for (int64_t row = first; row < end; row++) {
        char *indexed = row_data(t, INDEXED, row), *listed = row_data(t, LISTED, row);
        if (t->bands == 1) {
            store_blocks(t, indexed, t->all, listed, t->offsets.size);
            continue;
        }
        for (int64_t start = 0; start < t->offsets.size; start += NDX_OFFSET_BATCH) {
            int64_t mine[NDX_OFFSET_BATCH], n = 0;
            for (int64_t i = start; i < ndx_min(start + NDX_OFFSET_BATCH, t->offsets.size); i++) {
                mine[n] = i;
                n += (uint64_t)(t->all[i] - low) < (uint64_t)width;
            }
            for (int64_t i = 0; i < n; i++) {
                if (i + PREFETCH_DISTANCE < n)
                    __builtin_prefetch(indexed + t->all[mine[i + PREFETCH_DISTANCE]]);
                store_blocks(t, indexed, t->all + mine[i], listed + mine[i] * t->step, 1);
            }
        }
    }
}

/* The value as a computed list of blocks, with one picked axis, that shares no memory with the target. */
static ndx_array *list_values(ndx_array *target, const ndx_picks *picks, ndx_array *value,
                              const ndx_shape *shape, int64_t picked) {
    ndx_array *both[] = {target, value};
    if (!ndx_wait(2, both)) return NULL;
    if (ndx_may_overlap(target, value)) value = ndx_copy_as(value, value->dtype, 'K');
    int64_t merged[NDX_MAX_NDIM];
    int ndim = 0;
    for (int axis = 0; axis < target->ndim; axis++) {
        if (axis == picks->axis) merged[ndim++] = picked;
        if (axis < picks->axis || axis >= picks->axis + picks->count) merged[ndim++] = target->shape[axis];
    }
    value = ndx_reshape(ndx_broadcast_to(value, shape->ndim, shape->dims), ndim, merged, NDX_COPY_IF_NEEDED);
    return value && ndx_wait(1, &value) ? value : NULL;
}

static bool scatter(ndx_array *target, const ndx_picks *picks, ndx_array *value, ndx_scatter_mode mode) {
    ndx_shape shape;
    int64_t strides[NDX_MAX_NDIM];
    if (!ndx_picks_shape(target, picks, &shape)) return false;
    ndx_array *fitted = ndx_trim_value(ndx_astype(value, target->dtype), shape.ndim);
    if (!fitted) return false;
    if (!ndx_broadcast_strides(fitted, shape.ndim, shape.dims, strides))
        return ndx_refuse(NDX_ERR_VALUE,
                          "shape mismatch: value array of shape %s could not be broadcast to indexing result "
                          "of shape %s",
                          NDX_SHAPE_TEXT(value), ndx_shape_text(shape.ndim, shape.dims).text);
    transfer t;
    int picked_ndim = shape.ndim - target->ndim + picks->count;
    if (!ndx_offsets_open(&t.offsets, target, picks, picked_ndim, shape.dims + picks->axis)) return false;
    if (t.offsets.size && !(t.all = ndx_offsets_all(&t.offsets))) return false;
    if (t.offsets.size == 0 || target->size == 0) return ndx_write_begin(target);

    ndx_array *list = list_values(target, picks, fitted, &shape, t.offsets.size);
    if (!list || !ndx_write_begin(target)) return false;
    lay_out(&t, target, picks, list);
    t.step = list->strides[picks->axis];
    t.mode = mode;
    t.reach = ndx_layout_span(picks->count, target->shape + picks->axis, target->strides + picks->axis, 1);

    const int64_t rows = t.before.size, blocks = rows * t.offsets.size, cost = cost_of(&t, blocks);
    int workers = ndx_workers(blocks, cost);
    if (workers > 1 && ndx_may_overlap_itself(target)) workers = 1;
    t.task_size = workers > 1 ? ndx_ceil_div(ndx_tune.task_size, t.offsets.size * t.block.size) : rows;
    /* Every band reads all the offsets, which pays only if the blocks are much larger than they are. */
    t.bands = rows < workers && t.block_nbytes >= CACHE_LINE ? workers : 1;
    int64_t tasks = ndx_ceil_div(rows, t.task_size) * t.bands;
    return ndx_parallel(&(ndx_job){scatter_task, &t, tasks, (int)ndx_min(workers, tasks), cost, true});
}

static bool scatter_recorded(ndx_array *const *both, const ndx_picks *picks, ndx_scatter_mode mode) {
    ndx_entry *entry = ndx_record_write(
        &(ndx_deed){NDX_BY_SCATTER, 2, both, 0, {picks->axis, mode}, picks->count, picks->positions});
    ndx_tape *tape = ndx_tape_pause();
    bool ok = entry && scatter(both[0], picks, both[1], mode);
    ndx_tape_resume(tape, NULL, NULL);
    if (ok) ndx_commit_write(both[0], entry);
    return ok;
}

bool ndx_scatter(ndx_array *target, const ndx_picks *picks, ndx_array *value, ndx_scatter_mode mode) {
    if (!target || !value) return false;
    ndx_tmp tmp = ndx_tmp_open();
    if (ndx_dtype_is(target->dtype, NDX_INEXACT) && ndx_any_recorded(2, (ndx_array *[]){target, value})) {
        ndx_shape shape;
        ndx_array *both[] = {
            target, ndx_picks_shape(target, picks, &shape) ? ndx_trim_value(value, shape.ndim) : NULL};
        return ndx_tmp_end(tmp, both[1] && scatter_recorded(both, picks, mode));
    }
    return ndx_tmp_end(tmp, scatter(target, picks, value, mode));
}
