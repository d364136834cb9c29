#include "engine/cpu/overlap.h"

#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

enum {
    SMALL_PART = 8,  /* an operand with this many times fewer elements than its pass may be copied */
    TASK_BLOCKS = 8, /* the fewest in a task, two of which wait until all tasks are done */
    BLOCK_SHARE = 6, /* two blocks take a third of the room that a tile's registers have */
};

static const ndx_step *write_of(const ndx_pass *pass) {
    return &pass->program->steps[pass->program->count - 1];
}

/* The most elements that lie between one of a layout and any that shares a byte with it once it is moved. */
static int64_t reach_of(const ndx_access *a, int64_t shift) {
    int64_t distance = ndx_magnitude(shift) + a->itemsize - 1, inner = 1, span = 0, reach = 0;
    bool ascends = true;
    for (int axis = a->ndim - 1; axis >= 0; axis--) {
        int64_t stride = ndx_magnitude(a->strides[axis]);
        int64_t moves = ndx_min((distance + span) / stride, a->shape[axis] - 1);
        if (moves) reach = (moves + 1) * inner - 1;
        ascends &= a->strides[axis] >= span + a->itemsize;
        span += stride * (a->shape[axis] - 1);
        inner *= a->shape[axis];
    }
    return ascends ? ndx_min(reach, distance / a->itemsize) : reach;
}

static int64_t distinct_elements(const ndx_access *a) {
    int64_t count = 1;
    for (int axis = 0; axis < a->ndim; axis++) count *= a->strides[axis] ? a->shape[axis] : 1;
    return count;
}

enum { COPIED = -1, HOPELESS = -2 };

/* How many elements the store must lag for the sake of a step that may read its memory, or one of those. */
static int64_t lag_behind(const ndx_pass *pass, const ndx_step *step, const ndx_binding *from,
                          const ndx_binding *to) {
    const char *source = from->storage->data, *target = to->storage->data;
    int64_t shift = (intptr_t)(source + from->offset) - (intptr_t)(target + to->offset);
    bool alike = step->kind == NDX_STEP_LOAD && pass->program->order != NDX_C_ORDER &&
                 ndx_access_alike(&from->access, &to->access);
    if (alike && !shift) return 0;
    ndx_span span = ndx_binding_span(to);
    if (alike) return ndx_magnitude(shift) < span.high - span.low ? reach_of(&to->access, shift) : 0;
    if (!ndx_spans_meet(source, ndx_binding_span(from), target, span)) return 0;
    return distinct_elements(&from->access) <= pass->size / SMALL_PART ? COPIED : HOPELESS;
}

NDX_INLINE int64_t lag_for(const ndx_pass *pass, const ndx_step *step, const ndx_binding *to) {
    const ndx_binding *from = &pass->slots[step->slot];
    const ndx_storage *source = from->storage, *target = to->storage;
    if (!ndx_step_reads(step) || source->producer ||
        !ndx_spans_meet(source->data, (ndx_span){0, source->nbytes}, target->data,
                        (ndx_span){0, target->nbytes}))
        return 0;
    return lag_behind(pass, step, from, to);
}

bool ndx_untangle(ndx_pass *pass) {
    const ndx_step *write = write_of(pass);
    NDX_EACH_STEP (step, pass) {
        int64_t lag = lag_for(pass, step, &pass->slots[write->slot]);
        if (lag == HOPELESS || (lag > 0 && write->arity > 1) ||
            lag > ndx_max(pass->size, ndx_tune.task_size) / TASK_BLOCKS)
            return false;
        pass->lag = ndx_max(pass->lag, lag);
        pass->copies |= lag == COPIED;
    }
    return true;
}

/* Binds a slot to a copy of the elements that it reads. */
static bool set_aside(ndx_binding *bound) {
    ndx_access from = bound->access;
    assert(from.ndim >= 1 && from.ndim <= NDX_MAX_NDIM);
    int64_t count = distinct_elements(&from), shape[NDX_MAX_NDIM], *strides;
    ndx_storage *copy = ndx_tmp_alloc(1, sizeof(ndx_storage) + (size_t)from.ndim * sizeof(int64_t));
    char *data = copy ? ndx_tmp_alloc(count, (size_t)from.itemsize) : NULL;
    if (!data) return false;
    *copy = (ndx_storage){.data = data, .nbytes = count * from.itemsize + NDX_SLACK};
    strides = (int64_t *)(copy + 1);
    for (int64_t axis = from.ndim - 1, stride = from.itemsize; axis >= 0; stride *= shape[axis--]) {
        shape[axis] = from.strides[axis] ? from.shape[axis] : 1;
        strides[axis] = from.strides[axis] ? stride : 0;
    }
    from.first = bound->storage->data + bound->offset;
    from.shape = shape;
    ndx_access_read(&from, 0, count, data);
    bound->storage = copy;
    bound->offset = 0;
    bound->access.strides = strides;
    return true;
}

