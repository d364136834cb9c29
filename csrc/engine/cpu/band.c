/* Runs passes: one at a time, or as a band.
 *
 * A band is a sequence of passes over the same rows, each of which needs from the others only its own row, as
 * a softmax does. A few rows go through all the passes while they are in the cache, so memory is read once.
 */
#include "base/pool.h"
#include "engine/cpu/drivers.h"
#include "engine/table/tuning.h"

enum { MAX_BAND = 16, MIN_ROWS = 16 };

static bool fits_a_band(const ndx_pass *pass) {
    for (int i = 0; i < pass->count; i++)
        if (pass->steps[i].kind == NDX_STEP_STORE && !pass->steps[i].fills) return false;
    return !pass->reduces || (pass->geometry.inner == 1 && pass->geometry.folded <= NDX_CHUNK);
}

/* Whether any pass from `from` up to `end` writes the storage, or else loads it. */
static bool touches(const ndx_pass *from, const ndx_pass *end, const ndx_storage *storage, bool writes) {
    for (; from != end; from = from->next)
        for (int i = 0; i < from->count; i++)
            if (from->steps[i].storage == storage && ndx_step_writes(&from->steps[i]) == writes) return true;
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    for (int64_t rest; b; a = b, b = rest) rest = a % b;
    return a;
}

/* The most rows, dividing `rows`, that `pass` can share with the passes from `first` up to it; or 0. */
static int64_t shared_rows(const ndx_pass *first, const ndx_pass *pass, int64_t rows) {
    if (!fits_a_band(pass)) return 0;
    rows = common_divisor(rows, pass->reduces ? pass->geometry.outer : pass->size);
    bool related = pass == first;
    for (int i = 0; i < pass->count; i++) {
        const ndx_step *load = &pass->steps[i];
        if (load->kind != NDX_STEP_LOAD) continue;
        related = related || touches(first, pass, load->storage, false);
        if (!touches(first, pass, load->storage, true)) continue;
        /* It must go through all of the earlier result once and in order, though it may dwell on each
         * element. */
        const ndx_access *a = &load->access;
        if (a->ndim > 2 || (a->ndim == 2 && a->strides[1]) || a->strides[0] != a->itemsize ||
            a->shape[0] * a->itemsize != load->storage->nbytes)
            return 0;
        rows = common_divisor(rows, a->shape[0]);
        related = true;
    }
    return related ? rows : 0;
}

ndx_band ndx_band_from(ndx_pass *first) {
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
    ndx_pass passes[MAX_BAND]; /* copies, to be rewritten */
    ndx_machine machines[MAX_BAND];
    ndx_row_folder *folders[MAX_BAND];
    ndx_shelf *shelves;
    int64_t task_rows;
} driver;

static void run_task(void *context, int64_t task, int worker) {
    const driver *d = context;
    int64_t rows = d->band->rows, row = task * d->task_rows, end = ndx_min(row + d->task_rows, rows);
    for (int k = 0; k < d->band->count; k++) {
        const ndx_pass *pass = &d->passes[k];
        int64_t each = (pass->reduces ? pass->geometry.outer : pass->size) / rows;
        d->shelves[worker].origin = pass->size / rows * row;
        if (pass->reduces)
            ndx_fold_range(d->folders[k], worker, row * each, end * each);
        else
            ndx_sweep_range(&d->machines[k], worker, row * each, end * each);
    }
    ndx_tile_flush();
}

static bool copy_pass(const ndx_band *band, const ndx_pass *pass, ndx_pass *copy) {
    *copy = *pass;
    if (!(copy->steps = ndx_tmp_alloc(pass->count, sizeof(ndx_step)))) return false;
    for (int i = 0; i < pass->count; i++) {
        ndx_step *step = &copy->steps[i];
        *step = pass->steps[i];
        step->reread = ndx_step_writes(step) && touches(pass->next, band->end, step->storage, false);
    }
    return true;
}

static int64_t task_elements(const driver *d, int k) {
    return d->passes[k].size / d->band->rows * d->task_rows;
}

static bool staff(driver *d, int workers, int64_t shelf_bytes) {
    char *scratch = ndx_tmp_alloc(workers, (size_t)shelf_bytes);
    if (!scratch || !(d->shelves = ndx_tmp_alloc(workers, sizeof(ndx_shelf)))) return false;
    for (int worker = 0; worker < workers; worker++)
        d->shelves[worker].scratch = scratch + worker * shelf_bytes;
    for (int k = 0; k < d->band->count; k++) {
        ndx_machine *m = &d->machines[k];
        m->lookahead = task_elements(d, k);
        m->shelves = d->shelves;
        if (!ndx_machine_staff(m, workers)) return false;
        if (m->pass->reduces && !(d->folders[k] = ndx_row_folder_open(m, workers))) return false;
    }
    return true;
}

static bool run_together(const ndx_band *band) {
    driver d = {.band = band};
    ndx_job job = {.run = run_task, .context = &d};
    int64_t longest = 1, shelf_bytes = 0;
    const ndx_pass *pass = band->first;
    assert(band->count > 0 && band->count <= NDX_COUNT(d.passes));
    for (int k = 0; k < band->count; k++, pass = pass->next) {
        if (!copy_pass(band, pass, &d.passes[k])) return false;
        longest = ndx_max(longest, pass->size / band->rows);
    }
    d.task_rows = ndx_max(ndx_tune.task_size / 2 / longest, 1);
    /* Each takes from the latest pass that it can, while that still has all its own steps. */
    for (int k = band->count - 1; k >= 0; k--) {
        for (int from = k - 1; from >= 0; from--)
            if (!ndx_carry(&d.passes[from], &d.passes[k], task_elements(&d, k), &shelf_bytes)) return false;
        if (!ndx_machine_load(&d.machines[k], &d.passes[k])) return false;
        job.cost += d.machines[k].cost;
    }
    job.tasks = ndx_ceil_div(band->rows, d.task_rows);
    job.workers = ndx_workers(job.tasks, job.cost);
    return staff(&d, job.workers, shelf_bytes) && ndx_parallel(&job);
}

static bool run_alone(ndx_pass *pass) {
    ndx_machine m;
    if (!ndx_machine_load(&m, pass)) return false;
    if (!pass->reduces) return ndx_sweep(&m);
    return pass->geometry.inner == 1 ? ndx_fold_rows(&m) : ndx_fold_columns(&m);
}

bool ndx_band_run(const ndx_band *band) {
    ndx_tmp tmp = ndx_tmp_open();
    return ndx_tmp_end(tmp, band->count == 1 ? run_alone(band->first) : run_together(band));
}
