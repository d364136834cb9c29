#include "ops/fft/line.h"

#include "base/bulk.h"
#include "base/pool.h"
#include "base/tmp.h"

int64_t ndx_fft_cost(int64_t n, ndx_dtype dtype) {
    return n * (64 - __builtin_clzll(n)) * ndx_itemsize(dtype) / 64 + 1;
}

/* ---- Steps: loops whose turns are independent, and so may be spread over the pool ---- */

typedef enum { COLUMNS, ROWS, UNTANGLE, MULTIPLY, REFLECT, HARTLEY, COPY } step_kind;

typedef struct {
    step_kind kind;
    int64_t count; /* of blocks for the first two kinds, else of points */
    char *to, *from;
    bool swap_to, swap_from;
    double scale;
    const void *factors;
    ndx_fft_line to_line, from_line;
} step;

/* A line in progress. */
typedef struct {
    const ndx_fft_line_plan *plan;
    char *scratch;
    step step;
    int64_t grain;
} progress;

static void run_range(const progress *p, int64_t begin, int64_t end, int worker) {
    const ndx_fft_line_plan *plan = p->plan;
    const ndx_fft_kernels *k = plan->kernels;
    const step *s = &p->step;
    char *middle = p->scratch + plan->middle_offset;
    char *work = p->scratch + plan->work_offset + worker * plan->work_nbytes;
    switch (s->kind) {
    case COLUMNS:
        for (; begin < end; begin++) k->columns(&plan->matrix, middle, s->from, s->swap_from, begin, work);
        break;
    case ROWS:
        for (; begin < end; begin++) k->rows(&plan->matrix, s->to, middle, s->swap_to, s->scale, begin, work);
        break;
    case UNTANGLE: k->untangle(&plan->task, s->to, s->from, begin, end); break;
    case MULTIPLY:
        k->multiply(s->to, s->swap_to, s->from, s->swap_from, s->factors, s->scale, begin, end);
        break;
    case REFLECT: k->reflect(s->to, plan->task.n, begin, end); break;
    case HARTLEY: k->hartley(s->to, s->from, plan->task.n, begin, end); break;
    case COPY: k->copy(s->to, &s->to_line, s->from, &s->from_line, begin, end); break;
    }
}

static void run_task(void *context, int64_t task, int worker) {
    const progress *p = context;
    run_range(p, task * p->grain, ndx_min((task + 1) * p->grain, p->step.count), worker);
}

static bool run(progress *p, step s) {
    enum { BLOCKS_IN_TASK = 8, POINTS_IN_TASK = 1 << 14 };
    p->step = s;
    if (!p->plan->threads)
        return run_range(p, 0, s.count, 0), s.count < POINTS_IN_TASK || !ndx_job_cancelled();
    bool blocks = s.kind == COLUMNS || s.kind == ROWS;
    p->grain = blocks ? BLOCKS_IN_TASK : POINTS_IN_TASK;
    int64_t tasks = ndx_ceil_div(s.count, p->grain);
    int64_t cost = blocks ? p->plan->size * p->plan->itemsize / 8 : s.count;
    int workers = (int)ndx_min(ndx_workers(tasks, cost), p->plan->threads);
    return ndx_parallel(&(ndx_job){run_task, p, tasks, workers, .cost = cost});
}

static ndx_fft_line dense_line(const ndx_fft_line_plan *plan, int64_t points, int parts) {
    return (ndx_fft_line){points, plan->itemsize / 2 * parts, parts};
}

static bool copy(progress *p, char *to, ndx_fft_line to_line, char *from, ndx_fft_line from_line) {
    return run(p, (step){COPY, to_line.points, to, from, .to_line = to_line, .from_line = from_line});
}

/* ---- Transforms between dense lines ---- */

static bool by_matrix(progress *p, char *to, char *from, bool inverse, double scale) {
    const ndx_fft_matrix *matrix = &p->plan->matrix;
    int lanes = p->plan->kernels->lanes;
    /* Each block of either step writes all over its target. */
    int64_t nbytes = p->plan->size / (matrix->real ? 2 : 1) * p->plan->itemsize;
    if (p->plan->threads &&
        !(ndx_parallel_touch(p->scratch + p->plan->middle_offset, nbytes) && ndx_parallel_touch(to, nbytes)))
        return false;
    return run(p,
               (step){COLUMNS, ndx_ceil_div(matrix->across->n, lanes), .from = from, .swap_from = inverse}) &&
           run(p, (step){ROWS, ndx_ceil_div(ndx_fft_needed_rows(matrix), lanes), to, .swap_to = inverse,
                         .scale = scale});
}

