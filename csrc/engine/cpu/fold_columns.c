/* Drives reductions with kept axes innermost, by combining whole lines of elements at a time.
 *
 * A line is a row of the kept axes, or as many narrow rows as make it worth a kernel call. The order is a
 * fixed tree: LEAF_LINES lines in sequence, those leaves in pairs, the rows of the line in halves, and
 * last the chunks in halves. So a sum down a column is as accurate as one along a row.
 * Only a product of floats goes row by row, as NumPy's does: in a tree, its parts could overflow. */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

enum {
    LINE = 512, /* narrow rows are put together up to this many elements */
    LEAF_LINES = 16,
    BLOCK = 4096, /* the widest part of a line that one task takes */
    CHUNK_SIZE = 32768,
    MIN_CHUNK_LINES = 64,
    POLL_SIZE = 1 << 16, /* elements between looks for Ctrl-C, as a unit can be of any length */
    ENOUGH_UNITS = 32,   /* the folded axis is cut into chunks only until there are so many to share out */
};

/* A unit of work is one chunk of the lines, at one outer position, in one block of the columns. */
typedef struct {
    const ndx_machine *m;
    int64_t line_rows, lines, chunk_lines, chunks, block, blocks, units, task_units;
    int64_t poll_lines; /* a power of two */
    int levels;         /* accumulators that a unit needs */
    size_t level_bytes;
} driver;

typedef struct {
    const driver *d;
    ndx_frame frame; /* its scratch has the accumulators, for each sink and level */
} worker_state;

static char *level_of(const worker_state *w, int k, int level) {
    return w->frame.scratch + ((size_t)k * (size_t)w->d->levels + (size_t)level) * w->d->level_bytes;
}

/* to[i] = combine(to[i], x[i]), keeping the bytes that follow. */
static void combine(const ndx_sink *s, char *to, const char *x, int64_t n) {
    char after[NDX_SLACK];
    if (n % NDX_WHOLE) memcpy(after, to + n * s->itemsize, NDX_SLACK);
    s->kernels->combine(to, (const void *[]){to, x}, 0, n);
    if (n % NDX_WHOLE) memcpy(to + n * s->itemsize, after, NDX_SLACK);
}

static void fold_halves(const ndx_sink *s, char *rows, int64_t count, int64_t width) {
    for (int64_t kept; count > 1; count = kept) {
        kept = (count + 1) / 2;
        combine(s, rows, rows + kept * width * s->itemsize, (count - kept) * width);
    }
}

/* NumPy starts a sum from +0, so that it is never -0. */
static void add_zero(const ndx_sink *s, char *sums, int64_t n) {
    static const _Alignas(64) char zeros[NDX_SLACK];
    s->kernels->combine(sums, (const void *[]){sums, zeros}, 2, n);
}

/* Computes a line and starts a level's accumulators with it, or combines it into them. */
static void take_line(const worker_state *w, int64_t flat, int64_t width, int level, bool starts) {
    const ndx_machine *m = w->d->m;
    for (int64_t done = 0, n; done < width; done += n) {
        n = ndx_min(m->tile, width - done);
        ndx_tile_run(m, &w->frame, flat + done, n, flat + width);
        for (int k = 0; k < m->sink_count; k++) {
            const ndx_sink *s = &m->sinks[k];
            char *to = level_of(w, k, level) + done * s->itemsize;
            if (starts)
                memcpy(to, w->frame.values[s->step], (size_t)(n * s->itemsize));
            else
                combine(s, to, w->frame.values[s->step], n);
        }
    }
}

/* Starts a level's accumulators with the fold of some lines, `pitch` apart. */
static void take_lines(const worker_state *w, int64_t flat, int64_t width, int64_t pitch, int64_t lines,
                       int level) {
    const ndx_machine *m = w->d->m;
    if (!m->sinks->lanes) {
        for (int64_t line = 0; line < lines; line++) take_line(w, flat + line * pitch, width, level, !line);
        return;
    }
    for (int k = 0; k < m->sink_count; k++) w->frame.values[m->sinks[k].step] = level_of(w, k, level);
    ndx_nest_fold_lines(m->code[m->start].nest, w->frame.values, flat, width, pitch, lines);
}

static void merge_level(const worker_state *w, int level, int64_t width) {
    for (int k = 0; k < w->d->m->sink_count; k++)
        combine(&w->d->m->sinks[k], level_of(w, k, level - 1), level_of(w, k, level), width);
}

