/* Matrix products of real floats, by the methods of matmul.h. Their sizes are tuned on
 * benchmarks/products.py. */
// variants: f32 f64
#include "base/pool.h"
#include "kernels/matmul.h"
#include "kernels/vec_halves.h"

enum { ITEM_BYTES = NDX_ELEM_BYTES, VEC_BYTES = NDX_VEC_BYTES, LINE_BYTES = 64 };

#if NDX_VEC_BYTES == 64 || defined(NEON)
#define MANY_REGISTERS 1
#else
#define MANY_REGISTERS 0
#endif

NDX_INLINE elem at(const char *item) {
    elem x;
    memcpy(&x, item, sizeof x);
    return x;
}

NDX_INLINE void fetch(const char *base, int64_t ahead) {
    __builtin_prefetch(
        (const void *)((uintptr_t)base + (uintptr_t)ahead)); /* NOLINT(performance-no-int-to-ptr) */
}

/* ---- The first few lanes of a vector. The others load as 0. ---- */

#if defined(X86) && NDX_VEC_BYTES == 64
typedef BY_WIDTH(__mmask16, __mmask8) few;
NDX_INLINE few first_lanes(int64_t count) { return (few)((1U << count) - 1); }
NDX_INLINE vec load_few(const char *from, few lanes) { return X86(maskz_loadu)(lanes, from); }
NDX_INLINE void store_few(char *to, vec x, few lanes) { X86(mask_storeu)(to, lanes, x); }
#elif defined(X86) && NDX_VEC_BYTES == 32
typedef __m256i few;
NDX_INLINE few first_lanes(int64_t count) {
    const vec lanes = BY_WIDTH(((vec){0, 1, 2, 3, 4, 5, 6, 7}), ((vec){0, 1, 2, 3}));
    return (few)(lanes < splat((elem)count));
}
NDX_INLINE vec load_few(const char *from, few lanes) { return X86(maskload)((const void *)from, lanes); }
NDX_INLINE void store_few(char *to, vec x, few lanes) { X86(maskstore)((void *)to, lanes, x); }
#else
typedef int64_t few;
NDX_INLINE few first_lanes(int64_t count) { return count; }
NDX_INLINE vec load_few(const char *from, few lanes) {
    if (lanes == LANES) return load(from);
    vec x = {0};
    UNROLLED for (int64_t i = 0; i < LANES - 1; i++) x[i] = i < lanes ? at(from + i * ITEM_BYTES) : 0;
    return x;
}
NDX_INLINE void store_few(char *to, vec x, few lanes) {
    UNROLLED for (int i = 0; i < LANES; i++) if (i < lanes)((elem *)to)[i] = x[i];
}
#endif

NDX_INLINE vec load_few_stored(const char *from, int64_t count, ndx_dtype stored) {
    return ndx_is_half(stored) ? load_few_halves(from, count, stored) : load_few(from, first_lanes(count));
}

/* ---- A block of registers ---- */

/* It holds ROWS x VECTORS vectors of c, and meets a *panel* of b: WIDTH of its columns. */
enum {
    ROWS = 6,
    VECTORS = MANY_REGISTERS ? 4 : 2,
    WIDTH = VECTORS * LANES,
    WIDTH_BYTES = VECTORS * VEC_BYTES
};
_Static_assert(NDX_BLOCK_ROWS % ROWS == 0 && NDX_PANEL_BYTES % WIDTH_BYTES == 0, "tiles are whole blocks");

typedef struct {
    int64_t a_down, a_across, b_down, c_down, depth, width;
    int64_t a_ahead, ahead; /* from each place in a, and in b, to one that will be needed */
    bool adds;
    const int64_t *b_rows;
    ndx_dtype b_dtype;
} walk;

typedef void block_code(const walk *w, const char *a, const char *b, char *c);

