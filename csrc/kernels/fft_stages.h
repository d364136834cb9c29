/* The transform itself, in place, of an independent series of points in each lane. Part of fft.c. */
#ifndef NDX_KERNELS_FFT_STAGES_H
#define NDX_KERNELS_FFT_STAGES_H

#include "kernels/fft.h"
#include "kernels/fft_points.h"

/* ---- Butterflies: each transforms x[0], x[span], ... in place, after twiddling all but the first. ---- */

NDX_INLINE point input(const point *x, int64_t span, const elem *twiddles, int64_t q) {
    return twiddles ? times(x[q * span], entry(twiddles, q - 1)) : x[q * span];
}

NDX_INLINE void butterfly_2(point *x, int64_t span, const elem *twiddles) {
    point a = x[0], b = input(x, span, twiddles, 1);
    x[0] = plus(a, b), x[span] = minus(a, b);
}

NDX_INLINE void transform_4(point *y, int64_t step, point a, point b, point c, point d) {
    point even_sum = plus(a, c), even_gap = minus(a, c), odd_sum = plus(b, d), odd_gap = minus(b, d);
    y[0] = plus(even_sum, odd_sum), y[2 * step] = minus(even_sum, odd_sum);
    y[step] = minus_i(even_gap, odd_gap), y[3 * step] = plus_i(even_gap, odd_gap);
}

NDX_INLINE void butterfly_4(point *x, int64_t span, const elem *w) {
    transform_4(x, span, x[0], input(x, span, w, 1), input(x, span, w, 2), input(x, span, w, 3));
}

NDX_INLINE void butterfly_8(point *x, int64_t span, const elem *w) {
    point even[4], odd[4];
    transform_4(odd, 1, input(x, span, w, 1), input(x, span, w, 3), input(x, span, w, 5),
                input(x, span, w, 7));
    transform_4(even, 1, x[0], input(x, span, w, 2), input(x, span, w, 4), input(x, span, w, 6));
    /* w(1, 8) is (1 - i) root, and w(3, 8) is -(1 + i) root. */
    vec root = splat((elem)M_SQRT1_2);
    point first = minus_i(odd[1], odd[1]), third = plus_i(odd[3], odd[3]);
    x[0] = plus(even[0], odd[0]), x[4 * span] = minus(even[0], odd[0]);
    x[span] = add_scaled(even[1], first, root), x[5 * span] = add_scaled(even[1], first, -root);
    x[2 * span] = minus_i(even[2], odd[2]), x[6 * span] = plus_i(even[2], odd[2]);
    x[3 * span] = add_scaled(even[3], third, -root), x[7 * span] = add_scaled(even[3], third, root);
}

/* An odd radix: inputs q and radix - q share a cosine and a sine, and so do the outputs. `sums` and `gaps`
 * are room for radix / 2 points each. Unrolling by 3 leaves no loop up to radix 7. */
NDX_INLINE void butterfly_odd(point *x, int64_t span, const elem *twiddles, int radix, const elem *roots,
                              point *sums, point *gaps) {
    point first = x[0], total = first;
#pragma GCC unroll 3
    for (int q = 0; q < radix / 2; q++) {
        point a = input(x, span, twiddles, q + 1), b = input(x, span, twiddles, radix - 1 - q);
        sums[q] = plus(a, b), gaps[q] = minus(a, b);
        total = plus(total, sums[q]);
    }
    x[0] = total;
#pragma GCC unroll 3
    for (int k = 1; k <= radix / 2; k++) {
        point root = entry(roots, k);
        point cosines = add_scaled(first, sums[0], root.re), sines = scaled(gaps[0], root.im);
        int turn = k;
#pragma GCC unroll 2
        for (int q = 1; q < radix / 2; q++) {
            turn += turn + k < radix ? k : k - radix;
            root = entry(roots, turn);
            cosines = add_scaled(cosines, sums[q], root.re), sines = add_scaled(sines, gaps[q], root.im);
        }
        x[k * span] = plus_i(cosines, sines), x[(radix - k) * span] = minus_i(cosines, sines);
    }
}

static void butterfly_prime(point *x, int64_t span, const elem *twiddles, int radix, const elem *roots) {
    point sums[NDX_FFT_MAX_RADIX / 2], gaps[NDX_FFT_MAX_RADIX / 2];
    butterfly_odd(x, span, twiddles, radix, roots, sums, gaps);
}

enum { ANY_PRIME = 0 };

NDX_INLINE void butterfly(int radix, const ndx_fft_stage *stage, point *x, const elem *twiddles) {
    point sums[3], gaps[3];
    switch (radix) {
    case 2: butterfly_2(x, stage->span, twiddles); break;
    case 4: butterfly_4(x, stage->span, twiddles); break;
    case 8: butterfly_8(x, stage->span, twiddles); break;
    case ANY_PRIME: butterfly_prime(x, stage->span, twiddles, (int)stage->radix, stage->roots); break;
    default: butterfly_odd(x, stage->span, twiddles, radix, stage->roots, sums, gaps);
    }
}

/* ---- Stages ---- */

/* The first `needed` butterflies of each transform in `size` points. */
NDX_INLINE void join_by(int radix, ndx_fft_stage stage, point *x, int64_t size, int64_t needed) {
    for (point *end = x + size; x < end; x += stage.span * stage.radix) {
        butterfly(radix, &stage, x, NULL);
        for (int64_t j = 1; j < needed; j++) {
            const elem *twiddles = (const elem *)stage.twiddles + 2 * j * (stage.radix - 1);
            if (!twiddles) __builtin_unreachable();
            butterfly(radix, &stage, x + j, twiddles);
        }
    }
}

/* The transform of real points is its own mirror image, conjugated. So with `real`, a stage reads and makes
 * only the first half of each: it does half the butterflies, and fills the gaps from the second half. */
static void join(const ndx_fft_stage *stage, point *x, int64_t size, bool real) {
    int64_t span = stage->span, whole = span * stage->radix, needed = real ? span / 2 + 1 : span;
    switch (stage->radix) {
    case 2: join_by(2, *stage, x, size, needed); break;
    case 3: join_by(3, *stage, x, size, needed); break;
    case 4: join_by(4, *stage, x, size, needed); break;
    case 5: join_by(5, *stage, x, size, needed); break;
    case 7: join_by(7, *stage, x, size, needed); break;
    case 8: join_by(8, *stage, x, size, needed); break;
    default: join_by(ANY_PRIME, *stage, x, size, needed);
    }
    if (needed == span) return;
    for (point *end = x + size; x < end; x += whole)
        for (int64_t start = 0; start + needed <= whole / 2; start += span)
            for (int64_t k = start + needed; k < start + span; k++) x[k] = conjugate(x[whole - k]);
}

/* Runs the first `count` stages on `size` points, depth first until these fit in the first-level cache. */
static void run_stages(const ndx_fft_stage *stages, int count, point *x, int64_t size, bool real) {
    enum { CACHED_POINTS = 16384 / sizeof(point) };
    int done = 0;
    if (size > CACHED_POINTS) {
        done = count - 1;
        int64_t span = stages[done].span;
        for (int64_t start = 0; start < size; start += span) run_stages(stages, done, x + start, span, real);
    }
    for (; done < count; done++) join(&stages[done], x, size, real);
}

static void transform(const ndx_fft_stages *plan, point *x, bool real) {
    run_stages(plan->stages, plan->count, x, plan->n, real);
}

#endif