static bool cancelled_at(const driver *d, int64_t line) {
    return line && !(line & (d->poll_lines - 1)) && ndx_job_cancelled();
}

/* Folds the rows of a unit's line into one, and puts that among the chunks: [chunk][outer][inner]. */
static void deliver(const worker_state *w, int64_t at, int64_t columns) {
    for (int k = 0; k < w->d->m->sink_count; k++) {
        const ndx_sink *s = &w->d->m->sinks[k];
        fold_halves(s, level_of(w, k, 0), w->d->line_rows, columns);
        if (s->fold == NDX_SUM && ndx_dtype_is(s->dtype, NDX_INEXACT))
            add_zero(s, level_of(w, k, 0), columns);
        memcpy(s->chunks.values + at * s->itemsize, level_of(w, k, 0), (size_t)(columns * s->itemsize));
    }
}

static void fold_unit(const worker_state *w, int64_t outer, int64_t chunk, int64_t column, int64_t columns) {
    const driver *d = w->d;
    ndx_geometry g = d->m->pass.geometry;
    int64_t start = outer * g.folded * g.inner + column, pitch = d->line_rows * g.inner;
    int64_t width = d->line_rows * columns, first = chunk * d->chunk_lines;
    int64_t count = ndx_min(d->chunk_lines, d->lines - first);
    int level = 0;
    for (int64_t line = 0, leaves = 1; line < count; line += LEAF_LINES, leaves++) {
        if (cancelled_at(d, line)) return;
        take_lines(w, start + (first + line) * pitch, width, pitch, ndx_min(LEAF_LINES, count - line), level);
        for (int64_t carry = leaves; carry % 2 == 0; carry /= 2) merge_level(w, level--, width);
        level++;
    }
    while (--level) merge_level(w, level, width);
    if (chunk == d->chunks - 1 && (width = g.folded % d->line_rows * columns)) {
        take_lines(w, start + d->lines * pitch, width, pitch, 1, 1);
        merge_level(w, 1, width);
    }
    deliver(w, (chunk * g.outer + outer) * g.inner + column, columns);
}

/* Narrow rows are computed a tile at a time. Each is then a kernel's call, which may spill into the slack. */
static void multiply_unit(const worker_state *w, int64_t outer, int64_t column, int64_t columns) {
    const ndx_machine *m = w->d->m;
    ndx_geometry g = m->pass.geometry;
    int64_t start = outer * g.folded * g.inner + column;
    int64_t most = columns == g.inner ? ndx_max(m->tile / columns, 1) : 1;
    take_line(w, start, columns, 0, true);
    for (int64_t row = 1, turn = 0, rows; row < g.folded; row += rows) {
        if (++turn % LEAF_LINES == 0 && ndx_job_cancelled()) return;
        rows = ndx_min(most, g.folded - row);
        if (rows == 1) {
            take_line(w, start + row * g.inner, columns, 0, false);
            continue;
        }
        ndx_tile_run(m, &w->frame, start + row * g.inner, rows * columns, 0);
        for (int k = 0; k < m->sink_count; k++) {
            const ndx_sink *s = &m->sinks[k];
            const char *x = w->frame.values[s->step];
            char *running = level_of(w, k, 0);
            for (int64_t i = 0; i < rows; i++, x += columns * s->itemsize)
                s->kernels->combine(running, (const void *[]){running, x}, 0, columns);
        }
    }
    deliver(w, outer * g.inner + column, columns);
}