NDX_INLINE void multiply_block(const walk *given, const char *a, const char *b, char *c, int rows,
                               int vectors, bool ragged, ndx_dtype stored) {
    const walk w = *given;
    const int64_t rest = ragged ? w.width - (int64_t)(vectors - 1) * LANES : LANES;
    const int64_t b_next = LANES * stored_bytes(stored);
    const few last = first_lanes(rest);
    const char *const first = b;
    vec sums[ROWS][VECTORS];
    UNROLLED for (int64_t i = 0; i < rows; i++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sums[i][v] = (vec){0};
            if (v * VEC_BYTES % LINE_BYTES == 0) fetch(c, i * w.c_down + v * VEC_BYTES);
        }
    }
    for (int64_t l = w.depth; l > 0; l--, a += w.a_across, b += w.b_down) {
        vec row[VECTORS];
        if (rows <= NDX_NARROW && w.b_rows) b = first + w.b_rows[w.depth - l];
        if (rows == ROWS) fetch(a, w.a_ahead);
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            row[v] = ragged && v == vectors - 1 ? load_few_stored(b + v * b_next, rest, stored)
                                                : load_stored(b + v * b_next, stored);
            if (v * b_next % LINE_BYTES == 0) fetch(b, w.ahead + v * b_next);
        }
        UNROLLED for (int64_t i = 0; i < rows; i++) {
            vec x = splat(at(a + i * w.a_down));
            UNROLLED for (int v = 0; v < vectors; v++) sums[i][v] = mul_add(x, row[v], sums[i][v]);
        }
    }
    UNROLLED for (int64_t i = 0; i < rows; i++) {
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
            char *to = c + i * w.c_down + v * VEC_BYTES;
            if (ragged && v == vectors - 1)
                store_few(to, w.adds ? load_few(to, last) + sums[i][v] : sums[i][v], last);
            else
                store(to, w.adds ? load(to) + sums[i][v] : sums[i][v]);
        }
    }
}

#define BLOCK_CODE(name, rows)                                                                               \
    static void name(const walk *w, const char *a, const char *b, char *c) {                                 \
        multiply_rows(w, a, b, c, rows);                                                                     \
    }

/* A narrower panel of halves goes a vector at a time, which saves code. */
NDX_INLINE void multiply_halves(const walk *w, const char *a, const char *b, char *c, int rows,
                                ndx_dtype stored) {
    if (w->width == WIDTH) {
        multiply_block(w, a, b, c, rows, VECTORS, false, stored);
        return;
    }
    walk part = *w;
    for (int64_t j = 0; j < w->width; j += LANES) {
        part.width = ndx_min(LANES, w->width - j);
        multiply_block(&part, a, b + j * stored_bytes(stored), c + j * ITEM_BYTES, rows, 1, true, stored);
    }
}

NDX_INLINE void multiply_rows(const walk *w, const char *a, const char *b, char *c, int rows) {
    if (w->b_dtype == NDX_F16)
        multiply_halves(w, a, b, c, rows, NDX_F16);
    else if (w->b_dtype == NDX_BF16)
        multiply_halves(w, a, b, c, rows, NDX_BF16);
    else if (w->width == WIDTH)
        multiply_block(w, a, b, c, rows, VECTORS, false, NOT_HALVES);
    else if (w->width <= LANES)
        multiply_block(w, a, b, c, rows, 1, true, NOT_HALVES);
    else if (VECTORS == 2 || w->width <= (int64_t)2 * LANES)
        multiply_block(w, a, b, c, rows, 2, true, NOT_HALVES);
    else if (w->width <= (int64_t)3 * LANES)
        multiply_block(w, a, b, c, rows, VECTORS - 1, true, NOT_HALVES);
    else
        multiply_block(w, a, b, c, rows, VECTORS, true, NOT_HALVES);
}

BLOCK_CODE(one_row, 1)
BLOCK_CODE(two_rows, 2)
BLOCK_CODE(four_rows, 4)
BLOCK_CODE(six_rows, ROWS)

/* The code for the next of so many rows, and how many it takes. */
NDX_INLINE int64_t next_rows(int64_t left, block_code **code) {
    if (left >= ROWS && left != 8) return *code = six_rows, ROWS;
    if (left >= 4) return *code = four_rows, 4;
    return *code = left >= 2 ? two_rows : one_row, left >= 2 ? 2 : 1;
}

NDX_INLINE walk walk_for(const ndx_product *p, int64_t l) {
    return (walk){p->a.row_stride, p->a.column_stride,          p->b.row_stride,
                  p->c.row_stride, ndx_min(p->depth, p->k - l), .adds = p->adds || l > 0};
}

