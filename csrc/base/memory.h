/* The allocator: free lists for small blocks, and a cache of large buffers, whose page faults cost
 * more than most kernels. Needs the host's lock, so pool tasks get their memory beforehand. */
#ifndef NDX_BASE_MEMORY_H
#define NDX_BASE_MEMORY_H

#include "base/common.h"

/* Uninitialised memory, aligned to 64 bytes from 1 KB up and to 16 below. NULL with an error on failure. */
void *ndx_alloc(size_t nbytes);
/* Zeroed memory. A large buffer that is not in the cache comes as untouched pages. */
void *ndx_alloc_zeroed(size_t nbytes);
/* `nbytes` is what was asked for. NULL is ignored. */
void ndx_free(void *block, size_t nbytes);

int64_t ndx_cache_bytes(void);
int64_t ndx_cache_limit(void);
void ndx_cache_set_limit(int64_t nbytes);
/* Returns all cached memory to the system, and says how many bytes that was. */
int64_t ndx_cache_trim(void);

/* For fault tests: the nth allocation from now fails, once (0 disarms). Returns what was left to count. */
int64_t ndx_alloc_fail_nth(int64_t n);

#endif
