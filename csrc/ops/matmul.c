#include "ops/matmul.h"

#include <inttypes.h>

#include "base/cpu.h"
#include "base/pool.h"
#include "ops/elementwise.h"
#include "ops/linalg/gemm.h"
#include "ops/operation.h"
#include "ops/reduce.h"

/* A stack of products, and how it is cut into tasks. */
typedef struct {
    ndx_product whole; /* its steps are those of the innermost axis of the stack */
    ndx_dtype dtype;
    int ndim;
    int64_t shape[NDX_MAX_NDIM], a_strides[NDX_MAX_NDIM], b_strides[NDX_MAX_NDIM];
    const ndx_blas *blas; /* NULL to use our own kernel */
    bool gram;            /* tiles below the diagonal are mirrored rather than computed */

    int64_t tile_m, tile_n, tile_k, tile_count;
    int64_t tiles_m, tiles_n, tiles_k;
} plan;

/* ---- Who multiplies ---- */

NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_b8);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_u8);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_u16);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_u32);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_u64);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_f32);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_f64);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_c64);
NDX_DECLARE_VARIANTS(ndx_product_kernel, ndx_product_c128);

static ndx_product_kernel *kernel_for(ndx_dtype dtype) {
    switch (dtype) {
    case NDX_BOOL: return &NDX_VARIANT(ndx_product_b8);
    case NDX_I8:
    case NDX_U8: return &NDX_VARIANT(ndx_product_u8);
    case NDX_I16:
    case NDX_U16: return &NDX_VARIANT(ndx_product_u16);
    case NDX_I32:
    case NDX_U32: return &NDX_VARIANT(ndx_product_u32);
    case NDX_F32: return &NDX_VARIANT(ndx_product_f32);
    case NDX_F64: return &NDX_VARIANT(ndx_product_f64);
    case NDX_C64: return &NDX_VARIANT(ndx_product_c64);
    case NDX_C128: return &NDX_VARIANT(ndx_product_c128);
    default: return &NDX_VARIANT(ndx_product_u64);
    }
}

static double volume(int64_t m, int64_t n, int64_t k) { return (double)m * (double)n * (double)k; }

static bool suits_blas(const ndx_product *p, ndx_dtype dtype) {
    if (!ndx_blas_has(dtype)) return false;
    if (ndx_dtype_is(dtype, NDX_COMPLEX)) return volume(p->m, p->n, p->k) > 128;
    /* BLAS would need a copy of every window. */
    if (ndx_product_slides(p, ndx_itemsize(dtype))) return false;
    if ((p->n <= NDX_NARROW && p->k <= NDX_NARROW) || (p->m == 1 && p->n == 1)) return false;
    return volume(p->m, p->n, p->k) > (p->m == 1 || p->n == 1 ? 256 : 4096);
}

/* Rough nanoseconds on one core: the arithmetic, and then the memory. */
static double cost_of(int64_t m, int64_t n, int64_t k, ndx_dtype dtype) {
    double per_byte = ndx_dtype_is(dtype, NDX_FLOAT) ? 0.005 : ndx_dtype_is(dtype, NDX_COMPLEX) ? 0.01 : 0.02;
    double moved = volume(m, k, 1) + volume(k, n, 1) + volume(m, n, 1);
    return 2 + ndx_itemsize(dtype) * (per_byte * volume(m, n, k) + 0.03 * moved);
}

/* ---- Planning ---- */

/* A product with a vector is the same memory as its transpose, b.T @ a.T. */
static void exchange_operands(plan *p) {
    ndx_product was = p->whole;
    p->whole.a = ndx_transposed(was.b), p->whole.b = ndx_transposed(was.a);
    p->whole.m = was.n, p->whole.n = was.m;
    for (int axis = 0; axis < p->ndim; axis++) {
        int64_t stride = p->a_strides[axis];
        p->a_strides[axis] = p->b_strides[axis], p->b_strides[axis] = stride;
    }
}

