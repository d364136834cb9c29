/* Fourier transforms of arrays: the checks, the choice of method, and the walk over the lines. */
#include "ops/fft.h"

#include <inttypes.h>
#include <math.h>

#include "base/pool.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/fft/line.h"
#include "ops/operation.h"
#include "ops/view.h"

/* ---- The lines along one axis ---- */

typedef struct {
    ndx_fft_task task;
    char *from, *to;
    int ndim; /* of the other axes, merged, in their order in memory */
    int64_t shape[NDX_MAX_NDIM], from_strides[NDX_MAX_NDIM], to_strides[NDX_MAX_NDIM];
    int64_t lines, lines_in_task;

    /* For a line in each lane: */
    const ndx_fft_kernels *kernels;
    const ndx_fft_stages *stages;
    char *work;
    int64_t work_nbytes;
    /* For a line at a time: */
    ndx_fft_line_plan line_plan;
} sweep;

enum { TASK_NANOSECONDS = 40000 };

static char *source_of(const sweep *s, int64_t line) {
    return s->from + ndx_flat_offset(s->ndim, s->shape, s->from_strides, line);
}

static char *target_of(const sweep *s, int64_t line) {
    return s->to + ndx_flat_offset(s->ndim, s->shape, s->to_strides, line);
}

static void run_in_lanes(void *context, int64_t task, int worker) {
    const sweep *s = context;
    int64_t line = task * s->lines_in_task, end = ndx_min(line + s->lines_in_task, s->lines);
    while (line < end) {
        char *from[NDX_FFT_MAX_LANES], *to[NDX_FFT_MAX_LANES];
        int count = 0;
        for (; count < s->kernels->lanes && line < end; count++, line++)
            from[count] = source_of(s, line), to[count] = target_of(s, line);
        s->kernels->batch(&s->task, s->stages, from, to, count, s->work + worker * s->work_nbytes);
    }
}

static void run_in_turn(void *context, int64_t task, int worker) {
    const sweep *s = context;
    int64_t line = task * s->lines_in_task, end = ndx_min(line + s->lines_in_task, s->lines);
    for (; line < end; line++)
        ndx_fft_line_run(&s->line_plan, target_of(s, line), source_of(s, line), worker);
}

/* Cuts the lines into tasks of a multiple of `unit`. */
static ndx_job job_of(sweep *s, void (*run)(void *, int64_t, int), int64_t unit, int64_t line_cost) {
    s->lines_in_task = unit * ndx_ceil_div(TASK_NANOSECONDS, unit * line_cost);
    int64_t tasks = ndx_ceil_div(s->lines, s->lines_in_task), cost = s->lines * line_cost;
    return (ndx_job){run, s, tasks, ndx_workers(tasks, cost), .cost = cost};
}

/* Whether each lane should take a line of its own, for a complex transform of `points`. That needs the fewest
 * passes, but leaves lanes idle when lines are few, and outgrows the cache when they are long. Lines that are
 * not dense would have to be copied otherwise, so they may be longer. */
static bool suits_lanes(const sweep *s, int64_t points, ndx_dtype dtype) {
    enum { DENSE_BYTES = 256 << 10, STRIDED_BYTES = 4 << 20 };
    if (!ndx_fft_is_smooth(points)) return false;
    if (points <= NDX_FFT_MAX_RADIX) return true;
    int lanes = s->kernels->lanes, itemsize = ndx_itemsize(dtype);
    bool dense = s->task.from.stride == s->task.from.parts * itemsize / 2;
    bool busy = 4 * s->lines >= 3 * ndx_round_up(s->lines, lanes);
    return busy && points <= (dense ? DENSE_BYTES : STRIDED_BYTES) / (lanes * itemsize);
}

