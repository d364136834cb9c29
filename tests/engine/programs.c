/* The checks of test_programs.py, on the core alone. Each formula is issued as any operation issues it. */
#include "base/cpu.h"
#include "base/host.h"
#include "base/pool.h"
#include "engine/engine.h"
#include "engine/run/run.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CHECK(claim) ((claim) ? (void)0 : (printf("line %d: %s\n", __LINE__, #claim), exit(1)))
#define TEST __attribute__((visibility("default"))) void

TEST start(void) {
    CHECK(ndx_isa_choose(getenv("NDX_ISA")));
    ndx_ops_bind();
}

/* A matrix in a buffer of its own, from byte `offset` on, with its items `step` apart. */
static ndx_array *matrix_at(int64_t rows, int64_t columns, int64_t offset, int64_t step) {
    int64_t nbytes = offset + rows * columns * step;
    ndx_array *buffer = ndx_empty(NDX_U8, 1, &nbytes);
    for (int64_t i = 0; i < rows * columns; i++)
        memcpy(ndx_data(buffer) + offset + i * step, &(double){drand48()}, sizeof(double));
    return ndx_array_view(buffer, offset, NDX_F64, 2, (int64_t[]){rows, columns},
                          (int64_t[]){columns * step, step});
}

static ndx_array *matrix(int64_t rows, int64_t columns) { return matrix_at(rows, columns, 0, 8); }
static ndx_array *number(double value) { return ndx_scalar(NDX_F64, &value); }
static ndx_array *apply(ndx_op op, ndx_array *x, ndx_array *y) {
    return ndx_map(op, NDX_F64, (ndx_array *[]){x, y});
}

static ndx_array *fold(ndx_fold kind, ndx_array *x, int axis) {
    return ndx_reduce(kind, x, ndx_axis_bit(axis), true, NDX_F64);
}

static ndx_array *formula(ndx_array *x, ndx_array *y, double divisor) {
    return apply(NDX_OP_divide, apply(NDX_OP_subtract, apply(NDX_OP_multiply, x, y), x), number(divisor));
}

static ndx_plan plan_for(ndx_array *x) {
    ndx_plan plan = {0};
    CHECK(x && ndx_plan_when_free(&plan, NULL, 1, &x->storage) && plan.passes);
    return plan;
}

static const ndx_program *program_for(ndx_array *x) { return plan_for(x).passes->program; }

TEST equal(void) {
    const ndx_program *one = program_for(formula(matrix(100, 300), matrix(100, 300), 3));
    ndx_array *others[] = {
        formula(matrix(100, 300), matrix(100, 300), 3),
        formula(matrix(100, 300), matrix(100, 300), -0.7),
        formula(matrix(777, 41), matrix(777, 41), 3),
        formula(matrix_at(100, 300, 24, 8), matrix(100, 300), 3),
        formula(matrix(100, 300), matrix(1, 300), 3),
    };
    for (int k = 0; k < NDX_COUNT(others); k++) {
        const ndx_program *other = program_for(others[k]);
        CHECK(other != one && ndx_programs_equal(one, other));
        CHECK(ndx_program_hash(one) == ndx_program_hash(other));
    }
}

TEST unequal(void) {
    ndx_array *x = matrix(100, 300), *y = matrix(100, 300);
    const ndx_program *programs[] = {
        program_for(formula(x, y, 3)),
        program_for(formula(x, y, 4)),                          /* a power of two */
        program_for(formula(x, x, 3)),                          /* one slot for two operands */
        program_for(formula(matrix_at(100, 300, 1, 8), y, 3)),  /* out of alignment */
        program_for(formula(x, matrix_at(100, 300, 0, 16), 3)), /* with gaps */
        program_for(formula(ndx_packed(x, NDX_F32), y, 3)),
        program_for(fold(NDX_SUM, x, 1)),
        program_for(fold(NDX_SUM, x, 0)), /* the same steps, in another order */
        program_for(fold(NDX_MAX, x, 0)),
        NULL,
    };
    CHECK(!memcmp(programs[6]->steps, programs[7]->steps, 2 * sizeof(ndx_step)) && programs[6]->count == 2);
    ndx_tune.stream_bytes = 0;
    programs[NDX_COUNT(programs) - 1] = program_for(formula(x, y, 3)); /* too large for the cache */
    for (int i = 0; i < NDX_COUNT(programs); i++)
        for (int j = 0; j < i; j++)
            CHECK(!ndx_programs_equal(programs[i], programs[j]) &&
                  ndx_program_hash(programs[i]) != ndx_program_hash(programs[j]));
}

