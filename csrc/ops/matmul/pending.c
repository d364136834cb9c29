/* A product whose tiles need nothing prepared is left pending, and is then a step of the formula that
 * follows. */
#include "engine/engine.h"
#include "engine/issue.h"
#include "engine/run/sharing.h"
#include "ops/matmul/plan.h"
#include "ops/slab.h"

enum {
    MAX_TERMS = 1024,   /* with more, the result is as nothing beside the factors */
    MAX_STRIDING = 32,  /* the same for a vector times a matrix, whose rows a tile reads only a part of */
    MAX_COLUMNS = 16,   /* of a tall result, so that a tile has rows enough to fill the registers */
    MAX_ELEMENTS = 256, /* of any other matrix of the result */
    MAX_FACTOR_BYTES = 32 << 10, /* that each tile reads again */
};

bool ndx_product_may_wait(const ndx_shape *shape, ndx_dtype dtype) {
    double size = 1;
    for (int axis = 0; axis < shape->ndim; axis++) size *= (double)shape->dims[axis];
    return size < 0x1p60 && ndx_is_bulky((int64_t)size) && (dtype == NDX_F32 || dtype == NDX_F64) &&
           !ndx_eager;
}

static bool lies_ready(const ndx_factor *x, ndx_dtype dtype) {
    return !x->spread && x->array->dtype == dtype && !ndx_makes_due(x->array->storage);
}

static bool suits_tiles(ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    const int itemsize = ndx_itemsize(p->dtype);
    if (p->ndim > 1 || !lies_ready(&p->a, p->dtype) || !lies_ready(&p->b, p->dtype) || w->k > MAX_TERMS ||
        w->method == NDX_BY_SLIDING || (w->method == NDX_BY_BLOCKS && w->b.column_stride != itemsize) ||
        (w->count == 1 && ndx_suits_slabs((w->m >= w->n ? p->a : p->b).array)))
        return false;
    ndx_product_cut_k(p);
    if (p->tiles_k > 1) return false;
    if (w->m == 1) return w->method >= NDX_BY_DOTS || w->k <= MAX_STRIDING || w->n <= MAX_ELEMENTS;
    return (w->n <= MAX_COLUMNS || w->m * w->n <= MAX_ELEMENTS) && w->k * w->n * itemsize <= MAX_FACTOR_BYTES;
}

static ndx_array *stack_of(ndx_array *x, ndx_matrices layout, int64_t count, int64_t rows, int64_t columns) {
    return ndx_array_over(x->storage, x->offset, x->dtype, 3, (int64_t[]){count, rows, columns},
                          (int64_t[]){layout.step, layout.row_stride, layout.column_stride});
}

bool ndx_product_issue(ndx_product_plan *p, ndx_array *out) {
    const ndx_product *w = &p->whole;
    if (!suits_tiles(p))
        return ndx_orphans_give_way(out->storage->nbytes) && ndx_storage_allocate(out->storage, false) &&
               ndx_product_run(p, out);
    return ndx_issue_product(out, stack_of(p->a.array, w->a, w->count, w->m, w->k),
                             stack_of(p->b.array, w->b, w->count, w->k, w->n), (int)w->method, (int)w->depth);
}
