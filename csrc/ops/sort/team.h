/* A team is who works on some rows: the whole pool, or one task of it alone.
 *
 * An algorithm is written once, as steps that a team runs. It allocates nothing, so that it can be a task
 * itself. A step fails only on Ctrl-C, with work left undone; the algorithm must stop then. */
#ifndef NDX_OPS_SORT_TEAM_H
#define NDX_OPS_SORT_TEAM_H

#include "base/pool.h"
#include "kernels/sort.h"

typedef struct {
    bool alone;
    int workers;
} ndx_team;

NDX_INLINE ndx_team ndx_whole_team(void) { return (ndx_team){false, ndx_pool_size()}; }

/* Runs `tasks` tasks that together take about `cost` nanoseconds. */
bool ndx_team_run(ndx_team team, void (*run)(void *, int64_t task, int worker), void *context, int64_t tasks,
                  int64_t cost);
/* Covers [0, n) with ranges, at about `item_cost` nanoseconds an item. */
bool ndx_team_each(ndx_team team, void (*run)(void *, int64_t from, int64_t to), void *context, int64_t n,
                   int64_t item_cost);

/* Sorts each of some rows of keys that lie end to end, as far as is wanted. */
bool ndx_team_sort(ndx_team team, const ndx_sort_kernels *kernels, void *keys, int64_t rows, int64_t length,
                   const ndx_wanted *wanted);

/* Sorts keys[start .. end) of one row. */
bool ndx_team_sort_part(ndx_team team, const ndx_sort_kernels *kernels, void *keys, int64_t start,
                        int64_t end, const ndx_wanted *wanted);

/* Hands out rows, none empty, in blocks: a single long row, or short ones that fit in the cache together.
 * `scratch` has `scratch_nbytes` for each element of the block. */
typedef bool ndx_block_work(void *context, ndx_team team, int64_t first, int64_t rows, void *scratch);
bool ndx_share_rows(ndx_block_work *work, void *context, int64_t rows, int64_t length, size_t scratch_nbytes);

#endif