/* Describes the product of computed operands, with as few axes in its stack as there can be. */
static void describe(plan *p, const ndx_array *x, const ndx_array *y, const ndx_array *out) {
    assert(x->ndim > 0 && y->ndim > 0);
    ndx_product *w = &p->whole;
    int last_x = x->ndim - 1, last_y = y->ndim - 1, stacked = out->ndim - (last_x > 0) - (last_y > 0);
    w->m = last_x ? x->shape[last_x - 1] : 1, w->n = last_y ? y->shape[last_y] : 1, w->k = x->shape[last_x];
    w->a = (ndx_matrices){ndx_data(x), last_x ? x->strides[last_x - 1] : 0, x->strides[last_x], 0};
    w->b =
        (ndx_matrices){ndx_data(y), y->strides[last_y ? last_y - 1 : 0], last_y ? y->strides[last_y] : 0, 0};
    for (int axis = 0; axis < stacked; axis++) {
        int in_x = axis - stacked + x->ndim - 2, in_y = axis - stacked + y->ndim - 2;
        p->shape[axis] = out->shape[axis];
        p->a_strides[axis] = in_x >= 0 && x->shape[in_x] > 1 ? x->strides[in_x] : 0;
        p->b_strides[axis] = in_y >= 0 && y->shape[in_y] > 1 ? y->strides[in_y] : 0;
    }
    p->ndim = stacked ? ndx_merge_axes(stacked, p->shape, 2, (int64_t *[]){p->a_strides, p->b_strides}) : 0;

    /* A stack times one matrix is one tall product, and so is one matrix times a stack of vectors. */
    int inner = p->ndim - 1;
    if (p->ndim && w->n == 1 && p->a_strides[inner] == 0) exchange_operands(p);
    if (p->ndim && p->b_strides[inner] == 0 && (w->m == 1 || p->a_strides[inner] == w->m * w->a.row_stride)) {
        if (w->m == 1) w->a.row_stride = p->a_strides[inner];
        w->m *= p->shape[--p->ndim];
    }
    /* Vectorise along the columns of a matrix that lies by columns. */
    int itemsize = ndx_itemsize(p->dtype);
    if (w->n == 1 && w->m > NDX_NARROW && w->a.row_stride == itemsize) exchange_operands(p);

    assert(p->ndim >= 0 && p->ndim <= NDX_MAX_NDIM);
    w->count = 1;
    for (int axis = 0; axis < p->ndim; axis++) w->count *= p->shape[axis];
    if (p->ndim) w->a.step = p->a_strides[p->ndim - 1], w->b.step = p->b_strides[p->ndim - 1];
    w->c = (ndx_matrices){NULL, w->n * itemsize, itemsize, w->m * w->n * itemsize};
}

static bool blas_reads_operands(const ndx_product *w, int itemsize) {
    return ndx_gemm_reads(&w->a, w->m, w->k, itemsize) && ndx_gemm_reads(&w->b, w->k, w->n, itemsize);
}

/* BLAS repacks its operands for each tile, which costs a few per cent at a side of 512 and twice that at
 * half the side. So tiles stay large, unless that would leave too few to share out. */
enum { TASK_COST = 20000, FEW_TASKS = 4, MANY_TASKS = 64, LARGE_SIDE = 512, SMALL_SIDE = 64, ALIGN = 16 };

static bool should_split(const plan *p, int64_t side) {
    double cost = cost_of(p->tile_m, p->tile_n, p->tile_k, p->dtype);
    int64_t tasks = p->whole.count * p->tiles_m * p->tiles_n * p->tiles_k;
    int64_t other = p->tile_m * p->tile_n / side;
    if (side > 1 << 20) return true;
    if (cost < 2 * TASK_COST || side < 2 * SMALL_SIDE) return false;
    if (!p->blas) return tasks < MANY_TASKS || (other > 1 && side > LARGE_SIDE / 2);
    /* A tile that is a strip of long rows must be wide enough for the prefetcher. */
    if (tasks >= FEW_TASKS && side <= (p->whole.m == 1 ? 4 : 1) * LARGE_SIDE) return false;
    return tasks < MANY_TASKS || (side > 2 * LARGE_SIDE && cost > 100 * TASK_COST);
}

static void halve(int64_t length, int64_t *tile, int64_t *tiles) {
    *tile = ndx_round_up(ndx_ceil_div(*tile, 2), ALIGN);
    *tiles = ndx_ceil_div(length, *tile);
}

static void choose_tiles(plan *p) {
    const ndx_product *w = &p->whole;
    p->tile_m = w->m, p->tile_n = w->n, p->tile_k = w->k;
    p->tiles_m = p->tiles_n = p->tiles_k = 1;
    /* A small result of long sums is made in parts, which are added at the end. */
    while (w->count * p->tiles_k < MANY_TASKS && p->tile_k >= 16 * ndx_max(w->m * w->n / 256, SMALL_SIDE) &&
           p->tile_k >= 4 * ndx_max(w->m, w->n) && cost_of(w->m, w->n, p->tile_k, p->dtype) >= 2 * TASK_COST)
        halve(w->k, &p->tile_k, &p->tiles_k);
    while (should_split(p, ndx_max(p->tile_m, p->tile_n))) {
        bool rows = p->tile_m >= p->tile_n;
        if (rows) halve(w->m, &p->tile_m, &p->tiles_m);
        if (!rows || p->gram) halve(w->n, &p->tile_n, &p->tiles_n);
    }
    p->tile_count = 1 + (int64_t)(TASK_COST / cost_of(p->tile_m, p->tile_n, p->tile_k, p->dtype));
}

