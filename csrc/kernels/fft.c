/* The kernels of fft.h: lines go into lanes (fft_bundles.h), are transformed there (fft_stages.h), and come
 * back. */
// variants: f32 f64
#include "kernels/fft.h"
#include "kernels/fft_bundles.h"
#include "kernels/fft_stages.h"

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

/* ---- Along one line: whole vectors, and then the same formula for each point that is left ---- */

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
