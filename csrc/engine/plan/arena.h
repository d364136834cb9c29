/* Memory for the many small parts of a plan, cut from a few blocks of the innermost temporary scope. */
#ifndef NDX_ENGINE_ARENA_H
#define NDX_ENGINE_ARENA_H

#include "base/common.h"

/* What is left of the current block. Starts as {0}. */
typedef struct {
    char *spare;
    size_t spare_bytes;
} ndx_arena;

/* Uninitialised and aligned to 16 bytes. NULL with an error on failure. */
void *ndx_arena_alloc(ndx_arena *arena, int64_t count, size_t item_nbytes);

#endif
