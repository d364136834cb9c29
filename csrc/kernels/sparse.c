/* The kernels of kernels/sparse.h. They wait on memory and on mispredicted ends of rows, not on arithmetic.
 * Real floats have vector loops; integers and complex numbers go one at a time. */
// variants: u64 f32 f64 c64 c128
#include "kernels/sparse.h"
#include "kernels/vec.h"

#if defined(NDX_TYPE_c64) || defined(NDX_TYPE_c128)
typedef NDX_ELEM _Complex number;

/* As in dense products. C's own operator would recover an infinity from two NaNs. */
NDX_INLINE number times(number x, number y) {
    return __builtin_complex(__real__ x * __real__ y - __imag__ x * __imag__ y,
                             __real__ x * __imag__ y + __imag__ x * __real__ y);
}
#else
typedef elem number;

NDX_INLINE number times(number x, number y) { return x * y; }
#endif

#if defined(NDX_TYPE_f32) || defined(NDX_TYPE_f64)
#define VECTORS
#endif

enum { AHEAD = 16, LINE = 64 / sizeof(number) }; /* entries to prefetch: benchmarks/sparse_arrays.py */

/* Asks for up to `count` numbers of the row of `right` that an entry a little further on will need. */
NDX_INLINE void fetch_ahead(const ndx_sparse_product *p, const number *right, int64_t entry, int64_t end,
                            int64_t count) {
    const number *row = right + ndx_column(&p->pattern, ndx_min(entry + AHEAD, end - 1)) * p->width;
    UNROLLED
    for (int64_t k = 0; k < count; k += LINE) __builtin_prefetch(row + k);
}

/* The processor's own prefetcher falls behind on a stream that is read between scattered loads. */
NDX_INLINE void fetch_stream(const void *item) { __builtin_prefetch((const void *)((uintptr_t)item + 1024)); }

#ifdef VECTORS
NDX_INLINE elem sum_lanes(vec x) {
    typedef elem quarter __attribute__((vector_size(16)));
    quarter parts[NDX_VEC_BYTES / 16];
    memcpy(parts, &x, sizeof x);
    UNROLLED
    for (int k = 1; k < NDX_VEC_BYTES / 16; k++) parts[0] += parts[k];
#if NDX_ELEM_BYTES == 4
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
#else
    return parts[0][0] + parts[0][1];
#endif
}
#endif

NDX_INLINE number dot(const number *x, const number *y, int64_t width) {
    number sum = 0;
    int64_t k = 0;
#ifdef VECTORS
    vec sums = {0};
    for (; k + LANES <= width; k += LANES) sums += load(x + k) * load(y + k);
    if (k) sum = sum_lanes(sums);
#endif
    for (; k < width; k++) sum += times(x[k], y[k]);
    return sum;
}

NDX_INLINE void add_multiple(number *out, number factor, const number *x, int64_t width) {
    int64_t k = 0;
#ifdef VECTORS
    for (; k + LANES <= width; k += LANES) store(out + k, load(out + k) + factor * load(x + k));
#endif
    for (; k < width; k++) out[k] += times(factor, x[k]);
}

static void add(void *row, const void *carry, int64_t width) {
    for (int64_t k = 0; k < width; k++) ((number *)row)[k] += ((const number *)carry)[k];
}

NDX_INLINE int64_t row_end(const ndx_sparse_product *p, int64_t row, ndx_path_point to) {
    return row < to.row ? p->pattern.pointers[row + 1] : to.entry;
}

/* ---- To the values, and to the right ---- */

NDX_INLINE void sample_at(const ndx_sparse_product p, ndx_path_point from, ndx_path_point to, int64_t width) {
    const number *left = p.left, *right = p.right;
    for (int64_t row = from.row, entry = from.entry; entry < to.entry; row++)
        for (int64_t end = row_end(&p, row, to); entry < end; entry++) {
            fetch_ahead(&p, right, entry, to.entry, ndx_min(width, 4 * LINE));
            ((number *)p.values)[entry] =
                dot(left + row * width, right + ndx_column(&p.pattern, entry) * width, width);
        }
}

