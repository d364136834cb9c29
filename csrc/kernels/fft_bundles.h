/* Between lines in memory, of any stride, and the lanes of points, a line to each. Part of fft.c. */
#ifndef NDX_KERNELS_FFT_BUNDLES_H
#define NDX_KERNELS_FFT_BUNDLES_H

#include "kernels/fft.h"
#include "kernels/fft_points.h"

/* Up to LANES lines in memory. Each is a series of numbers, which are the real parts of the points in its
 * lane or, if `paired`, their real and imaginary parts in turn. */
typedef struct {
    char *const *starts;
    int count;
    ndx_fft_line line;
    bool paired, swap;
} bundle;

NDX_INLINE int64_t number_offset(ndx_fft_line line, int64_t number) {
    return line.parts == 1 ? number * line.stride
                           : (number >> 1) * line.stride + (number & 1) * NDX_ELEM_BYTES;
}

NDX_INLINE bool is_dense(ndx_fft_line line) { return line.stride == line.parts * NDX_ELEM_BYTES; }

/* Whether there is a line for each lane, and they are neighbouring columns. */
static bool side_by_side(const bundle *b) {
    if (b->count < LANES) return false;
    for (int lane = 1; lane < LANES; lane++)
        if (b->starts[lane] - b->starts[0] != lane * b->line.parts * NDX_ELEM_BYTES) return false;
    return true;
}

NDX_INLINE vec *slot(point *x, const int32_t *order, bool paired, bool swap, int64_t number) {
    return (vec *)(x + order[number >> paired]) + ((number & paired) ^ swap);
}

NDX_INLINE void gather_as(bool paired, point *x, const int32_t *order, bundle b) {
    int64_t numbers = b.line.points * b.line.parts, done = 0;
    if (side_by_side(&b)) {
        const char *from = b.starts[0];
        for (int64_t k = 0; k < b.line.points; k++, from += b.line.stride) {
            if (b.line.parts == 2)
                x[order[k]] = swapped(load_points(from), b.swap);
            else
                *slot(x, order, paired, b.swap, k) = load(from);
        }
        return;
    }
    if (is_dense(b.line)) {
        const elem *from[LANES];
        assert(b.count > 0);
        for (int lane = 0; lane < LANES; lane++) from[lane] = (elem *)b.starts[lane < b.count ? lane : 0];
        for (; done + LANES <= numbers; done += LANES) {
            vec v[LANES], *to[LANES];
            const int32_t *next = order + (done >> paired);
            UNROLLED for (int i = 0; i < LANES; i++) to[i] = slot(x, next, paired, b.swap, i);
            UNROLLED for (int i = 0; i < LANES; i++) v[i] = load(from[i] + done);
            transpose(v);
            UNROLLED for (int i = 0; i < LANES; i++) * to[i] = v[i];
        }
    }
    for (; done < numbers; done++) {
        elem *to = (elem *)slot(x, order, paired, b.swap, done);
        int64_t offset = number_offset(b.line, done);
        store(to, (vec){0});
        for (int lane = 0; lane < b.count; lane++) to[lane] = *(elem *)(b.starts[lane] + offset);
    }
}

/* Sets x[order[k]] to point k of each line, for k < points. `x` has room for `size`. */
static void gather(point *x, int64_t size, const int32_t *order, int64_t points, const bundle *b) {
    if (b->line.points * b->line.parts < 2 * points) memset(x, 0, size * sizeof *x);
    if (b->paired)
        gather_as(true, x, order, *b);
    else
        gather_as(false, x, order, *b);
}

NDX_INLINE vec number_at(const point *x, bool paired, bool swap, int64_t number) {
    return ((const vec *)x)[(paired ? number : 2 * number) ^ swap];
}

NDX_INLINE void scatter_as(bool paired, bundle b, const point *x, elem scale) {
    int64_t numbers = b.line.points * b.line.parts, done = 0;
    if (side_by_side(&b)) {
        char *to = b.starts[0];
        for (int64_t k = 0; k < b.line.points; k++, to += b.line.stride) {
            if (b.line.parts == 2)
                store_points(to, swapped(scaled(x[k], splat(scale)), b.swap));
            else
                store(to, number_at(x, paired, b.swap, k) * scale);
        }
        return;
    }
    if (is_dense(b.line)) {
        for (; done + LANES <= numbers; done += LANES) {
            vec v[LANES];
            const point *next = x + (done >> paired);
            UNROLLED for (int i = 0; i < LANES; i++) v[i] = number_at(next, paired, b.swap, i);
            transpose(v);
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                if (lane < b.count) store((elem *)b.starts[lane] + done, v[lane] * scale);
            }
        }
    }
    for (; done < numbers; done++) {
        vec v = number_at(x, paired, b.swap, done) * scale;
        int64_t offset = number_offset(b.line, done);
        for (int lane = 0; lane < b.count; lane++) *(elem *)(b.starts[lane] + offset) = v[lane];
    }
}

static void scatter(const bundle *b, const point *x, double scale) {
    if (b->paired)
        scatter_as(true, *b, x, (elem)scale);
    else
        scatter_as(false, *b, x, (elem)scale);
}

#endif
