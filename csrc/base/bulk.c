#include "base/bulk.h"

#include "base/pool.h"

enum { TASK_BYTES = 1 << 20, LEAST_PAGE_BYTES = 4096 };

typedef struct {
    char *to;
    const char *from;
    int64_t nbytes;
} bulk;

static bool run(void (*task)(void *, int64_t, int), bulk b) {
    int64_t tasks = ndx_ceil_div(b.nbytes, TASK_BYTES), cost = b.nbytes / 16;
    return ndx_parallel(&(ndx_job){task, &b, tasks, ndx_workers(tasks, cost), .cost = cost});
}

static void copy(void *context, int64_t task, int worker) {
    (void)worker;
    const bulk *b = context;
    int64_t done = task * TASK_BYTES, nbytes = ndx_min(TASK_BYTES, b->nbytes - done);
    if (b->from)
        memcpy(b->to + done, b->from + done, (size_t)nbytes);
    else
        memset(b->to + done, 0, (size_t)nbytes);
}

bool ndx_parallel_copy(void *to, const void *from, int64_t nbytes) {
    return run(copy, (bulk){to, from, nbytes});
}

static void touch(void *context, int64_t task, int worker) {
    (void)worker;
    const bulk *b = context;
    /* A read and then a write would fault twice. */
    for (int64_t at = task * TASK_BYTES; at < ndx_min((task + 1) * TASK_BYTES, b->nbytes);
         at += LEAST_PAGE_BYTES)
        __atomic_fetch_or((volatile char *)b->to + at, 0, __ATOMIC_RELAXED);
}

bool ndx_parallel_touch(void *memory, int64_t nbytes) {
    return nbytes < NDX_TOUCHED_BYTES || run(touch, (bulk){memory, NULL, nbytes});
}