/* With the chirp c[k] = exp(-pi i k^2 / n), the transform of x is c times the convolution of x c with
 * conj(c). */
static bool by_convolution(progress *p, char *to, char *from, bool inverse, double scale) {
    const ndx_fft_line_plan *plan = p->plan;
    int64_t n = plan->points;
    char *z = p->scratch + plan->inner_offset;
    return run(p, (step){MULTIPLY, n, z, from, .swap_from = inverse, .scale = 1, .factors = plan->chirp}) &&
           copy(p, z + n * plan->itemsize, dense_line(plan, plan->size - n, 2), z, dense_line(plan, 0, 2)) &&
           by_matrix(p, z, z, false, 1) &&
           run(p, (step){MULTIPLY, plan->size, z, z, .scale = 1, .factors = plan->filter}) &&
           by_matrix(p, z, z, true, 1) &&
           run(p, (step){MULTIPLY, n, to, z, .swap_to = inverse, .scale = scale, .factors = plan->chirp});
}

static bool transform(progress *p, char *to, char *from) {
    const ndx_fft_task *task = &p->plan->task;
    return (p->plan->chirp ? by_convolution : by_matrix)(p, to, from, task->inverse, task->scale);
}

/* ---- Whole tasks ---- */

/* Whether a real line is transformed as a complex one: it is odd, and has a large prime factor. */
static bool is_widened(const ndx_fft_line_plan *plan) {
    return plan->chirp && !plan->task.halves && plan->task.from.parts != plan->task.to.parts;
}

/* The layouts that run_dense reads and writes. A line that lies otherwise is staged in the scratch. */
static ndx_fft_line wanted_input(const ndx_fft_line_plan *plan) {
    const ndx_fft_task *task = &plan->task;
    int64_t points = task->to.parts == 1 ? task->n / 2 + 1 : task->n;
    return dense_line(plan, points, is_widened(plan) ? 2 : task->from.parts);
}

static ndx_fft_line wanted_output(const ndx_fft_line_plan *plan) {
    const ndx_fft_task *task = &plan->task;
    return is_widened(plan) ? dense_line(plan, task->n, 2)
                            : dense_line(plan, task->to.points, task->to.parts);
}

static bool lies_as(ndx_fft_line line, ndx_fft_line wanted) {
    return line.points == wanted.points && line.stride == wanted.stride && line.parts == wanted.parts;
}

static bool stages_input(const ndx_fft_line_plan *plan) {
    return is_widened(plan) || !lies_as(plan->task.from, wanted_input(plan));
}

static bool stages_output(const ndx_fft_line_plan *plan) {
    return !lies_as(plan->task.to, wanted_output(plan));
}

/* The zero frequency of a real line is real: in the input whatever it holds, and in the result exactly. */
static bool run_widened(progress *p, char *to, char *from) {
    const ndx_fft_task *task = &p->plan->task;
    int64_t part_nbytes = p->plan->itemsize / 2;
    memset(from + part_nbytes, 0, part_nbytes);
    if (task->inverse && !run(p, (step){REFLECT, task->n / 2 + 1, .to = from})) return false;
    if (!transform(p, to, from)) return false;
    memset(to + part_nbytes, 0, part_nbytes);
    return true;
}

static bool run_real_forward(progress *p, char *to, char *from) {
    const ndx_fft_task *task = &p->plan->task;
    int64_t n = task->n;
    return transform(p, to, from) && (!task->halves || run(p, (step){UNTANGLE, n / 4 + 1, to, .from = to})) &&
           (task->to.points < n || run(p, (step){REFLECT, (n + 1) / 2, .to = to}));
}

static bool run_real_inverse(progress *p, char *to, char *from) {
    const ndx_fft_task *task = &p->plan->task;
    int64_t n = task->n;
    if (task->halves) return run(p, (step){UNTANGLE, n / 4 + 1, to, .from = from}) && transform(p, to, to);
    char *z = p->scratch + p->plan->inner_offset;
    return run(p, (step){HARTLEY, n / 2 + 1, z, .from = from}) && by_matrix(p, z, z, false, task->scale) &&
           run(p, (step){HARTLEY, n / 2 + 1, to, .from = z});
}

static bool run_dense(progress *p, char *to, char *from) {
    if (is_widened(p->plan)) return run_widened(p, to, from);
    if (p->plan->task.from.parts == 1) return run_real_forward(p, to, from);
    if (p->plan->task.to.parts == 1) return run_real_inverse(p, to, from);
    return transform(p, to, from);
}