static bool run_sweep(sweep *s, ndx_dtype dtype) {
    enum { LINE_NANOSECONDS = 8, SPREAD_POINTS = 1 << 16, SHARED_SCRATCH_POINTS = 1 << 20 };
    ndx_fft_task *task = &s->task;
    bool halved = task->from.parts != task->to.parts && task->n % 2 == 0;
    if (halved && !(task->halves = ndx_fft_halves_for(task->n, dtype))) return false;
    int64_t points = halved ? task->n / 2 : task->n, cost = ndx_fft_cost(points, dtype) + LINE_NANOSECONDS;
    s->kernels = ndx_fft_kernels_for(dtype);

    if (suits_lanes(s, points, dtype)) {
        ndx_job job = job_of(s, run_in_lanes, s->kernels->lanes, cost);
        s->work_nbytes = ndx_round_up((task->n + 1) * s->kernels->lanes * ndx_itemsize(dtype), 4096);
        return (s->stages = ndx_fft_stages_for(points, dtype)) &&
               (s->work = ndx_tmp_alloc(job.workers, s->work_nbytes)) && ndx_parallel(&job);
    }
    /* Threads share a long line if there are too few to go round, or if scratch for each would be large. */
    bool few = s->lines < 2 * ndx_pool_size();
    if (points < (few ? SPREAD_POINTS : SHARED_SCRATCH_POINTS)) {
        ndx_job job = job_of(s, run_in_turn, 1, ndx_fft_is_smooth(points) ? cost : 5 * cost);
        return ndx_fft_line_prepare(&s->line_plan, task, dtype, job.workers) && ndx_parallel(&job);
    }
    bool ok = ndx_fft_line_prepare(&s->line_plan, task, dtype, 0);
    for (int64_t line = 0; ok && line < s->lines; line++)
        ok = ndx_fft_line_run(&s->line_plan, target_of(s, line), source_of(s, line), 0);
    return ok;
}

/* ---- One axis ---- */

static ndx_fft_line line_along(const ndx_array *x, int64_t axis) {
    int parts = ndx_dtype_is(x->dtype, NDX_COMPLEX) ? 2 : 1;
    return (ndx_fft_line){x->shape[axis], x->strides[axis], parts};
}

int ndx_fft_shape(const ndx_deed *deed, ndx_form *forms) {
    const int64_t kind = deed->options[0], n = deed->options[2];
    const ndx_dtype dtype = ndx_complex_dtype_for(deed->operands[0]->dtype);
    return ndx_form_along(forms, kind == NDX_IRFFT ? ndx_real_dtype(dtype) : dtype, deed->operands[0],
                          deed->options[1], kind == NDX_RFFT ? n / 2 + 1 : n);
}

/* The detail is whether nobody else has the operand, so that the result may take its place. */
bool ndx_fft_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_array *x = deed->operands[0];
    const int64_t kind = deed->options[0], axis = deed->options[1], n = deed->options[2],
                  scaling = deed->options[3];
    ndx_dtype dtype = ndx_complex_dtype_for(x->dtype), real = ndx_real_dtype(dtype);
    bool inverse = kind == NDX_IFFT || kind == NDX_IRFFT;
    bool real_input = !inverse && !ndx_dtype_is(x->dtype, NDX_COMPLEX);
    if (!x->size) return (results->at[0] = ndx_zeros(forms->dtype, x->ndim, forms->shape.dims));

    int order[NDX_MAX_NDIM];
    ndx_memory_order(x->ndim, x->shape, 1, (const int64_t *[]){x->strides}, order);
    bool in_place = *(const bool *)deed->detail && x->dtype == forms->dtype && x->shape[axis] == n;
    ndx_array *result = results->at[0] =
        in_place ? x : ndx_array_dense(forms->dtype, x->ndim, forms->shape.dims, order, true);
    int64_t used = kind == NDX_IRFFT ? n / 2 + 1 : n;
    if (x->shape[axis] > used) x = ndx_slice(x, (int)axis, 0, used, 1);
    if (!result || !x || !(x = ndx_readable(ndx_astype(x, real_input ? real : dtype)))) return false;

    double divisor = scaling == NDX_FFT_BY_LENGTH ? (double)n
                     : scaling == NDX_FFT_BY_ROOT ? sqrt((double)n)
                                                  : 1;
    sweep s = {
        .task = {n, line_along(x, axis), line_along(result, axis), inverse, .scale = 1 / divisor},
        .from = ndx_data(x),
        .to = ndx_data(result),
        .lines = x->size / x->shape[axis],
    };
    for (int i = 0; i < x->ndim; i++) {
        if (order[i] == axis) continue;
        s.shape[s.ndim] = x->shape[order[i]];
        s.from_strides[s.ndim] = x->strides[order[i]], s.to_strides[s.ndim] = result->strides[order[i]];
        s.ndim++;
    }
    s.ndim = ndx_merge_axes(s.ndim, s.shape, 2, (int64_t *[]){s.from_strides, s.to_strides});
    return run_sweep(&s, dtype);
}

