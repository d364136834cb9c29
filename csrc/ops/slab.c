#include "ops/slab.h"

#include "base/pool.h"
#include "engine/engine.h"
#include "ops/view.h"

static int64_t slab_bytes(void) { return ndx_tune.slab_bytes * ndx_min(ndx_pool_size(), 16); }

bool ndx_suits_slabs(const ndx_array *x) { return ndx_is_pending(x) && ndx_nbytes(x) > 4 * slab_bytes(); }

int64_t ndx_slab_length(const ndx_array *x) {
    return x->size ? ndx_max(slab_bytes() / (ndx_nbytes(x) / x->shape[0]), 1) : 1;
}

ndx_array *ndx_slab(ndx_array *x, int64_t first, int64_t count) {
    ndx_array *part = ndx_slice(x, 0, first, count, 1);
    if (!part || !ndx_is_pending(part)) return ndx_packed(part, x->dtype);
    part = ndx_convert(part, x->dtype, part->ndim, part->shape, NULL);
    return part && ndx_wait_for_part(part, first > 0) ? part : NULL;
}
