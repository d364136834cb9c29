/* A pass: one sweep over memory, as plain data that any executor can run.
 *
 * Its steps form a flat program over a space of `size` elements, each step naming earlier ones as its
 * inputs. A pass knows storages, but no nodes or arrays, so the graph may change while it runs. */
#ifndef NDX_ENGINE_PROGRAM_H
#define NDX_ENGINE_PROGRAM_H

#include "engine/program/access.h"
#include "engine/table/op.h"

/* A reduction's space is [outer kept axes][folded axes][inner kept axes]; these are their sizes. */
typedef struct {
    int64_t outer, folded, inner;
} ndx_geometry;

typedef enum {
    NDX_STEP_LOAD,     /* from `storage` */
    NDX_STEP_CONSTANT, /* `constant` */
    NDX_STEP_INDEX,    /* the offset that `access` gives */
    NDX_STEP_COLLECT,  /* what an earlier pass of the band left at `offset` */
    NDX_STEP_MAP,      /* `op` of the inputs; a cast is a copy to another dtype */
    NDX_STEP_LEAVE,    /* the input, for a later pass of the band */
    NDX_STEP_STORE,    /* the input, to `storage`; with a second input, only where that is true */
    NDX_STEP_FOLD,     /* the input, reduced by `fold` into `storage` */
} ndx_step_kind;

typedef struct {
    ndx_step_kind kind;
    ndx_dtype dtype; /* of its value, or of what it stores or folds */
    int arity, in[NDX_MAX_ARITY];
    ndx_op op;
    ndx_fold fold;
    ndx_map_kernel *kernel;
    ndx_storage *storage;
    int64_t offset;
    ndx_access access; /* its `first` is set when the pass runs */
    bool fills;        /* the storage is pending, and this step makes all of it */
    bool reread;       /* a later pass of its band loads what it stores */
    char constant[NDX_MAX_ITEMSIZE];
} ndx_step;

typedef struct ndx_pass {
    struct ndx_pass *next;
    int stage;
    int64_t size;
    bool in_order; /* it stores to elements that share memory, so the order of its tiles shows */
    bool reduces;
    ndx_geometry geometry;
    int count;
    ndx_step *steps;
} ndx_pass;

NDX_INLINE bool ndx_step_writes(const ndx_step *step) { return step->kind >= NDX_STEP_STORE; }

/* Whether two steps that write nothing give the same value, their inputs being numbered alike (emit.c). */
bool ndx_steps_agree(const ndx_step *a, const ndx_step *b);

/* Passes from `first` up to `end` that run together, a few of `rows` rows at a time; often just one pass. */
typedef struct {
    ndx_pass *first, *end;
    int count;
    int64_t rows;
} ndx_band;

/* The longest band that starts with `first` (band.c). */
ndx_band ndx_band_from(ndx_pass *first);
/* All its storages must have their memory. */
bool ndx_band_run(const ndx_band *band);

#endif