/* ---- Several axes ---- */

static const char *const names[] = {"fft", "ifft", "rfft", "irfft"};

/* Makes `axes` non-negative and fills in `lengths`. */
static bool check_axes(ndx_fft_kind kind, const ndx_array *x, const ndx_shape *given, ndx_shape *axes,
                       int64_t *lengths) {
    if (given && given->ndim != axes->ndim) {
        return ndx_refuse(NDX_ERR_VALUE, "%s: got %d lengths for %d axes", names[kind], given->ndim,
                          axes->ndim);
    }
    if (!axes->ndim && (kind == NDX_RFFT || kind == NDX_IRFFT))
        return ndx_refuse(NDX_ERR_AXIS, "%s: needs an axis to transform", names[kind]);
    for (int i = 0; i < axes->ndim; i++) {
        if ((axes->dims[i] = ndx_axis_check(axes->dims[i], x->ndim)) < 0) return false;
        int64_t length = x->shape[axes->dims[i]];
        lengths[i] = given                                      ? given->dims[i]
                     : kind == NDX_IRFFT && i == axes->ndim - 1 ? 2 * (length - 1)
                                                                : length;
        if (lengths[i] < 1) {
            return ndx_refuse(NDX_ERR_VALUE, "%s: invalid number of data points (%" PRId64 ") along axis %d",
                              names[kind], lengths[i], (int)axes->dims[i]);
        }
    }
    return true;
}

ndx_array *ndx_fft(ndx_fft_kind kind, ndx_array *x, const ndx_shape *given_lengths,
                   const ndx_shape *given_axes, ndx_fft_scaling scaling) {
    if (!x) return NULL;
    if (kind == NDX_RFFT && ndx_dtype_is(x->dtype, NDX_COMPLEX))
        return ndx_fail(NDX_ERR_TYPE, "rfft: needs real input, got %s", ndx_dtype_name(x->dtype));
    ndx_shape axes = *given_axes;
    int64_t lengths[NDX_MAX_NDIM];
    if (!check_axes(kind, x, given_lengths, &axes, lengths)) return NULL;
    assert(axes.ndim >= 0 && axes.ndim <= NDX_MAX_NDIM);
    if (!axes.ndim) return ndx_copy_as(x, x->dtype, 'K');

    /* The real side is the first step of a forward transform, and the last of an inverse one. */
    int last = axes.ndim - 1;
    bool half_precision = kind == NDX_IRFFT && x->dtype == NDX_F16 && !last;
    ndx_fft_kind others = kind == NDX_FFT || kind == NDX_RFFT ? NDX_FFT : NDX_IFFT;
    ndx_tmp tmp = ndx_tmp_open();
    for (int step = 0; x && step <= last; step++) {
        int i = kind == NDX_IRFFT ? step : last - step;
        bool spare = step > 0 && !ndx_is_recorded(x);
        x = NDX_PERFORM(FFT, 1, &x, {i == last ? kind : others, axes.dims[i], lengths[i], scaling},
                        .detail = &spare)
                .at[0];
    }
    return ndx_tmp_close(tmp, half_precision ? ndx_astype(x, NDX_F16) : x);
}
