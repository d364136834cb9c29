/* Runs a planned product: its tiles on the pool, and a large pending factor a slab at a time. */
#include "base/cpu.h"
#include "ops/elementwise.h"
#include "ops/linalg/gemm.h"
#include "ops/matmul/plan.h"
#include "ops/reduce.h"
#include "ops/slab.h"
#include "ops/view.h"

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
    case NDX_F32: return &NDX_VARIANT_FOR(ndx_isa_widest, ndx_product_f32);
    case NDX_F64: return &NDX_VARIANT_FOR(ndx_isa_widest, ndx_product_f64);
    case NDX_C64: return &NDX_VARIANT(ndx_product_c64);
    case NDX_C128: return &NDX_VARIANT(ndx_product_c128);
    default: return &NDX_VARIANT(ndx_product_u64);
    }
}

/* ---- Tasks ---- */

typedef struct {
    const ndx_product_plan *plan;
    char *scratch; /* for each worker: the kernel's, and then the gathered tiles of a and of b */
    int64_t kernel_bytes, a_bytes, b_bytes;
} team;

/* A gathered line is an odd number of cache lines long, so that its neighbours fall in other sets. */
static int64_t padded_bytes(int64_t count, int itemsize) { return ndx_round_up(count * itemsize, 64) | 64; }

static int64_t gathered_bytes(const ndx_factor *x, int64_t rows, int64_t columns, int itemsize) {
    return x->spread ? ndx_max(rows * padded_bytes(columns, itemsize), columns * padded_bytes(rows, itemsize))
                     : 0;
}

/* How many of `count` positions from `first` on are in the same run of the innermost axis. */
static int64_t run_from(const ndx_axis_group *g, int64_t first, int64_t count, int64_t *offset) {
    assert(g->ndim > 0 && g->ndim <= NDX_MAX_NDIM);
    *offset = ndx_flat_offset(g->ndim, g->shape, g->strides, first);
    return ndx_min(count, g->shape[g->ndim - 1] - first % g->shape[g->ndim - 1]);
}

/* Points `tile`, which is at the first element of the factor's matrix, at the part from (top, left) on. */
static void find_tile(ndx_matrices *tile, const ndx_factor *x, const int64_t *corner, const int64_t *sides,
                      char *room) {
    if (!x->spread) {
        tile->data += corner[0] * tile->row_stride + corner[1] * tile->column_stride;
        return;
    }
    assert(room);
    const int itemsize = ndx_itemsize(x->array->dtype);
    const int minor = (x->column_stride == itemsize) ^ x->transposed, major = !minor;
    const ndx_axis_group *groups[] = {ndx_rows_of(x), ndx_columns_of(x)}, *lines = groups[major],
                         *items = groups[minor];
    const int64_t line_bytes = padded_bytes(sides[minor], itemsize);
    for (int64_t i = 0, count, down; i < sides[major]; i += count) {
        count = run_from(lines, corner[major] + i, sides[major] - i, &down);
        for (int64_t j = 0, length, across; j < sides[minor]; j += length) {
            length = run_from(items, corner[minor] + j, sides[minor] - j, &across);
            ndx_copy_grid((ndx_grid){room + i * line_bytes + j * itemsize, line_bytes, itemsize},
                          (ndx_grid){tile->data + down + across, lines->strides[lines->ndim - 1],
                                     items->strides[items->ndim - 1]},
                          count, length, itemsize);
        }
    }
    *tile = (ndx_matrices){room, minor ? line_bytes : itemsize, minor ? itemsize : line_bytes, 0};
}

/* Copies the rows of a tile at (i, j) that lie above its first column to their places below the diagonal. */
static void mirror(const ndx_product *tile, int64_t i, int64_t j, int itemsize) {
    for (int64_t t = 0; i < j && t < tile->count; t++) {
        char *c = tile->c.data + t * tile->c.step;
        int64_t down = tile->c.row_stride;
        ndx_copy_grid((ndx_grid){c + (j - i) * (down - itemsize), down, itemsize},
                      (ndx_grid){c, itemsize, down}, tile->n, ndx_min(tile->m, j - i), itemsize);
    }
}

