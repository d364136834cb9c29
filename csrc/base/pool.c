#include "base/pool.h"

#include "base/cpu.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/host.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* All in nanoseconds; see the middle sizes in benchmarks/sizes.py. */
enum {
    WORKER_COST = 10000,    /* the least work worth another thread */
    UNLOCK_COST = 10000,    /* the least worth letting the host's lock go */
    SPIN_TIME = 100000,     /* a worker stays awake this long, as the next pass usually follows at once */
    SIGNAL_TIME = 40000000, /* between looks for Ctrl-C; each may wait 5 ms for the lock */
};

/* Each thread starts on a run of neighbouring tasks, and then takes what is left of the others'. */
typedef struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct {
    const ndx_job *job;
    int workers;
    ndx_float_mode float_mode;
    atomic_bool cancelled;
    pthread_t caller;
    void *token;    /* the caller's own: how to get the host's lock back */
    int64_t looked; /* and when it last looked for Ctrl-C */
    share shares[NDX_MAX_THREADS];
} progress;

/* The job that this thread is in a task of, unless that is short. A _Thread_local would have each worker call
 * malloc, which costs it an arena, and glibc ends the process if that fails. */
static pthread_key_t running_key;
static bool keyed;

__attribute__((constructor)) static void make_key(void) {
    keyed = pthread_key_create(&running_key, NULL) == 0;
}
static progress *running(void) { return keyed ? pthread_getspecific(running_key) : NULL; }

static void set_running(progress *p) {
    if (keyed) pthread_setspecific(running_key, p);
}

/* Each worker sleeps on its own condition, so that a job wakes only those that it uses. */
typedef struct {
    _Alignas(64) atomic_bool called; /* changed under the pool's mutex */
    pthread_cond_t bell;
} seat;

static seat seats[NDX_MAX_THREADS];

static struct {
    int size, started; /* these three under the host's lock */
    bool taken;
    pthread_mutex_t mutex;
    pthread_cond_t left;
    progress *current; /* under the mutex: the job that workers may still join */
    atomic_int inside;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .left = PTHREAD_COND_INITIALIZER};

_Atomic bool ndx_pool_looks_always;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One turn of a busy wait; false once it is time to sleep. */
static bool spin(int64_t since) {
    sched_yield();
    return now() - since < SPIN_TIME;
}

/* The next task for a thread that is working through the shares from its own on, or -1. */
static int64_t take(progress *p, int worker, int *visited) {
    for (; *visited < p->workers && !atomic_load_explicit(&p->cancelled, memory_order_relaxed); ++*visited) {
        share *s = &p->shares[(worker + *visited) % p->workers];
        int64_t task = atomic_fetch_add_explicit(&s->next, 1, memory_order_relaxed);
        if (task < s->end) return task;
    }
    return -1;
}

/* Only the caller can see Ctrl-C. The signal's handler may do anything, even run jobs or fork. */
static void look_if_due(progress *p) {
    if (p->job->must_finish || ndx_keeps_lock || p->cancelled ||
        (now() - p->looked < SIGNAL_TIME && !ndx_pool_looks_always))
        return;
    progress *outer = running();
    set_running(NULL);
    ndx_host.lock(p->token);
    p->cancelled = !ndx_uninterrupted();
    if (p->workers > 1 && !pool.taken)
        p->cancelled =
            !ndx_refuse(NDX_ERR_RUNTIME, "a signal handler forked, and this work lost its threads");
    p->token = ndx_host.unlock();
    set_running(outer);
    p->looked = now();
}

bool ndx_job_cancelled(void) {
    progress *p = running();
    if (p && pthread_equal(p->caller, pthread_self())) look_if_due(p);
    return p && atomic_load_explicit(&p->cancelled, memory_order_relaxed);
}

static void work(progress *p, int worker) {
    int visited = 0;
    set_running(p);
    for (int64_t task; (task = take(p, worker, &visited)) >= 0;) {
        p->job->run(p->job->context, task, worker);
        if (worker == 0) look_if_due(p);
    }
    set_running(NULL);
}

static void *serve(void *argument) {
    int worker = (int)(intptr_t)argument;
    for (seat *own = &seats[worker];;) {
        pthread_mutex_lock(&pool.mutex);
        while (!own->called) pthread_cond_wait(&own->bell, &pool.mutex);
        own->called = false;
        progress *p = pool.current && worker < pool.current->workers ? pool.current : NULL;
        if (p) pool.inside++;
        pthread_mutex_unlock(&pool.mutex);
        if (!p) continue;

        ndx_float_mode_swap(p->float_mode);
        work(p, worker);
        pthread_mutex_lock(&pool.mutex);
        if (--pool.inside == 0) pthread_cond_signal(&pool.left);
        pthread_mutex_unlock(&pool.mutex);
        for (int64_t since = now(); !own->called && spin(since);) continue;
    }
    return NULL;
}

