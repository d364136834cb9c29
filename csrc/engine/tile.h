/* The tile interpreter: runs a pass's steps on a run of elements small enough to stay in the L1 cache.
 *
 * A value is a pointer to contiguous elements: into an operand's own memory where its layout allows, else
 * into a register that it is gathered or computed to. A value that is the same over the whole tile is kept
 * as a splat, and costs one element. A driver chooses the tiles. */
#ifndef NDX_ENGINE_TILE_H
#define NDX_ENGINE_TILE_H

#include "engine/program.h"

typedef struct {
    const ndx_step *step;
    size_t reg;        /* where its register lies in a frame */
    const char *limit; /* memory below this can be used in place; NULL if none can */
    const char *table; /* a constant's splat, or enough of a repeating operand for a tile at any phase */
    int64_t period;
    int store;    /* the store that this step may compute straight into, or -1 */
    bool streams; /* a store too large for the cache, which it bypasses */
} ndx_instruction;

typedef struct {
    const ndx_pass *pass;
    ndx_instruction *code;
    int64_t tile;           /* the most elements in one, a multiple of NDX_LEAF */
    int64_t row;            /* tiles that do not cross a multiple of this need the fewest copies */
    int64_t cost;           /* rough nanoseconds for the pass on one core */
    int *folds, fold_count; /* the steps that fold */
    size_t frame_bytes;
    char *frames;
} ndx_machine;

/* One thread's values and registers. */
typedef struct {
    const char **values;
    uint8_t *splat;
    char *base;
} ndx_frame;

/* Decides how many threads to use for so many tasks, and allocates their frames. 0 on failure. */
int ndx_machine_workers(ndx_machine *m, int64_t tasks);
ndx_frame ndx_machine_frame(const ndx_machine *m, int worker);

/* Runs elements flat .. flat + n - 1. Afterwards a fold step's value is its input, in full.
 * `owned` says that this thread will go on to compute all elements below it, so stores may spill there. */
void ndx_tile_run(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t n, int64_t owned);
/* Ends a task: makes its stores visible to other threads. */
void ndx_tile_flush(void);

/* The drivers: for a pass with no reduction, one whose folded axes are innermost, and any other. */
bool ndx_sweep(ndx_machine *m);
bool ndx_fold_rows(ndx_machine *m);
bool ndx_fold_columns(ndx_machine *m);

#endif
