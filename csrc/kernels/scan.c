/* The kernels of kernels/scan.h. Unsigned arithmetic wraps, and so serves every integer. */
// variants: u64 f32 f64
#include "kernels/scan.h"
#include "kernels/vec.h"

#define COMBINE(a, b, product) ((product) ? (a) * (b) : (a) + (b))

/* Whole vectors go row by row. The columns left over go one by one, with the running value in a register. */
NDX_INLINE void scan(elem *out, const elem *x, const elem *before, ndx_scan_grid g, bool product) {
    if (!before) {
        for (int64_t j = 0; j < g.width; j++) out[j] = x[j];
        before = out, out += g.stride, x += g.stride, g.rows--;
    }
    int64_t whole = g.width - g.width % LANES;
    const elem *above = before;
    for (int64_t i = 0; whole && i < g.rows * g.stride; above = out + i, i += g.stride)
        for (int64_t j = 0; j < whole; j += LANES)
            store(out + i + j, COMBINE(load(above + j), load(x + i + j), product));
    for (int64_t j = whole; j < g.width; j++) {
        elem running = before[j];
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < g.rows; i++) out[i * g.stride + j] = running =
            COMBINE(running, x[i * g.stride + j], product);
    }
}

NDX_INLINE void carry(elem *out, const elem *by, ndx_scan_grid g, bool product) {
    if (g.width == g.stride && g.width < LANES) {
        /* LANES narrow rows are whole vectors, whose carries repeat. */
        elem repeated[LANES * LANES];
        for (int64_t i = 0; i < LANES; i++)
            for (int64_t j = 0; j < g.width; j++) repeated[i * g.width + j] = by[j];
        for (; g.rows >= LANES; g.rows -= LANES)
            for (int64_t j = 0; j < LANES * g.width; j += LANES, out += LANES)
                store(out, COMBINE(load(repeated + j), load(out), product));
    }
    for (; g.rows > 0; g.rows--, out += g.stride) {
        int64_t j = 0;
        for (; j + LANES <= g.width; j += LANES)
            store(out + j, COMBINE(load(by + j), load(out + j), product));
        for (; j < g.width; j++) out[j] = COMBINE(by[j], out[j], product);
    }
}

static void scan_sum(void *out, const void *x, const void *before, ndx_scan_grid g) {
    scan(out, x, before, g, false);
}
static void scan_product(void *out, const void *x, const void *before, ndx_scan_grid g) {
    scan(out, x, before, g, true);
}
static void carry_sum(void *out, const void *by, ndx_scan_grid g) { carry(out, by, g, false); }

#ifdef NDX_TYPE_u64
static void carry_product(void *out, const void *by, ndx_scan_grid g) { carry(out, by, g, true); }

static bool always(const void *row, const void *by, int64_t width) {
    (void)row, (void)by, (void)width;
    return true;
}

const ndx_scan_table NDX_EXPORT(ndx_scan) = {.sum = {scan_sum, carry_sum, always},
                                             .product = {scan_product, carry_product, always}};
#else
/* A sum that has left the finite numbers never returns, so its last value tells. After a NaN all is NaN. */
static bool can_carry_sum(const void *row, const void *by, int64_t width) {
    for (int64_t j = 0; j < width; j++)
        if (!__builtin_isfinite(((const elem *)row)[j]) && !__builtin_isnan(((const elem *)by)[j]))
            return false;
    return true;
}

static void scan_complex_product(void *to, const void *from, const void *before, ndx_scan_grid g) {
    elem *out = to;
    const elem *x = from, *above = before;
    for (; g.rows > 0; g.rows--, above = out, out += g.stride, x += g.stride)
        for (int64_t j = 0; j < g.width; j += 2) {
            elem real = x[j], imag = x[j + 1];
            out[j] = above ? above[j] * real - above[j + 1] * imag : real;
            out[j + 1] = above ? above[j] * imag + above[j + 1] * real : imag;
        }
}

const ndx_scan_table NDX_EXPORT(ndx_scan) = {
    {scan_sum, carry_sum, can_carry_sum}, {.scan = scan_product}, {.scan = scan_complex_product}};
#endif
