#include "ops/slab.h"

#include "base/pool.h"
#include "engine/engine.h"
#include "engine/run/sharing.h"

static int64_t slab_bytes(void) { return ndx_tune.slab_bytes * ndx_min(ndx_pool_size(), 16); }

bool ndx_suits_slabs(const ndx_array *x) { return ndx_is_pending(x) && ndx_nbytes(x) > 4 * slab_bytes(); }

int64_t ndx_slab_length(const ndx_array *x) {
    return x->size ? ndx_max(slab_bytes() / (ndx_nbytes(x) / x->shape[0]), 1) : 1;
}

ndx_array *ndx_slab(ndx_array *part, bool resumes) {
    if (!part) return NULL;
    bool is_whole = ndx_nbytes(part) == part->storage->nbytes;
    if ((ndx_is_pending(part) && !is_whole) || ndx_is_exposed(part->storage)) {
        part = ndx_convert(part, part->dtype, part->ndim, part->shape, NULL);
        if (!part || !ndx_wait_for_part(part, resumes)) return NULL;
    }
    return ndx_packed(part, part->dtype);
}
