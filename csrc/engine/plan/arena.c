#include "engine/plan/arena.h"

#include "base/tmp.h"

enum { BLOCK_BYTES = 8000 };

void *ndx_arena_alloc(ndx_arena *arena, int64_t count, size_t item_nbytes) {
    size_t nbytes = ((size_t)count * item_nbytes + 16) & ~(size_t)15; /* never 0, so never NULL */
    if (nbytes > arena->spare_bytes) {
        size_t block_bytes = nbytes > BLOCK_BYTES ? nbytes : BLOCK_BYTES;
        char *block = ndx_tmp_alloc(1, block_bytes);
        if (!block) return NULL;
        *arena = (ndx_arena){block, block_bytes};
    }
    arena->spare_bytes -= nbytes;
    arena->spare += nbytes;
    return arena->spare - nbytes;
}