static void by_strips(const ndx_product *p, const char *a, const char *b, char *c) {
    enum { AHEAD = 512 };
    const int64_t itemsize = stored_bytes(p->b_dtype);
    for (int64_t l = 0; l < p->k; l += p->depth) {
        if (l && l % 1024 == 0 && ndx_job_cancelled()) return;
        walk w = walk_for(p, l);
        w.b_dtype = p->b_dtype;
        if (p->b_rows) w.b_rows = p->b_rows + l;
        for (int64_t j = 0; j < p->n; j += WIDTH) {
            w.width = ndx_min(WIDTH, p->n - j);
            w.ahead = AHEAD < (p->n - j) * itemsize
                          ? AHEAD
                          : AHEAD - ndx_round_up(p->n, WIDTH) * itemsize + w.depth * w.b_down;
            block_code *code;
            for (int64_t i = 0, rows; i < p->m; i += rows) {
                rows = next_rows(p->m - i, &code);
                code(&w, a + i * w.a_down + l * w.a_across, b + l * w.b_down + j * itemsize,
                     c + i * w.c_down + j * ITEM_BYTES);
            }
        }
    }
}

/* Copies rows of any strides to lines that are whole vectors long. Halves are widened there, from the back.
 */
static void pack_lines(char *to, int64_t line_bytes, ndx_grid from, int64_t rows, int64_t columns,
                       ndx_dtype stored) {
    const int64_t itemsize = stored_bytes(stored);
    ndx_copy_grid((ndx_grid){to, line_bytes, itemsize}, from, rows, columns, (int)itemsize);
    for (int64_t i = 0; ndx_is_half(stored) && i < rows; i++, to += line_bytes)
        for (int64_t j = ndx_round_up(columns, LANES) - LANES; j >= 0; j -= LANES)
            store(to + j * ITEM_BYTES, load_stored(to + j * itemsize, stored));
}

/* Copies a block of b, so that its panels follow one another. */
NDX_INLINE void pack_panels_of(char *to, ndx_grid from, int64_t depth, int64_t columns, ndx_dtype stored) {
    enum { BAND = 8 }; /* rows that are read side by side */
    const int64_t itemsize = stored_bytes(stored), next = LANES * itemsize;
    int64_t whole = from.column_stride == itemsize ? columns - columns % WIDTH : 0;
    for (int64_t top = 0; top < depth; top += BAND) {
        for (int64_t j = 0; j < whole; j += WIDTH) {
            for (int64_t l = top; l < ndx_min(top + BAND, depth); l++) {
                const char *row = from.data + l * from.row_stride + j * itemsize;
                UNROLLED for (int64_t v = 0; v < VECTORS; v++) {
                    store(to + j * depth * ITEM_BYTES + l * WIDTH_BYTES + v * VEC_BYTES,
                          load_stored(row + v * next, stored));
                    if (v * next % LINE_BYTES == 0) fetch(row, BAND * from.row_stride + v * next);
                }
            }
        }
    }
    for (int64_t j = whole; j < columns; j += WIDTH)
        pack_lines(to + j * depth * ITEM_BYTES, WIDTH_BYTES,
                   (ndx_grid){from.data + j * from.column_stride, from.row_stride, from.column_stride}, depth,
                   ndx_min(WIDTH, columns - j), stored);
}

static void pack_panels(char *to, ndx_grid from, int64_t depth, int64_t columns, ndx_dtype stored) {
    switch (stored) {
    case NDX_F16: pack_panels_of(to, from, depth, columns, NDX_F16); break;
    case NDX_BF16: pack_panels_of(to, from, depth, columns, NDX_BF16); break;
    default: pack_panels_of(to, from, depth, columns, NOT_HALVES);
    }
}

/* Copies rows of a. They stay rows if they are contiguous, and else become columns. */
static void pack_rows(walk *w, char *to, ndx_grid from, int64_t rows, ndx_dtype stored) {
    if (from.column_stride == stored_bytes(stored)) {
        w->a_down = (int64_t)NDX_BLOCK_DEPTH * ITEM_BYTES, w->a_across = ITEM_BYTES;
        pack_lines(to, w->a_down, from, rows, w->depth, stored);
    } else {
        w->a_down = ITEM_BYTES, w->a_across = (int64_t)NDX_BLOCK_ROWS * ITEM_BYTES;
        pack_lines(to, w->a_across, (ndx_grid){from.data, from.column_stride, from.row_stride}, w->depth,
                   rows, stored);
    }
}

