/* Drives reductions whose folded axes are innermost, so that each result comes from one run of elements.
 *
 * The order is a fixed tree. A row is cut into chunks, and a chunk into leaves of NDX_LEAF elements. A
 * kernel folds each leaf, then the leaves of a chunk, then the chunks of a row, NDX_LEAF at a time. */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

#include <math.h>

enum { CHUNK_LEAVES = NDX_CHUNK / NDX_LEAF };

typedef struct {
    _Alignas(64) char values[NDX_LEAF * NDX_MAX_ITEMSIZE + NDX_SLACK];
    int64_t positions[CHUNK_LEAVES];
} scratch;

typedef struct {
    const ndx_machine *m;
    int64_t chunk_count, task_chunks;
    _Atomic int64_t decider; /* in a search, a chunk that makes all later ones needless */
} driver;

static int64_t row_chunks(const ndx_machine *m) { return ndx_ceil_div(m->pass.geometry.folded, NDX_CHUNK); }

static ndx_partials skip(const ndx_sink *s, ndx_partials p, int64_t count) {
    return (ndx_partials){p.values ? p.values + count * s->itemsize : NULL,
                          p.positions ? p.positions + count : NULL};
}

static void fold_leaves(const ndx_sink *s, ndx_partials to, const char *x, int64_t leaves, int64_t length) {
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
static void fold_partials(const ndx_sink *s, ndx_partials to, ndx_partials from, int64_t count) {
    _Alignas(16) char value[NDX_MAX_ITEMSIZE];
    int64_t position = 0;
    assert(from.positions || !(to.positions || s->kernels->scaled));
    fold_leaves(s, (ndx_partials){value, &position}, from.values, 1, count);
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
static void fold_short_rows(const ndx_machine *m, const ndx_frame *frame, scratch *own, int64_t row,
                            int64_t end) {
    int64_t length = m->pass.geometry.folded, most = m->tile / length;
    if (most > NDX_WHOLE) most -= most % NDX_WHOLE;
    for (int64_t rows; row < end; row += rows) {
        rows = ndx_min(most, end - row);
        ndx_tile_run(m, frame, row * length, rows * length, end * length);
        for (int k = 0; k < m->sink_count; k++) {
            const ndx_sink *s = &m->sinks[k];
            int64_t batch = s->chunks.values ? rows : NDX_LEAF, items = s->lanes ? s->lanes : length;
            for (int64_t done = 0; done < rows; done += batch) {
                ndx_partials to = skip(s, s->chunks, row + done);
                if (!to.values) to.values = own[k].values;
                fold_leaves(s, to, frame->values[s->step] + done * items * s->itemsize,
                            ndx_min(batch, rows - done), items);
            }
        }
    }
}

/* Positions, and all folds of integers, are the same in any order. So a tile is their leaf. */
static bool takes_whole_tiles(const ndx_sink *s) {
    return !s->lanes && (s->kernels->find || ndx_dtype_is(s->dtype, NDX_BITS));
}

/* Adds the `n` elements from position `first` on to the first partial result, which is yet to be made if
 * `opens`. An extreme is sought only in a tile that has a new one. */
static void fold_tile(const ndx_sink *s, scratch *own, const char *x, int64_t n, int64_t first, bool opens) {
    const ndx_fold plain = s->fold == NDX_ARGMAX ? NDX_MAX : s->fold == NDX_ARGMIN ? NDX_MIN : s->fold;
    _Alignas(16) char value[NDX_MAX_ITEMSIZE];
    int64_t winner = 1;
    if (!opens || !s->kernels->find)
        ndx_folds[plain][s->dtype].fold(own->values + !opens * s->itemsize, x, 1, n);
    if (!opens) fold_leaves(s, (ndx_partials){value, &winner}, own->values, 1, 2);
    if (s->kernels->find && winner) {
        s->kernels->find(own->values, own->positions, x, 1, n);
        own->positions[0] += first;
    } else if (!opens) {
        ndx_copy_item(own->values, value, s->itemsize);
    }
}

static void fold_chunk(const ndx_machine *m, const ndx_frame *frame, scratch *own, int64_t chunk) {
    int64_t folded = m->pass.geometry.folded, start = chunk % row_chunks(m) * NDX_CHUNK;
    int64_t flat = chunk / row_chunks(m) * folded + start, length = ndx_min(NDX_CHUNK, folded - start);
    for (int64_t done = 0, n; done < length; done += n) {
        n = ndx_min(m->tile, length - done);
        ndx_tile_run(m, frame, flat + done, n, flat + length);
        for (int k = 0; k < m->sink_count; k++) {
            const ndx_sink *s = &m->sinks[k];
            const char *x = frame->values[s->step];
            if (takes_whole_tiles(s)) {
                fold_tile(s, &own[k], x, n, start + done, !done);
                continue;
            }
            ndx_partials to = skip(s, (ndx_partials){own[k].values, own[k].positions}, done / NDX_LEAF);
            int64_t whole = n / NDX_LEAF, rest = n % NDX_LEAF;
            if (s->lanes) whole += rest > 0, rest = 0;
            if (whole) fold_leaves(s, to, x, whole, s->lanes ? s->lanes : NDX_LEAF);
            if (rest) fold_leaves(s, skip(s, to, whole), x + (n - rest) * s->itemsize, 1, rest);
        }
    }
    for (int k = 0; k < m->sink_count; k++) {
        const ndx_sink *s = &m->sinks[k];
        int64_t leaves = takes_whole_tiles(s) ? 1 : ndx_ceil_div(length, NDX_LEAF);
        fold_partials(s, skip(s, s->chunks, chunk), (ndx_partials){own[k].values, own[k].positions}, leaves);
    }
}

void ndx_fold_range(const ndx_machine *m, const ndx_frame *frame, int64_t chunk, int64_t end) {
    if (m->pass.geometry.folded <= NDX_LEAF)
        fold_short_rows(m, frame, (scratch *)frame->scratch, chunk, end);
    else
        for (; chunk < end; chunk++) fold_chunk(m, frame, (scratch *)frame->scratch, chunk);
}

/* Whether the pass only looks for the first true or false element of one long row. */
static bool is_search(const ndx_machine *m) {
    NDX_EACH_STEP (step, &m->pass)
        if (ndx_step_writes(step) && step->kind != NDX_STEP_FOLD) return false;
    return m->sink_count == 1 && m->sinks->dtype == NDX_BOOL && m->sinks->fold >= NDX_MAX &&
           m->pass.geometry.outer == 1 && row_chunks(m) > 1;
}

static void search_task(void *context, int64_t task, int worker) {
    driver *d = context;
    const ndx_sink *s = d->m->sinks;
    const char wanted = (char)(s->fold == NDX_MAX || s->fold == NDX_ARGMAX);
    ndx_frame frame = ndx_machine_frame(d->m, worker);
    const int64_t end = ndx_min((task + 1) * d->task_chunks, d->chunk_count);
    for (int64_t chunk = task * d->task_chunks; chunk < end; chunk++) {
        if (chunk > d->decider) {
            s->chunks.values[chunk] = (char)!wanted;
            if (s->chunks.positions) s->chunks.positions[chunk] = 0;
            continue;
        }
        ndx_fold_range(d->m, &frame, chunk, chunk + 1);
        if (s->chunks.values[chunk] == wanted) d->decider = chunk;
    }
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    ndx_frame frame = ndx_machine_frame(d->m, worker);
    ndx_fold_range(d->m, &frame, task * d->task_chunks, ndx_min((task + 1) * d->task_chunks, d->chunk_count));
    ndx_tile_flush();
}

static void finish_rows(const ndx_machine *m, const ndx_sink *s) {
    for (int64_t row = 0; row < m->pass.geometry.outer; row++) {
        int64_t count = row_chunks(m);
        ndx_partials level = skip(s, s->chunks, row * count);
        for (; count > NDX_LEAF; count = ndx_ceil_div(count, NDX_LEAF))
            for (int64_t done = 0; done < count; done += NDX_LEAF)
                fold_partials(s, skip(s, level, done / NDX_LEAF), skip(s, level, done),
                              ndx_min(NDX_LEAF, count - done));
        fold_partials(s, skip(s, s->result, row), level, count);
    }
}

bool ndx_staff_for_rows(ndx_machine *m, int workers) {
    return ndx_machine_staff(m, workers, (size_t)m->sink_count * sizeof(scratch));
}

bool ndx_fold_rows(ndx_machine *m) {
    ndx_geometry g = m->pass.geometry;
    int64_t task_size = ndx_min(ndx_tune.task_size, m->pass.size / 8 + 1);
    driver d = {m, g.outer * row_chunks(m), ndx_ceil_div(task_size, ndx_min(g.folded, NDX_CHUNK)), INT64_MAX};
    for (ndx_sink *s = m->sinks; s < m->sinks + m->sink_count && g.folded > NDX_CHUNK; s++) {
        if ((s->kernels->find || s->kernels->scaled) &&
            !(s->chunks.positions = ndx_tmp_alloc(d.chunk_count, sizeof(int64_t))))
            return false;
        if (!(s->chunks.values = ndx_tmp_alloc(d.chunk_count, (size_t)s->itemsize))) return false;
    }
    ndx_job job = {is_search(m) ? search_task : run_task, &d, ndx_ceil_div(d.chunk_count, d.task_chunks),
                   .cost = m->cost};
    job.workers = ndx_workers(job.tasks, job.cost);
    if (!ndx_staff_for_rows(m, job.workers) || !ndx_parallel(&job)) return false;
    for (int k = 0; k < m->sink_count && g.folded > NDX_CHUNK; k++) finish_rows(m, &m->sinks[k]);
    return true;
}
