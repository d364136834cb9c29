/* The kernels of kernels/scan.h. Unsigned arithmetic wraps, so uint64 has the sums and products of every
 * integer. */
// variants: i8 u8 i16 u16 i32 u32 i64 u64 f32 f64
#include "kernels/scan.h"
#include "kernels/lanes.h"

typedef enum { SUM, PRODUCT, MAXIMUM, MINIMUM } kind;

/* In an extreme, a NaN on either side wins. */
NDX_INLINE vec combine(kind how, vec a, vec b) {
    if (how <= PRODUCT) return how == SUM ? a + b : a * b;
    vec extreme = how == MAXIMUM ? larger(a, b) : smaller(a, b);
#if IS_FLOAT
    extreme = pick(a != a, a, extreme);
#endif
    return extreme;
}

NDX_INLINE elem combine_one(kind how, elem a, elem b) {
    if (how <= PRODUCT) return how == SUM ? a + b : a * b;
    elem extreme = (how == MAXIMUM ? a > b : a < b) ? a : b;
    return NDX_UNLIKELY(__builtin_isnan((double)a)) ? a : extreme;
}

/* Whole vectors go row by row. The columns left over go one by one, with the running value in a register. */
NDX_INLINE void scan(elem *out, const elem *x, const elem *before, ndx_scan_grid g, kind how) {
    if (!before) {
        for (int64_t j = 0; j < g.width; j++) out[j] = x[j];
        before = out, out += g.stride, x += g.stride, g.rows--;
    }
    int64_t whole = g.width - g.width % LANES;
    const elem *above = before;
    for (int64_t i = 0; whole && i < g.rows * g.stride; above = out + i, i += g.stride)
        for (int64_t j = 0; j < whole; j += LANES)
            store(out + i + j, combine(how, load(above + j), load(x + i + j)));
    for (int64_t j = whole; j < g.width; j++) {
        elem running = before[j];
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < g.rows; i++) out[i * g.stride + j] = running =
            combine_one(how, running, x[i * g.stride + j]);
    }
}

NDX_INLINE void carry(elem *out, const elem *by, ndx_scan_grid g, kind how) {
    if (g.width == g.stride && g.width < LANES) {
        /* LANES narrow rows are whole vectors, whose carries repeat. */
        elem repeated[LANES * LANES];
        for (int64_t i = 0; i < LANES; i++)
            for (int64_t j = 0; j < g.width; j++) repeated[i * g.width + j] = by[j];
        for (; g.rows >= LANES; g.rows -= LANES)
            for (int64_t j = 0; j < LANES * g.width; j += LANES, out += LANES)
                store(out, combine(how, load(repeated + j), load(out)));
    }
    for (; g.rows > 0; g.rows--, out += g.stride) {
        int64_t j = 0;
        for (; j + LANES <= g.width; j += LANES) store(out + j, combine(how, load(by + j), load(out + j)));
        for (; j < g.width; j++) out[j] = combine_one(how, by[j], out[j]);
    }
}

#define SCAN_KERNEL(name, how)                                                                               \
    static void scan_##name(void *out, const void *x, const void *before, ndx_scan_grid g) {                 \
        scan(out, x, before, g, how);                                                                        \
    }
#define CARRIED_KERNELS(name, how)                                                                           \
    SCAN_KERNEL(name, how)                                                                                   \
    static void carry_##name(void *out, const void *by, ndx_scan_grid g) { carry(out, by, g, how); }

static bool always(const void *row, const void *by, int64_t width) {
    (void)row, (void)by, (void)width;
    return true;
}

CARRIED_KERNELS(maximum, MAXIMUM)
CARRIED_KERNELS(minimum, MINIMUM)

#ifdef NDX_TYPE_u64
CARRIED_KERNELS(sum, SUM)
CARRIED_KERNELS(product, PRODUCT)
#elif IS_FLOAT
CARRIED_KERNELS(sum, SUM)
SCAN_KERNEL(product, PRODUCT)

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
#endif

const ndx_scan_table NDX_EXPORT(ndx_scan) = {
    .maximum = {scan_maximum, carry_maximum, always},
    .minimum = {scan_minimum, carry_minimum, always},
#ifdef NDX_TYPE_u64
    .sum = {scan_sum, carry_sum, always},
    .product = {scan_product, carry_product, always},
#elif IS_FLOAT
    .sum = {scan_sum, carry_sum, can_carry_sum},
    .product = {.scan = scan_product},
    .complex_product = {.scan = scan_complex_product},
#endif
};
