/* The kernels of fft.h. */
// variants: f32 f64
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

/* ---- Between lines and lanes ---- */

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

/* ---- Real lines ---- */

/* Let Z be the transform of a real line's h pairs and X the line's own, with s = Z[k] + conj(Z[h - k]),
 * d = Z[k] - conj(Z[h - k]) and t = -i w(k, 2 h). Then X[k] = (s + t d) / 2 and X[h - k] = conj(s - t d) / 2.
 * The way back is the same with conj(t); it does not halve, as the inverse has only h terms to add. */
NDX_INLINE void untangle_pair(point *low, point *high, point t, bool inverse) {
    point a = *low, b = *high;
    if (inverse)
        t.im = -t.im;
    else
        a = scaled(a, splat(0.5)), b = scaled(b, splat(0.5));
    point s = {a.re + b.re, a.im - b.im}, td = times((point){a.re - b.re, a.im + b.im}, t);
    *low = plus(s, td), *high = (point){s.re - td.re, td.im - s.im};
}

/* The same for k = 0. Both ends of X are real, and Z has no point h. */
NDX_INLINE void untangle_ends(point *low, point *high, bool inverse) {
    vec a = low->re, b = inverse ? high->re : low->im;
    if (inverse)
        *low = (point){a + b, a - b};
    else
        *low = (point){a + b, {0}}, *high = (point){a - b, {0}};
}

static void real_forward(const ndx_fft_task *task, const ndx_fft_stages *plan, point *x) {
    int64_t n = task->n, h = n / 2;
    transform(plan, x, !task->halves);
    if (task->halves) {
        untangle_ends(x, x + h, false);
        for (int64_t k = 1; k <= h / 2; k++) untangle_pair(x + k, x + h - k, entry(task->halves, k), false);
    }
    for (int64_t k = h + 1; k < task->to.points; k++) x[k] = conjugate(x[n - k]);
}

/* Leaves the pairs of the real line with their parts exchanged. */
static void even_inverse(const ndx_fft_task *task, const ndx_fft_stages *plan, point *x) {
    const int32_t *order = plan->order;
    int64_t h = plan->n;
    untangle_ends(x, x + h, true);
    x[0] = swapped(x[0], true);
    for (int64_t k = 1; k <= h / 2; k++) {
        point low = x[order[k]], high = x[order[h - k]];
        untangle_pair(&low, &high, entry(task->halves, k), true);
        x[order[k]] = swapped(low, true), x[order[h - k]] = swapped(high, true);
    }
    transform(plan, x, false);
}

/* re - im of a real line's transform is its Hartley transform, which is real and is its own inverse. */
NDX_INLINE void to_hartley(point *low, point *high) {
    point a = *low;
    *low = (point){a.re - a.im, {0}}, *high = (point){a.re + a.im, {0}};
}

static void odd_inverse(const ndx_fft_stages *plan, point *x) {
    int64_t n = plan->n;
    x[0].im = (vec){0};
    for (int64_t k = 1; k <= n / 2; k++) to_hartley(x + plan->order[k], x + plan->order[n - k]);
    transform(plan, x, true);
    for (int64_t k = 1; k <= n / 2; k++) to_hartley(x + k, x + n - k);
}

/* ---- A line in each lane ---- */

static void batch(const ndx_fft_task *task, const ndx_fft_stages *plan, char *const *from, char *const *to,
                  int count, void *work) {
    bool real_in = task->from.parts == 1, real_out = task->to.parts == 1, even = task->halves;
    bundle in = {from, count, task->from, .paired = !real_in || even, .swap = task->inverse && !real_out};
    bundle out = {to, count, task->to, .paired = !real_out || even};
    out.swap = task->inverse && out.paired;

    gather(work, plan->n + 1, plan->order, real_out ? task->n / 2 + 1 : plan->n, &in);
    if (real_in)
        real_forward(task, plan, work);
    else if (!real_out)
        transform(plan, work, false);
    else if (even)
        even_inverse(task, plan, work);
    else
        odd_inverse(plan, work);
    scatter(&out, work, task->scale);
}