/* A kept plan is one whose program stays where it is. */
TEST kept(void) {
    const ndx_program *seen[4];
    for (int k = 0; k < 4; k++)
        seen[k] = program_for(formula(matrix_at(100, 300, 8 * k, 8), matrix(100, 300), 3 + 2 * k));
    CHECK(seen[2] == seen[3] && ndx_programs_equal(seen[0], seen[3]));
    ndx_array *x = matrix(100, 300);
    CHECK(program_for(formula(x, x, 3)) != seen[3]);
    CHECK(program_for(formula(matrix_at(100, 300, 1, 8), x, 3)) != seen[3]);
    CHECK(program_for(formula(matrix(100, 301), matrix(100, 301), 3)) != seen[3]);
    CHECK(program_for(formula(matrix(100, 300), x, 5)) == seen[3]);
}

/* ---- Two threads under a host's lock. Neither runs a tile until both have loaded the program. ---- */

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int arrived;
static _Thread_local bool must_meet;

static void lock(void *token) { (void)token, pthread_mutex_lock(&host_lock); }

static void *unlock(void) {
    pthread_mutex_unlock(&host_lock);
    for (arrived += must_meet; must_meet; sched_yield()) must_meet = arrived < 2;
    return NULL;
}

static void *run(void *plan) {
    must_meet = true;
    lock(NULL);
    CHECK(ndx_plan_run(plan) && !must_meet);
    return unlock();
}

/* A copy that it is fatal to write to. */
static const ndx_program *frozen(const ndx_program *program) {
    size_t nbytes = ndx_program_bytes(program->count);
    void *pages = mmap(NULL, nbytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !mprotect(memcpy(pages, program, nbytes), nbytes, PROT_READ));
    return pages;
}

static ndx_array *sweep(ndx_array *x) { return x; }
static ndx_array *rows(ndx_array *x) { return fold(NDX_SUM, x, 1); }
static ndx_array *columns(ndx_array *x) { return fold(NDX_SUM, x, 0); }

/* Its passes run as a band, and carry the exponentials. */
static ndx_array *softmax(ndx_array *x) {
    ndx_array *e = apply(NDX_OP_exp, apply(NDX_OP_subtract, x, fold(NDX_MAX, x, 1)), NULL);
    return apply(NDX_OP_divide, e, fold(NDX_SUM, e, 1));
}

static void run_at_once(ndx_array *(*finish)(ndx_array *)) {
    ndx_array *got[2], *wanted[2];
    ndx_plan plans[2];
    pthread_t threads[2];
    for (int k = 0; k < 2; k++) {
        ndx_array *x = matrix_at(500 + 99 * k, 300 + k, 8 * k, 8), *y = matrix(500 + 99 * k, 300 + k);
        ndx_eager = true;
        wanted[k] = finish(formula(x, y, 3 + 4 * k));
        ndx_eager = false;
        plans[k] = plan_for(got[k] = finish(formula(x, y, 3 + 4 * k)));
    }
    for (ndx_pass *a = plans[0].passes, *b = plans[1].passes; a || b; a = a->next, b = b->next) {
        CHECK(a && b && ndx_programs_equal(a->program, b->program));
        a->program = b->program = frozen(a->program);
    }
    arrived = 0;
    for (int k = 0; k < 2; k++) CHECK(!pthread_create(&threads[k], NULL, run, &plans[k]));
    unlock();
    for (int k = 0; k < 2; k++) pthread_join(threads[k], NULL);
    lock(NULL);
    for (int k = 0; k < 2; k++)
        CHECK(!ndx_is_pending(got[k]) &&
              !memcmp(ndx_data(got[k]), ndx_data(wanted[k]), (size_t)ndx_nbytes(wanted[k])));
}

TEST at_once(void) {
    ndx_array *(*const ends[])(ndx_array *) = {sweep, rows, columns, softmax};
    lock(NULL);
    ndx_host.unlock = unlock;
    ndx_host.lock = lock;
    ndx_tune.cost_scale = 1000; /* so that every job lets the lock go */
    CHECK(ndx_pool_resize(1));
    for (int way = 0; way < 4; way++) {
        ndx_tune.jit_work = way & 1 ? 0 : INT64_MAX;
        ndx_tune.stream_bytes = way & 2 ? 0 : INT64_MAX;
        for (int k = 0; k < NDX_COUNT(ends); k++) run_at_once(ends[k]);
    }
}