static void sample(const ndx_sparse_product *p, ndx_path_point from, ndx_path_point to) {
    if (p->width == 1)
        sample_at(*p, from, to, 1);
    else
        sample_at(*p, from, to, p->width);
}

static void distribute_vector(const ndx_sparse_product p, ndx_path_point from, ndx_path_point to) {
    const number *values = p.values;
    const int32_t *columns = p.pattern.columns;
    number *right = p.right;
    for (int64_t row = from.row, entry = from.entry; entry < to.entry; row++) {
        const number factor = ((const number *)p.left)[row];
        fetch_stream(values + entry), fetch_stream(columns + entry);
        for (int64_t end = row_end(&p, row, to); entry < end; entry++)
            right[columns[entry]] += times(values[entry], factor);
    }
}

static void distribute(const ndx_sparse_product *product, ndx_path_point from, ndx_path_point to,
                       int64_t first, int64_t count) {
    const ndx_sparse_product p = *product;
    if (p.width == 1 && count == p.columns && !p.pattern.wide) {
        distribute_vector(p, from, to);
        return;
    }
    const number *values = p.values, *left = p.left;
    number *right = p.right;
    for (int64_t row = from.row, entry = from.entry; entry < to.entry; row++)
        for (int64_t end = row_end(&p, row, to); entry < end; entry++) {
            /* A row in another thread's band must stay in that thread's cache. */
            if ((uint64_t)(ndx_column(&p.pattern, ndx_min(entry + AHEAD, to.entry - 1)) - first) <
                (uint64_t)count)
                fetch_ahead(&p, right, entry, to.entry, ndx_min(p.width, 4 * LINE));
            const int64_t column = ndx_column(&p.pattern, entry);
            if ((uint64_t)(column - first) < (uint64_t)count)
                add_multiple(right + column * p.width, values[entry], left + row * p.width, p.width);
        }
}

/* ---- To the left ---- */

#ifdef VECTORS
/* Four numbers, on any instruction set: most rows are short, and wider steps only load what is masked. */
typedef elem quad __attribute__((vector_size(4 * NDX_ELEM_BYTES)));
typedef __typeof__((quad){0} < (quad){0}) quad_mask;

NDX_INLINE quad four_products(const elem *values, const int32_t *columns, const elem *right) {
    quad factors;
    memcpy(&factors, values, sizeof factors);
    return factors * (quad){right[columns[0]], right[columns[1]], right[columns[2]], right[columns[3]]};
}

