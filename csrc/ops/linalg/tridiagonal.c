/* Each column takes a product of all that is left of the matrix with a vector, and that is half of the work.
 * The rest waits in V and W until a panel of columns is done: the matrix then loses V W' + W V'. */
#include "ops/linalg/tridiagonal.h"

#include <math.h>

#include "base/cpu.h"
#include "base/crew.h"
#include "kernels/symmetric.h"

NDX_DECLARE_VARIANTS(ndx_symmetric_kernel, ndx_symmetric_f64);

enum { PANEL = 32, STRIP = 64, MOST_PARTS = 16 };

typedef struct {
    const ndx_blas *blas;
    int n;
    double *a, *diagonal, *beside, *scales;
    double *w;    /* n x PANEL */
    double *sums; /* n x MOST_PARTS */
    int first;    /* the first column of the panel */
    int top;      /* the first row and column of what is left */
    int parts;
} reduction;

static double *at(const reduction *r, int row, int column) { return r->a + (int64_t)column * r->n + row; }

/* y = factor op(m) x + kept y */
static void gemv(const reduction *r, const char *op, int rows, int columns, double factor, const double *m,
                 const double *x, int step, double kept, double *y) {
    const int unit = 1;
    if (rows && columns) r->blas->gemv(op, &rows, &columns, &factor, m, &r->n, x, &step, &kept, y, &unit, 1);
}

/* Parts have equal areas of the triangle. */
static int part_start(const reduction *r, int64_t part) {
    double left = r->n - r->top;
    return part == r->parts ? r->n : r->top + (int)(left - left * sqrt(1 - (double)part / r->parts)) / 4 * 4;
}

static void multiply_part(void *context, int64_t part) {
    const reduction *r = context;
    int from = part_start(r, part), to = part_start(r, part + 1);
    double *sums = r->sums + part * r->n + from;
    memset(sums, 0, (size_t)(r->n - from) * sizeof(double));
    NDX_VARIANT_FOR(ndx_isa_widest, ndx_symmetric_f64)(sums, at(r, from, from), r->n, at(r, from, r->top - 1),
                                                       r->n - from, to - from);
}

static void update_strip(void *context, int64_t strip) {
    const reduction *r = context;
    int column = r->top + (int)strip * STRIP, rows = r->n - column, width = (int)ndx_min(STRIP, rows);
    const int depth = r->top - r->first;
    const double *v = at(r, column, r->first), *w = r->w + column;
    ndx_blas_enter();
    for (int turn = 0; turn < 2; turn++)
        r->blas->gemm("N", "T", &rows, &width, &depth, r->blas->minus_one, turn ? v : w, &r->n, turn ? w : v,
                      &r->n, r->blas->one, at(r, column, column), &r->n, 1, 1);
    ndx_blas_leave();
}

/* Brings column i up to date, and makes the reflector that clears it. */
static void make_reflector(reduction *r, int i) {
    const int n = r->n, rows = n - i - 1, done = i - r->first, unit = 1;
    double *v = at(r, i + 1, i);
    ndx_blas_enter();
    gemv(r, "N", n - i, done, -1, at(r, i, r->first), r->w + i, n, 1, at(r, i, i));
    gemv(r, "N", n - i, done, -1, r->w + i, at(r, i, r->first), n, 1, at(r, i, i));
    r->blas->larfg(&rows, v, v + (rows > 1), &unit, r->scales + i);
    ndx_blas_leave();
    r->diagonal[i] = *at(r, i, i), r->beside[i] = *v;
    *v = 1;
}

static void make_w(reduction *r, ndx_crew *crew, int i) {
    const int n = r->n, rows = n - i - 1, done = i - r->first;
    const double *v = at(r, i + 1, i), *vs = at(r, i + 1, r->first), *ws = r->w + i + 1, scale = r->scales[i];
    double *w = r->w + (int64_t)done * n + i + 1, few[PANEL], dot = 0;
    r->top = i + 1;
    r->parts = rows < 200 ? 1 : rows < 500 ? 2 : rows < 1000 ? 4 : rows < 2000 ? 8 : MOST_PARTS;
    ndx_crew_share(crew, multiply_part, r, r->parts);
    memcpy(w, r->sums + r->top, (size_t)rows * sizeof(double));
    for (int64_t part = 1; part < r->parts; part++)
        for (int row = part_start(r, part); row < n; row++) w[row - r->top] += r->sums[part * n + row];
    ndx_blas_enter();
    for (int turn = 0; turn < 2; turn++) {
        memset(few, 0, sizeof few);
        gemv(r, "T", rows, done, 1, turn ? vs : ws, v, 1, 1, few);
        gemv(r, "N", rows, done, -1, turn ? ws : vs, few, 1, 1, w);
    }
    ndx_blas_leave();
    for (int row = 0; row < rows; row++) dot += w[row] * v[row];
    for (int row = 0; row < rows; row++) w[row] = scale * (w[row] - 0.5 * scale * dot * v[row]);
}

static void reduce(ndx_crew *crew, void *context) {
    reduction *r = context;
    for (r->first = 0; r->first < r->n - 1; r->first += PANEL) {
        for (int i = r->first; i < ndx_min(r->first + PANEL, r->n - 1); i++) {
            if (ndx_job_cancelled()) return;
            make_reflector(r, i);
            make_w(r, crew, i);
        }
        ndx_crew_share(crew, update_strip, r, ndx_ceil_div(r->n - r->top, STRIP));
    }
    r->diagonal[r->n - 1] = *at(r, r->n - 1, r->n - 1);
}

bool ndx_tridiagonalise(const ndx_batch *batch, double *a, double *diagonal, double *beside, double *scales) {
    reduction r = {batch->blas, batch->n, a, diagonal, beside, scales, .w = NULL};
    ndx_tmp tmp = ndx_tmp_open();
    if (!(r.w = ndx_tmp_alloc((int64_t)r.n * (PANEL + MOST_PARTS), sizeof(double))))
        return ndx_tmp_end(tmp, false);
    r.sums = r.w + (int64_t)r.n * PANEL;
    ndx_crew crew = {reduce, &r, .led = false};
    return ndx_tmp_end(
        tmp, ndx_blas_parallel(ndx_crew_job(&crew, MOST_PARTS, ndx_job_cost(0.05 * r.n * r.n * r.n))));
}