static void multiply_tile(const ndx_product_plan *p, const ndx_product *tile) {
    if (p->blas)
        ndx_gemm(p->blas, tile, ndx_itemsize(p->dtype));
    else
        kernel_for(p->dtype)(tile);
}

/* Multiplies by a spread b where it lies, a run of its columns at a time. `offsets` has room for k. */
static void multiply_runs(const ndx_product_plan *p, ndx_product tile, int64_t l, int64_t j,
                          int64_t *offsets) {
    const ndx_axis_group *rows = ndx_rows_of(&p->b), *columns = ndx_columns_of(&p->b);
    for (int64_t i = 0; i < tile.k; i++)
        offsets[i] = ndx_flat_offset(rows->ndim, rows->shape, rows->strides, l + i);
    char *b = tile.b.data;
    tile.method = NDX_BY_STRIPS, tile.b_rows = offsets, tile.b.row_stride = 0;
    for (int64_t end = j + tile.n, offset; j < end; j += tile.n) {
        tile.n = run_from(columns, j, end - j, &offset);
        tile.b.data = b + offset;
        multiply_tile(p, &tile);
        tile.c.data += tile.n * tile.c.column_stride;
    }
}

static void run_task(void *context, int64_t task, int worker) {
    const team *crew = context;
    const ndx_product_plan *p = crew->plan;
    const ndx_product *w = &p->whole;
    int64_t j = task % p->tiles_n * p->tile_n, rest = task / p->tiles_n;
    int64_t i = rest % p->tiles_m * p->tile_m, part = rest / p->tiles_m % p->tiles_k, l = part * p->tile_k;
    int64_t t = rest / p->tiles_m / p->tiles_k * p->tile_count, end = ndx_min(t + p->tile_count, w->count);
    int64_t n = ndx_min(p->tile_n, w->n - j), m = ndx_min(p->tile_m, (p->gram ? j + n : w->m) - i);
    int64_t k = ndx_min(p->tile_k, w->k - l), inner = p->ndim ? p->shape[p->ndim - 1] : 1;
    char *scratch =
        crew->scratch ? crew->scratch + worker * (crew->kernel_bytes + crew->a_bytes + crew->b_bytes) : NULL;
    char *room = scratch ? scratch + crew->kernel_bytes : NULL;
    while (m > 0 && t < end) {
        ndx_product tile = *w;
        tile.count = ndx_min(end - t, inner - t % inner);
        tile.m = m, tile.n = n, tile.k = k;
        tile.scratch = crew->kernel_bytes ? scratch : NULL;
        tile.a.data += ndx_flat_offset(p->ndim, p->shape, p->a_strides, t);
        tile.b.data += ndx_flat_offset(p->ndim, p->shape, p->b_strides, t);
        tile.c.data += (part * w->count + t) * w->c.step + i * w->c.row_stride + j * w->c.column_stride;
        find_tile(&tile.a, &p->a, (int64_t[]){i, l}, (int64_t[]){m, k}, room);
        if (p->b_in_place) {
            assert(room);
            multiply_runs(p, tile, l, j, (int64_t *)(room + crew->a_bytes));
        } else {
            find_tile(&tile.b, &p->b, (int64_t[]){l, j}, (int64_t[]){k, n},
                      room ? room + crew->a_bytes : NULL);
            multiply_tile(p, &tile);
        }
        if (p->gram) mirror(&tile, i, j, ndx_itemsize(p->dtype));
        t += tile.count;
    }
}

static bool needs_scratch(const ndx_product_plan *p) {
    enum { CACHED = 32 << 10 };
    const ndx_product *w = &p->whole;
    int itemsize = ndx_itemsize(p->dtype);
    return ndx_dtype_is(p->dtype, NDX_FLOAT) && w->method == NDX_BY_BLOCKS && !p->b_in_place &&
           (ndx_is_half(w->a_dtype) || ndx_is_half(w->b_dtype) || w->b.column_stride != itemsize ||
            (w->m + w->n) * w->k * itemsize > CACHED);
}

