/* A crew: one job of the pool, for work that forks and joins thousands of times, and so cannot take the
 * host's lock between. The first thread to come *leads*, and the others take parts of what it shares out. The
 * leader takes parts too, so it needs none of them. */
#ifndef NDX_BASE_CREW_H
#define NDX_BASE_CREW_H

#include "base/pool.h"

#include <stdatomic.h>

typedef void ndx_crew_part(void *context, int64_t part);

/* It starts zeroed but for the first two. */
typedef struct ndx_crew {
    void (*lead)(struct ndx_crew *crew, void *context); /* as a task does, it asks ndx_job_cancelled */
    void *context;

    atomic_bool led, over;
    ndx_crew_part *run;
    void *shared;
    _Alignas(64) _Atomic uint64_t offer; /* the parts that are left: the first, and above it the end */
    _Alignas(64) _Atomic int64_t finished;
} ndx_crew;

ndx_job ndx_crew_job(ndx_crew *crew, int most_workers, int64_t cost);
/* For the leader: runs every one of the parts. They may not ask ndx_job_cancelled. */
void ndx_crew_share(ndx_crew *crew, ndx_crew_part *run, void *context, int64_t parts);

#endif
