#include "ops/linalg/gemm.h"

#include <limits.h>

#include "base/pool.h"

/* BLAS's matrices lie by columns, so it sees one that lies by rows as its transpose. We always ask it for
 * c.T = b.T @ a.T, which leaves c in C order. */
typedef struct {
    bool by_rows;
    int64_t leading; /* elements from one row, or column, to the next; 0 if there is no such layout */
} layout;

static layout layout_of(const ndx_matrices *x, int64_t rows, int64_t columns, int itemsize) {
    if (x->row_stride % itemsize || x->column_stride % itemsize) return (layout){0};
    int64_t down = x->row_stride / itemsize, across = x->column_stride / itemsize;
    if ((columns == 1 || across == 1) && (rows == 1 || down >= columns))
        return (layout){true, rows == 1 ? ndx_min(columns, INT_MAX) : down};
    if ((rows == 1 || down == 1) && (columns == 1 || across >= rows)) return (layout){false, across};
    return (layout){0};
}

bool ndx_gemm_reads(const ndx_matrices *x, int64_t rows, int64_t columns, int itemsize) {
    int64_t leading = layout_of(x, rows, columns, itemsize).leading;
    return leading > 0 && leading <= INT_MAX;
}

bool ndx_gemm_is_gram(const ndx_product *p) {
    return p->a.data == p->b.data && p->m == p->n && p->m > 1 && p->a.step == p->b.step &&
           p->a.row_stride == p->b.column_stride && p->a.column_stride == p->b.row_stride;
}

static void copy_upper_triangle_down(char *c, int64_t n, int64_t row_stride, int itemsize) {
    if (n < 2) return;
    int64_t half = n / 2;
    ndx_copy_grid((ndx_grid){c + half * row_stride, row_stride, itemsize},
                  (ndx_grid){c + half * itemsize, itemsize, row_stride}, n - half, half, itemsize);
    copy_upper_triangle_down(c, half, row_stride, itemsize);
    copy_upper_triangle_down(c + half * (row_stride + itemsize), n - half, row_stride, itemsize);
}

/* One matrix of the run, with k within 32 bits. It adds to c unless `first`. */
static void multiply(const ndx_blas *blas, const ndx_product *p, bool first, int itemsize) {
    layout a = layout_of(&p->a, p->m, p->k, itemsize), b = layout_of(&p->b, p->k, p->n, itemsize);
    int m = (int)p->m, n = (int)p->n, k = (int)p->k, unit = 1;
    int lda = (int)a.leading, ldb = (int)b.leading, ldc = m == 1 ? n : (int)(p->c.row_stride / itemsize);
    const void *beta = first ? blas->zero : blas->one;

    if (m == 1 || (n == 1 && ldc == 1)) {
        /* Some versions scale c by a zero beta, which would keep any NaN that the fresh memory held. */
        if (first) memset(p->c.data, 0, (size_t)(p->m * p->n * itemsize));
        const char *matrix = n == 1 ? p->a.data : p->b.data, *vector = n == 1 ? p->b.data : p->a.data;
        bool dots = n == 1 ? a.by_rows : !b.by_rows;
        int length = m * n, leading = n == 1 ? lda : ldb;
        int increment = n == 1 ? (b.by_rows ? ldb : 1) : (a.by_rows ? 1 : lda);
        blas->gemv(dots ? "T" : "N", dots ? &k : &length, dots ? &length : &k, blas->one, matrix, &leading,
                   vector, &increment, blas->one, p->c.data, &unit, 1);
    } else if (ndx_gemm_is_gram(p)) {
        blas->syrk("L", a.by_rows ? "T" : "N", &n, &k, blas->one, p->a.data, &lda, beta, p->c.data, &ldc, 1,
                   1);
        copy_upper_triangle_down(p->c.data, n, p->c.row_stride, itemsize);
    } else {
        blas->gemm(b.by_rows ? "N" : "T", a.by_rows ? "N" : "T", &n, &m, &k, blas->one, p->b.data, &ldb,
                   p->a.data, &lda, beta, p->c.data, &ldc, 1, 1);
    }
}

void ndx_gemm(const ndx_blas *blas, const ndx_product *p, int itemsize) {
    enum { MAX_DEPTH = 1 << 20 }; /* gemv may copy a vector into a buffer of fixed size */
    /* A call cannot be interrupted, so it gets some 20 ms of work. BLAS goes 256 deep at a time in any case.
     */
    const int64_t call_bytes = (int64_t)1 << 32,
                  step_bytes = ndx_max(p->m * p->n, 64 * ndx_max(p->m, p->n)) * itemsize;
    const int64_t depth = ndx_min(ndx_round_up(call_bytes / step_bytes + 1, 256), MAX_DEPTH);
    for (int64_t l = 0; l < p->k && !(l && ndx_job_cancelled()); l += depth) {
        ndx_blas_enter();
        for (int64_t t = 0; t < p->count; t++) {
            ndx_product part = *p;
            part.k = ndx_min(depth, p->k - l);
            part.a.data += t * p->a.step + l * p->a.column_stride;
            part.b.data += t * p->b.step + l * p->b.row_stride;
            part.c.data += t * p->c.step;
            multiply(blas, &part, l == 0, itemsize);
        }
        ndx_blas_leave();
    }
}