/* ---- Running ---- */

static void multiply_tile(const plan *p, ndx_product *tile, int64_t i, int64_t j) {
    int itemsize = ndx_itemsize(p->dtype);
    if (!p->blas) {
        kernel_for(p->dtype)(tile);
        return;
    }
    ndx_gemm(p->blas, tile, itemsize);
    for (int64_t t = 0; p->gram && i != j && t < tile->count; t++) {
        char *c = tile->c.data + t * tile->c.step;
        int64_t down = tile->c.row_stride;
        ndx_copy_grid((ndx_grid){c + (j - i) * (down - itemsize), down, itemsize},
                      (ndx_grid){c, itemsize, down}, tile->n, tile->m, itemsize);
    }
}

static void run_task(void *context, int64_t task, int worker) {
    (void)worker;
    const plan *p = context;
    const ndx_product *w = &p->whole;
    int64_t j = task % p->tiles_n * p->tile_n, rest = task / p->tiles_n;
    int64_t i = rest % p->tiles_m * p->tile_m, part = rest / p->tiles_m % p->tiles_k, l = part * p->tile_k;
    int64_t t = rest / p->tiles_m / p->tiles_k * p->tile_count, end = ndx_min(t + p->tile_count, w->count);
    if (p->gram && j < i) return;

    int64_t inner = p->ndim ? p->shape[p->ndim - 1] : 1;
    while (t < end) {
        ndx_product tile = *w;
        tile.count = ndx_min(end - t, inner - t % inner);
        tile.m = ndx_min(p->tile_m, w->m - i);
        tile.n = ndx_min(p->tile_n, w->n - j);
        tile.k = ndx_min(p->tile_k, w->k - l);
        tile.a.data += ndx_flat_offset(p->ndim, p->shape, p->a_strides, t);
        tile.a.data += i * w->a.row_stride + l * w->a.column_stride;
        tile.b.data += ndx_flat_offset(p->ndim, p->shape, p->b_strides, t);
        tile.b.data += l * w->b.row_stride + j * w->b.column_stride;
        tile.c.data += (part * w->count + t) * w->c.step + i * w->c.row_stride + j * w->c.column_stride;
        multiply_tile(p, &tile, i, j);
        t += tile.count;
    }
}

static void run_whole(void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    plan *p = context;
    multiply_tile(p, &p->whole, 0, 0);
}

/* Fills `out`, which is fresh. */
static bool run(plan *p, ndx_array *out) {
    ndx_product *w = &p->whole;
    double cost = (double)w->count * cost_of(w->m, w->n, w->k, p->dtype);
    w->c.data = ndx_data(out);
    if (cost < 1000 && p->ndim <= 1) {
        if (p->blas) return ndx_blas_parallel((ndx_job){run_whole, p, .tasks = 1, .workers = 1});
        multiply_tile(p, w, 0, 0);
        return true;
    }

    p->gram = p->blas && ndx_gemm_is_gram(w) &&
              !memcmp(p->a_strides, p->b_strides, (size_t)p->ndim * sizeof(int64_t));
    choose_tiles(p);
    ndx_array *parts = p->tiles_k > 1 ? ndx_empty(p->dtype, 2, (int64_t[]){p->tiles_k, out->size}) : out;
    if (!parts) return false;
    w->c.data = ndx_data(parts);
    ndx_job job = {.run = run_task, .context = p, .cost = ndx_job_cost(cost)};
    job.tasks = ndx_ceil_div(w->count, p->tile_count) * p->tiles_k * p->tiles_m * p->tiles_n;
    job.workers = ndx_workers(job.tasks, job.cost);
    if (!(p->blas ? ndx_blas_parallel(job) : ndx_parallel(&job))) return false;
    if (parts == out) return true;

    ndx_axes first = ndx_axis_bit(0);
    ndx_array *sum =
        p->dtype == NDX_BOOL ? ndx_any(parts, first, false) : ndx_sum(parts, first, false, p->dtype);
    if (!(sum = ndx_packed(sum, p->dtype))) return false;
    memcpy(ndx_data(out), ndx_data(sum), (size_t)ndx_nbytes(out));
    return true;
}

static bool lies_for_blas(const ndx_array *x) {
    int last = x->ndim - 1;
    ndx_matrices layout = {NULL, last ? x->strides[last - 1] : 0, x->strides[last], 0};
    return ndx_gemm_reads(&layout, last ? x->shape[last - 1] : 1, x->shape[last], ndx_itemsize(x->dtype));
}

