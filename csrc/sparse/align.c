#include "sparse/align.h"

#include "base/pool.h"
#include "engine/engine.h"
#include "engine/tape.h"
#include "kernels/compress.h"
#include "ops/creation.h"
#include "ops/index/mask.h"

/* A pattern of any format, as rows of increasing columns. Keys are the wide columns of a single row. */
typedef struct {
    ndx_array *holder; /* whose storage it lies in */
    int64_t entries;
    int64_t ends[2]; /* the pointers of that single row */
} pattern;

static ndx_csr_pattern as_rows(pattern *p, const ndx_array *like) {
    if (like->format == NDX_CSR) return ndx_csr_open(p->holder, like->shape[0], like->shape[1]);
    p->ends[0] = 0, p->ends[1] = p->entries;
    return (ndx_csr_pattern){1, p->ends, ndx_data(p->holder), true};
}

static ndx_array *new_holder(const ndx_array *like, int64_t entries) {
    if (like->format != NDX_CSR) return ndx_new_integers(entries);
    return ndx_csr_new(like->shape[0], like->shape[1], entries, &(ndx_csr_pattern){0});
}

/* In a union, each side gets a flag for each merged entry: whether it has it. In an intersection, it gets one
 * for each of its own: whether it is kept.
 *
 * A task merges some rows into `loose`, from where they would start if no entries met. Once the tasks before
 * it have been counted, it moves its part to `tight`. An intersection is a single task. With a `kernel`, a
 * union computes its values instead of moving its flags. */
typedef struct {
    bool intersects;
    ndx_csr_pattern a, b, loose, tight;
    bool *loose_flags[2], *tight_flags[2];
    int64_t task_rows, *starts; /* of each task's part of `tight`, and then its end */
    ndx_map_kernel *kernel;
    ndx_array *operands[2], *result;
} merger;

enum { TASK_ENTRIES = 1 << 15, ENTRY_COST = 4, BATCH = 8 * NDX_WHOLE };

NDX_INLINE int64_t first_row(const merger *m, int64_t task) {
    return ndx_min(task * m->task_rows, m->a.rows);
}
NDX_INLINE int64_t loose_start(const merger *m, int64_t row) {
    return m->a.pointers[row] + m->b.pointers[row];
}

/* Only where a side of a row ends is there a branch to mispredict. So in an intersection, a store that should
 * not happen is overwritten by a later one or goes into the slack. */
NDX_INLINE void merge_as(bool intersects, bool wide, const merger *m, int64_t task) {
    ndx_csr_pattern a = m->a, b = m->b, to = m->loose;
    a.wide = b.wide = to.wide = wide;
    bool *a_flags = m->loose_flags[0], *b_flags = m->loose_flags[1];
    const int64_t first = first_row(m, task), end = first_row(m, task + 1);
    int64_t i = a.pointers[first], j = b.pointers[first], count = i + j;
    for (int64_t row = first, looked = count; row < end; row++) {
        const int64_t a_end = a.pointers[row + 1], b_end = b.pointers[row + 1];
        to.pointers[row] = count;
        while (i < a_end && j < b_end) {
            if (i + j >= looked + NDX_STRETCH && (looked = i + j, ndx_job_cancelled())) return;
            const int64_t a_stop = ndx_min(a_end, i + NDX_STRETCH), b_stop = ndx_min(b_end, j + NDX_STRETCH);
            do {
                const int64_t x = ndx_column(&a, i), y = ndx_column(&b, j);
                ndx_set_column(&to, count, ndx_min(x, y));
                if (intersects)
                    count += a_flags[i] = b_flags[j] = x == y;
                else
                    a_flags[count] = x <= y, b_flags[count++] = y <= x;
                i += x <= y, j += y <= x;
            } while (i < a_stop && j < b_stop);
        }
        const bool in_a = i < a_end;
        const ndx_csr_pattern rest = {.columns = in_a ? a.columns : b.columns, .wide = wide};
        bool *own_flags = in_a ? a_flags : b_flags;
        for (int64_t k = in_a ? i : j, stop = in_a ? a_end : b_end; k < stop; k++) {
            if (intersects) {
                own_flags[k] = false;
            } else {
                ndx_set_column(&to, count, ndx_column(&rest, k));
                a_flags[count] = in_a, b_flags[count++] = !in_a;
            }
        }
        i = a_end, j = b_end;
    }
    m->starts[task + 1] = count - loose_start(m, first);
}