/* Rows of a, times a block of b whose panels lie `step` bytes apart. */
static void multiply_panels(walk *w, const char *a, const char *b, char *c, int64_t m, int64_t n,
                            int64_t step) {
    block_code *code;
    for (int64_t i = 0, rows; i < m; i += rows) {
        rows = next_rows(m - i, &code);
        /* Of the next rows, some are fetched here, */
        if (w->a_across == ITEM_BYTES && m - i > (int64_t)2 * ROWS) {
            for (int64_t row = ndx_ceil_div(n, WIDTH); row < ROWS; row++)
                for (int64_t l = 0; l < w->depth * ITEM_BYTES; l += LINE_BYTES)
                    fetch(a, (i + ROWS + row) * w->a_down + l);
        }
        for (int64_t j = 0; j < n; j += WIDTH) {
            w->width = ndx_min(WIDTH, n - j);
            w->a_ahead = (ROWS + j / WIDTH % ROWS) * w->a_down; /* and each panel fetches one of the others */
            code(w, a + i * w->a_down, b + j / WIDTH * step, c + i * w->c_down + j * ITEM_BYTES);
        }
    }
}

static void by_blocks(const ndx_product *p, const char *a, const char *b, char *c) {
    enum { COLUMNS = NDX_BLOCK_BYTES / ITEM_BYTES, NEAR_BYTES = 512 };
    bool packs_b = p->scratch && (ndx_is_half(p->b_dtype) || p->b.column_stride != ITEM_BYTES ||
                                  ndx_magnitude(p->b.row_stride) > NEAR_BYTES);
    bool packs_a = p->scratch && (ndx_is_half(p->a_dtype) || ndx_magnitude(p->a.column_stride) > NEAR_BYTES);
    for (int64_t j = 0; j < p->n; j += COLUMNS) {
        const int64_t n = ndx_min(COLUMNS, p->n - j);
        for (int64_t l = 0; l < p->k; l += p->depth) {
            if (l && l % 1024 == 0 && ndx_job_cancelled()) return;
            walk w = walk_for(p, l);
            const char *rows = a + l * w.a_across, *panels = b + l * w.b_down + j * p->b.column_stride;
            char *out = c + j * ITEM_BYTES;
            if (packs_b) {
                pack_panels(p->scratch, (ndx_grid){(char *)panels, w.b_down, p->b.column_stride}, w.depth, n,
                            p->b_dtype);
                panels = p->scratch, w.b_down = WIDTH_BYTES;
            }
            const int64_t step = packs_b ? w.depth * WIDTH_BYTES : WIDTH_BYTES;
            w.ahead = 8 * w.b_down;
            if (!packs_a) {
                multiply_panels(&w, rows, panels, out, p->m, n, step);
                continue;
            }
            char *room = p->scratch + (ptrdiff_t)NDX_BLOCK_DEPTH * NDX_BLOCK_BYTES;
            for (int64_t i = 0; i < p->m; i += NDX_BLOCK_ROWS) {
                int64_t m = ndx_min(NDX_BLOCK_ROWS, p->m - i);
                pack_rows(&w, room,
                          (ndx_grid){(char *)rows + i * p->a.row_stride, p->a.row_stride, p->a.column_stride},
                          m, p->a_dtype);
                multiply_panels(&w, room, panels, out + i * w.c_down, m, n, step);
            }
        }
    }
}

/* ---- Dots ---- */

NDX_INLINE elem sum_of_lanes(vec x) {
    typedef elem piece __attribute__((vector_size(16)));
    piece pieces[VEC_BYTES / 16];
    memcpy(pieces, &x, sizeof x);
    UNROLLED for (int half = VEC_BYTES / 32; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) pieces[i] += pieces[i + half];
    }
    return BY_WIDTH((pieces[0][0] + pieces[0][2]) + (pieces[0][1] + pieces[0][3]),
                    pieces[0][0] + pieces[0][1]);
}

/* Lines of k elements: those of x, which are many, pass once and may be halves, and those of y. */
typedef struct {
    int64_t x_next, y_next, c_next_x, c_next_y, k;
} lines;

/* Sums start afresh after so many bytes, which keeps the chains of rounding short. */
enum { X_LINES = 4, Y_LINES = MANY_REGISTERS ? 4 : 2, STRETCH_BYTES = 512 * VEC_BYTES };

