#include "base/host.h"

#include "base/error.h"

static void *no_unlock(void) { return NULL; }
static void ignore(void *pointer) { (void)pointer; }
static bool never(void) { return false; }
static void no_track(void *buffer, size_t nbytes) { (void)buffer, (void)nbytes; }

ndx_host_hooks ndx_host = {no_unlock, ignore, never, no_track, ignore, never, never, never};

_Thread_local bool ndx_keeps_lock;

bool ndx_uninterrupted(void) {
    return ndx_keeps_lock || !ndx_host.interrupted() || ndx_refuse(NDX_ERR_HOST, "interrupted");
}
