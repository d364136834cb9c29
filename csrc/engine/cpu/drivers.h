/* The drivers, which cut a loaded pass into tasks for the pool, and tasks into tiles. */
#ifndef NDX_ENGINE_DRIVERS_H
#define NDX_ENGINE_DRIVERS_H

#include "engine/cpu/tile.h"

/* For a pass with no reduction, one whose folded axes are innermost, and any other. */
bool ndx_sweep(ndx_machine *m);
bool ndx_fold_rows(ndx_machine *m);
bool ndx_fold_columns(ndx_machine *m);

/* The first two in parts, for a caller that shares out the work itself. The machine must be staffed. */
void ndx_sweep_range(const ndx_machine *m, int worker, int64_t flat, int64_t end);

enum { NDX_CHUNK = 128 * NDX_LEAF }; /* a longer row is folded in several chunks */
typedef struct ndx_row_folder ndx_row_folder;
ndx_row_folder *ndx_row_folder_open(const ndx_machine *m, int workers);
/* Folds a range of chunks: which are rows, and then complete, if a row is one chunk. */
void ndx_fold_range(const ndx_row_folder *d, int worker, int64_t chunk, int64_t end);

/* Has `to` collect costly values from `from`, an earlier pass of its band, where it would compute them again.
 * Each gets room for so many elements at the end of the band's scratch, which has `*nbytes`. */
bool ndx_carry(ndx_pass *from, ndx_pass *to, int64_t elements, int64_t *nbytes);

#endif
