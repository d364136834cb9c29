/* Matrix products of integers and bools. Signed integers wrap just as unsigned ones do, and use those. */
// variants: b8 u8 u16 u32 u64
#include "base/pool.h"
#include "kernels/matmul.h"
#include "kernels/vec.h"

#ifdef NDX_TYPE_b8
enum { ENDS_AT_TRUE = 1 }; /* no later term can change such a sum */
NDX_INLINE vec add(vec x, vec y) { return x | y; }
NDX_INLINE vec add_product(vec sum, vec x, vec y) { return sum | (vec)((x != 0) & (y != 0) & 1); }
NDX_INLINE elem add_product_of_one(elem sum, elem x, elem y) { return sum | ((x != 0) & (y != 0)); }
#else
enum { ENDS_AT_TRUE = 0 };
NDX_INLINE vec add(vec x, vec y) { return x + y; }
NDX_INLINE vec add_product(vec sum, vec x, vec y) { return sum + x * y; }
/* The 1U keeps narrow integers from being promoted to int, which may not overflow. */
NDX_INLINE elem add_product_of_one(elem sum, elem x, elem y) { return (elem)(sum + 1U * x * y); }
#endif

NDX_INLINE elem at(const char *item) { return *(const elem *)item; }

/* ---- An element at a time ---- */

NDX_INLINE elem strided_dot(const char *x, int64_t x_stride, const char *y, int64_t y_stride, int64_t k) {
    elem sum = 0;
    for (int64_t l = 0; l < k && !(ENDS_AT_TRUE && sum); l++)
        sum = add_product_of_one(sum, at(x + l * x_stride), at(y + l * y_stride));
    return sum;
}

static elem contiguous_dot(const elem *x, const elem *y, int64_t k) {
    enum { CHAINS = 4 };
    vec sums[CHAINS] = {{0}};
    int64_t l = 0;
    for (; l + CHAINS * LANES <= k; l += CHAINS * LANES) {
        UNROLLED for (int64_t v = 0; v < CHAINS; v++) sums[v] =
            add_product(sums[v], load(x + l + v * LANES), load(y + l + v * LANES));
        if (ENDS_AT_TRUE && any(add(add(sums[0], sums[1]), add(sums[2], sums[3])) != 0)) return 1;
    }
    for (; l + LANES <= k; l += LANES) sums[0] = add_product(sums[0], load(x + l), load(y + l));
    vec lanes = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
    if (ENDS_AT_TRUE && any(lanes != 0)) return 1;
    elem sum = 0;
    for (int lane = 0; lane < LANES; lane++) sum = add_product_of_one(sum, lanes[lane], 1);
    for (; l < k; l++) sum = add_product_of_one(sum, x[l], y[l]);
    return sum;
}

static bool has_long_contiguous_dots(const ndx_product *p) {
    return p->k >= 2 * LANES && p->a.column_stride == sizeof(elem) && p->b.row_stride == sizeof(elem);
}

static void by_dots(const ndx_product *p, const char *a, const char *b, char *c) {
    bool contiguous = has_long_contiguous_dots(p);
    for (int64_t i = 0; i < p->m; i++, a += p->a.row_stride, c += p->c.row_stride) {
        for (int64_t j = 0; j < p->n; j++) {
            const char *column = b + j * p->b.column_stride;
            ((elem *)c)[j] = contiguous ? contiguous_dot((const elem *)a, (const elem *)column, p->k)
                                        : strided_dot(a, p->a.column_stride, column, p->b.row_stride, p->k);
        }
    }
}

/* ---- A block of registers at a time ---- */

/* A block of c is ROWS x VECTORS registers. It meets a panel of b, DEPTH rows that stay in the L1 cache. */
enum { ROWS = 4, VECTORS = 2, WIDTH = VECTORS * LANES, DEPTH = 16384 / (VECTORS * NDX_VEC_BYTES) };

typedef struct {
    const char *data; /* whole vectors can be read from each row */
    int64_t row_stride, depth, width;
    bool first; /* c holds nothing yet */
} panel;

/* Fewer than a vector's worth, in pieces of constant size: a call to memcpy would cost more than the sums. */
NDX_INLINE void copy_few(elem *to, const elem *from, int64_t count) {
    UNROLLED for (int64_t piece = LANES / 2; piece > 0; piece /= 2) {
        if (!(count & piece)) continue;
        memcpy(to, from, (size_t)piece * sizeof(elem));
        to += piece, from += piece;
    }
}

