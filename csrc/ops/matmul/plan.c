#include "ops/matmul/plan.h"

static double volume(int64_t m, int64_t n, int64_t k) { return (double)m * (double)n * (double)k; }

/* The arithmetic, and then the memory. */
double ndx_product_cost(int64_t m, int64_t n, int64_t k, ndx_dtype dtype) {
    double per_byte = ndx_dtype_is(dtype, NDX_FLOAT) ? 0.003 : ndx_dtype_is(dtype, NDX_COMPLEX) ? 0.01 : 0.02;
    double moved = volume(m, k, 1) + volume(k, n, 1) + volume(m, n, 1);
    return 2 + ndx_itemsize(dtype) * (per_byte * volume(m, n, k) + 0.02 * moved);
}

/* ---- Layouts and methods ---- */

/* A product with a vector is the same memory as its transpose, b.T @ a.T. */
static void exchange_factors(ndx_product_plan *p) {
    ndx_product was = p->whole;
    ndx_factor a = p->a;
    p->a = p->b, p->b = a;
    p->a.transposed = !p->a.transposed, p->b.transposed = !p->b.transposed;
    p->whole.a = ndx_transposed(was.b), p->whole.b = ndx_transposed(was.a);
    p->whole.m = was.n, p->whole.n = was.m;
    for (int axis = 0; axis < p->ndim; axis++) {
        int64_t stride = p->a_strides[axis];
        p->a_strides[axis] = p->b_strides[axis], p->b_strides[axis] = stride;
    }
}

static int64_t stack_stride(const ndx_factor *x, int axis_from_end) {
    int axis = x->stacked - axis_from_end;
    return axis >= 0 && x->array->shape[axis] > 1 ? x->array->strides[axis] : 0;
}

static void choose_method(ndx_product *w, int itemsize) {
    enum { FEW_DOTS = 16, LONG_DOT = 512, LONG_ROW = 1024, CACHED = 256 << 10 };
    bool lines =
        w->a.column_stride == ndx_itemsize(w->a_dtype) && w->b.row_stride == ndx_itemsize(w->b_dtype);
    bool rows = w->b.column_stride == ndx_itemsize(w->b_dtype) || w->n == 1;
    w->depth = NDX_BLOCK_DEPTH;
    if (w->n <= NDX_NARROW && w->k <= NDX_NARROW && w->k > 1) {
        w->method = NDX_BY_NARROW;
    } else if (w->m == 1 && w->n > 1 && rows && w->b.row_stride == itemsize && !ndx_is_half(w->b_dtype)) {
        w->method = NDX_BY_SLIDING;
    } else if (lines && (w->m == 1 || w->n == 1)) {
        w->method = w->m == w->n ? NDX_BY_ONE_DOT : NDX_BY_DOTS;
    } else if (w->m == 1 && w->n <= NDX_NARROW && w->a_dtype == w->b_dtype) {
        w->method = NDX_BY_STRIDED_DOTS;
    } else if (lines && ndx_min(w->m, w->n) <= FEW_DOTS && w->k * itemsize >= LONG_DOT) {
        w->method = NDX_BY_DOTS;
    } else if (rows && w->m <= NDX_BLOCK_ROWS && w->n * itemsize >= LONG_ROW &&
               (w->m == 1 || volume(w->k, w->n, itemsize) > CACHED)) {
        w->method = NDX_BY_STRIPS;
        w->depth = w->m == 1 ? 8 : w->m <= 12 ? 16 : 32;
    } else {
        w->method = NDX_BY_BLOCKS;
    }
    if (w->n == 1) w->b.column_stride = itemsize; /* it is never stepped by */
}

