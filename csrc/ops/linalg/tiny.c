#include "ops/linalg/tiny.h"

#include <stdatomic.h>

#include "base/pool.h"

enum { PER_TASK = 512 };

typedef struct {
    const ndx_batch *batch;
    ndx_tiny_kernel *kernel;
    atomic_bool failed;
} progress;

static void run_task(void *context, int64_t task, int worker) {
    (void)worker;
    progress *p = context;
    const ndx_batch *batch = p->batch;
    int64_t first = task * PER_TASK;
    ndx_systems some = {
        .count = ndx_min(PER_TASK, batch->count - first),
        .n = batch->n,
        .columns = batch->columns,
        .a = ndx_matrices_from(batch->a, first),
        .b = ndx_matrices_from(batch->b, first),
        .out = ndx_matrices_from(batch->out[0], first),
    };
    if (!p->kernel(&some)) p->failed = true;
}

bool ndx_tiny_run(const ndx_batch *batch, ndx_tiny_kernel *kernel, const char *failure) {
    if (batch->count == 0 || batch->n == 0 || batch->columns == 0) return true;
    progress p = {batch, kernel, false};
    int64_t tasks = ndx_ceil_div(batch->count, PER_TASK);
    int64_t cost = ndx_job_cost(2.0 * (double)batch->count * batch->n * (batch->n + batch->columns));
    if (!ndx_parallel(&(ndx_job){run_task, &p, tasks, ndx_workers(tasks, cost), cost, false})) return false;
    return !p.failed || !failure || ndx_refuse(NDX_ERR_LINALG, "%s", failure);
}