static void store_few(elem *to, vec x, int64_t count, bool first) {
    elem lanes[LANES] = {0};
    if (!first) {
        copy_few(lanes, to, count);
        x = add(load(lanes), x);
    }
    store(lanes, x);
    copy_few(to, lanes, count);
}

NDX_INLINE void multiply_block(const ndx_product *p, const char *a, const panel *b, char *c, int rows,
                               int vectors) {
    vec sums[ROWS][VECTORS] = {{{0}}};
    for (int64_t l = 0; l < b->depth; l++, a += p->a.column_stride) {
        const elem *row = (const elem *)(b->data + l * b->row_stride);
        UNROLLED for (int64_t i = 0; i < rows; i++) {
            vec x = splat(at(a + i * p->a.row_stride));
            UNROLLED for (int64_t v = 0; v < vectors; v++) sums[i][v] =
                add_product(sums[i][v], x, load(row + v * LANES));
        }
    }
    UNROLLED for (int64_t i = 0; i < rows; i++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            elem *to = (elem *)(c + i * p->c.row_stride) + v * LANES;
            if (b->width < (v + 1) * LANES)
                store_few(to, sums[i][v], b->width - v * LANES, b->first);
            else
                store(to, b->first ? sums[i][v] : add(load(to), sums[i][v]));
        }
    }
}

NDX_INLINE void multiply_panel(const ndx_product *p, const char *a, const panel *b, char *c, int vectors) {
    int64_t i = 0;
    for (; i + ROWS <= p->m; i += ROWS)
        multiply_block(p, a + i * p->a.row_stride, b, c + i * p->c.row_stride, ROWS, vectors);
    for (; i < p->m; i++) multiply_block(p, a + i * p->a.row_stride, b, c + i * p->c.row_stride, 1, vectors);
}

static void pack(panel *b, int64_t column_stride, elem *room) {
    for (int64_t l = 0; l < b->depth; l++) {
        const char *row = b->data + l * b->row_stride;
        elem *to = room + l * WIDTH;
        if (b->width == WIDTH && column_stride == sizeof(elem)) {
            memcpy(to, row, WIDTH * sizeof(elem));
            continue;
        }
        memset(to, 0, WIDTH * sizeof(elem));
        for (int64_t j = 0; j < b->width; j++) to[j] = at(row + j * column_stride);
    }
    b->data = (const char *)room;
    b->row_stride = WIDTH * sizeof(elem);
}

static bool is_all_true(const ndx_product *p, const char *c) {
    for (int64_t i = 0; i < p->m; i++)
        if (memchr(c + i * p->c.row_stride, 0, (size_t)p->n)) return false;
    return true;
}

static void by_blocks(const ndx_product *p, const char *a, const char *b, char *c) {
    _Alignas(NDX_VEC_BYTES) elem room[DEPTH * WIDTH];
    /* A single row of a uses b once, so reads it in shallow strips that the prefetcher can follow. */
    int64_t depth = p->m == 1 ? 8 : DEPTH;
    for (int64_t l = 0; l < p->k; l += depth) {
        if (l && l % 1024 == 0 && ndx_job_cancelled()) return;
        if (ENDS_AT_TRUE && l && is_all_true(p, c)) return;
        for (int64_t j = 0; j < p->n; j += WIDTH) {
            panel part = {b + l * p->b.row_stride + j * p->b.column_stride, p->b.row_stride,
                          ndx_min(depth, p->k - l), ndx_min(WIDTH, p->n - j), l == 0};
            bool whole = p->b.column_stride == sizeof(elem) && part.width % LANES == 0;
            if (!whole || (p->m > 2 * ROWS && part.depth > 32)) pack(&part, p->b.column_stride, room);
            const char *rows = a + l * p->a.column_stride;
            char *out = (char *)((elem *)c + j);
            if (part.width > LANES)
                multiply_panel(p, rows, &part, out, 2);
            else
                multiply_panel(p, rows, &part, out, 1);
        }
    }
}

typedef void method(const ndx_product *p, const char *a, const char *b, char *c);

static method *method_for(const ndx_product *p) {
    bool dots = p->n == 1 || (p->m == 1 && p->n < NDX_NARROW) || p->m * p->n * p->k <= 32 ||
                (has_long_contiguous_dots(p) && (p->m < ROWS || p->n < LANES));
    return dots ? by_dots : by_blocks;
}

void NDX_EXPORT(ndx_product)(const ndx_product *p) {
    method *multiply = method_for(p);
    for (int64_t t = 0; t < p->count; t++)
        multiply(p, p->a.data + t * p->a.step, p->b.data + t * p->b.step, p->c.data + t * p->c.step);
}
