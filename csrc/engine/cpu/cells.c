/* Drives a large pass that only stores and has pieces, by cutting it at their edges into cells. A wide cell
 * then has no piece left, and is read and written in place. The thin stretches between wide ones stay whole.
 *
 * A task is a range of the uncut space, and runs each cell's share of it. So the edges of its rows are done
 * while those are in the cache. */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/program/cut.h"
#include "engine/table/tuning.h"

enum {
    MAX_CELLS = 96,
    MAX_EDGES = 32,
    WIDE_SHARE = 32, /* a wide cell has at least this fraction of the pass, */
    WIDE_RUN = 24,   /* and so many neighbours in a run */
};

typedef struct {
    ndx_machine m;
    int64_t *corner; /* in the uncut space */
} cell;

typedef struct {
    const ndx_access *space;
    int64_t size, task_size;
    cell *cells;
    int count, promised; /* the second counts those still to come as well */
} driver;

/* Lists in order where the outermost pieces end along an axis, and the axis itself does. Returns how many. */
static int find_edges(const ndx_pass *pass, int axis, int64_t *edges) {
    const ndx_access *space = ndx_space_of(pass);
    int count = 1;
    edges[0] = space->shape[axis];
    NDX_EACH_STEP (step, pass) {
        if (step->kind != NDX_STEP_PIECE || step->piece) continue;
        ndx_stretch own = ndx_stretch_of(&pass->slots[step->slot], space->ndim, space->shape);
        int place = 0;
        if (own.axis != axis || !own.start) continue;
        while (place < count - 1 && edges[place] < own.start) place++;
        if (edges[place] == own.start) continue;
        if (count == MAX_EDGES) return 0;
        memmove(edges + place + 1, edges + place, (size_t)(count++ - place) * sizeof *edges);
        edges[place] = own.start;
    }
    return count;
}

static bool is_wide(int64_t whole_size, const ndx_pass *pass, int axis, int64_t length) {
    const ndx_access *space = ndx_space_of(pass);
    int64_t run = length, size = pass->size / space->shape[axis] * length;
    for (int k = axis + 1; k < space->ndim; k++) run *= space->shape[k];
    return run >= WIDE_RUN && size >= ndx_max(whole_size / WIDE_SHARE, ndx_tune.task_size / 8);
}

/* The first axis that is worth cutting, and the edges beside its wide stretches. Returns how many, or 0. */
static int choose_cuts(int64_t whole_size, const ndx_pass *pass, int *axis, int64_t *edges) {
    for (*axis = 0; *axis < ndx_space_of(pass)->ndim; ++*axis) {
        int count = find_edges(pass, *axis, edges), kept = 0;
        for (int64_t k = 0, start = 0; k < count; start = edges[k++])
            if (k == count - 1 || is_wide(whole_size, pass, *axis, edges[k] - start) ||
                is_wide(whole_size, pass, *axis, edges[k + 1] - edges[k]))
                edges[kept++] = edges[k];
        if (kept > 1) return kept;
    }
    return 0;
}

static bool add_cells(driver *d, const ndx_pass *pass, int64_t *corner) {
    int64_t edges[MAX_EDGES];
    int axis = 0, count = pass->size < d->size / WIDE_SHARE ? 0 : choose_cuts(d->size, pass, &axis, edges);
    if (!count || d->promised + count - 1 > MAX_CELLS) {
        d->cells[d->count].corner = corner;
        return ndx_machine_load(&d->cells[d->count++].m, pass);
    }
    d->promised += count - 1;
    size_t ndim = (size_t)d->space->ndim;
    int64_t *corners = ndx_tmp_alloc(count, ndim * sizeof(int64_t));
    if (!corners) return false;
    for (int64_t k = 0, start = 0; k < count; start = edges[k++], corners += ndim) {
        ndx_pass part;
        memcpy(corners, corner, ndim * sizeof(int64_t));
        corners[axis] += start;
        if (!ndx_pass_cut(pass, (ndx_stretch){axis, start, edges[k] - start}, &part) ||
            !add_cells(d, &part, corners))
            return false;
    }
    return true;
}

