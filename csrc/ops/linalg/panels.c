/* Both factorisations look right: a finished panel updates every later one, each as a task. The task that
 * updates the very next panel goes on to factor it, so that serial step overlaps the other updates. */
#include "ops/linalg/panels.h"

#include "base/pool.h"

typedef struct sweep {
    const ndx_batch *batch;
    char *a, *b;
    int *pivots;
    int width; /* of a panel */
    int done;  /* the first column of the panel that was finished last */
    bool degenerate;
    void (*factor)(struct sweep *, int column, int width);
    void (*update)(const struct sweep *, int column, int width);
} sweep;

static char *at(const sweep *s, int row, int column) {
    return s->a + ((int64_t)column * s->batch->n + row) * s->batch->itemsize;
}

static int panel_width(const ndx_batch *batch) { return batch->n < 512 ? 32 : batch->n < 1536 ? 64 : 128; }

static bool run_job(sweep *s, void (*run)(void *, int64_t, int), int64_t tasks, double multiply_adds) {
    int64_t cost = ndx_job_cost(multiply_adds * (s->batch->is_complex ? 0.2 : 0.05));
    return ndx_blas_parallel((ndx_job){run, s, tasks, ndx_workers(tasks, cost), cost, false});
}

static void advance_panel(void *context, int64_t task, int worker) {
    (void)worker;
    sweep *s = context;
    int column = s->done + (int)(task + 1) * s->width, width = (int)ndx_min(s->width, s->batch->n - column);
    ndx_blas_enter();
    if (column) s->update(s, column, width);
    if (task == 0) s->factor(s, column, width);
    ndx_blas_leave();
}

static ndx_factoring run_sweep(sweep *s, bool to_the_end) {
    int n = s->batch->n;
    for (s->done = -s->width; s->done + s->width < n && (to_the_end || !s->degenerate); s->done += s->width) {
        int rest = n - s->done - s->width;
        int64_t tasks = s->done < 0 ? 1 : ndx_ceil_div(rest, s->width);
        if (!run_job(s, advance_panel, tasks, (double)rest * rest * s->width)) return NDX_INTERRUPTED;
    }
    return s->degenerate ? NDX_DEGENERATE : NDX_FACTORED;
}

/* ---- LU ---- */

static void factor_lu(sweep *s, int column, int width) {
    int n = s->batch->n, rows = n - column, info = 0;
    s->batch->blas->getrf(&rows, &width, at(s, column, column), &n, s->pivots + column, &info);
    for (int j = column; j < column + width; j++) s->pivots[j] += column;
    s->degenerate |= info != 0;
}

/* Repeats the exchanges that were chosen for rows `first` to `end` in other columns. */
static void exchange_rows(const sweep *s, int column, int width, int first, int end) {
    int from_one = first + 1, forwards = 1;
    s->batch->blas->laswp(&width, at(s, 0, column), &s->batch->n, &from_one, &end, s->pivots, &forwards);
}

static void update_lu(const sweep *s, int column, int width) {
    const ndx_blas *blas = s->batch->blas;
    int n = s->batch->n, k = s->done, next = k + s->width, rows = n - next;
    exchange_rows(s, column, width, k, next);
    blas->trsm("L", "L", "N", "U", &s->width, &width, blas->one, at(s, k, k), &n, at(s, k, column), &n, 1, 1,
               1, 1);
    blas->gemm("N", "N", &rows, &width, &s->width, blas->minus_one, at(s, next, k), &n, at(s, k, column), &n,
               blas->one, at(s, next, column), &n, 1, 1);
}

static void finish_lu(void *context, int64_t task, int worker) {
    (void)worker;
    const sweep *s = context;
    int column = (int)task * s->width;
    ndx_blas_enter();
    exchange_rows(s, column, s->width, column + s->width, s->batch->n);
    ndx_blas_leave();
}

ndx_factoring ndx_factor_lu(const ndx_batch *batch, void *a, int *pivots) {
    sweep s = {batch, a, NULL, pivots, panel_width(batch), 0, false, factor_lu, update_lu};
    int n = batch->n;
    if (!batch->in_turn) {
        if (n) factor_lu(&s, 0, n);
        return s.degenerate ? NDX_DEGENERATE : NDX_FACTORED;
    }
    ndx_factoring outcome = run_sweep(&s, true);
    if (outcome == NDX_INTERRUPTED || !run_job(&s, finish_lu, (n - 1) / s.width, 10.0 * n * n))
        return NDX_INTERRUPTED;
    return outcome;
}

static void substitute(const sweep *s, int64_t column, int width) {
    int n = s->batch->n, info = 0;
    char *b = s->b + column * n * s->batch->itemsize;
    s->batch->blas->getrs("N", &n, &width, s->a, &n, s->pivots, b, &n, &info, 1);
}

static void substitute_panel(void *context, int64_t task, int worker) {
    (void)worker;
    const sweep *s = context;
    ndx_blas_enter();
    substitute(s, task * s->width, (int)ndx_min(s->width, s->batch->columns - task * s->width));
    ndx_blas_leave();
}

bool ndx_solve_lu(const ndx_batch *batch, void *a, int *pivots, void *b) {
    sweep s = {.batch = batch, .a = a, .b = b, .pivots = pivots, .width = 2 * panel_width(batch)};
    if (batch->in_turn)
        return run_job(&s, substitute_panel, ndx_ceil_div(batch->columns, s.width),
                       (double)batch->n * batch->n * (batch->columns + 8));
    substitute(&s, 0, batch->columns);
    return true;
}

/* ---- Cholesky ---- */

static void factor_cholesky(sweep *s, int column, int width) {
    const ndx_blas *blas = s->batch->blas;
    int n = s->batch->n, rows = n - column - width, info = 0;
    char *diagonal = at(s, column, column);
    blas->potrf("L", &width, diagonal, &n, &info, 1);
    s->degenerate |= info != 0;
    if (rows && !info)
        blas->trsm("R", "L", "C", "N", &rows, &width, blas->one, diagonal, &n, at(s, column + width, column),
                   &n, 1, 1, 1, 1);
}

static void update_cholesky(const sweep *s, int column, int width) {
    const ndx_blas *blas = s->batch->blas;
    int n = s->batch->n, rows = n - column;
    const char *finished = at(s, column, s->done);
    blas->gemm("N", "C", &rows, &width, &s->width, blas->minus_one, finished, &n, finished, &n, blas->one,
               at(s, column, column), &n, 1, 1);
}

ndx_factoring ndx_factor_cholesky(const ndx_batch *batch, void *a) {
    sweep s = {batch, a, NULL, NULL, panel_width(batch), 0, false, factor_cholesky, update_cholesky};
    if (batch->in_turn) return run_sweep(&s, false);
    factor_cholesky(&s, 0, batch->n);
    return s.degenerate ? NDX_DEGENERATE : NDX_FACTORED;
}
