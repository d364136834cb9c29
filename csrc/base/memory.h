/* The allocator: free lists for small blocks, and a cache of large buffers, whose page faults cost
 * more than most kernels. Needs the host's lock, so pool tasks get their memory beforehand. */
#ifndef NDX_BASE_MEMORY_H
#define NDX_BASE_MEMORY_H

#include "base/common.h"

enum { NDX_PAGE_BYTES = 4096 }; /* the least that any system has */

#ifdef NDX_SANITIZE /* reuse would hide mistakes from the sanitizers */
enum { NDX_REUSE = 0 };
#else
enum { NDX_REUSE = 1 };
#endif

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

/* ---- For tests/robustness/test_failed_allocations.py ---- */

/* All that has been asked for and not freed. */
int64_t ndx_allocated_bytes(void);
/* The nth allocation from now fails, and if `lasting` all after it; 0 disarms. Returns what was left to
 * count, or minus the number that a lasting fault has failed. */
int64_t ndx_fault_arm(int64_t n, bool lasting);

extern int64_t ndx_fault_in;
bool ndx_fault_count(void);
/* Counts one allocation, and says whether it is to fail. Code that allocates only now and then asks each
 * time, or the tests would seldom see it fail. */
NDX_INLINE bool ndx_fault_due(void) { return NDX_UNLIKELY(ndx_fault_in) && ndx_fault_count(); }

#endif