/* With the addresses set, and k cut. */
static bool run_tiles(ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    int itemsize = ndx_itemsize(p->dtype);
    ndx_product_cut_tiles(p);
    team crew = {p, NULL, needs_scratch(p) ? NDX_PRODUCT_SCRATCH : 0,
                 gathered_bytes(&p->a, p->tile_m, p->tile_k, itemsize),
                 p->b_in_place ? padded_bytes(p->tile_k, sizeof(int64_t))
                               : gathered_bytes(&p->b, p->tile_k, p->tile_n, itemsize)};
    ndx_job job = {.run = run_task, .context = &crew};
    job.cost = ndx_job_cost((double)w->count * ndx_product_cost(w->m, w->n, w->k, p->dtype));
    job.tasks = ndx_ceil_div(w->count, p->tile_count) * p->tiles_k * p->tiles_m * p->tiles_n;
    job.workers = ndx_workers(job.tasks, job.cost);
    int64_t nbytes = crew.kernel_bytes + crew.a_bytes + crew.b_bytes;
    ndx_tmp tmp = ndx_tmp_open();
    bool ok = !nbytes || (crew.scratch = ndx_tmp_alloc(job.workers, (size_t)nbytes));
    return ndx_tmp_end(tmp, ok && (p->blas ? ndx_blas_parallel(job) : ndx_parallel(&job)));
}

/* ---- Pending factors ---- */

/* The factor, if any, that is large, pending and dense, and is read once. */
static const ndx_factor *factor_to_stream(const ndx_product_plan *p) {
    const ndx_product *w = &p->whole;
    const ndx_factor *x = w->m >= w->n ? &p->a : &p->b;
    const ndx_matrices *lie = w->m >= w->n ? &w->a : &w->b;
    int64_t side = ndx_max(w->m, w->n), itemsize = ndx_itemsize(x->array->dtype);
    if (!ndx_suits_slabs(x->array) || !ndx_dtype_is(p->dtype, NDX_FLOAT) || w->method > NDX_BY_DOTS ||
        w->count > 1 || ndx_min(w->m, w->n) > NDX_NARROW || p->a.spread || p->b.spread ||
        p->a.array->storage == p->b.array->storage)
        return NULL;
    int64_t along = x == &p->a ? lie->row_stride : lie->column_stride;
    int64_t deep = x == &p->a ? lie->column_stride : lie->row_stride;
    bool by_side = deep == itemsize && along == w->k * itemsize && p->tiles_k == 1;
    bool by_depth = along == itemsize && deep == side * itemsize && w->method != NDX_BY_DOTS;
    return side > 1 && (by_side || by_depth) ? x : NULL;
}

/* Multiplies a factor's lines from `first` on, which `slab` holds. */
static bool run_slab(const ndx_product_plan *p, bool is_a, bool by_depth, int64_t first,
                     const ndx_array *slab) {
    ndx_product_plan piece = *p;
    ndx_product *w = &piece.whole;
    if (by_depth) {
        *(is_a ? &w->b.data : &w->a.data) += first * (is_a ? w->b.row_stride : w->a.column_stride);
        w->c.data += first / p->tile_k * w->c.step;
        w->adds = first % p->tile_k;
        piece.tile_k = w->k = slab->shape[0], piece.tiles_k = 1;
    } else {
        w->c.data += first * (is_a ? w->c.row_stride : w->c.column_stride);
        *(is_a ? &w->m : &w->n) = slab->shape[0];
    }
    *(is_a ? &w->a.data : &w->b.data) = ndx_data(slab);
    return run_tiles(&piece);
}

