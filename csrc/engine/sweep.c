/* Drives a pass that only stores: any tiles, in any order, give the same result. */
#include "base/pool.h"
#include "engine/engine.h"
#include "engine/tile.h"

typedef struct {
    const ndx_machine *m;
    int64_t task_size;
} sweep;

static void run_task(void *context, int64_t task, int worker) {
    const sweep *s = context;
    const ndx_machine *m = s->m;
    ndx_frame frame = ndx_machine_frame(m, worker);
    int64_t flat = task * s->task_size, end = flat + ndx_min(s->task_size, m->pass->size - flat);
    for (int64_t n, row_left = m->row - flat % m->row; flat < end; flat += n) {
        n = ndx_min(ndx_min(m->tile, end - flat), row_left);
        ndx_tile_run(m, &frame, flat, n, end);
        row_left = row_left == n ? m->row : row_left - n;
    }
    ndx_tile_flush();
}

bool ndx_sweep(ndx_machine *m) {
    const ndx_pass *pass = m->pass;
    /* Short passes get more, shorter tasks, so that the threads finish together. */
    int64_t task_size = ndx_min(ndx_tune.task_size, pass->size / (4 * (int64_t)ndx_pool_size()) + 1);
    sweep s = {
        m, ndx_round_up(task_size, m->row <= ndx_tune.task_size && m->row < pass->size ? m->row : m->tile)};
    ndx_job job = {
        .run = run_task, .context = &s, .tasks = ndx_ceil_div(pass->size, s.task_size), .cost = m->cost};
    for (int i = 0; i < pass->count; i++)
        job.must_finish |= ndx_step_writes(&pass->steps[i]) && !pass->steps[i].fills;
    job.workers = ndx_machine_workers(m, job.tasks);
    return job.workers && ndx_parallel(&job);
}