/* ---- One line as a matrix ---- */

/* Leaves `middle` as [blocks of rows][columns] points, with a row in each lane. */
static void columns(const ndx_fft_matrix *matrix, void *middle, char *from, bool inverse, int64_t block,
                    void *work) {
    int64_t width = matrix->across->n, height = matrix->down->n;
    int parts = matrix->real ? 1 : 2, count = (int)ndx_min(LANES, width - block * LANES);
    char *starts[LANES];
    for (int lane = 0; lane < count; lane++)
        starts[lane] = from + (block * LANES + lane) * parts * NDX_ELEM_BYTES;
    bundle in = {starts, count, {height, width * parts * NDX_ELEM_BYTES, parts}, !matrix->real, inverse};
    point *x = work;
    gather(x, height, matrix->down->order, height, &in);
    transform(matrix->down, x, matrix->real);

    const elem *fine = matrix->fine, *coarse = (const elem *)matrix->coarse + 2 * block * height;
    height = ndx_fft_needed_rows(matrix);
    for (int64_t row = 1; row < height; row++) {
        point twiddle = {load(fine + 2 * row * LANES), load(fine + (2 * row + 1) * LANES)};
        x[row] = times(x[row], times(twiddle, entry(coarse, row)));
    }
    for (int64_t row = height; row % LANES; row++) x[row] = (point){{0}, {0}};

    point *to = (point *)middle + block * LANES;
    for (int64_t row = 0; row < height; row += LANES, to += width) {
        for (int part = 0; part < 2; part++) {
            vec v[LANES];
            UNROLLED for (int i = 0; i < LANES; i++) v[i] = ((vec *)&x[row + i])[part];
            transpose(v);
            UNROLLED for (int i = 0; i < LANES; i++) {
                if (i < count) ((vec *)&to[i])[part] = v[i];
            }
        }
    }
}

/* The transformed rows are the columns of the result. */
static void rows(const ndx_fft_matrix *matrix, char *to, const void *middle, bool inverse, double scale,
                 int64_t block, void *work) {
    int64_t height = matrix->down->n, width = matrix->across->n;
    const int32_t *order = matrix->across->order;
    const point *from = (const point *)middle + block * width;
    point *x = work;
    for (int64_t k = 0; k < width; k++) x[order[k]].re = from[k].re, x[order[k]].im = from[k].im;
    transform(matrix->across, x, false);

    enum { ITEMSIZE = 2 * NDX_ELEM_BYTES };
    char *starts[LANES];
    int count = (int)ndx_min(LANES, ndx_fft_needed_rows(matrix) - block * LANES);
    bundle out = {starts, count, {width, height * ITEMSIZE, 2}, .paired = true, .swap = inverse};
    if (matrix->real) {
        /* The second half of column r, reflected, is the first half of column height - r. That of column 0 is
         * its own first half, which is then written over it. */
        point *second = x + width / 2 + 1;
        out.line = (ndx_fft_line){width / 2, -height * ITEMSIZE, 2};
        for (int64_t k = 0; k < width / 2; k++) second[k] = conjugate(second[k]);
        for (int lane = 0; lane < count; lane++)
            starts[lane] = to + (width / 2 * height - block * LANES - lane) * ITEMSIZE;
        scatter(&out, second, scale);
        out.line = (ndx_fft_line){width / 2 + 1, height * ITEMSIZE, 2};
    }
    for (int lane = 0; lane < count; lane++) starts[lane] = to + (block * LANES + lane) * ITEMSIZE;
    scatter(&out, x, scale);
}

/* ---- Along one line. What is left after whole vectors goes through the same formula, a point at a time.
 * ---- */

