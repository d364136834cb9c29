/* Writes that read their own target, such as a[1:-1] = f(a), in one pass and with no copy of the result.
 *
 * Each element must be read as it was before the write. A load that the store would spoil is safe if it is:
 * - the target itself, each element of which is read just before it is replaced;
 * - a shifted view of the target, as in a stencil. The store then *lags*: a block of results waits in the
 *   cache until the block after it has been computed;
 * - a broadcast of a small part, such as a row. That part is copied first. */
#ifndef NDX_ENGINE_OVERLAP_H
#define NDX_ENGINE_OVERLAP_H

#include "engine/program/pass.h"

/* How many of its last steps are writes. Their targets must be disjoint. */
int ndx_write_count(const ndx_pass *pass);
/* Notes those needs in a pass that ends with writes. False if it reads a target in some other way, and so
 * must have a value computed apart first. */
bool ndx_untangle(ndx_pass *pass);
bool ndx_sweep_in_place(const ndx_pass *pass);

#endif
