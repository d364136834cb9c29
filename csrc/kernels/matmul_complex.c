/* Complex matrix products, an element at a time. All but the tiniest, and lone dots, go to BLAS instead. */
// variants: c64 c128
#include "kernels/lanes.h"
#include "kernels/matmul.h"

enum { CHAINS = 2, TURN_ITEMS = CHAINS * ITEMS, STRETCH = 256 * TURN_ITEMS };

/* Adds the products of `n` neighbours, which are whole turns. */
static void add_turns(const elem *x, const elem *y, int64_t n, elem *real, elem *imag) {
    vec alike[CHAINS] = {{0}}, crossed[CHAINS] = {{0}};
    for (; n > 0; n -= TURN_ITEMS) {
        UNROLLED for (int v = 0; v < CHAINS; v++, x += LANES, y += LANES) {
            alike[v] += load(x) * load(y);
            crossed[v] += load(x) * shuffle(load(y), load(y), lane_numbers() ^ 1);
        }
    }
    alike[0] += alike[1], crossed[0] += crossed[1];
    for (int i = 0; i < LANES; i += 2)
        *real += alike[0][i] - alike[0][i + 1], *imag += crossed[0][i] + crossed[0][i + 1];
}

static void dot(const ndx_product *p, const char *row, const char *column, elem *out) {
    elem real = 0, imag = 0;
    const bool contiguous = p->a.column_stride == ITEM_BYTES && p->b.row_stride == ITEM_BYTES;
    const int64_t whole = contiguous && p->k >= 4 * TURN_ITEMS ? p->k - p->k % TURN_ITEMS : 0;
    for (int64_t l = 0; l < whole; l += STRETCH)
        add_turns((const elem *)row + 2 * l, (const elem *)column + 2 * l, ndx_min(STRETCH, whole - l), &real,
                  &imag);
    for (int64_t l = whole; l < p->k; l++) {
        const elem *x = (const elem *)(row + l * p->a.column_stride);
        const elem *y = (const elem *)(column + l * p->b.row_stride);
        real += x[0] * y[0] - x[1] * y[1];
        imag += x[0] * y[1] + x[1] * y[0];
    }
    out[0] = real, out[1] = imag;
}

void NDX_EXPORT(ndx_product)(const ndx_product *p) {
    for (int64_t t = 0; t < p->count; t++) {
        for (int64_t i = 0; i < p->m; i++) {
            const char *row = p->a.data + t * p->a.step + i * p->a.row_stride;
            elem *out = (elem *)(p->c.data + t * p->c.step + i * p->c.row_stride);
            for (int64_t j = 0; j < p->n; j++)
                dot(p, row, p->b.data + t * p->b.step + j * p->b.column_stride, out + 2 * j);
        }
    }
}