NDX_INLINE void dot_lines(const lines *s, const char *x, const char *y, char *c, int xs, int ys,
                          ndx_dtype stored) {
    enum { STRETCH = STRETCH_BYTES / ITEM_BYTES };
    const int64_t k = s->k, itemsize = stored_bytes(stored), x_next = s->x_next, y_next = s->y_next;
    const int64_t ahead = k * itemsize > 4096 ? 1024 : xs * x_next * (k * itemsize < 512 ? 4 : 1);
    for (int64_t start = 0; start < k; start += STRETCH) {
        vec sums[X_LINES][Y_LINES] = {{{0}}}, others[Y_LINES];
        int64_t l = start, end = ndx_min(start + STRETCH, k);
        for (; l + LANES <= end; l += LANES) {
            UNROLLED for (int64_t j = 0; j < ys; j++) others[j] = load(y + j * y_next + l * ITEM_BYTES);
            UNROLLED for (int64_t i = 0; i < xs; i++) {
                vec line = load_stored(x + i * x_next + l * itemsize, stored);
                fetch(x, i * x_next + l * itemsize + ahead);
                UNROLLED for (int j = 0; j < ys; j++) sums[i][j] = mul_add(line, others[j], sums[i][j]);
            }
        }
        if (l < end) {
            few rest = first_lanes(end - l);
            UNROLLED for (int64_t j = 0; j < ys; j++) others[j] =
                load_few(y + j * y_next + l * ITEM_BYTES, rest);
            UNROLLED for (int64_t i = 0; i < xs; i++) {
                vec line = load_few_stored(x + i * x_next + l * itemsize, end - l, stored);
                UNROLLED for (int j = 0; j < ys; j++) sums[i][j] = mul_add(line, others[j], sums[i][j]);
            }
        }
        UNROLLED for (int64_t i = 0; i < xs; i++) {
            UNROLLED for (int64_t j = 0; j < ys; j++) {
                elem *to = (elem *)(c + i * s->c_next_x + j * s->c_next_y), sum = sum_of_lanes(sums[i][j]);
                *to = start ? *to + sum : sum;
            }
        }
    }
}

NDX_INLINE void dot_all(const lines *s, const char *x, const char *y, char *c, int xs, int64_t y_count,
                        ndx_dtype stored) {
    int64_t j = 0;
    for (; j + Y_LINES <= y_count; j += Y_LINES)
        dot_lines(s, x, y + j * s->y_next, c + j * s->c_next_y, xs, Y_LINES, stored);
    y += j * s->y_next, c += j * s->c_next_y;
    if (Y_LINES > 3 && y_count - j == 3)
        dot_lines(s, x, y, c, xs, 3, stored);
    else if (Y_LINES > 2 && y_count - j == 2)
        dot_lines(s, x, y, c, xs, 2, stored);
    else if (j < y_count)
        dot_lines(s, x, y, c, xs, 1, stored);
}

NDX_INLINE void dots_of(const ndx_product *p, const char *a, const char *b, char *c, ndx_dtype stored) {
    bool tall = ndx_is_half(stored) ? p->a_dtype == stored : p->m >= p->n;
    const lines s = tall ? (lines){p->a.row_stride, p->b.column_stride, p->c.row_stride, ITEM_BYTES, p->k}
                         : (lines){p->b.column_stride, p->a.row_stride, ITEM_BYTES, p->c.row_stride, p->k};
    const char *x = tall ? a : b, *y = tall ? b : a;
    int64_t i = 0, x_count = tall ? p->m : p->n, y_count = tall ? p->n : p->m;
    for (; i + X_LINES <= x_count; i += X_LINES)
        dot_all(&s, x + i * s.x_next, y, c + i * s.c_next_x, X_LINES, y_count, stored);
    for (; i < x_count; i++) dot_all(&s, x + i * s.x_next, y, c + i * s.c_next_x, 1, y_count, stored);
}

static void by_dots(const ndx_product *p, const char *a, const char *b, char *c) {
    switch (ndx_is_half(p->a_dtype) ? p->a_dtype : p->b_dtype) {
    case NDX_F16: dots_of(p, a, b, c, NDX_F16); break;
    case NDX_BF16: dots_of(p, a, b, c, NDX_BF16); break;
    default: dots_of(p, a, b, c, NOT_HALVES);
    }
}

