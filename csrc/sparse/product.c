/* Sharing a product among threads.
 *
 * Work is a path through the pattern with a step for each entry and for each end of a row, and tasks are
 * equal stretches of it (Merrill and Garland's merge path). So neither one huge row nor many empty ones upset
 * the balance, and where sums are cut depends on the pattern alone. */
#include "sparse/product.h"

#include "base/pool.h"
#include "ops/operation.h"
#include "ops/reduce.h"
#include "sparse/pattern.h"

enum {
    TASK_WORK = 1 << 15, /* multiplications */
    LEAST_STEPS = 512,   /* in a task, which bounds the memory for carries */
    MOST_COPIES = 16,    /* of the result of a transposed product */
    BAND_NBYTES = 32,    /* from this size of row, adding one costs well over passing it by */
};

typedef struct {
    const ndx_sparse_kernels *kernels;
    ndx_sparse_product operands;
    int64_t steps, task_steps, bands, row_nbytes, cost;
    char *carries;
} job;

static const ndx_sparse_kernels *kernels_for(ndx_dtype dtype) {
    switch (dtype) {
    case NDX_F32: return &NDX_VARIANT(ndx_sparse_f32);
    case NDX_F64: return &NDX_VARIANT(ndx_sparse_f64);
    case NDX_C64: return &NDX_VARIANT(ndx_sparse_c64);
    case NDX_C128: return &NDX_VARIANT(ndx_sparse_c128);
    default: return &NDX_VARIANT(ndx_sparse_u64);
    }
}

static ndx_path_point point_at(const job *j, int64_t step) {
    const ndx_csr_pattern *p = &j->operands.pattern;
    int64_t row = 0;
    for (int64_t high = p->rows; row < high;) {
        int64_t middle = row + (high - row) / 2;
        if (p->pointers[middle + 1] + middle < step)
            row = middle + 1;
        else
            high = middle;
    }
    return (ndx_path_point){row, step - row};
}

static ndx_path_point task_start(const job *j, int64_t task) {
    return point_at(j, ndx_min(task * j->task_steps, j->steps));
}

static bool run(void (*task)(void *, int64_t, int), job *j, int64_t tasks) {
    return ndx_parallel(&(ndx_job){task, j, tasks, ndx_workers(tasks, j->cost), j->cost, false});
}

static void sample_task(void *context, int64_t task, int worker) {
    (void)worker;
    const job *j = context;
    j->kernels->sample(&j->operands, task_start(j, task), task_start(j, task + 1));
}

static ndx_array *sample(job *j, ndx_dtype dtype) {
    ndx_array *result = ndx_empty(dtype, 1, j->operands.pattern.pointers + j->operands.pattern.rows);
    if (!result) return NULL;
    j->operands.values = ndx_data(result);
    return run(sample_task, j, ndx_ceil_div(j->steps, j->task_steps)) ? result : NULL;
}

static void collect_task(void *context, int64_t task, int worker) {
    (void)worker;
    const job *j = context;
    j->kernels->collect(&j->operands, task_start(j, task), task_start(j, task + 1),
                        j->carries + task * j->row_nbytes);
}

static ndx_array *collect(job *j, ndx_dtype dtype) {
    const int64_t tasks = ndx_ceil_div(j->steps, j->task_steps), width = j->operands.width;
    ndx_array *result = ndx_empty(dtype, 2, (int64_t[]){j->operands.pattern.rows, width});
    if (!result || result->size == 0) return result;
    j->operands.left = ndx_data(result);
    if (!(j->carries = ndx_tmp_alloc(tasks, (size_t)j->row_nbytes)) || !run(collect_task, j, tasks))
        return NULL;
    for (int64_t task = 0; task + 1 < tasks; task++)
        j->kernels->add(ndx_data(result) + task_start(j, task + 1).row * j->row_nbytes,
                        j->carries + task * j->row_nbytes, width);
    return result;
}