static void merge_task(void *context, int64_t task, int worker) {
    (void)worker;
    const merger *m = context;
    if (m->intersects)
        m->a.wide ? merge_as(true, true, m, task) : merge_as(true, false, m, task);
    else
        m->a.wide ? merge_as(false, true, m, task) : merge_as(false, false, m, task);
}

static void combine_values(const merger *m, int64_t first, int64_t from, int64_t to, int64_t count) {
    _Alignas(64) char sides[2][BATCH * NDX_MAX_ITEMSIZE];
    const int size = ndx_itemsize(m->result->dtype);
    const char *items[] = {ndx_data(m->operands[0]) + m->a.pointers[first] * size,
                           ndx_data(m->operands[1]) + m->b.pointers[first] * size};
    for (int64_t done = 0; done < count; done += BATCH) {
        if (done && done % NDX_STRETCH == 0 && ndx_job_cancelled()) return;
        const int64_t n = ndx_min(BATCH, count - done);
        for (int k = 0; k < 2; k++)
            items[k] =
                NDX_VARIANT(ndx_compress_any)
                    .spread(sides[k], items[k], size, (const uint8_t *)m->loose_flags[k] + from + done, n);
        char *out = ndx_data(m->result) + (to + done) * size;
        m->kernel(n == BATCH ? out : sides[0], (const void *[]){sides[0], sides[1]}, 0, n);
        if (n < BATCH) memcpy(out, sides[0], (size_t)(n * size));
    }
}

static void tighten_task(void *context, int64_t task, int worker) {
    (void)worker;
    const merger *m = context;
    const int64_t first = first_row(m, task), from = loose_start(m, first), to = m->starts[task];
    const int64_t count = m->starts[task + 1] - to, size = m->a.wide ? 8 : 4;
    for (int64_t row = first, end = first_row(m, task + 1); row < end; row++)
        m->tight.pointers[row] = m->loose.pointers[row] - from + to;
    memcpy((char *)m->tight.columns + to * size, (char *)m->loose.columns + from * size,
           (size_t)(count * size));
    if (m->kernel) combine_values(m, first, from, to, count);
    for (int side = 0; side < 2 && m->tight_flags[side]; side++)
        memcpy(m->tight_flags[side] + to, m->loose_flags[side] + from, (size_t)count);
}

static bool new_flags(ndx_array *flags[2], bool *data[2], int64_t a_count, int64_t b_count) {
    if (!(flags[0] = ndx_empty(NDX_BOOL, 1, &a_count)) || !(flags[1] = ndx_empty(NDX_BOOL, 1, &b_count)))
        return false;
    data[0] = (bool *)ndx_data(flags[0]), data[1] = (bool *)ndx_data(flags[1]);
    return true;
}

/* Merges the pattern of `x` into `common`, which has its format, and makes the flags of both. `m` comes with
 * what is wanted: whether it intersects, or a kernel and its operands. */
static bool merge(merger *m, pattern *common, ndx_array *x, ndx_array *flags[2]) {
    const bool intersects = m->intersects;
    pattern a = *common, b = {x, .entries = ndx_entry_count(x)};
    const int64_t both = a.entries + b.entries, most = intersects ? ndx_min(a.entries, b.entries) : both;
    pattern loose = {new_holder(x, most), .entries = most};
    if (!loose.holder) return false;
    m->a = as_rows(&a, x), m->b = as_rows(&b, x), m->loose = as_rows(&loose, x);
    m->task_rows = ndx_max(ndx_ceil_div(m->a.rows, intersects ? 1 : both / TASK_ENTRIES + 1), 1);
    const int64_t tasks = ndx_ceil_div(m->a.rows, m->task_rows), cost = m->a.rows + both * ENTRY_COST;
    ndx_job job = {merge_task, m, tasks, ndx_workers(tasks, cost), .cost = cost};
    if (!(m->starts = ndx_tmp_alloc(tasks + 1, sizeof *m->starts)) ||
        !new_flags(flags, m->loose_flags, intersects ? a.entries : both, intersects ? b.entries : both) ||
        !ndx_parallel(&job))
        return false;

    m->starts[0] = 0;
    for (int64_t task = 0; task < tasks; task++) m->starts[task + 1] += m->starts[task];
    const int64_t count = m->starts[tasks];
    *common = (pattern){new_holder(x, count), .entries = count};
    if (!common->holder || (m->kernel ? !(m->result = ndx_empty(m->operands[0]->dtype, 1, &count))
                                      : !intersects && !new_flags(flags, m->tight_flags, count, count)))
        return false;
    m->tight = as_rows(common, x);
    job.run = tighten_task;
    return ndx_parallel(&job);
}

