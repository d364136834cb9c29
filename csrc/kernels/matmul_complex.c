/* Complex matrix products, an element at a time. All but the tiniest go to BLAS instead. */
// variants: c64 c128
#include "kernels/matmul.h"
#include "kernels/vec.h"

static void dot(const ndx_product *p, const char *row, const char *column, elem *out) {
    elem real = 0, imag = 0;
    for (int64_t l = 0; l < p->k; l++) {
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
