#include "engine/export.h"

#include "engine/engine.h"
#include "engine/run/sharing.h"
#include "engine/tape.h"

bool ndx_export_begin(ndx_array *x, bool writable) {
    if (!ndx_check_unrecorded(x, "a NumPy array or a buffer") || !ndx_wait(1, &x)) return false;
    /* Counted first, so that what other threads issue while this settles is due at once. */
    ndx_storage_retain(x->storage)->exports += writable;
    x->storage->watchers += !writable;
    if (!writable || (ndx_tape_preserve(x->storage) && ndx_settle(x->storage, NULL))) return true;
    ndx_export_end(x->storage, writable);
    return false;
}

void ndx_export_end(ndx_storage *storage, bool writable) {
    storage->exports -= writable;
    storage->watchers -= !writable;
    ndx_storage_release(storage);
}

void ndx_export_for_good(ndx_storage *storage) {
    storage->exports += !storage->addressed;
    storage->addressed = true;
}