/* A task is a run of blocks. Its neighbours read the first and the last, so those are stored after all. */
typedef struct {
    ndx_machine m;
    ndx_access target;
    int64_t block, blocks, tasks;
    size_t block_bytes;
    char *ends; /* two blocks for each task, unless there is only one */
} driver;

static int64_t first_block(const driver *d, int64_t task) {
    return d->blocks / d->tasks * task + ndx_min(task, d->blocks % d->tasks);
}

static char *end_of(const driver *d, int64_t task, bool last) {
    return d->ends + (size_t)(2 * task + last) * d->block_bytes;
}

static void store_block(const driver *d, int64_t block, const char *from) {
    int64_t flat = block * d->block;
    ndx_access_write(&d->target, flat, ndx_min(d->block, d->m.pass.size - flat), from);
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    ndx_frame frame = ndx_machine_frame(&d->m, worker);
    const char *waiting = NULL;
    int64_t first = first_block(d, task), end = first_block(d, task + 1);
    for (int64_t block = first; block < end; block++) {
        bool held = d->ends && (block == first || block == end - 1);
        frame.shelf = held ? end_of(d, task, block > first) : frame.scratch + block % 2 * d->block_bytes;
        frame.origin = block * d->block;
        ndx_sweep_range(&d->m, &frame, frame.origin, ndx_min(frame.origin + d->block, d->m.pass.size));
        if (waiting) store_block(d, block - 1, waiting);
        waiting = held ? NULL : frame.shelf;
    }
    if (waiting) store_block(d, end - 1, waiting);
    ndx_tile_flush();
}

static bool sweep_with_lag(ndx_pass *pass) {
    const ndx_step *write = write_of(pass);
    const ndx_binding *to = &pass->slots[write->slot];
    driver d = {.target = to->access};
    d.target.first = to->storage->data + to->offset;
    ndx_program *draft = ndx_program_derive(pass->program, true, 0);
    if (!draft) return false;
    draft->steps[draft->count - 1] = (ndx_step){NDX_STEP_LEAVE, write->dtype, .arity = 1,
                                                .in = {write->in[0]}, .last_reader = draft->count - 1};
    pass->program = draft;
    if (!ndx_machine_load(&d.m, pass)) return false;

    int64_t row = ndx_access_run(&d.target);
    d.block = ndx_max(pass->lag, ndx_tune.tile_bytes / BLOCK_SHARE / d.target.itemsize);
    if (pass->size <= 2 * ndx_tune.tile_bytes / d.target.itemsize) d.block = pass->size;
    d.block = ndx_min(ndx_round_up(d.block, row <= 2 * d.block ? row : NDX_LEAF), pass->size);
    d.blocks = ndx_ceil_div(pass->size, d.block);
    d.block_bytes = (size_t)ndx_round_up(d.block * d.target.itemsize + NDX_SLACK, 64);
    ndx_job job = {run_task, &d, .cost = d.m.cost, .must_finish = true};
    job.workers = ndx_workers(d.blocks / TASK_BLOCKS, job.cost);
    job.tasks = d.tasks = job.workers == 1 ? 1 : ndx_min(d.blocks / TASK_BLOCKS, 4 * (int64_t)job.workers);
    if (d.tasks > 1 && !(d.ends = ndx_tmp_alloc(2 * d.tasks, d.block_bytes))) return false;
    if (!ndx_machine_staff(&d.m, job.workers, (size_t)ndx_min(d.blocks, 2) * d.block_bytes) ||
        !ndx_parallel(&job))
        return false;
    for (int64_t task = 0; d.ends && task < d.tasks; task++) {
        store_block(&d, first_block(&d, task), end_of(&d, task, false));
        store_block(&d, first_block(&d, task + 1) - 1, end_of(&d, task, true));
    }
    return true;
}

static bool copy_parts(ndx_pass *pass) {
    const ndx_binding *to = &pass->slots[write_of(pass)->slot];
    size_t nbytes = (size_t)(to + 1 - pass->slots) * sizeof(ndx_binding);
    ndx_binding *slots = ndx_tmp_alloc(1, nbytes);
    if (!slots) return false;
    memcpy(slots, pass->slots, nbytes);
    NDX_EACH_STEP (step, pass)
        if (lag_for(pass, step, to) == COPIED && !set_aside(&slots[step->slot])) return false;
    pass->slots = slots;
    return true;
}

bool ndx_sweep_in_place(const ndx_pass *pass) {
    ndx_pass own = *pass;
    if (own.copies && !copy_parts(&own)) return false;
    ndx_machine m;
    return own.lag ? sweep_with_lag(&own) : ndx_machine_load(&m, &own) && ndx_sweep(&m);
}
