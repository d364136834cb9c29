#include "engine/cpu/overlap.h"

#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

enum {
    SMALL_PART = 8,  /* an operand with this many times fewer elements than its pass may be copied */
    TASK_BLOCKS = 8, /* the fewest in a task, two of which wait until all tasks are done */
    BLOCK_SHARE = 6, /* two blocks take a third of the room that a tile's registers have */
};

static const ndx_step *end_of_steps(const ndx_pass *pass) {
    return pass->program->steps + pass->program->count;
}

static const ndx_step *first_write(const ndx_pass *pass) {
    const ndx_step *step = end_of_steps(pass);
    while (step[-1].kind == NDX_STEP_STORE && !step[-1].fills) step--;
    return step;
}

int ndx_write_count(const ndx_pass *pass) { return (int)(end_of_steps(pass) - first_write(pass)); }

static ndx_access located(const ndx_binding *bound) {
    ndx_access a = bound->access;
    a.first = bound->storage->data + bound->offset;
    return a;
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

/* How many elements a write must lag for the sake of a step that reads its memory, or one of those. */
static int64_t lag_behind(const ndx_pass *pass, const ndx_step *step, const ndx_access *from,
                          const ndx_access *to) {
    int64_t shift = (intptr_t)from->first - (intptr_t)to->first;
    if (step->kind == NDX_STEP_LOAD && pass->program->order != NDX_C_ORDER && ndx_access_alike(from, to))
        return shift ? reach_of(to, shift) : 0;
    return step->kind <= NDX_STEP_LOOKUP && distinct_elements(from) <= pass->size / SMALL_PART ? COPIED
                                                                                               : HOPELESS;
}

/* A value that is only moved is read where it lies, so it must not be left there while another is written. */
static bool moves_after_a_write(const ndx_pass *pass, const ndx_step *write) {
    while (++write < end_of_steps(pass)) {
        ndx_step_kind kind = pass->program->steps[write->in[0]].kind;
        if (kind == NDX_STEP_LOAD || kind == NDX_STEP_PLACE) return true;
    }
    return false;
}

/* The same for all the writes, from `write` on. */
static int64_t lag_for(const ndx_pass *pass, const ndx_step *step, const ndx_step *write) {
    if (!ndx_step_reads(step) || ndx_storage_of(pass, step)->producer) return 0;
    const ndx_storage *source = ndx_storage_of(pass, step);
    int64_t most = 0;
    for (; write < end_of_steps(pass); write++) {
        const ndx_storage *target = ndx_storage_of(pass, write);
        if (!ndx_spans_meet(source->data, (ndx_span){0, source->nbytes}, target->data,
                            (ndx_span){0, target->nbytes}))
            continue;
        ndx_access from = located(&pass->slots[step->slot]), to = located(&pass->slots[write->slot]);
        if (!ndx_accesses_meet(&to, &from)) continue;
        int64_t lag = lag_behind(pass, step, &from, &to);
        if (lag < 0) return lag;
        most = ndx_max(most, lag ? lag : moves_after_a_write(pass, write));
    }
    return most;
}

bool ndx_untangle(ndx_pass *pass) {
    const ndx_step *write = first_write(pass);
    NDX_EACH_STEP (step, pass) {
        int64_t lag = lag_for(pass, step, write);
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
    int writes;
    ndx_access *targets;
    int64_t block, blocks, tasks;
    int64_t room; /* the elements of each shelf of a block */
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
    for (const ndx_access *to = d->targets; to < d->targets + d->writes; from += d->room * to++->itemsize)
        ndx_access_write(to, flat, ndx_min(d->block, d->m.pass.size - flat), from);
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    ndx_frame frame = ndx_machine_frame(&d->m, worker);
    frame.room = d->room;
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

/* Has the writes leave their values on shelves instead. Returns the bytes that those hold for an element. */
static int shelve_writes(driver *d, ndx_program *draft, const ndx_pass *pass) {
    int shelved = 0;
    for (int k = 0, i = draft->count - d->writes; k < d->writes; k++, i++) {
        const ndx_step *write = &pass->program->steps[i];
        d->targets[k] = located(&pass->slots[write->slot]);
        draft->steps[i] = (ndx_step){NDX_STEP_LEAVE, write->dtype,         .shelf = shelved,
                                     .arity = 1,     .in = {write->in[0]}, .last_reader = i};
        shelved += d->targets[k].itemsize;
    }
    return shelved;
}

static bool sweep_with_lag(ndx_pass *pass) {
    driver d = {.writes = ndx_write_count(pass)};
    ndx_program *draft = ndx_program_derive(pass->program, true, 0);
    if (!draft || !(d.targets = ndx_tmp_alloc(d.writes, sizeof(ndx_access)))) return false;
    int shelved = shelve_writes(&d, draft, pass);
    assert(shelved > 0);
    pass->program = draft;
    if (!ndx_machine_load(&d.m, pass)) return false;

    int64_t row = ndx_access_run(d.targets);
    d.block = ndx_max(pass->lag, ndx_tune.tile_bytes / BLOCK_SHARE / shelved);
    if (pass->size <= 2 * ndx_tune.tile_bytes / shelved) d.block = pass->size;
    d.block = ndx_min(ndx_round_up(d.block, row <= 2 * d.block ? row : NDX_LEAF), pass->size);
    d.blocks = ndx_ceil_div(pass->size, d.block);
    d.room = ndx_round_up(d.block + NDX_SLACK, 64);
    d.block_bytes = (size_t)(d.room * shelved);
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
    size_t nbytes = (size_t)(end_of_steps(pass)[-1].slot + 1) * sizeof(ndx_binding);
    ndx_binding *slots = ndx_tmp_alloc(1, nbytes);
    if (!slots) return false;
    memcpy(slots, pass->slots, nbytes);
    NDX_EACH_STEP (step, pass)
        if (lag_for(pass, step, first_write(pass)) == COPIED && !set_aside(&slots[step->slot])) return false;
    pass->slots = slots;
    return true;
}

bool ndx_sweep_in_place(const ndx_pass *pass) {
    ndx_pass own = *pass;
    if (own.copies && !copy_parts(&own)) return false;
    ndx_machine m;
    return own.lag ? sweep_with_lag(&own) : ndx_machine_load(&m, &own) && ndx_sweep(&m);
}
