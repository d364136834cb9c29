/* Keeping laziness invisible when memory changes, leaves or is shared with outside code.
 *
 * Pending work must read what its operands held when it was issued. So a write or a writable export first
 * settles the work that reads the memory; and work on memory that outside code can write is due by the end
 * of the call that issued it. */
#ifndef NDX_ENGINE_SHARING_H
#define NDX_ENGINE_SHARING_H

#include "engine/run/orphans.h"

/* Whether a write plainly has nothing to wait for. */
NDX_INLINE bool ndx_is_settled(const ndx_storage *storage) {
    return !storage->borrowed && !storage->exports && !storage->running && !storage->deferred &&
           ndx_list_empty(&storage->readers);
}
/* Leaves no deferred write, and no pending or running work that reads `storage`, or other storage at the same
 * addresses. `except` may be pending work that has one holder, which is about to use it for the last time. */
bool ndx_settle(ndx_storage *storage, const ndx_storage *except);

/* Whether outside code may write the memory at any moment. */
NDX_INLINE bool ndx_is_exposed(const ndx_storage *storage) { return storage->borrowed || storage->exports; }
/* Whether work that reads it must run by the end of the call. */
NDX_INLINE bool ndx_makes_due(const ndx_storage *storage) {
    return storage->producer ? storage->overdue : ndx_is_exposed(storage);
}
/* Notes that work was just issued on such a storage. */
bool ndx_make_due(ndx_storage *storage);
bool ndx_has_due(void);
/* Computes the work that this thread issued on memory which outside code can write. The binding calls it
 * at the end of every call, after the call's temporaries have gone. If it fails, the work stays pending
 * and must be dropped; so call it before storing such work anywhere but in the call's result. Work on a
 * mapped file that does not fit is sealed instead (seal.h). */
bool ndx_settle_due(void);
/* Runs the host's code in the middle of a call, whose due work is none of that code's business. */
bool ndx_with_nothing_due(bool (*run)(void));

#endif
