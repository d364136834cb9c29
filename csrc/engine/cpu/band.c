#include "engine/cpu/band.h"

#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/cpu/overlap.h"
#include "engine/table/tuning.h"

enum { MAX_BAND = 16, MIN_ROWS = 16 };

static bool fits_a_band(const ndx_pass *pass) {
    NDX_EACH_STEP (step, pass)
        if (ndx_step_writes(step) && !step->fills) return false;
    return pass->program->order <= NDX_ROW_TREE && pass->geometry.folded <= NDX_CHUNK && !ndx_has_cells(pass);
}

/* Whether any pass from `from` up to `end` writes the storage, or else loads it. */
static bool touches(const ndx_pass *from, const ndx_pass *end, const ndx_storage *storage, bool writes) {
    for (; from != end; from = from->next)
        NDX_EACH_STEP (step, from)
            if (ndx_storage_of(from, step) == storage && ndx_step_writes(step) == writes) return true;
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    for (int64_t rest; b; a = b, b = rest) rest = a % b;
    return a;
}

/* The most rows, dividing `rows`, that `pass` can share with the passes from `first` up to it; or 0. */
static int64_t shared_rows(const ndx_pass *first, const ndx_pass *pass, int64_t rows) {
    if (!fits_a_band(pass)) return 0;
    rows = common_divisor(rows, pass->geometry.outer);
    bool related = pass == first;
    NDX_EACH_STEP (step, pass) {
        const ndx_binding *load = &pass->slots[step->slot];
        if (step->kind != NDX_STEP_LOAD) continue;
        related = related || touches(first, pass, load->storage, false);
        if (!touches(first, pass, load->storage, true)) continue;
        /* It must go through all of the earlier result once and in order, though it may dwell on each
         * element. */
        const ndx_access *a = &load->access;
        if (step->piece || a->ndim > 2 || (a->ndim == 2 && a->strides[1]) || a->strides[0] != a->itemsize ||
            a->shape[0] * a->itemsize != load->storage->nbytes)
            return 0;
        rows = common_divisor(rows, a->shape[0]);
        related = true;
    }
    return related ? rows : 0;
}

ndx_band ndx_band_from(const ndx_pass *first) {
    ndx_band band = {first, first->next, 1, 0};
    int64_t rows = 0, largest = 0;
    int count = 0;
    for (const ndx_pass *pass = first; pass && count < MAX_BAND; pass = pass->next) {
        rows = shared_rows(first, pass, rows);
        largest = ndx_max(largest, pass->size);
        if (rows < MIN_ROWS || largest / rows > NDX_CHUNK) break;
        if (++count > 1 && largest >= 2 * ndx_tune.task_size)
            band = (ndx_band){first, pass->next, count, rows};
    }
    return band;
}

typedef struct {
    const ndx_band *band;
    ndx_machine machines[MAX_BAND];
    char *shelves; /* for each worker: `room` elements, of `shelved` bytes in all */
    int64_t task_rows, room;
    int shelved;
} driver;

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    int64_t rows = d->band->rows, row = task * d->task_rows, end = ndx_min(row + d->task_rows, rows);
    for (const ndx_machine *m = d->machines; m < d->machines + d->band->count; m++) {
        int64_t each = m->pass.geometry.outer / rows;
        ndx_frame frame = ndx_machine_frame(m, worker);
        frame.shelf = d->shelves + worker * d->room * d->shelved;
        frame.room = d->room;
        frame.origin = m->pass.size / rows * row;
        (m->sink_count ? ndx_fold_range : ndx_sweep_range)(m, &frame, row * each, end * each);
    }
    ndx_tile_flush();
}

/* A result that the band reads again should stay in the cache. */
static bool keep_cached(ndx_pass *pass, const ndx_pass *end) {
    for (int i = 0; i < pass->program->count; i++) {
        const ndx_step *step = &pass->program->steps[i];
        if (!step->streams || !touches(pass->next, end, ndx_storage_of(pass, step), false)) continue;
        ndx_program *draft = ndx_program_derive(pass->program, true, 0);
        if (!draft) return false;
        draft->steps[i].streams = false;
        pass->program = draft;
    }
    return true;
}

static bool run_together(const ndx_band *band) {
    driver d = {.band = band};
    ndx_job job = {.run = run_task, .context = &d};
    ndx_pass passes[MAX_BAND];
    int64_t longest = 1;
    int count = band->count;
    assert(count > 0 && count <= MAX_BAND);
    for (int k = 0; k < count; k++) {
        passes[k] = k ? *passes[k - 1].next : *band->first;
        if (!keep_cached(&passes[k], band->end)) return false;
        longest = ndx_max(longest, passes[k].size / band->rows);
    }
    /* Each takes from the latest pass that it can, while that still has all its own steps. */
    for (int k = count - 1; k >= 0; k--) {
        for (int from = k - 1; from >= 0; from--)
            if (!ndx_carry(&passes[from], &passes[k], &d.shelved)) return false;
        if (!ndx_machine_load(&d.machines[k], &passes[k])) return false;
        job.cost += d.machines[k].cost;
    }
    d.task_rows = ndx_max(ndx_tune.task_size / 2 / longest, 1);
    job.tasks = ndx_ceil_div(band->rows, d.task_rows);
    job.workers = ndx_workers(job.tasks, job.cost);
    d.room = ndx_round_up(longest * d.task_rows + NDX_SLACK, 64);
    for (ndx_machine *m = d.machines; m < d.machines + count; m++) {
        m->lookahead = m->pass.size / band->rows * d.task_rows;
        if (!ndx_staff_for_rows(m, job.workers)) return false;
    }
    return (d.shelves = ndx_tmp_alloc(job.workers, (size_t)(d.room * d.shelved))) && ndx_parallel(&job);
}

static bool run_alone(const ndx_pass *pass) {
    if (pass->lag || pass->copies) return ndx_sweep_in_place(pass);
    ndx_machine m;
    if (ndx_has_cells(pass)) return ndx_sweep_cells(pass);
    if (!ndx_machine_load(&m, pass)) return false;
    if (!ndx_reduces(pass->program->order)) return ndx_sweep(&m);
    if (pass->program->order == NDX_PACKING) return ndx_pack(&m);
    return pass->program->order == NDX_ROW_TREE ? ndx_fold_rows(&m) : ndx_fold_columns(&m);
}

bool ndx_band_run(const ndx_band *band) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, band->count == 1 ? run_alone(band->first) : run_together(band));
}