static bool multiply(ndx_array *x, ndx_array *y, ndx_array *out) {
    plan p; /* not zeroed as a whole, which a 4 x 4 product would notice */
    p.dtype = out->dtype, p.blas = NULL, p.gram = false;
    describe(&p, x, y, out);
    if (!suits_blas(&p.whole, p.dtype)) return run(&p, out);

    int itemsize = ndx_itemsize(p.dtype);
    if (!blas_reads_operands(&p.whole, itemsize)) {
        if (!lies_for_blas(x) && !(x = ndx_packed(x, p.dtype))) return false;
        if (!lies_for_blas(y) && !(y = ndx_packed(y, p.dtype))) return false;
        describe(&p, x, y, out);
    }
    /* Rows that lie 2 ** 31 elements apart are left to our own kernel. */
    if (blas_reads_operands(&p.whole, itemsize) &&
        ndx_gemm_reads(&p.whole.c, p.whole.m, p.whole.n, itemsize) && !(p.blas = ndx_blas_for(p.dtype)))
        return false;
    return run(&p, out);
}

/* ---- The operation ---- */

#define SIGNATURE "signature (n?,k),(k,m?)->(n?,m?)"

int ndx_matmul_shape(const ndx_deed *deed, ndx_form *forms) {
    const ndx_array *x = deed->operands[0], *y = deed->operands[1];
    ndx_shape *shape = &forms->shape;
    if (x->ndim == 0 || y->ndim == 0)
        return ndx_refuse(NDX_ERR_VALUE,
                          "matmul: Input operand %d does not have enough dimensions (has 0, gufunc core "
                          "with " SIGNATURE " requires 1)",
                          x->ndim != 0);
    int64_t k = x->shape[x->ndim - 1], other_k = y->shape[ndx_max(y->ndim - 2, 0)];
    if (k != other_k)
        return ndx_refuse(
            NDX_ERR_VALUE,
            "matmul: Input operand 1 has a mismatch in its core dimension 0, with gufunc " SIGNATURE
            " (size %" PRId64 " is different from %" PRId64 "); the shapes are %s and %s",
            other_k, k, NDX_SHAPE_TEXT(x), NDX_SHAPE_TEXT(y));
    shape->ndim = 0;
    if ((x->ndim > 2 && !ndx_shape_broadcast(shape, x->ndim - 2, x->shape)) ||
        (y->ndim > 2 && !ndx_shape_broadcast(shape, y->ndim - 2, y->shape)))
        return ndx_refuse(NDX_ERR_VALUE, "matmul: operands could not be broadcast together with shapes %s %s",
                          NDX_SHAPE_TEXT(x), NDX_SHAPE_TEXT(y));
    if (x->ndim > 1) shape->dims[shape->ndim++] = x->shape[x->ndim - 2];
    if (y->ndim > 1) shape->dims[shape->ndim++] = y->shape[y->ndim - 1];
    forms->dtype = x->dtype == y->dtype ? x->dtype : ndx_promote(x->dtype, y->dtype);
    return 1;
}

/* Casts the operands and computes them together. */
static bool prepare(ndx_array **x, ndx_array **y, ndx_dtype dtype) {
    ndx_array *both[] = {ndx_astype(*x, dtype), ndx_astype(*y, dtype)};
    if (!both[0] || !both[1]) return false;
    if (ndx_is_pending(both[0]) && ndx_is_pending(both[1]) && !ndx_wait(2, both)) return false;
    return (*x = ndx_readable(both[0])) && (*y = ndx_readable(both[1]));
}

bool ndx_matmul_cpu(const ndx_deed *deed, const ndx_form *forms, ndx_results *results) {
    ndx_array *x = deed->operands[0], *y = deed->operands[1];
    ndx_dtype loop = forms->dtype == NDX_F16 ? NDX_F32 : forms->dtype;
    ndx_array *out = ndx_empty(loop, forms->shape.ndim, forms->shape.dims);
    if (out && out->size && x->size == 0)
        memset(ndx_data(out), 0, (size_t)ndx_nbytes(out));
    else if (out && out->size && !(prepare(&x, &y, loop) && multiply(x, y, out)))
        return false;
    return (results->at[0] = loop == forms->dtype ? out : ndx_astype(out, forms->dtype));
}

ndx_array *ndx_matmul(ndx_array *x, ndx_array *y) {
    return NDX_PERFORM(MATMUL, 2, (ndx_array *[]){x, y}).at[0];
}
