/* Temporary scopes: a per-thread stack of things to release, so that C code needs no cleanup ladder.
 *
 * Every new array, and every block from ndx_tmp_alloc, belongs to the innermost one. They are unrelated
 * to the user's scopes. A loop opens one per turn, or peak memory grows. Arrays leave a temporary scope
 * through ndx_tmp_close (array/array.h). */
#ifndef NDX_BASE_TMP_H
#define NDX_BASE_TMP_H

#include "base/common.h"

typedef struct {
    int64_t depth;
} ndx_tmp;

extern _Thread_local int64_t ndx_tmp_depth;

NDX_INLINE ndx_tmp ndx_tmp_open(void) { return (ndx_tmp){ndx_tmp_depth}; }
/* Releases everything deferred since `tmp` was opened, newest first. Returns `ok`. */
bool ndx_tmp_end(ndx_tmp tmp, bool ok);
/* The same for all but `object`, if that was the first to be deferred. Otherwise false, with nothing done. */
bool ndx_tmp_end_after(ndx_tmp tmp, const void *object);

/* Has `release(object)` called at the end of the innermost scope, and returns `object`.
 * On failure it releases at once and returns NULL. NULL passes through. */
void *ndx_tmp_defer(void *object, void (*release)(void *));

/* Uninitialised scratch for `count` items, aligned to 64 bytes and followed by NDX_SLACK spare bytes. */
void *ndx_tmp_alloc(int64_t count, size_t item_nbytes);

/* A growing list of pointers in the innermost temporary scope. Starts as {0}. */
typedef struct {
    void **items;
    int64_t count, capacity;
} ndx_stack;

bool ndx_stack_push(ndx_stack *stack, void *item);

#endif
