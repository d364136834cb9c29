/* Thresholds, which tests move so that small inputs take every path. None changes a result's bits. */
#ifndef NDX_ENGINE_TUNING_H
#define NDX_ENGINE_TUNING_H

#include "base/common.h"

enum { NDX_DIRECT_SIZE = 8192 }; /* the most elements that cpu/direct.c has room for */

typedef struct {
    int64_t lazy_size;    /* elements from which work is deferred; at most NDX_DIRECT_SIZE */
    int64_t max_steps;    /* pending steps behind one array */
    int64_t orphan_bytes; /* bytes that only pending work may keep alive; see orphans.h */
    int64_t tile_bytes;   /* of all a program's registers together */
    int64_t task_size;    /* elements in one task of the pool */
    int64_t stream_bytes; /* results from this size are written past the cache */
    int64_t slab_bytes;   /* for each thread, of a pending array that is read a part at a time */
    int64_t cost_scale;   /* multiplies the time a pass is thought to take, and so its threads */
    int64_t jit_work;     /* elements, over all its runs, from which a program is worth machine code */
} ndx_tuning;

extern ndx_tuning ndx_tune;

/* Whether work on so many elements, if its operands are computed, is done on the spot. */
NDX_INLINE bool ndx_is_small(int64_t size) { return size < ndx_tune.lazy_size; }
/* Whether so many elements are worth keeping out of memory between two passes. Fewer stay in the cache. */
NDX_INLINE bool ndx_is_bulky(int64_t size) { return size > 1 && size >= 8 * ndx_tune.lazy_size; }

#endif
