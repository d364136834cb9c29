/* The drivers, which cut a loaded pass into tasks for the pool, and tasks into tiles. */
#ifndef NDX_ENGINE_DRIVERS_H
#define NDX_ENGINE_DRIVERS_H

#include "engine/cpu/tile.h"

/* Whether it writes what others may see, so that Ctrl-C must wait. */
bool ndx_must_finish(const ndx_pass *pass);

/* For a pass with no reduction, one whose folded axes are innermost, and any other. */
bool ndx_sweep_part(ndx_machine *m, bool must_finish);
NDX_INLINE bool ndx_sweep(ndx_machine *m) { return ndx_sweep_part(m, ndx_must_finish(&m->pass)); }
bool ndx_fold_rows(ndx_machine *m);
bool ndx_fold_columns(ndx_machine *m);
/* Whether the tree of a fold down columns is no more than the rows, one after another. */
bool ndx_folds_in_sequence(ndx_geometry g);
/* For a pass of selections. */
bool ndx_pack(ndx_machine *m);

/* In place of the first, for a pass that is best cut at the edges of its pieces. */
bool ndx_has_cells(const ndx_pass *pass);
bool ndx_sweep_cells(const ndx_pass *pass);

/* Whether it has transposed operands, which only the whole of a sweep reads well. */
bool ndx_needs_panels(const ndx_machine *m);

/* The first two in parts, for a caller that shares out the work itself. */
void ndx_sweep_range(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t end);

enum { NDX_CHUNK = 128 * NDX_LEAF }; /* a longer row is folded in several chunks */
/* ndx_machine_staff, with the scratch for folding rows, if there are any to fold. */
bool ndx_staff_for_rows(ndx_machine *m, int workers);
/* Folds a range of chunks: which are rows, and then complete, if a row is one chunk. */
void ndx_fold_range(const ndx_machine *m, const ndx_frame *frame, int64_t chunk, int64_t end);

/* Gives two passes of a band new programs, in which `to` collects costly values from the earlier `from`, and
 * does not compute them again. `*shelved` counts the bytes for each element that the band's shelves hold. */
bool ndx_carry(ndx_pass *from, ndx_pass *to, int *shelved);

#endif