static bool run_by_slabs(ndx_product_plan *p, const ndx_factor *x) {
    ndx_product *w = &p->whole;
    const bool is_a = x == &p->a;
    const int64_t itemsize = ndx_itemsize(x->array->dtype), side = is_a ? w->m : w->n;
    const bool by_depth = (is_a ? w->a.column_stride : w->b.row_stride) != itemsize;
    const int64_t shape[] = {by_depth ? w->k : side, by_depth ? side : w->k};
    ndx_array *other = is_a ? p->b.array : p->a.array;
    ndx_array *lines = ndx_strided(x->array, 0, 2, shape, (int64_t[]){shape[1] * itemsize, itemsize});
    if (!lines || !ndx_wait(1, &other)) return false;
    *(is_a ? &w->b.data : &w->a.data) = ndx_data(other);
    const int64_t most = ndx_round_up(ndx_slab_length(lines), by_depth ? w->depth : NDX_NARROW);
    for (int64_t first = 0, count; first < shape[0]; first += count) {
        count = ndx_min(ndx_min(most, shape[0] - first), by_depth ? p->tile_k - first % p->tile_k : most);
        ndx_tmp tmp = ndx_tmp_open();
        ndx_array *slab = ndx_slab(ndx_slice(lines, 0, first, count, 1), first > 0);
        if (!ndx_tmp_end(tmp, slab && run_slab(p, is_a, by_depth, first, slab))) return false;
    }
    return true;
}

/* ---- The whole ---- */

static bool compute_factors(ndx_product_plan *p) {
    ndx_array *both[] = {p->a.array, p->b.array};
    if ((ndx_is_pending(both[0]) || ndx_is_pending(both[1])) && !ndx_wait(2, both)) return false;
    p->whole.a.data = ndx_data(both[0]), p->whole.b.data = ndx_data(both[1]);
    return true;
}

static void run_whole(void *context, int64_t task, int worker) {
    (void)task, (void)worker;
    const ndx_product_plan *p = context;
    multiply_tile(p, &p->whole);
}

static bool is_gram(const ndx_product_plan *p) {
    bool blocks = ndx_dtype_is(p->dtype, NDX_FLOAT) && p->whole.method == NDX_BY_BLOCKS;
    return (p->blas || blocks) && !p->a.spread && !p->b.spread && ndx_gemm_is_gram(&p->whole) &&
           p->a.array->dtype == p->b.array->dtype && ndx_dims_equal(p->ndim, p->a_strides, p->b_strides);
}

bool ndx_product_run(ndx_product_plan *p, ndx_array *out) {
    ndx_product *w = &p->whole;
    if (p->ndim <= 1 && (double)w->count * ndx_product_cost(w->m, w->n, w->k, p->dtype) < 1000 &&
        !p->a.spread && !p->b.spread && !needs_scratch(p)) {
        if (!compute_factors(p)) return false;
        w->c.data = ndx_data(out);
        if (p->blas) return ndx_blas_parallel((ndx_job){run_whole, p, .tasks = 1, .workers = 1});
        multiply_tile(p, w);
        return true;
    }
    ndx_product_cut_k(p);
    ndx_array *parts = p->tiles_k > 1 ? ndx_empty(p->dtype, 2, (int64_t[]){p->tiles_k, out->size}) : out;
    if (!parts) return false;
    w->c.data = ndx_data(parts);
    const ndx_factor *streamed = factor_to_stream(p);
    if (!(streamed ? run_by_slabs(p, streamed) : compute_factors(p))) return false;
    p->gram = !streamed && is_gram(p);
    if (!streamed && !run_tiles(p)) return false;
    if (parts == out) return true;

    ndx_axes first = ndx_axis_bit(0);
    ndx_array *sum =
        p->dtype == NDX_BOOL ? ndx_any(parts, first, false) : ndx_sum(parts, first, false, p->dtype);
    if (!(sum = ndx_packed(sum, p->dtype))) return false;
    memcpy(ndx_data(out), ndx_data(sum), (size_t)ndx_nbytes(out));
    return true;
}