/* A task has a band of the rows of one copy of the result. Bands do not change the order of any sum. */
static void distribute_task(void *context, int64_t task, int worker) {
    (void)worker;
    const job *j = context;
    const int64_t copy = task / j->bands, band_size = ndx_ceil_div(j->operands.columns, j->bands);
    const int64_t first = ndx_min(task % j->bands * band_size, j->operands.columns);
    const int64_t count = ndx_min(band_size, j->operands.columns - first);
    ndx_sparse_product operands = j->operands;
    operands.right = (char *)operands.right + copy * j->operands.columns * j->row_nbytes;
    memset((char *)operands.right + first * j->row_nbytes, 0, (size_t)(count * j->row_nbytes));
    const int64_t end = ndx_min((copy + 1) * j->task_steps, j->steps),
                  stretch = ndx_ceil_div(8 * NDX_STRETCH, operands.width);
    for (int64_t step = copy * j->task_steps; step < end && !ndx_job_cancelled(); step += stretch)
        j->kernels->distribute(&operands, point_at(j, step), point_at(j, ndx_min(step + stretch, end)), first,
                               count);
}

/* Stretches of the path add into copies of the result, as many as are small beside the entries. */
static ndx_array *distribute(job *j, ndx_dtype dtype) {
    int64_t shape[] = {1, j->operands.columns, j->operands.width};
    const int64_t size = ndx_shape_size(3, shape, ndx_itemsize(dtype));
    if (size <= 0) return size < 0 ? NULL : ndx_empty(dtype, 2, shape + 1);
    while (shape[0] < MOST_COPIES && j->steps / (2 * shape[0]) / 4 >= ndx_max(size, j->task_steps))
        shape[0] *= 2;
    const int64_t copies = shape[0];
    ndx_array *result = copies > 1 ? ndx_empty(dtype, 3, shape) : ndx_empty(dtype, 2, shape + 1);
    if (!result) return NULL;
    j->operands.right = ndx_data(result);
    j->task_steps = ndx_ceil_div(j->steps, copies);
    j->bands =
        j->row_nbytes < BAND_NBYTES ? 1 : ndx_ceil_div(ndx_workers(j->operands.columns, j->cost), copies);
    if (!run(distribute_task, j, copies * j->bands)) return NULL;
    return copies > 1 ? ndx_sum(result, 1, false, dtype) : result;
}

/* The operand that is the left or the right factor. */
static const ndx_array *dense_of(const ndx_deed *deed) {
    return deed->operands[deed->options[0] == NDX_FACTOR_RIGHT];
}

static ndx_csr_pattern pattern_of(const ndx_deed *deed) {
    return ndx_csr_open(deed->extras[0], deed->options[1], deed->options[2]);
}

int ndx_pattern_shape(const ndx_deed *deed, ndx_form *forms) {
    const int64_t wanted = deed->options[0], rows = deed->options[1];
    forms->dtype = dense_of(deed)->dtype;
    forms->shape =
        wanted == NDX_FACTOR_VALUES
            ? (ndx_shape){1, {pattern_of(deed).pointers[rows]}}
            : (ndx_shape){2, {wanted == NDX_FACTOR_LEFT ? rows : deed->options[2], dense_of(deed)->shape[1]}};
    return 1;
}

bool ndx_pattern_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    const ndx_factor wanted = (ndx_factor)deed->options[0];
    const ndx_csr_pattern pattern = pattern_of(deed);
    const int64_t width = dense_of(deed)->shape[1], columns = deed->options[2];
    void *data[NDX_FACTOR_COUNT] = {0};
    for (int k = 0; k < 2; k++) {
        ndx_array *packed = ndx_packed(deed->operands[k], forms->dtype);
        if (!packed) return false;
        data[ndx_factor_after(wanted, k)] = ndx_data(packed);
    }
    job j = {
        .kernels = kernels_for(forms->dtype),
        .operands = {pattern, columns, width, data[0], data[1], data[2]},
        .steps = pattern.rows + pattern.pointers[pattern.rows],
        .task_steps = ndx_max(TASK_WORK / ndx_max(width, 1), LEAST_STEPS),
        .row_nbytes = width * ndx_itemsize(forms->dtype),
    };
    j.cost = j.steps * (1 + ndx_min(j.row_nbytes / 64, 1024));
    return (results->at[0] = (wanted == NDX_FACTOR_VALUES ? sample
                              : wanted == NDX_FACTOR_LEFT ? collect
                                                          : distribute)(&j, forms->dtype));
}

ndx_array *ndx_pattern_product(ndx_factor wanted, ndx_array *pattern, int64_t rows, int64_t columns,
                               ndx_array *const *factors) {
    ndx_array *operands[] = {factors[ndx_factor_after(wanted, 0)], factors[ndx_factor_after(wanted, 1)]};
    return pattern ? NDX_PERFORM(SPARSE, 2, operands, {wanted, rows, columns}, 1, &pattern).at[0] : NULL;
}