static void forget_threads(void) {
    pool.started = 0;
    pool.inside = 0;
    pool.taken = false;
    pool.current = NULL;
    pthread_mutex_init(&pool.mutex, NULL);
    pthread_cond_init(&pool.left, NULL);
}

/* Returns how many threads, the caller included, there are to use. */
static int start_threads(int wanted) {
    static bool fork_handled;
    if (pool.started + 1 >= wanted) return wanted;
    if (!fork_handled) fork_handled = pthread_atfork(NULL, NULL, forget_threads) == 0;
    if (!fork_handled) return 1;
    /* Signals are for the host's threads, but for faults: a blocked one ends the process with no handler run.
     */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int k = 0; k < NDX_COUNT(faults); k++) sigdelset(&blocked, faults[k]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    for (pthread_t thread; pool.started + 1 < wanted; pool.started++) {
        seats[pool.started + 1] = (seat){.bell = PTHREAD_COND_INITIALIZER};
        if (pthread_create(&thread, NULL, serve, (void *)(intptr_t)(pool.started + 1)) != 0) break;
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool.started + 1;
}

static void post(progress *p) {
    pthread_mutex_lock(&pool.mutex);
    pool.current = p;
    for (int k = 1; k < p->workers; k++) seats[k].called = true;
    pthread_mutex_unlock(&pool.mutex);
    for (int k = 1; k < p->workers; k++) pthread_cond_signal(&seats[k].bell);
}

/* Waits for the workers' last tasks, which may be long ones that ask whether the job is cancelled. */
static void withdraw(progress *p) {
    for (int64_t since = now(); pool.inside && spin(since);) continue;
    pthread_mutex_lock(&pool.mutex);
    pool.current = NULL;
    while (pool.inside) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += SIGNAL_TIME / 4;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        if (pthread_cond_timedwait(&pool.left, &pool.mutex, &until) == 0) continue;
        pthread_mutex_unlock(&pool.mutex);
        look_if_due(p);
        pthread_mutex_lock(&pool.mutex);
    }
    pthread_mutex_unlock(&pool.mutex);
}

int ndx_workers(int64_t tasks, int64_t cost) {
    return (int)ndx_max(1, ndx_min(ndx_min(tasks, cost / WORKER_COST), ndx_pool_size()));
}

bool ndx_parallel(const ndx_job *job) {
    if (job->workers <= 1 && job->cost < UNLOCK_COST) {
        for (int64_t task = 0; task < job->tasks; task++) job->run(job->context, task, 0);
        return true;
    }
    /* An operation may be many jobs, each too brief to look while it runs. */
    if (!job->must_finish && !ndx_uninterrupted()) return false;
    progress p;
    p.job = job;
    p.caller = pthread_self();
    p.workers = job->workers <= 1 || pool.taken ? 1 : start_threads(job->workers);
    atomic_init(&p.cancelled, false);
    for (int64_t k = 0, begin = 0; k < p.workers; k++) {
        atomic_init(&p.shares[k].next, begin);
        begin += job->tasks / p.workers + (k < job->tasks % p.workers);
        p.shares[k].end = begin;
    }
    bool helped = p.workers > 1;
    if (helped) {
        pool.taken = true;
        p.float_mode = ndx_float_mode_now();
        post(&p);
    }

    p.token = ndx_keeps_lock ? NULL : ndx_host.unlock();
    p.looked = now();
    work(&p, 0);
    if (helped) withdraw(&p);
    if (!ndx_keeps_lock) ndx_host.lock(p.token);
    if (helped) pool.taken = false;
    return !p.cancelled;
}

int ndx_pool_size(void) {
    if (!pool.size) pool.size = (int)ndx_min(ndx_cpu_count(), NDX_MAX_THREADS);
    return pool.size;
}

bool ndx_pool_resize(int64_t threads) {
    if (threads < 1)
        return ndx_refuse(NDX_ERR_VALUE, "the number of threads must be at least 1, got %lld",
                          (long long)threads);
    pool.size = (int)ndx_min(threads, NDX_MAX_THREADS);
    return true;
}
