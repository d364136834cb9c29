/* The tile interpreter: runs a pass's steps on a run of elements small enough to stay in the L1 cache.
 *
 * A value is a pointer to contiguous elements: into an operand's own memory where its layout allows, else
 * into a register that it is gathered or computed to. A value that is the same over the whole tile is kept
 * as a splat, and costs one element. A driver (drivers.h) chooses the tiles. */
#ifndef NDX_ENGINE_TILE_H
#define NDX_ENGINE_TILE_H

#include "engine/cpu/nest.h"

/* A step, with the addresses of one run. One that is hidden in loops has only `step`, `loop`, `nest` and
 * `size`. */
typedef struct {
    const ndx_step *step;
    ndx_map_kernel *kernel;
    ndx_access access;
    const ndx_loop *loop;    /* machine code for the steps from this one on, or NULL */
    const ndx_nest *nest;    /* and its addresses */
    const ndx_access *ahead; /* an operand in main memory that this slow step prefetches, or NULL */
    size_t reg;              /* where its register lies in a frame */
    const char *limit;       /* memory below this can be used in place; NULL if none can */
    const char *table; /* a constant's splat, or enough of a repeating operand for a tile at any phase */
    int64_t period;
    int64_t size;  /* of its space, which is the pass's unless it lies in a piece */
    int store;     /* the step whose memory this one may compute straight into, or -1 */
    bool panelled; /* a transposed load, which the driver gathers many rows at a time */
} ndx_instruction;

/* Partial results: values, and for argmax and argmin the positions that they were found at. For a product of
 * floats, the positions are those of the binary point: the powers of two that the values lack. */
typedef struct {
    char *values;
    int64_t *positions;
} ndx_partials;

/* A step that folds, whose work is the driver's. */
typedef struct {
    int step, itemsize;
    ndx_fold fold;
    ndx_dtype dtype;
    const ndx_fold_kernels *kernels;
    ndx_partials result, chunks; /* the same, unless the driver cuts what is folded into chunks */
    int lanes;                   /* unless it is 0, a loop has already folded each leaf to so many items */
} ndx_sink;

typedef struct {
    ndx_pass pass; /* its program may be derived from the one that was given */
    ndx_instruction *code;
    ndx_sink *sinks;
    int count, sink_count;
    int start;         /* the first step that has work to do */
    int64_t tile;      /* the most elements in one, a multiple of NDX_LEAF */
    int64_t row;       /* tiles that do not cross a multiple of this need the fewest copies */
    int64_t lookahead; /* elements from a tile to the next one that is not in the cache */
    int64_t cost;      /* rough nanoseconds for the pass on one core */
    size_t scratch_at, frame_bytes;
    char *frames;
} ndx_machine;

/* One thread's values and registers. */
typedef struct {
    const char **values;
    uint8_t *splat;
    char *base, *scratch; /* the second is the driver's */
    char *shelf;          /* in a band, where values are left for later passes */
    int64_t room, origin; /* how many elements of each it holds, and the first of them */
} ndx_frame;

/* Readies a pass whose storages have their memory, in the innermost temporary scope. */
bool ndx_machine_load(ndx_machine *m, const ndx_pass *pass);
/* Makes the frames. `scratch_bytes` is a multiple of 64. */
bool ndx_machine_staff(ndx_machine *m, int workers, size_t scratch_bytes);
ndx_frame ndx_machine_frame(const ndx_machine *m, int worker);

/* Runs elements flat .. flat + n - 1. Afterwards a fold step's value is its input, in full, or its `lanes`.
 * `owned` says that this thread will go on to compute all elements below it, so stores may spill there. */
void ndx_tile_run(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t n, int64_t owned);
/* Ends a task: makes its stores visible to other threads. */
void ndx_tile_flush(void);

#endif
