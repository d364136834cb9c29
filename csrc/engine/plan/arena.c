/* A plan's many small parts are cut from a few blocks of the innermost temporary scope. */
#include "engine/plan/plan.h"

enum { BLOCK_BYTES = 8000 };

void *ndx_plan_alloc(ndx_plan *plan, int64_t count, size_t item_nbytes) {
    size_t nbytes = ((size_t)count * item_nbytes + 16) & ~(size_t)15; /* never 0, so never NULL */
    if (nbytes > plan->spare_bytes) {
        size_t block_bytes = nbytes > BLOCK_BYTES ? nbytes : BLOCK_BYTES;
        char *block = ndx_tmp_alloc(1, block_bytes);
        if (!block) return NULL;
        plan->spare = block;
        plan->spare_bytes = block_bytes;
    }
    plan->spare_bytes -= nbytes;
    plan->spare += nbytes;
    return plan->spare - nbytes;
}
