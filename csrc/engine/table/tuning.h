/* Thresholds, which tests move so that small inputs take every path. None changes a result's bits. */
#ifndef NDX_ENGINE_TUNING_H
#define NDX_ENGINE_TUNING_H

#include "base/common.h"

typedef struct {
    int64_t lazy_size;    /* elements from which work is deferred */
    int64_t max_steps;    /* pending steps behind one array */
    int64_t orphan_bytes; /* bytes that only pending work may keep alive; see orphans.h */
    int64_t tile_bytes;   /* of all a program's registers together */
    int64_t task_size;    /* elements in one task of the pool */
    int64_t stream_bytes; /* results from this size are written past the cache */
    int64_t cost_scale;   /* multiplies the time a pass is thought to take, and so its threads */
    int64_t jit_work;     /* elements times steps from which a pass is worth machine code */
} ndx_tuning;

extern ndx_tuning ndx_tune;

#endif