/* How many of a cell's elements come before a position of the uncut space. */
static int64_t elements_before(const cell *c, const int64_t *position) {
    const ndx_access *box = ndx_space_of(&c->m.pass);
    int64_t count = 0;
    bool inside = true;
    for (int axis = 0; axis < box->ndim; axis++) {
        int64_t own = position[axis] - c->corner[axis];
        count = count * box->shape[axis] + (inside ? ndx_min(ndx_max(own, 0), box->shape[axis]) : 0);
        inside = inside && own >= 0 && own < box->shape[axis];
    }
    return count;
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    int64_t ends[2][NDX_MAX_NDIM] = {0};
    for (int k = 0; k < 2; k++) {
        int64_t flat = ndx_min((task + k) * d->task_size, d->size);
        for (int axis = d->space->ndim - 1; axis > 0; flat /= d->space->shape[axis--])
            ends[k][axis] = flat % d->space->shape[axis];
        ends[k][0] = flat;
    }
    for (const cell *c = d->cells; c < d->cells + d->count; c++) {
        ndx_frame frame = ndx_machine_frame(&c->m, worker);
        ndx_sweep_range(&c->m, &frame, elements_before(c, ends[0]), elements_before(c, ends[1]));
    }
    ndx_tile_flush();
}

bool ndx_has_cells(const ndx_pass *pass) {
    if (pass->program->order != NDX_ANY_ORDER || pass->size < ndx_tune.task_size / 4) return false;
    bool has_pieces = false;
    NDX_EACH_STEP (step, pass) {
        if (ndx_step_is_ranged(step)) return false;
        has_pieces |= step->kind == NDX_STEP_PIECE;
    }
    int axis;
    int64_t edges[MAX_EDGES];
    return has_pieces && choose_cuts(pass->size, pass, &axis, edges);
}

/* The largest cell goes first, and brings the rows into the cache for the others. */
static void put_largest_first(driver *d) {
    cell *largest = d->cells, first = *largest;
    for (cell *c = d->cells; c < d->cells + d->count; c++)
        if (c->m.pass.size > largest->m.pass.size) largest = c;
    *d->cells = *largest;
    *largest = first;
}

bool ndx_sweep_cells(const ndx_pass *pass) {
    int64_t origin[NDX_MAX_NDIM] = {0};
    driver d = {ndx_space_of(pass), pass->size, .cells = ndx_tmp_alloc(MAX_CELLS, sizeof(cell)),
                .promised = 1};
    if (!d.cells || !add_cells(&d, pass, origin)) return false;
    bool must_finish = ndx_must_finish(pass), apart = false;
    /* Each cell that runs apart allocates, and a write must not fail half way. */
    for (int k = 0; k < d.count && !must_finish; k++) apart |= ndx_needs_panels(&d.cells[k].m);
    for (int k = 0; apart && k < d.count; k++)
        if (!ndx_sweep_part(&d.cells[k].m, false)) return false;
    if (apart) return true;
    put_largest_first(&d);
    int64_t row = d.space->shape[d.space->ndim - 1];
    d.task_size = ndx_min(ndx_tune.task_size / 2, pass->size / (4 * (int64_t)ndx_pool_size()) + 1);
    d.task_size = ndx_round_up(d.task_size, row <= ndx_tune.task_size ? row : NDX_LEAF);
    ndx_job job = {run_task, &d, ndx_ceil_div(pass->size, d.task_size), .must_finish = must_finish};
    for (int k = 0; k < d.count; k++) job.cost += d.cells[k].m.cost;
    job.workers = ndx_workers(job.tasks, job.cost);
    for (int k = 0; k < d.count; k++)
        if (!ndx_machine_staff(&d.cells[k].m, job.workers, 0)) return false;
    return ndx_parallel(&job);
}
