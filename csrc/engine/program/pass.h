/* A pass: a program, with what is bound to it for one run. It knows storages, but no nodes or arrays, so the
 * graph may change while it runs. An executor only reads it. */
#ifndef NDX_ENGINE_PASS_H
#define NDX_ENGINE_PASS_H

#include "engine/program/access.h"
#include "engine/program/program.h"

/* A piece is bound as a layout of two axes over the flat positions of the space around it: from `offset` on,
 * shape[0] runs of shape[1] neighbours, which start strides[0] apart. */
typedef struct {
    ndx_storage *storage;
    int64_t offset;
    ndx_access access; /* with no `first`, as the storage may have no memory yet */
    char constant[NDX_MAX_ITEMSIZE];
} ndx_binding;

/* A space is [outer kept axes][folded axes][inner kept axes]; these are their sizes. */
typedef struct {
    int64_t outer, folded, inner;
} ndx_geometry;

typedef struct ndx_pass {
    struct ndx_pass *next;
    const ndx_program *program;
    const ndx_binding *slots; /* the first has only the shape of the space */
    int64_t size;
    ndx_geometry geometry; /* all outer, if nothing is folded */
    int64_t lag;           /* elements that a write must stay behind the loads of its own target */
    bool copies;           /* it must first copy small parts of that target */
} ndx_pass;

/* A loop over the steps of a pass. */
#define NDX_EACH_STEP(step, pass)                                                                            \
    for (const ndx_step *step = (pass)->program->steps;                                                      \
         step < (pass)->program->steps + (pass)->program->count; step++)

NDX_INLINE ndx_storage *ndx_storage_of(const ndx_pass *pass, const ndx_step *step) {
    return pass->slots[step->slot].storage;
}

NDX_INLINE const ndx_access *ndx_space_of(const ndx_pass *pass) { return &pass->slots[0].access; }

/* The piece of a space that has `length` positions along `axis`, from `start` on. It keeps the four `dims`.
 */
ndx_binding ndx_bind_piece(int64_t *dims, int ndim, const int64_t *shape, int axis, int64_t start,
                           int64_t length);

/* The bytes that a layout reaches, from the start of its storage. */
NDX_INLINE ndx_span ndx_binding_span(const ndx_binding *b) {
    ndx_span span = ndx_layout_span(b->access.ndim, b->access.shape, b->access.strides, b->access.itemsize);
    return (ndx_span){span.low + b->offset, span.high + b->offset};
}

/* The step of the pass that has the value which `step` would have there, bound to `bound`; or -1. It looks
 * only so far back, which keeps planning linear. */
enum { NDX_SEARCHED = 256 };
int ndx_pass_find(const ndx_pass *pass, const ndx_step *step, const ndx_binding *bound);

#endif
