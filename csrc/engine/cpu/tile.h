/* The tile interpreter: runs a pass's steps on a run of elements small enough to stay in the L1 cache.
 *
 * A value is a pointer to contiguous elements: into an operand's own memory where its layout allows, else
 * into a register that it is gathered or computed to. A value that is the same over the whole tile is kept
 * as a splat, and costs one element. A driver (drivers.h) chooses the tiles. */
#ifndef NDX_ENGINE_TILE_H
#define NDX_ENGINE_TILE_H

#include "engine/cpu/jit/jit.h"

typedef struct {
    const ndx_step *step;
    const ndx_loop *loop;    /* machine code for the steps from this one on, or NULL */
    const ndx_access *ahead; /* an operand in main memory that this slow step prefetches, or NULL */
    size_t reg;              /* where its register lies in a frame */
    const char *limit;       /* memory below this can be used in place; NULL if none can */
    const char *table; /* a constant's splat, or enough of a repeating operand for a tile at any phase */
    int64_t period;
    int store;     /* the step whose memory this one may compute straight into, or -1 */
    bool panelled; /* a transposed load, which the driver gathers many rows at a time */
} ndx_instruction;

/* Where a thread leaves values for later passes of a band: those of the elements from `origin` on. */
typedef struct {
    _Alignas(64) char *scratch;
    int64_t origin;
} ndx_shelf;

typedef struct {
    const ndx_pass *pass;
    ndx_instruction *code;
    ndx_usage *usage;
    int64_t tile;           /* the most elements in one, a multiple of NDX_LEAF */
    int64_t row;            /* tiles that do not cross a multiple of this need the fewest copies */
    int64_t lookahead;      /* elements from a tile to the next one that is not in the cache */
    int64_t cost;           /* rough nanoseconds for the pass on one core */
    int *folds, fold_count; /* the steps that fold */
    size_t frame_bytes;
    char *frames;
    ndx_shelf *shelves; /* for each worker, in a band */
} ndx_machine;

/* One thread's values and registers. */
typedef struct {
    const char **values;
    uint8_t *splat;
    char *base;
    const ndx_shelf *shelf;
} ndx_frame;

/* Readies a pass whose storages have their memory, in the innermost temporary scope. It may reorder the
 * steps. */
bool ndx_machine_load(ndx_machine *m, ndx_pass *pass);
bool ndx_machine_staff(ndx_machine *m, int workers);
ndx_frame ndx_machine_frame(const ndx_machine *m, int worker);

/* Runs elements flat .. flat + n - 1. Afterwards a fold step's value is its input, in full.
 * `owned` says that this thread will go on to compute all elements below it, so stores may spill there. */
void ndx_tile_run(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t n, int64_t owned);
/* Ends a task: makes its stores visible to other threads. */
void ndx_tile_flush(void);

#endif
