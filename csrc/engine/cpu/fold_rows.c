/* Drives reductions whose folded axes are innermost, so that each result comes from one run of elements.
 *
 * The order is a fixed tree. A row is cut into chunks, and a chunk into leaves of NDX_LEAF elements. A
 * kernel folds each leaf, then the leaves of a chunk, then the chunks of a row, NDX_LEAF at a time. */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

#include <math.h>

enum { CHUNK_LEAVES = NDX_CHUNK / NDX_LEAF };

/* Partial results: values, and for argmax and argmin the positions that they were found at. For a product of
 * floats, the positions are those of the binary point: the powers of two that the values lack. */
typedef struct {
    char *values;
    int64_t *positions;
} partials;

typedef struct {
    const ndx_fold_kernels *kernels;
    ndx_dtype dtype;
    int itemsize;
    partials chunks; /* of all rows: the result itself, if a row is one chunk */
} sink;

typedef struct {
    _Alignas(64) char values[NDX_LEAF * NDX_MAX_ITEMSIZE + NDX_SLACK];
    int64_t positions[CHUNK_LEAVES];
} scratch;

typedef struct ndx_row_folder {
    const ndx_machine *m;
    sink *sinks;
    scratch *scratches;  /* for each worker and sink */
    int64_t row_chunks;  /* in one row */
    int64_t chunk_count; /* in all */
    int64_t task_chunks;
} driver;

static partials skip(const sink *s, partials p, int64_t count) {
    return (partials){p.values ? p.values + count * s->itemsize : NULL,
                      p.positions ? p.positions + count : NULL};
}

static void fold_leaves(const sink *s, partials to, const char *x, int64_t leaves, int64_t length) {
    if (s->kernels->find)
        s->kernels->find(to.values, to.positions, x, leaves, length);
    else if (s->kernels->scaled && to.positions)
        s->kernels->scaled(to.values, to.positions, x, leaves, length);
    else
        s->kernels->fold(to.values, x, leaves, length);
}

static void scale_item(char *item, ndx_dtype dtype, int64_t exponent) {
    double parts[2];
    ndx_cast_item(parts, NDX_C128, item, dtype);
    for (int k = 0; k < 2; k++) parts[k] = scalbln(parts[k], exponent);
    ndx_cast_item(item, dtype, parts, NDX_C128);
}

/* Folds up to NDX_LEAF partial results into one, which may lie among them. */
static void fold_partials(const sink *s, partials to, partials from, int64_t count) {
    _Alignas(16) char value[NDX_MAX_ITEMSIZE];
    int64_t position = 0;
    assert(from.positions || !(to.positions || s->kernels->scaled));
    fold_leaves(s, (partials){value, &position}, from.values, 1, count);
    if (s->kernels->scaled) {
        for (int64_t k = 0; k < count; k++) position += from.positions[k];
        if (!to.positions) scale_item(value, s->dtype, position);
    } else if (to.positions) {
        position = from.positions[position];
    }
    if (to.values) ndx_copy_item(to.values, value, s->itemsize);
    if (to.positions) *to.positions = position;
}

/* Rows of one leaf each, several to a tile. */
static void fold_short_rows(const driver *d, const ndx_frame *frame, scratch *own, int64_t row, int64_t end) {
    const ndx_machine *m = d->m;
    int64_t length = m->pass->geometry.folded, most = m->tile / length;
    if (most > NDX_WHOLE) most -= most % NDX_WHOLE;
    for (int64_t rows; row < end; row += rows) {
        rows = ndx_min(most, end - row);
        ndx_tile_run(m, frame, row * length, rows * length, end * length);
        for (int k = 0; k < m->fold_count; k++) {
            const sink *s = &d->sinks[k];
            int64_t batch = s->chunks.values ? rows : NDX_LEAF;
            for (int64_t done = 0; done < rows; done += batch) {
                partials to = skip(s, s->chunks, row + done);
                if (!to.values) to.values = own[k].values;
                fold_leaves(s, to, frame->values[m->folds[k]] + done * length * s->itemsize,
                            ndx_min(batch, rows - done), length);
            }
        }
    }
}