/* A row times a vector. Its last step reads on into the next rows, if there are any, and masks them out. */
NDX_INLINE elem row_dot(const ndx_sparse_product *p, int64_t entry, int64_t end, int64_t entries) {
    static const int32_t masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const elem *values = p->values, *right = p->right;
    const int32_t *columns = p->pattern.columns;
    quad sum = {0}, last = {0};
    for (; entry + 4 < end; entry += 4) {
        fetch_stream(values + entry), fetch_stream(columns + entry);
        sum += four_products(values + entry, columns + entry, right);
    }
    if (NDX_LIKELY(entry + 4 <= entries)) {
        quad_mask keep;
        memcpy(&keep, masks + 8 - (end - entry) * (NDX_ELEM_BYTES / 4), sizeof keep);
        last = (quad)((quad_mask)four_products(values + entry, columns + entry, right) & keep);
    } else {
        elem few[4] = {0};
        for (int k = 0; k < 3 && entry + k < end; k++) few[k] = values[entry + k] * right[columns[entry + k]];
        memcpy(&last, few, sizeof last);
    }
    sum += last;
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

static void collect_vector(const ndx_sparse_product p, ndx_path_point from, ndx_path_point to, elem *carry) {
    const int64_t *pointers = p.pattern.pointers, entries = pointers[p.pattern.rows];
    int64_t entry = from.entry;
    for (int64_t row = from.row; row < to.row; row++) {
        const int64_t end = pointers[row + 1];
        ((elem *)p.left)[row] = row_dot(&p, entry, end, entries);
        entry = end;
    }
    *carry = row_dot(&p, entry, to.entry, entries);
}

/* `vectors` whole vectors of a row of the result, from column `k` on, summed in registers. */
NDX_INLINE void collect_block(const ndx_sparse_product *p, int64_t entry, int64_t end, int64_t last,
                              int64_t k, int vectors, elem *out) {
    const elem *values = p->values, *right = (const elem *)p->right + k;
    vec sums[8];
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[v] = (vec){0};
    for (; entry < end; entry++) {
        fetch_ahead(p, right, entry, last, vectors * LANES);
        const elem *x = right + ndx_column(&p->pattern, entry) * p->width;
        UNROLLED
        for (int v = 0; v < vectors; v++) sums[v] += values[entry] * load(x + v * LANES);
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) store(out + k + v * LANES, sums[v]);
}

/* A row narrower than a vector is read along with what follows it, unless that would pass the end. */
NDX_INLINE void collect_narrow(const ndx_sparse_product *p, int64_t entry, int64_t end, int64_t last,
                               elem *out) {
    const elem *values = p->values, *right = p->right;
    vec sum = {0};
    for (; entry < end; entry++) {
        fetch_ahead(p, right, entry, last, 1);
        const int64_t offset = ndx_column(&p->pattern, entry) * p->width;
        if (NDX_LIKELY(offset + LANES <= p->columns * p->width)) {
            sum += values[entry] * load(right + offset);
        } else {
            elem padded[LANES] = {0};
            memcpy(padded, right + offset, (size_t)p->width * sizeof(elem));
            sum += values[entry] * load(padded);
        }
    }
    elem lanes[LANES];
    store(lanes, sum);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        if (k < p->width) out[k] = lanes[k];
}

NDX_INLINE void collect_row(const ndx_sparse_product *p, int64_t entry, int64_t end, int64_t last,
                            elem *out) {
    const int64_t width = p->width;
    if (width < LANES) {
        collect_narrow(p, entry, end, last, out);
        return;
    }
    int64_t k = 0;
    for (; k + 8 * LANES <= width; k += 8 * LANES) collect_block(p, entry, end, last, k, 8, out);
    for (; k + 4 * LANES <= width; k += 4 * LANES) collect_block(p, entry, end, last, k, 4, out);
    for (; k + 2 * LANES <= width; k += 2 * LANES) collect_block(p, entry, end, last, k, 2, out);
    for (; k < width; k += LANES) /* the last one overlaps the one before */
        collect_block(p, entry, end, last, ndx_min(k, width - LANES), 1, out);
}
#else
NDX_INLINE void collect_row(const ndx_sparse_product *p, int64_t entry, int64_t end, int64_t last,
                            number *out) {
    const number *values = p->values, *right = p->right;
    for (int64_t k = 0; k < p->width; k++) {
        number sum = 0;
        for (int64_t e = entry; e < end; e++) {
            if (k == 0) fetch_ahead(p, right, e, last, 1);
            sum += times(values[e], right[ndx_column(&p->pattern, e) * p->width + k]);
        }
        out[k] = sum;
    }
}
#endif

static void collect(const ndx_sparse_product *product, ndx_path_point from, ndx_path_point to, void *carry) {
    const ndx_sparse_product p = *product;
#ifdef VECTORS
    if (p.width == 1 && !p.pattern.wide) {
        collect_vector(p, from, to, carry);
        return;
    }
#endif
    for (int64_t row = from.row, entry = from.entry; row <= to.row; row++) {
        const int64_t end = row_end(&p, row, to);
        collect_row(&p, entry, end, to.entry, row < to.row ? (number *)p.left + row * p.width : carry);
        entry = end;
    }
}

const ndx_sparse_kernels NDX_EXPORT(ndx_sparse) = {sample, collect, distribute, add};