static void by_one_dot(const ndx_product *p, const char *a, const char *b, char *c) {
    enum { CHAINS = 4, TURN_BYTES = CHAINS * VEC_BYTES };
    const int64_t nbytes = p->k * ITEM_BYTES;
    vec total = {0};
    int64_t l = 0;
    while (l + TURN_BYTES <= nbytes) {
        vec sums[CHAINS] = {{0}};
        for (int64_t end = ndx_min(l + STRETCH_BYTES, nbytes); l + TURN_BYTES <= end; l += TURN_BYTES) {
            UNROLLED for (int64_t v = 0; v < CHAINS; v++) sums[v] =
                mul_add(load(a + l + v * VEC_BYTES), load(b + l + v * VEC_BYTES), sums[v]);
        }
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; l < nbytes; l += VEC_BYTES) {
        few rest = first_lanes(ndx_min(nbytes - l, VEC_BYTES) / ITEM_BYTES);
        total = mul_add(load_few(a + l, rest), load_few(b + l, rest), total);
    }
    *(elem *)c = sum_of_lanes(total);
}

/* Adds k terms to each element of a row of c, a few scalar sums at a time. */
NDX_INLINE void strided_dots(const ndx_product *p, const char *a, const char *b, elem *c, int64_t k, int n) {
    enum { SUMS = 8 };
    const int64_t chains = n == 1 ? SUMS : n == 2 ? SUMS / 2 : SUMS / 4;
    const int64_t a_step = p->a.column_stride, b_step = p->b.row_stride, across = p->b.column_stride;
    elem sums[SUMS][NDX_NARROW] = {{0}};
    for (; k >= chains; k -= chains) {
        UNROLLED for (int i = 0; i < chains; i++, a += a_step, b += b_step) {
            UNROLLED for (int j = 0; j < n; j++) sums[i][j] += at(a) * at(b + j * across);
        }
    }
    for (; k > 0; k--, a += a_step, b += b_step) {
        UNROLLED for (int j = 0; j < n; j++) sums[0][j] += at(a) * at(b + j * across);
    }
    UNROLLED for (int j = 0; j < n; j++) {
        UNROLLED for (int i = 1; i < chains; i++) sums[0][j] += sums[i][j];
        c[j] += sums[0][j];
    }
}

static void by_strided_dots(const ndx_product *p, const char *a, const char *b, char *c) {
    enum { STRETCH = 512 };
    elem totals[NDX_NARROW] = {0};
    for (int64_t l = 0; l < p->k; l += STRETCH) {
        const char *x = a + l * p->a.column_stride, *y = b + l * p->b.row_stride;
        const int64_t k = ndx_min(STRETCH, p->k - l);
        switch (p->n) {
        case 1: strided_dots(p, x, y, totals, k, 1); break;
        case 2: strided_dots(p, x, y, totals, k, 2); break;
        case 3: strided_dots(p, x, y, totals, k, 3); break;
        default: strided_dots(p, x, y, totals, k, 4);
        }
    }
    for (int64_t j = 0; j < p->n; j++) ((elem *)c)[j] = totals[j];
}

/* ---- All of b in registers ---- */

typedef elem quad __attribute__((vector_size(NDX_NARROW * sizeof(elem))));

NDX_INLINE void narrow(const ndx_product *product, int k, int n) {
    const ndx_product p = *product;
    for (int64_t t = 0; t < p.count; t++) {
        const char *a = p.a.data + t * p.a.step;
        char *c = p.c.data + t * p.c.step;
        quad b[NDX_NARROW];
#pragma GCC unroll 4
        for (int64_t l = 0; l < k; l++) {
            const char *row = p.b.data + t * p.b.step + l * p.b.row_stride;
            int64_t next = p.b.column_stride;
            if (n == NDX_NARROW && next == sizeof(elem))
                memcpy(&b[l], row, sizeof(quad));
            else
                b[l] = (quad){at(row), n > 1 ? at(row + next) : 0, n > 2 ? at(row + 2 * next) : 0,
                              n > 3 ? at(row + 3 * next) : 0};
        }
        for (int64_t i = 0; i < p.m; i++, a += p.a.row_stride, c += p.c.row_stride) {
            quad sum = {0};
#pragma GCC unroll 4
            for (int64_t l = 0; l < k; l++) sum += at(a + l * p.a.column_stride) * b[l];
            if (n == NDX_NARROW) {
                memcpy(c, &sum, sizeof sum);
                continue;
            }
            UNROLLED for (int j = 0; j < n; j++)((elem *)c)[j] = sum[j];
        }
    }
}