/* Positions need no tree: the first extreme is the same in any order. */
static void find_unit(const worker_state *w, int64_t outer, int64_t column, int64_t columns) {
    const ndx_machine *m = w->d->m;
    ndx_geometry g = m->pass.geometry;
    int64_t start = outer * g.folded * g.inner + column, at = outer * g.inner + column;
    take_line(w, start, columns, 0, true);
    for (int k = 0; k < m->sink_count; k++)
        memset(m->sinks[k].result.positions + at, 0, (size_t)columns * sizeof(int64_t));
    for (int64_t row = 1; row < g.folded && !cancelled_at(w->d, row); row++) {
        for (int64_t done = 0, n; done < columns; done += n) {
            n = ndx_min(m->tile, columns - done);
            ndx_tile_run(m, &w->frame, start + row * g.inner + done, n, 0);
            for (int k = 0; k < m->sink_count; k++) {
                const ndx_sink *s = &m->sinks[k];
                s->kernels->beat(level_of(w, k, 0) + done * s->itemsize, s->result.positions + at + done,
                                 w->frame.values[s->step], row, n);
            }
        }
    }
}

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    worker_state w = {d, ndx_machine_frame(d->m, worker)};
    for (int64_t unit = task * d->task_units; unit < ndx_min((task + 1) * d->task_units, d->units); unit++) {
        int64_t column = unit % d->blocks * d->block, outer = unit / d->blocks / d->chunks;
        int64_t columns = ndx_min(d->block, d->m->pass.geometry.inner - column);
        if (d->m->pass.program->order == NDX_COLUMN_FIRST)
            find_unit(&w, outer, column, columns);
        else if (d->m->pass.program->order == NDX_ROW_BY_ROW)
            multiply_unit(&w, outer, column, columns);
        else
            fold_unit(&w, outer, unit / d->blocks % d->chunks, column, columns);
    }
    ndx_tile_flush();
}

bool ndx_folds_in_sequence(ndx_geometry g) { return g.folded <= LEAF_LINES && LINE / g.inner <= 1; }

/* All that decides the order is here, and depends on the program's order and the geometry alone. */
static void divide(driver *d, ndx_geometry g, bool in_order) {
    d->line_rows = in_order ? 1 : ndx_max(ndx_min(LINE / g.inner, g.folded), 1);
    d->lines = g.folded / d->line_rows;
    int64_t share =
        in_order ? ndx_round_up(ndx_ceil_div(g.inner, ndx_ceil_div(4, g.outer)), NDX_WHOLE) : BLOCK;
    d->block = ndx_min(g.inner, ndx_min(share, BLOCK));
    d->blocks = ndx_ceil_div(g.inner, d->block);
    int64_t wanted = in_order ? 1 : ndx_max(ENOUGH_UNITS / (g.outer * d->blocks), 1);
    int64_t least = ndx_max(MIN_CHUNK_LINES, CHUNK_SIZE / (d->line_rows * d->block));
    d->chunk_lines = ndx_round_up(ndx_max(ndx_ceil_div(d->lines, wanted), least), LEAF_LINES);
    d->chunks = ndx_ceil_div(d->lines, d->chunk_lines);
    d->units = g.outer * d->chunks * d->blocks;
    d->levels = 1;
    for (int64_t covered = LEAF_LINES; !in_order && covered < ndx_min(d->lines, d->chunk_lines); covered *= 2)
        d->levels++;
    if (g.folded % d->line_rows) d->levels = (int)ndx_max(d->levels, 2); /* for the rows that are left over */
}

bool ndx_fold_columns(ndx_machine *m) {
    const ndx_pass *pass = &m->pass;
    int64_t results = pass->geometry.outer * pass->geometry.inner;
    driver d = {.m = m};
    divide(&d, pass->geometry, pass->program->order != NDX_COLUMN_TREE);
    int widest = 1;
    for (ndx_sink *s = m->sinks; s < m->sinks + m->sink_count; s++) {
        if (d.chunks > 1 && !(s->chunks.values = ndx_tmp_alloc(d.chunks * results, (size_t)s->itemsize)))
            return false;
        widest = (int)ndx_max(widest, s->itemsize);
    }
    d.level_bytes = (size_t)ndx_round_up(d.line_rows * d.block * widest + NDX_SLACK, 64);
    for (d.poll_lines = LEAF_LINES; d.poll_lines * d.line_rows * d.block < POLL_SIZE;) d.poll_lines *= 2;
    d.task_units = ndx_ceil_div(ndx_tune.task_size, pass->size / d.units);
    ndx_job job = {run_task, &d, ndx_ceil_div(d.units, d.task_units), .cost = m->cost};
    job.workers = ndx_workers(job.tasks, job.cost);
    size_t scratch_bytes = (size_t)m->sink_count * (size_t)d.levels * d.level_bytes;
    if (!ndx_machine_staff(m, job.workers, scratch_bytes) || !ndx_parallel(&job)) return false;
    for (ndx_sink *s = m->sinks; s < m->sinks + m->sink_count && d.chunks > 1; s++) {
        fold_halves(s, s->chunks.values, d.chunks, results);
        memcpy(s->result.values, s->chunks.values, (size_t)(results * s->itemsize));
    }
    return true;
}
