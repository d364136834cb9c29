/* A complex number in each lane, and the shuffles that bring such numbers to and from memory. */
#ifndef NDX_KERNELS_FFT_POINTS_H
#define NDX_KERNELS_FFT_POINTS_H

#include "kernels/vec_float.h"

typedef struct {
    vec re, im;
} point;

NDX_INLINE point plus(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
NDX_INLINE point minus(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
/* a + i b, and a - i b. */
NDX_INLINE point plus_i(point a, point b) { return (point){a.re - b.im, a.im + b.re}; }
NDX_INLINE point minus_i(point a, point b) { return (point){a.re + b.im, a.im - b.re}; }
NDX_INLINE point scaled(point a, vec by) { return (point){a.re * by, a.im * by}; }
NDX_INLINE point swapped(point a, bool swap) { return swap ? (point){a.im, a.re} : a; }
/* A zero imaginary part comes out positive, as it does from a complex transform. */
NDX_INLINE point conjugate(point a) { return (point){a.re, 0 - a.im}; }

NDX_INLINE point times(point a, point b) {
    return (point){neg_mul_add(a.im, b.im, a.re * b.re), mul_add(a.re, b.im, a.im * b.re)};
}

/* sum + by a. */
NDX_INLINE point add_scaled(point sum, point a, vec by) {
    return (point){mul_add(a.re, by, sum.re), mul_add(a.im, by, sum.im)};
}

/* Entry `index` of a table of complex numbers, in every lane. */
NDX_INLINE point entry(const void *table, int64_t index) {
    const elem *parts = (const elem *)table + 2 * index;
    return (point){splat(parts[0]), splat(parts[1])};
}

/* SHUFFLE(a, b, f, k) has in lane i the element f(i, k) of a and b laid end to end. */
#define INDICES_2(f, k, i) f(i, k), f(i + 1, k)
#define INDICES_4(f, k, i) INDICES_2(f, k, i), INDICES_2(f, k, i + 2)
#define INDICES_8(f, k, i) INDICES_4(f, k, i), INDICES_4(f, k, i + 4)
#define INDICES_16(f, k, i) INDICES_8(f, k, i), INDICES_8(f, k, i + 8)
#if NDX_VEC_BYTES == 16
#define INDICES BY_WIDTH(INDICES_4, INDICES_2)
#elif NDX_VEC_BYTES == 32
#define INDICES BY_WIDTH(INDICES_8, INDICES_4)
#else
#define INDICES BY_WIDTH(INDICES_16, INDICES_8)
#endif
#ifdef __clang__
#define SHUFFLE(a, b, f, k) __builtin_shufflevector(a, b, INDICES(f, k, 0))
#else
#define SHUFFLE(a, b, f, k) __builtin_shuffle(a, b, (words){INDICES(f, k, 0)})
#endif

/* Shuffles are cheapest within 16 bytes, and between whole runs of that many. */
enum { RUN = 16 / NDX_ELEM_BYTES, RUNS = LANES / RUN };

#define BACKWARDS(i, k) (LANES - 1 - (i))
#define ALTERNATE(i, k) (2 * (i) + (k))
#define ZIP(i, k) ((i) % 2 * LANES + (k) * LANES / 2 + (i) / 2)
#define ZIP_IN_RUNS(i, k) ((i) % 2 * LANES + (i) / RUN * RUN + (k) * RUN / 2 + (i) % RUN / 2)
#define ALTERNATE_RUNS(i, k) ((2 * ((i) / RUN) + (k)) * RUN + (i) % RUN)

NDX_INLINE point reversed(point a) {
    return (point){SHUFFLE(a.re, a.re, BACKWARDS, 0), SHUFFLE(a.im, a.im, BACKWARDS, 0)};
}

/* LANES neighbouring complex numbers. */
NDX_INLINE point load_points(const void *from) {
    vec a = load(from), b = load((const elem *)from + LANES);
    return (point){SHUFFLE(a, b, ALTERNATE, 0), SHUFFLE(a, b, ALTERNATE, 1)};
}

NDX_INLINE void store_points(void *to, point a) {
    store(to, SHUFFLE(a.re, a.im, ZIP, 0));
    store((elem *)to + LANES, SHUFFLE(a.re, a.im, ZIP, 1));
}

NDX_INLINE void store_first(void *to, point a) {
    elem *parts = to;
    parts[0] = a.re[0], parts[1] = a.im[0];
}

/* Transposes a square of LANES vectors: first each square of runs, then the runs themselves. */
NDX_INLINE void transpose(vec *v) {
    vec t[LANES];
    UNROLLED for (int round = 0; round < BY_WIDTH(2, 1); round++) {
        UNROLLED for (int i = 0; i < LANES; i += 2) {
            int from = i / RUN * RUN + i % RUN / 2;
            t[i] = SHUFFLE(v[from], v[from + RUN / 2], ZIP_IN_RUNS, 0);
            t[i + 1] = SHUFFLE(v[from], v[from + RUN / 2], ZIP_IN_RUNS, 1);
        }
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = t[i];
    }
    UNROLLED for (int round = 0; round < RUNS / 2; round++) {
        UNROLLED for (int i = 0; i < LANES / 2; i++) {
            int from = i / RUN * 2 * RUN + i % RUN;
            t[i] = SHUFFLE(v[from], v[from + RUN], ALTERNATE_RUNS, 0);
            t[i + LANES / 2] = SHUFFLE(v[from], v[from + RUN], ALTERNATE_RUNS, 1);
        }
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = t[i];
    }
}

#endif
