/* Work on a mapped file whose result does not fit in memory.
 *
 * Others can write the file, so such work is due at once (sharing.h). If it cannot be stored it waits, to be
 * fused into a reduction or a write, and reads the file through a sealed storage: the same bytes, with
 * checksums of what they were. A pass that finds them changed fails with the lack of memory that was put off.
 *
 * Such a result is overdue, and work on it is due in turn: the first result that fits is stored at once. */
#ifndef NDX_ENGINE_SEAL_H
#define NDX_ENGINE_SEAL_H

#include "engine/program/pass.h"

/* Gives the pending readers of a mapped storage, which the caller holds, a sealed one to read. */
bool ndx_seal_readers(ndx_storage *storage);
/* Fails if sealed bytes that the pass loads have changed, or on Ctrl-C. Its storages must be held. */
bool ndx_check_seals(const ndx_pass *pass);

#endif