bool ndx_fft_line_run(const ndx_fft_line_plan *plan, char *to, char *from, int worker) {
    progress p = {plan, .scratch = plan->scratch + worker * plan->scratch_nbytes};
    char *input = stages_input(plan) ? p.scratch : from, *output = stages_output(plan) ? p.scratch : to;
    return (input == from || copy(&p, input, wanted_input(plan), from, plan->task.from)) &&
           run_dense(&p, output, input) &&
           (output == to || copy(&p, to, plan->task.to, output, wanted_output(plan)));
}

/* ---- Plans ---- */

/* The shortest quick length that holds a convolution of n points. A multiple of 64 fills the lanes. */
static int64_t convolution_length(int64_t n) {
    int64_t least = ndx_ceil_div(2 * n - 1, 64), best = INT64_MAX;
    for (int64_t fives = 1; fives < 5 * least; fives *= 5) {
        for (int64_t odd = fives; odd < 3 * least; odd *= 3) {
            int64_t length = odd;
            while (length < least) length *= 2;
            best = ndx_min(best, length);
        }
    }
    return 64 * best;
}

/* The transform of conj(chirp), wrapped around the convolution's length and divided by it. */
static bool make_filter(ndx_fft_table *table, int64_t n, ndx_dtype dtype) {
    int64_t size = convolution_length(n), itemsize = ndx_itemsize(dtype);
    char *filter = ndx_fft_table_alloc(table, size * itemsize);
    const char *chirp = filter ? ndx_fft_chirp_for(n, dtype) : NULL;
    ndx_fft_line line = {size, itemsize, 2};
    ndx_fft_line_plan plan;
    if (!chirp || !ndx_parallel_copy(filter, chirp, n * itemsize) ||
        !ndx_parallel_copy(filter + n * itemsize, NULL, (size - n) * itemsize) ||
        !ndx_fft_line_prepare(&plan, &(ndx_fft_task){size, line, line, .scale = 1.0 / size}, dtype, 0))
        return false;
    progress p = {&plan, .scratch = plan.scratch};
    ndx_fft_line forwards = {n - 1, itemsize, 2}, backwards = {n - 1, -itemsize, 2};
    return run(&p, (step){REFLECT, n, .to = filter}) &&
           copy(&p, filter + itemsize, forwards, filter + (size - 1) * itemsize, backwards) &&
           ndx_fft_line_run(&plan, filter, filter, 0);
}

/* Reserves whole cache lines for `count` complex numbers in each part of the scratch; returns their offset.
 */
static int64_t reserve(ndx_fft_line_plan *plan, int64_t count) {
    int64_t offset = plan->scratch_nbytes;
    plan->scratch_nbytes += ndx_round_up(count * plan->itemsize, 128);
    return offset;
}

bool ndx_fft_line_prepare(ndx_fft_line_plan *plan, const ndx_fft_task *task, ndx_dtype dtype, int workers) {
    int64_t points = task->halves ? task->n / 2 : task->n;
    *plan =
        (ndx_fft_line_plan){ndx_fft_kernels_for(dtype), *task, ndx_itemsize(dtype), points, .size = points};
    if (!ndx_fft_is_smooth(points)) {
        plan->size = convolution_length(points);
        if (!(plan->filter = ndx_fft_table_for(make_filter, points, dtype))) return false;
        if (!(plan->chirp = ndx_fft_chirp_for(points, dtype))) return false;
    }
    if (!ndx_fft_matrix_for(plan->size, dtype, &plan->matrix)) return false;
    plan->matrix.real = !plan->chirp && !task->halves && task->from.parts != task->to.parts;
    int64_t rows = plan->matrix.down->n, columns = plan->matrix.across->n, lanes = plan->kernels->lanes;
    if (!workers) plan->threads = ndx_workers(ndx_ceil_div(columns, lanes), ndx_fft_cost(plan->size, dtype));

    if (stages_input(plan) || stages_output(plan)) reserve(plan, ndx_max(points + 1, task->to.points));
    plan->inner_offset = reserve(plan, plan->chirp ? plan->size : plan->matrix.real ? points / 2 + 1 : 0);
    plan->middle_offset = reserve(plan, ndx_round_up(ndx_fft_needed_rows(&plan->matrix), lanes) * columns);
    plan->work_nbytes = (ndx_max(rows, columns) + lanes) * lanes * plan->itemsize;
    plan->work_offset = reserve(plan, plan->work_nbytes / plan->itemsize * ndx_max(plan->threads, 1));
    return (plan->scratch = ndx_tmp_alloc(ndx_max(workers, 1), plan->scratch_nbytes));
}