/* The values of one side, for the `count` merged entries. */
static ndx_array *move_values(bool intersects, ndx_array *values, ndx_array *flags, int64_t count) {
    if (!values || values->shape[0] == count) return values;
    if (intersects) return ndx_compress(values, 0, flags);
    ndx_shape shape = ndx_shape_of(values);
    shape.dims[0] = count;
    ndx_array *all = ndx_draft(ndx_zeros(values->dtype, shape.ndim, shape.dims));
    return ndx_assign_masked(all, 0, flags, values) ? all : NULL;
}

/* Unlike a conversion, it shares the values where it can. */
static ndx_array *in_format(ndx_array *x, ndx_format format, const ndx_shape *shape) {
    if (x->format == format || x->format == NDX_ROW_SPARSE) return ndx_as_format(x, format);
    return ndx_from_sorted(format, shape, ndx_keys(x), x->values);
}

ndx_array *ndx_sparse_align(int arity, ndx_array **args, ndx_array *first, bool intersects) {
    ndx_format format = first->format;
    bool aligned = true;
    for (int k = 0; k < arity; k++) {
        if (!args[k]->format) continue;
        aligned &= args[k]->storage == first->storage && args[k]->format == first->format;
        if (format == NDX_ROW_SPARSE) format = args[k]->format;
    }
    if (aligned) return first;

    const ndx_shape shape = ndx_shape_of(first);
    ndx_array *values[NDX_MAX_ARITY] = {0}, *flags[2], *model = NULL;
    pattern common = {0};
    for (int k = 0; k < arity; k++) {
        if (!args[k]->format) continue;
        ndx_array *x = in_format(args[k], format, &shape);
        if (!x) return NULL;
        values[k] = x->values;
        if (!common.holder) {
            common = (pattern){x, .entries = ndx_entry_count(x)};
            continue;
        }
        if (!merge(&(merger){.intersects = intersects}, &common, x, flags)) return NULL;
        for (int j = 0; j <= k; j++)
            values[j] = move_values(intersects, values[j], flags[j == k], common.entries);
    }
    for (int k = 0; k < arity; k++)
        if (args[k]->format && !(args[k] = model = ndx_sparse_over(format, &shape, common.holder, values[k])))
            return NULL;
    return model;
}

bool ndx_merges_values(ndx_op op, ndx_array *const *args) {
    if (op != NDX_OP_add && op != NDX_OP_subtract && op != NDX_OP_maximum && op != NDX_OP_minimum)
        return false;
    const ndx_array *x = args[0], *y = args[1];
    return x->format == y->format && x->storage != y->storage && x->dtype == y->dtype &&
           x->values->ndim == 1 && ndx_op_kernels[op][x->dtype] && !ndx_is_recorded(x->values) &&
           !ndx_is_recorded(y->values);
}

ndx_array *ndx_merge_values(ndx_op op, ndx_array *x, ndx_array *y) {
    merger m = {.kernel = ndx_op_kernels[op][x->dtype]};
    pattern common = {x, .entries = ndx_entry_count(x)};
    ndx_array *flags[2];
    const ndx_shape shape = ndx_shape_of(x);
    bool ok = (m.operands[0] = ndx_packed(x->values, x->dtype)) &&
              (m.operands[1] = ndx_packed(y->values, x->dtype)) && merge(&m, &common, y, flags);
    return ok ? ndx_sparse_over(x->format, &shape, common.holder, m.result) : NULL;
}
