/* What the core asks of the program that embeds it.
 *
 * One lock, the host's (Python's GIL), guards the allocator, the owner tree, arrays and the pending
 * graph. Every function of the core is called with it held, except kernels and pool tasks. Only
 * running or awaiting work lets it go, so other threads run during any call that computes. */
#ifndef NDX_BASE_HOST_H
#define NDX_BASE_HOST_H

#include "base/common.h"

typedef struct {
    void *(*unlock)(void);
    void (*lock)(void *token);
    bool (*interrupted)(void); /* called with the lock; true if the host has raised */
    void (*track)(void *buffer, size_t nbytes);
    void (*untrack)(void *buffer);
    bool (*exiting)(void);   /* true once no other thread will get the lock again */
    bool (*alone)(void);     /* true if the host has no other thread */
    bool (*sole_user)(void); /* true if no other thread uses the core, and no signal's handler is running */
} ndx_host_hooks;

/* Each hook does nothing until the host sets it. */
extern ndx_host_hooks ndx_host;

/* While this is set, the thread's work neither lets go of the lock nor looks for Ctrl-C. */
extern _Thread_local bool ndx_keeps_lock;

/* Looks for Ctrl-C, and fails after it. Anything may happen meanwhile, as when the lock is let go. */
bool ndx_uninterrupted(void);
/* The turns of a quick loop between looks. Heavier turns are counted as a multiple. */
enum { NDX_STRETCH = 1 << 16 };
NDX_INLINE bool ndx_ends_stretch(int64_t turn) { return NDX_UNLIKELY((~turn & (NDX_STRETCH - 1)) == 0); }
/* For each turn of such a loop that keeps the lock. */
NDX_INLINE bool ndx_uninterrupted_at(int64_t turn) { return !ndx_ends_stretch(turn) || ndx_uninterrupted(); }

#endif