void ndx_product_describe(ndx_product_plan *p, const ndx_array *out, int stacked) {
    ndx_product *w = &p->whole;
    int itemsize = ndx_itemsize(p->dtype = out->dtype);
    *w = (ndx_product){1,
                       p->a.rows,
                       p->b.columns,
                       p->a.columns,
                       {NULL, p->a.row_stride, p->a.column_stride, 0},
                       .b = {NULL, p->b.row_stride, p->b.column_stride, 0}};
    p->blas = NULL, p->gram = p->b_in_place = false;
    for (int axis = 0; axis < stacked; axis++) {
        p->shape[axis] = out->shape[axis];
        p->a_strides[axis] = stack_stride(&p->a, stacked - axis);
        p->b_strides[axis] = stack_stride(&p->b, stacked - axis);
    }
    p->ndim = stacked ? ndx_merge_axes(stacked, p->shape, 2, (int64_t *[]){p->a_strides, p->b_strides}) : 0;

    /* A stack times one matrix is one tall product, and so is one matrix times a stack of vectors. */
    int inner = p->ndim - 1;
    if (p->ndim && w->n == 1 && p->a_strides[inner] == 0) exchange_factors(p);
    if (p->ndim && p->b_strides[inner] == 0 && !p->a.spread &&
        (w->m == 1 || p->a_strides[inner] == w->m * w->a.row_stride)) {
        if (w->m == 1) w->a.row_stride = p->a_strides[inner];
        w->m *= p->shape[--p->ndim];
    }
    /* Vectorise along the columns of a matrix that lies by columns. */
    if (w->n == 1 && w->m > NDX_NARROW && w->a.row_stride == ndx_itemsize(p->a.array->dtype))
        exchange_factors(p);

    assert(p->ndim >= 0 && p->ndim <= NDX_MAX_NDIM);
    for (int axis = 0; axis < p->ndim; axis++) w->count *= p->shape[axis];
    if (p->ndim) w->a.step = p->a_strides[p->ndim - 1], w->b.step = p->b_strides[p->ndim - 1];
    w->c = (ndx_matrices){NULL, w->n * itemsize, itemsize, w->m * w->n * itemsize};
    if (!ndx_dtype_is(p->dtype, NDX_FLOAT)) return;
    w->a_dtype = p->a.array->dtype, w->b_dtype = p->b.array->dtype;
    choose_method(w, itemsize);
    if (!p->b.spread || w->m > NDX_NARROW || w->method > NDX_BY_STRIPS) return;
    const ndx_axis_group *columns = ndx_columns_of(&p->b);
    p->b_in_place =
        columns->strides[columns->ndim - 1] == itemsize && columns->shape[columns->ndim - 1] >= 12;
    if (p->b_in_place) w->method = NDX_BY_STRIPS, w->depth = 32;
}

/* ---- Tiles ---- */

enum {
    TASK_COST = 20000,
    FEW_TASKS = 4,
    MANY_TASKS = 64,
    LARGE_SIDE = 512,
    SMALL_SIDE = 64,
    ALIGN = 32, /* a multiple of the depth of strips */
    GATHERED_DEPTH = 4096,
};

static void halve(int64_t length, int64_t *tile, int64_t *tiles) {
    *tile = ndx_round_up(ndx_ceil_div(*tile, 2), ALIGN);
    *tiles = ndx_ceil_div(length, *tile);
}

/* A small result of long sums is made in parts, which are added at the end. */
void ndx_product_cut_k(ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    p->tile_k = w->k, p->tiles_k = 1;
    while (w->count * p->tiles_k < MANY_TASKS && p->tile_k >= 16 * ndx_max(w->m * w->n / 256, SMALL_SIDE) &&
           p->tile_k >= 4 * ndx_max(w->m, w->n) &&
           ndx_product_cost(w->m, w->n, p->tile_k, p->dtype) >= 2 * TASK_COST)
        halve(w->k, &p->tile_k, &p->tiles_k);
    while ((p->a.spread || p->b.spread) && p->tile_k > ndx_max(GATHERED_DEPTH, 16 * ndx_min(w->m, w->n)))
        halve(w->k, &p->tile_k, &p->tiles_k);
}

/* BLAS repacks its operands for each tile, which costs a few per cent at a side of 512 and twice that at
 * half the side. So tiles stay large, unless that would leave too few to share out. */
static bool should_split(const ndx_product_plan *p, int64_t side) {
    double cost = ndx_product_cost(p->tile_m, p->tile_n, p->tile_k, p->dtype);
    int64_t tasks = p->whole.count * p->tiles_m * p->tiles_n * p->tiles_k;
    int64_t other = p->tile_m * p->tile_n / side;
    if (side > 1 << 20) return true;
    if (cost < 2 * TASK_COST || side < 2 * SMALL_SIDE) return false;
    if (!p->blas) return tasks < MANY_TASKS || (other > 1 && side > LARGE_SIDE / 2);
    /* A tile that is a strip of long rows must be wide enough for the prefetcher. */
    if (tasks >= FEW_TASKS && side <= (p->whole.m == 1 ? 4 : 1) * LARGE_SIDE / 2) return false;
    return tasks < MANY_TASKS || (side > 2 * LARGE_SIDE && cost > 100 * TASK_COST);
}

static void cut_by_shape(ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    while (should_split(p, ndx_max(p->tile_m, p->tile_n))) {
        bool rows = p->tile_m >= p->tile_n;
        if (rows) halve(w->m, &p->tile_m, &p->tiles_m);
        if (!rows || p->gram) halve(w->n, &p->tile_n, &p->tiles_n);
    }
}

