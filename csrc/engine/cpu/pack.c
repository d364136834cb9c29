/* Drives selections. One job counts each task's share of every mask, so that the next knows where to write.
 * An unannounced writer may change a mask at any time, so no count is trusted beyond the result's size. */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"
#include "kernels/compress.h"

typedef struct {
    const ndx_machine *m;
    int64_t task_size, tasks;
    int64_t *starts; /* for each task and one more, of its part of each result */
} driver;

static const uint8_t *mask_of(const ndx_machine *m, int sink) {
    return (const uint8_t *)m->code[m->code[m->sinks[sink].step].step->in[1]].access.first;
}

static void count_task(void *context, int64_t task, int worker) {
    (void)worker;
    const driver *d = context;
    int64_t flat = task * d->task_size, n = ndx_min(d->task_size, d->m->pass.size - flat);
    for (int k = 0; k < d->m->sink_count; k++)
        d->starts[(task + 1) * d->m->sink_count + k] =
            NDX_VARIANT(ndx_compress_any).count(mask_of(d->m, k) + flat, n);
}

static void add_up(const driver *d) {
    const ndx_machine *m = d->m;
    for (int k = 0, count = m->sink_count; k < count; k++) {
        int64_t size =
            ndx_storage_of(&m->pass, m->code[m->sinks[k].step].step)->nbytes / m->sinks[k].itemsize;
        int64_t *start = d->starts + k;
        *start = 0;
        for (int64_t task = 1; task < d->tasks; task++, start += count)
            start[count] = ndx_min(*start + start[count], size);
        start[count] = size;
    }
}

static void pack_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    const ndx_machine *m = d->m;
    ndx_frame frame = ndx_machine_frame(m, worker);
    const int64_t *starts = d->starts + task * m->sink_count, *ends = starts + m->sink_count;
    int64_t *done = memcpy(frame.scratch, starts, (size_t)m->sink_count * sizeof(int64_t));
    int64_t flat = task * d->task_size, end = ndx_min(flat + d->task_size, m->pass.size);
    for (int64_t n; flat < end; flat += n) {
        n = ndx_min(m->tile, end - flat);
        ndx_tile_run(m, &frame, flat, n, end);
        for (int k = 0; k < m->sink_count; k++) {
            const ndx_sink *s = &m->sinks[k];
            done[k] += NDX_VARIANT(ndx_compress_any)
                           .items(s->result.values + done[k] * s->itemsize, ends[k] - done[k],
                                  frame.values[s->step], s->itemsize, mask_of(m, k) + flat, n);
        }
    }
    for (int k = 0; k < m->sink_count; k++) {
        const ndx_sink *s = &m->sinks[k];
        memset(s->result.values + done[k] * s->itemsize, 0, (size_t)((ends[k] - done[k]) * s->itemsize));
    }
    ndx_tile_flush();
}

bool ndx_pack(ndx_machine *m) {
    int64_t size = m->pass.size, counting = size / 32 * m->sink_count;
    driver d = {m, .task_size = ndx_round_up(ndx_min(ndx_tune.task_size, size / 8 + 1), m->tile)};
    d.tasks = ndx_ceil_div(size, d.task_size);
    if (!(d.starts = ndx_tmp_alloc((d.tasks + 1) * m->sink_count, sizeof(int64_t))) ||
        !ndx_parallel(&(ndx_job){count_task, &d, d.tasks, ndx_workers(d.tasks, counting), counting, false}))
        return false;
    add_up(&d);
    ndx_job job = {pack_task, &d, d.tasks, .cost = m->cost + 4 * counting};
    job.workers = ndx_workers(job.tasks, job.cost);
    size_t scratch_bytes = (size_t)ndx_round_up(m->sink_count * (int64_t)sizeof(int64_t), 64);
    return ndx_machine_staff(m, job.workers, scratch_bytes) && ndx_parallel(&job);
}