static void fold_chunk(const driver *d, const ndx_frame *frame, scratch *own, int64_t chunk) {
    const ndx_machine *m = d->m;
    int64_t folded = m->pass->geometry.folded, start = chunk % d->row_chunks * NDX_CHUNK;
    int64_t flat = chunk / d->row_chunks * folded + start, length = ndx_min(NDX_CHUNK, folded - start);
    for (int64_t done = 0, n; done < length; done += n) {
        n = ndx_min(m->tile, length - done);
        ndx_tile_run(m, frame, flat + done, n, flat + length);
        for (int k = 0; k < m->fold_count; k++) {
            const sink *s = &d->sinks[k];
            const char *x = frame->values[m->folds[k]];
            partials to = skip(s, (partials){own[k].values, own[k].positions}, done / NDX_LEAF);
            int64_t whole = n / NDX_LEAF, rest = n % NDX_LEAF;
            if (whole) fold_leaves(s, to, x, whole, NDX_LEAF);
            if (rest) fold_leaves(s, skip(s, to, whole), x + (n - rest) * s->itemsize, 1, rest);
        }
    }
    int64_t leaves = ndx_ceil_div(length, NDX_LEAF);
    for (int k = 0; k < m->fold_count; k++) {
        const sink *s = &d->sinks[k];
        for (int64_t leaf = 0; s->kernels->find && leaf < leaves; leaf++)
            own[k].positions[leaf] += start + leaf * NDX_LEAF;
        fold_partials(s, skip(s, s->chunks, chunk), (partials){own[k].values, own[k].positions}, leaves);
    }
}

void ndx_fold_range(const driver *d, int worker, int64_t chunk, int64_t end) {
    ndx_frame frame = ndx_machine_frame(d->m, worker);
    scratch *own = d->scratches + (ptrdiff_t)worker * d->m->fold_count;
    if (d->m->pass->geometry.folded <= NDX_LEAF)
        fold_short_rows(d, &frame, own, chunk, end);
    else
        for (; chunk < end; chunk++) fold_chunk(d, &frame, own, chunk);
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    ndx_fold_range(d, worker, task * d->task_chunks, ndx_min((task + 1) * d->task_chunks, d->chunk_count));
    ndx_tile_flush();
}

static partials result_of(const ndx_step *step) {
    char *data = step->storage->data;
    return ndx_fold_finds(step->fold) ? (partials){NULL, (int64_t *)data} : (partials){data, NULL};
}

static void finish_rows(const driver *d, const sink *s, partials result) {
    for (int64_t row = 0; row < d->m->pass->geometry.outer; row++) {
        partials level = skip(s, s->chunks, row * d->row_chunks);
        int64_t count = d->row_chunks;
        for (; count > NDX_LEAF; count = ndx_ceil_div(count, NDX_LEAF))
            for (int64_t done = 0; done < count; done += NDX_LEAF)
                fold_partials(s, skip(s, level, done / NDX_LEAF), skip(s, level, done),
                              ndx_min(NDX_LEAF, count - done));
        fold_partials(s, skip(s, result, row), level, count);
    }
}

static bool open_sink(const driver *d, const ndx_step *step, sink *s) {
    *s = (sink){&ndx_folds[step->fold][step->dtype], step->dtype, ndx_itemsize(step->dtype), result_of(step)};
    if (d->row_chunks == 1) return true;
    if ((s->kernels->find || s->kernels->scaled) &&
        !(s->chunks.positions = ndx_tmp_alloc(d->chunk_count, sizeof(int64_t))))
        return false;
    s->chunks.values = ndx_tmp_alloc(d->chunk_count, (size_t)s->itemsize);
    return s->chunks.values;
}

driver *ndx_row_folder_open(const ndx_machine *m, int workers) {
    driver *d = ndx_tmp_alloc(1, sizeof(driver) + (size_t)m->fold_count * sizeof(sink));
    if (!d) return NULL;
    *d = (driver){
        .m = m, .sinks = (sink *)(d + 1), .row_chunks = ndx_ceil_div(m->pass->geometry.folded, NDX_CHUNK)};
    d->chunk_count = m->pass->geometry.outer * d->row_chunks;
    d->scratches = ndx_tmp_alloc((int64_t)workers * m->fold_count, sizeof(scratch));
    for (int k = 0; k < m->fold_count; k++)
        if (!open_sink(d, &m->pass->steps[m->folds[k]], &d->sinks[k])) return NULL;
    return d->scratches ? d : NULL;
}

bool ndx_fold_rows(ndx_machine *m) {
    ndx_geometry g = m->pass->geometry;
    int64_t task_chunks =
        ndx_ceil_div(ndx_min(ndx_tune.task_size, m->pass->size / 8 + 1), ndx_min(g.folded, NDX_CHUNK));
    ndx_job job = {.run = run_task, .cost = m->cost};
    job.tasks = ndx_ceil_div(g.outer * ndx_ceil_div(g.folded, NDX_CHUNK), task_chunks);
    job.workers = ndx_workers(job.tasks, job.cost);
    driver *d = job.context = ndx_row_folder_open(m, job.workers);
    if (!d || !ndx_machine_staff(m, job.workers)) return false;
    d->task_chunks = task_chunks;
    if (!ndx_parallel(&job)) return false;
    for (int k = 0; k < m->fold_count && d->row_chunks > 1; k++)
        finish_rows(d, &d->sinks[k], result_of(&m->pass->steps[m->folds[k]]));
    return true;
}