/* Cuts a length into about so many equal tiles, each a multiple of `unit`. */
static void cut(int64_t length, int64_t count, int64_t unit, int64_t *tile, int64_t *tiles) {
    *tile = ndx_min(ndx_round_up(ndx_ceil_div(length, ndx_max(count, 1)), unit), length);
    *tiles = ndx_ceil_div(length, *tile);
}

/* A tile that is gathered should stay in the cache, and yet be long enough to repay reading the other factor.
 */
static int64_t gathered_lines(const ndx_product_plan *p, int64_t other_side) {
    enum { LEAST_BYTES = 32 << 10, MOST_BYTES = 512 << 10 };
    return ndx_min(LEAST_BYTES * other_side, MOST_BYTES) / (p->tile_k * ndx_itemsize(p->dtype)) + 1;
}

static void cut_for_pool(ndx_product_plan *p) {
    enum { TALL = 2048, SHORT = 384, STRIP_BYTES = 128 << 10 };
    const ndx_product *w = &p->whole;
    const int64_t itemsize = ndx_itemsize(p->dtype), panel = NDX_PANEL_BYTES / itemsize;
    const int64_t stack = w->count * p->tiles_k;
    double cost = (double)w->count * ndx_product_cost(w->m, w->n, w->k, p->dtype);
    const int64_t workers = ndx_workers(INT64_MAX, ndx_job_cost(cost));
    /* For each matrix: a tile for each worker, and several if they would still be long. */
    const int64_t least = ndx_ceil_div(workers, stack);
    const int64_t turns = workers == 1 ? 1 : ndx_min(ndx_job_cost(cost) / workers / TASK_COST / 4 + 1, 8);
    const int64_t wanted = ndx_ceil_div(workers * turns, stack);
    int64_t down = 1, across = 1;
    if (w->method == NDX_BY_DOTS) {
        *(w->m >= w->n ? &down : &across) = ndx_max(wanted, ndx_job_cost(cost / 1e7) / stack);
        cut(w->m, down, 4, &p->tile_m, &p->tiles_m);
        cut(w->n, across, 4, &p->tile_n, &p->tiles_n);
        return;
    }
    if (w->method == NDX_BY_STRIPS) {
        across = ndx_round_up(ndx_ceil_div(w->m * w->n * itemsize, STRIP_BYTES), least);
    } else {
        down = ndx_ceil_div(w->m, p->gram ? SHORT : TALL);
        across = p->a.spread ? 1 : ndx_ceil_div(w->n * itemsize, NDX_BLOCK_BYTES);
        if (p->gram) across = ndx_max(across, ndx_min(8, w->n / panel));
        /* Each tile reads its own rows of a, and copies its own columns of b. */
        while (down * across < wanted || down * across % least) {
            int64_t rows = w->m / down, panels = w->n / across / panel;
            bool needed = down * across < least || (down * across % least && down * across < 4 * least);
            if (rows >= 2 * SHORT || (panels < 2 && needed && rows >= 2 * ALIGN))
                down++;
            else if (panels >= (needed ? 2 : 4))
                across++;
            else
                break;
        }
    }
    cut(w->m, down, NDX_BLOCK_ROWS / 4, &p->tile_m, &p->tiles_m);
    cut(w->n, across, panel, &p->tile_n, &p->tiles_n);
}

void ndx_product_cut_tiles(ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    p->tile_m = w->m, p->tile_n = w->n, p->tiles_m = p->tiles_n = 1;
    if (ndx_dtype_is(p->dtype, NDX_FLOAT) && w->method <= NDX_BY_DOTS)
        cut_for_pool(p);
    else
        cut_by_shape(p);
    if (p->a.spread && p->tile_m > gathered_lines(p, w->n))
        cut(w->m, ndx_ceil_div(w->m, gathered_lines(p, w->n)), NDX_BLOCK_ROWS, &p->tile_m, &p->tiles_m);
    if (p->b.spread && !p->b_in_place && p->tile_n > gathered_lines(p, w->m))
        cut(w->n, ndx_ceil_div(w->n, gathered_lines(p, w->m)), SMALL_SIDE, &p->tile_n, &p->tiles_n);
    p->tile_count = 1 + (int64_t)(TASK_COST / ndx_product_cost(p->tile_m, p->tile_n, p->tile_k, p->dtype));
    if (p->a.spread || p->b.spread) p->tile_count = 1;
}