NDX_INLINE void narrow_of_depth(const ndx_product *p, int k) {
    switch (p->n) {
    case 1: narrow(p, k, 1); break;
    case 2: narrow(p, k, 2); break;
    case 3: narrow(p, k, 3); break;
    default: narrow(p, k, 4);
    }
}

static void by_narrow(const ndx_product *p) {
    switch (p->k) {
    case 2: narrow_of_depth(p, 2); break;
    case 3: narrow_of_depth(p, 3); break;
    default: narrow_of_depth(p, 4);
    }
}

/* ---- A row of weights that slides along a signal ---- */

/* SPAN vectors of results are summed at once, by strips of STRIP weights, which keeps the chains of rounding
 * short. Weights that are a vector apart meet the same vectors of the signal, so TAPS of them share the
 * loads. */
enum { SPAN = 8, TAPS = 4, STRIP = 64 };
_Static_assert(STRIP % (TAPS * LANES) == 0, "a strip is whole turns");

NDX_INLINE void add_taps(vec *sums, const char *weights, int64_t stride, const char *signal, int taps) {
    vec w[TAPS];
    UNROLLED for (int tap = 0; tap < taps; tap++) w[tap] = splat(at(weights + tap * LANES * stride));
    UNROLLED for (int v = 0; v < SPAN + taps - 1; v++) {
        vec x = load(signal + v * VEC_BYTES);
        UNROLLED for (int tap = 0; tap < taps; tap++) {
            if (v >= tap && v - tap < SPAN) sums[v - tap] = mul_add(w[tap], x, sums[v - tap]);
        }
    }
}

/* For n >= SPAN * LANES. The last span overlaps the one before, and gives the same bits there. */
static void by_sliding(const ndx_product *p, const char *a, const char *b, char *c) {
    const int64_t stride = p->a.column_stride;
    for (int64_t j = 0, strips = 0; j < p->n; j += SPAN * LANES) {
        const int64_t first = ndx_min(j, p->n - SPAN * LANES);
        const char *signal = b + first * ITEM_BYTES;
        vec totals[SPAN] = {{0}};
        for (int64_t l = 0; l < p->k;) {
            if (ndx_job_cancelled_at(strips++)) return;
            const int64_t end = ndx_min(l + STRIP, p->k);
            vec sums[SPAN] = {{0}};
            for (; l + TAPS * LANES <= end; l += TAPS * LANES)
                for (int64_t i = l; i < l + LANES; i++)
                    add_taps(sums, a + i * stride, stride, signal + i * ITEM_BYTES, TAPS);
            for (; l < end; l++) add_taps(sums, a + l * stride, stride, signal + l * ITEM_BYTES, 1);
            UNROLLED for (int v = 0; v < SPAN; v++) totals[v] += sums[v];
        }
        memcpy((elem *)c + first, totals, sizeof totals);
    }
}

NDX_INLINE void for_each(const ndx_product *p,
                         void multiply(const ndx_product *, const char *, const char *, char *)) {
    for (int64_t t = 0; t < p->count; t++)
        multiply(p, p->a.data + t * p->a.step, p->b.data + t * p->b.step, p->c.data + t * p->c.step);
}

void NDX_EXPORT(ndx_product)(const ndx_product *p) {
    switch (p->method) {
    case NDX_BY_BLOCKS: for_each(p, by_blocks); break;
    case NDX_BY_STRIPS: for_each(p, by_strips); break;
    case NDX_BY_DOTS: for_each(p, by_dots); break;
    case NDX_BY_ONE_DOT: for_each(p, by_one_dot); break;
    case NDX_BY_STRIDED_DOTS: for_each(p, by_strided_dots); break;
    case NDX_BY_NARROW: by_narrow(p); break;
    case NDX_BY_SLIDING: for_each(p, p->n >= (int64_t)SPAN * LANES ? by_sliding : by_blocks);
    }
}