static void untangle(const ndx_fft_task *task, void *to, const void *from, int64_t begin, int64_t end) {
    const elem *in = from, *halves = task->halves;
    elem *out = to;
    int64_t h = task->n / 2, k = begin;
    bool inverse = task->inverse;
    if (k == 0) {
        point low = entry(in, 0), high = entry(in, inverse ? h : 0);
        untangle_ends(&low, &high, inverse);
        store_first(out, low);
        if (!inverse) store_first(out + 2 * h, high);
        k++;
    }
    for (; k + LANES <= end; k += LANES) {
        int64_t mirror = h - k - (LANES - 1);
        point low = load_points(in + 2 * k), high = reversed(load_points(in + 2 * mirror));
        untangle_pair(&low, &high, load_points(halves + 2 * k), inverse);
        store_points(out + 2 * k, low), store_points(out + 2 * mirror, reversed(high));
    }
    for (; k < end; k++) {
        point low = entry(in, k), high = entry(in, h - k);
        untangle_pair(&low, &high, entry(halves, k), inverse);
        store_first(out + 2 * k, low), store_first(out + 2 * (h - k), high);
    }
}

static void multiply(void *to, bool swap_to, const void *from, bool swap_from, const void *factors,
                     double scale, int64_t begin, int64_t end) {
    const elem *in = from, *by = factors;
    elem *out = to;
    vec gain = splat((elem)scale);
    int64_t k = begin;
    for (; k + LANES <= end; k += LANES) {
        point product = times(swapped(load_points(in + 2 * k), swap_from), load_points(by + 2 * k));
        store_points(out + 2 * k, swapped(scaled(product, gain), swap_to));
    }
    for (; k < end; k++) {
        point product = times(swapped(entry(in, k), swap_from), entry(by, k));
        store_first(out + 2 * k, swapped(scaled(product, gain), swap_to));
    }
}

static void reflect(void *line, int64_t n, int64_t begin, int64_t end) {
    elem *x = line;
    int64_t k = ndx_max(begin, 1);
    for (; k + LANES <= end; k += LANES)
        store_points(x + 2 * (n - k - (LANES - 1)), reversed(conjugate(load_points(x + 2 * k))));
    for (; k < end; k++) store_first(x + 2 * (n - k), conjugate(entry(x, k)));
}

static void hartley(void *to, const void *from, int64_t n, int64_t begin, int64_t end) {
    const elem *in = from;
    elem *out = to;
    int64_t k = begin;
    if (k == 0) out[k++] = in[0];
    for (; k + LANES <= end; k += LANES) {
        point low = load_points(in + 2 * k), high;
        to_hartley(&low, &high);
        store(out + k, low.re), store(out + n - k - (LANES - 1), reversed(high).re);
    }
    for (; k < end; k++) out[k] = in[2 * k] - in[2 * k + 1], out[n - k] = in[2 * k] + in[2 * k + 1];
}

static void copy(char *to, const ndx_fft_line *to_line, const char *from, const ndx_fft_line *from_line,
                 int64_t begin, int64_t end) {
    ndx_fft_line out = *to_line, in = *from_line;
    int64_t k = begin, present = ndx_min(end, in.points);
    if (k < present && in.parts == out.parts && is_dense(in) && is_dense(out)) {
        memcpy(to + k * out.stride, from + k * in.stride, (present - k) * in.stride);
        k = present;
    }
    for (; k < present; k++) {
        const elem *source = (const elem *)(from + k * in.stride);
        elem *target = (elem *)(to + k * out.stride);
        target[0] = source[0];
        if (out.parts == 2) target[1] = in.parts == 2 ? source[1] : 0;
    }
    assert(k == end || is_dense(out));
    if (k < end) memset(to + k * out.stride, 0, (end - k) * out.stride);
}

const ndx_fft_kernels NDX_EXPORT(ndx_fft) = {LANES,    batch,   columns, rows, untangle,
                                             multiply, reflect, hartley, copy};
