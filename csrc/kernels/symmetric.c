/* The product of a symmetric matrix and a vector, which reads each element of one triangle once. */
// variants: f64
#include "kernels/symmetric.h"
#include "kernels/vec_float.h"

NDX_INLINE void add_columns(double *y, const double *a, int64_t leading, const double *x, int64_t rows,
                            int count) {
    enum { MOST = 4 };
    vec dots[MOST] = {{0}}, weights[MOST];
    double rest[MOST] = {0};
    UNROLLED for (int j = 0; j < count; j++) {
        weights[j] = splat(x[j]);
        rest[j] += a[j * leading + j] * x[j];
        for (int i = j + 1; i < count; i++)
            y[i] += a[j * leading + i] * x[j], rest[j] += a[j * leading + i] * x[i];
    }
    int64_t i = count;
    for (; i + LANES <= rows; i += LANES) {
        vec sum = load(y + i), along = load(x + i);
        UNROLLED for (int j = 0; j < count; j++) {
            vec column = load(a + j * leading + i);
            sum = mul_add(column, weights[j], sum), dots[j] = mul_add(column, along, dots[j]);
        }
        store(y + i, sum);
    }
    for (; i < rows; i++) {
        UNROLLED for (int j = 0; j < count; j++) y[i] += a[j * leading + i] * x[j],
            rest[j] += a[j * leading + i] * x[i];
    }
    UNROLLED for (int j = 0; j < count; j++) {
        UNROLLED for (int lane = 0; lane < LANES; lane++) rest[j] += dots[j][lane];
        y[j] += rest[j];
    }
}

void NDX_EXPORT(ndx_symmetric)(double *y, const double *a, int64_t leading, const double *x, int64_t rows,
                               int64_t columns) {
    int64_t j = 0;
    for (; j + 4 <= columns; j += 4) add_columns(y + j, a + j * (leading + 1), leading, x + j, rows - j, 4);
    for (; j < columns; j++) add_columns(y + j, a + j * (leading + 1), leading, x + j, rows - j, 1);
}
