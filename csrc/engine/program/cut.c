#include "engine/program/cut.h"

enum { WORTH_MERGING = 1 << 16 }; /* elements, from which it pays to look for steps that repeat */

typedef struct {
    const ndx_pass *pass, *part;
    int ndim;
    ndx_program *draft;
    ndx_binding *slots;
    int slot_count;
    int64_t *dims; /* room for the slots' shapes and strides */
    int *numbers;  /* of the steps in the draft, or -1 */
} cutter;

ndx_stretch ndx_stretch_of(const ndx_binding *piece, int ndim, const int64_t *shape) {
    int axis = ndim - 1;
    int64_t inner = 1;
    assert(axis >= 0 && axis < NDX_MAX_NDIM);
    while (axis && inner * shape[axis] < piece->access.strides[0]) inner *= shape[axis--];
    return (ndx_stretch){axis, piece->offset / inner, piece->access.shape[1] / inner};
}

static int64_t *take_dims(cutter *c) {
    c->dims += 2 * (ptrdiff_t)c->ndim + 2;
    return c->dims - 2 * (ptrdiff_t)c->ndim - 2;
}

/* What were different pieces may now compute the same. */
static int append(cutter *c, ndx_step step, const ndx_binding *bound) {
    for (int k = 0; k < step.arity; k++) step.in[k] = c->numbers[step.in[k]];
    int repeat = c->part->size < WORTH_MERGING ? -1 : ndx_pass_find(c->part, &step, bound);
    if (repeat >= 0) return repeat;
    if (bound) c->slots[step.slot = ++c->slot_count] = *bound;
    return ndx_program_append(c->draft, &step, NULL);
}

/* A layout over `shape`, narrowed to the stretch. */
static ndx_binding narrowed(cutter *c, ndx_binding bound, const int64_t *shape, ndx_stretch kept) {
    const ndx_access *a = &bound.access;
    int64_t *dims = take_dims(c), *strides = dims + c->ndim + 1;
    int64_t stride = ndx_access_step(a), covered = 1;
    assert(c->ndim <= NDX_MAX_NDIM);
    for (int axis = c->ndim - 1, own = a->ndim - 1; axis >= 0; axis--) {
        if (covered == a->shape[own] && own) covered = 1, stride = a->strides[--own];
        dims[axis] = axis == kept.axis ? kept.length : shape[axis];
        strides[axis] = stride;
        covered *= shape[axis], stride *= shape[axis];
    }
    bound.offset += kept.start * strides[kept.axis];
    bound.access = ndx_access_make(NULL, a->itemsize, c->ndim, dims, strides);
    return bound;
}

static void cut_steps(cutter *c, int first, int end, const int64_t *shape, ndx_stretch kept, int piece);

static void cut_piece(cutter *c, int i, const int64_t *outer, ndx_stretch kept, int piece) {
    const ndx_step *steps = c->pass->program->steps;
    int closer = steps[i].last_reader, number = steps[i + 1].piece;
    ndx_step opens = steps[i], closes = steps[closer];
    ndx_stretch own = ndx_stretch_of(&c->pass->slots[opens.slot], c->ndim, outer), within = kept;
    int64_t shape[NDX_MAX_NDIM] = {0}, around[NDX_MAX_NDIM] = {0};
    for (int axis = 0; axis < c->ndim; axis++) {
        shape[axis] = axis == own.axis ? own.length : outer[axis];
        around[axis] = axis == kept.axis ? kept.length : outer[axis];
    }
    if (own.axis == kept.axis) {
        int64_t low = ndx_max(own.start, kept.start);
        within.start = low - own.start;
        within.length = ndx_min(own.start + own.length, kept.start + kept.length) - low;
        own = (ndx_stretch){own.axis, low - kept.start, within.length};
    }
    int earlier = closes.arity == 3 ? c->numbers[closes.in[2]] : -1;
    if (own.length <= 0) {
        c->numbers[closer] = earlier;
    } else if (own.length == around[own.axis]) {
        cut_steps(c, i + 1, closer, shape, within, piece);
        c->numbers[closer] = c->numbers[closes.in[0]];
    } else {
        ndx_binding bound = ndx_bind_piece(take_dims(c), c->ndim, around, own.axis, own.start, own.length);
        opens.piece = closes.piece = piece;
        c->numbers[i] = append(c, opens, &bound);
        cut_steps(c, i + 1, closer, shape, within, number);
        if (earlier < 0) closes.arity = 2, closes.in[2] = 0;
        c->numbers[closer] = append(c, closes, NULL);
    }
}

static void cut_steps(cutter *c, int first, int end, const int64_t *shape, ndx_stretch kept, int piece) {
    for (int i = first; i < end; i++) {
        ndx_step step = c->pass->program->steps[i];
        if (step.kind == NDX_STEP_PIECE) {
            cut_piece(c, i, shape, kept, piece);
            i = step.last_reader;
            continue;
        }
        ndx_binding bound = c->pass->slots[step.slot];
        if (step.kind == NDX_STEP_LOAD || step.kind == NDX_STEP_INDEX || step.kind == NDX_STEP_STORE) {
            bound = narrowed(c, bound, shape, kept);
            step.packed = step.packed && ndx_access_step(&bound.access) == bound.access.itemsize;
            step.streams = step.streams && step.packed;
            step.fills = false;
        }
        step.piece = piece;
        c->numbers[i] = append(c, step, step.slot ? &bound : NULL);
    }
}

bool ndx_pass_cut(const ndx_pass *pass, ndx_stretch stretch, ndx_pass *part) {
    const ndx_access *space = ndx_space_of(pass);
    int count = pass->program->count;
    size_t dims_bytes = (2 * (size_t)space->ndim + 2) * sizeof(int64_t);
    cutter c = {pass, part, space->ndim, .draft = ndx_program_derive(pass->program, false, count),
                .slots = ndx_tmp_alloc(count + 1, sizeof(ndx_binding) + dims_bytes + sizeof(int))};
    if (!c.draft || !c.slots) return false;
    c.dims = (int64_t *)(c.slots + count + 1);
    c.numbers = (int *)((char *)c.dims + (size_t)(count + 1) * dims_bytes);
    int64_t *shape = memcpy(take_dims(&c), space->shape, (size_t)c.ndim * sizeof(int64_t));
    shape[stretch.axis] = stretch.length;
    c.slots[0] = (ndx_binding){.access = {.ndim = c.ndim, .shape = shape, .strides = shape}};
    int64_t size = pass->size / space->shape[stretch.axis] * stretch.length;
    *part = (ndx_pass){.program = c.draft, .slots = c.slots, .size = size, .geometry = {size, 1, 1}};
    cut_steps(&c, 0, count, space->shape, stretch, 0);
    return true;
}
