#include "engine/program/access.h"

#include "kernels/compress.h"
#include "kernels/kernels.h"

ndx_access ndx_access_make(char *first, int itemsize, int ndim, int64_t *shape, int64_t *strides) {
    ndim = ndx_merge_axes(ndim, shape, 1, &strides);
    if (ndim == 0) {
        shape[0] = 1;
        strides[0] = itemsize;
    }
    return (ndx_access){first, itemsize, ndim ? ndim : 1, shape, strides};
}

/* The bytes that a layout reaches along those of its axes that do not move it by a multiple of `period`. */
static ndx_span span_within(const ndx_access *a, int64_t period) {
    ndx_span span = {0, a->itemsize};
    for (int axis = 0; axis < a->ndim; axis++) {
        int64_t reach = a->strides[axis] % period ? a->strides[axis] * (a->shape[axis] - 1) : 0;
        *(reach < 0 ? &span.low : &span.high) += reach;
    }
    return span;
}

bool ndx_accesses_meet(const ndx_access *a, const ndx_access *b) {
    if (a->ndim == 1 && ndx_access_step(a) == a->itemsize && ndx_access_alike(a, b)) /* with no division */
        return ndx_magnitude((intptr_t)a->first - (intptr_t)b->first) < a->shape[0] * a->itemsize;
    if (!ndx_spans_meet(a->first, span_within(a, INT64_MAX), b->first, span_within(b, INT64_MAX)))
        return false;
    for (int axis = 0; axis < a->ndim; axis++) {
        int64_t period = ndx_magnitude(a->strides[axis]);
        if (!period) continue;
        ndx_span x = span_within(a, period), y = span_within(b, period);
        int64_t gap = ((intptr_t)b->first + y.low - ((intptr_t)a->first + x.low)) % period;
        if (gap < 0) gap += period;
        if (gap >= x.high - x.low && gap + y.high - y.low <= period) return false;
    }
    return true;
}

/* Cuts the range into the largest grids over the last two axes. Only its start takes divisions. */
NDX_INLINE void transfer(const ndx_access *a, int64_t flat, int64_t n, char *dense, bool reading) {
    int last = a->ndim - 1;
    assert(last >= 0 && last < NDX_MAX_NDIM);
    int64_t at[NDX_MAX_NDIM], run = a->shape[last];
    ndx_grid strided = {a->first, last ? a->strides[last - 1] : 0, a->strides[last]};
    for (int axis = last; axis >= 0; axis--) {
        at[axis] = axis ? flat % a->shape[axis] : flat;
        flat = axis ? flat / a->shape[axis] : 0;
        strided.data += at[axis] * a->strides[axis];
    }
    while (n > 0) {
        int64_t columns = ndx_min(run - at[last], n), rows = 1;
        if (last && columns == run) rows = a->shape[last - 1] - at[last - 1];
        if (rows * columns > n) rows = n / run;
        ndx_grid packed = {dense, columns * a->itemsize, a->itemsize};
        ndx_copy_grid(reading ? packed : strided, reading ? strided : packed, rows, columns, a->itemsize);
        dense += rows * packed.row_stride;
        n -= rows * columns;
        if (n == 0 || !last) break;
        strided.data += rows * strided.row_stride - at[last] * strided.column_stride;
        at[last] = 0;
        at[last - 1] += rows;
        for (int axis = last - 1; axis > 0 && at[axis] == a->shape[axis]; axis--) {
            strided.data += a->strides[axis - 1] - at[axis] * a->strides[axis];
            at[axis] = 0;
            at[axis - 1]++;
        }
    }
}

void ndx_access_read(const ndx_access *a, int64_t flat, int64_t n, void *to) {
    transfer(a, flat, n, to, true);
}

void ndx_access_write(const ndx_access *a, int64_t flat, int64_t n, const void *from) {
    transfer(a, flat, n, (char *)from, false);
}

NDX_INLINE const char *item_at(const char *first, uint64_t length, int64_t stride, const int64_t *given) {
    uint64_t position = __atomic_load_n((const uint64_t *)given, __ATOMIC_RELAXED);
    if (NDX_UNLIKELY(position >= length) && (position += length) >= length) position = 0;
    return first + (int64_t)position * stride;
}

NDX_INLINE void look_up(const char *first, uint64_t length, int64_t stride, const int64_t *positions,
                        int64_t n, char *to, const char *ahead, int itemsize) {
    enum { LINE = 8 }; /* positions in a line of the cache */
    int64_t i = 0;
    for (; i + LINE <= n; i += LINE) {
        __builtin_prefetch(
            (const void *)((uintptr_t)(positions + i) +
                           (uintptr_t)n * sizeof *positions)); /* NOLINT(performance-no-int-to-ptr) */
        __builtin_prefetch(
            (const void *)((uintptr_t)ahead +
                           (uintptr_t)i * sizeof *positions)); /* NOLINT(performance-no-int-to-ptr) */
#pragma GCC unroll 8
        for (int64_t k = i; k < i + LINE; k++)
            memcpy(to + k * itemsize, item_at(first, length, stride, positions + k), (size_t)itemsize);
    }
    for (; i < n; i++)
        memcpy(to + i * itemsize, item_at(first, length, stride, positions + i), (size_t)itemsize);
}

NDX_INLINE void look_up_sized(const ndx_access *a, const int64_t *positions, int64_t n, char *to,
                              const char *ahead, int itemsize) {
    if (a->strides[0] == itemsize)
        look_up(a->first, (uint64_t)a->shape[0], itemsize, positions, n, to, ahead, itemsize);
    else
        look_up(a->first, (uint64_t)a->shape[0], a->strides[0], positions, n, to, ahead, itemsize);
}

void ndx_access_look_up(const ndx_access *vector, const int64_t *positions, int64_t n, char *to,
                        const char *ahead) {
    switch (vector->itemsize) {
    case 1: look_up_sized(vector, positions, n, to, ahead, 1); break;
    case 2: look_up_sized(vector, positions, n, to, ahead, 2); break;
    case 4: look_up_sized(vector, positions, n, to, ahead, 4); break;
    case 8: look_up_sized(vector, positions, n, to, ahead, 8); break;
    default: look_up_sized(vector, positions, n, to, ahead, 16);
    }
}

void ndx_access_write_where(const ndx_access *a, int64_t flat, int64_t n, const char *from, int64_t step,
                            const uint8_t *flags) {
    for (int64_t done = 0, left; done < n; done += left) {
        char *to = a->first + ndx_access_locate(a, flat + done, &left);
        left = ndx_min(left, n - done);
        NDX_VARIANT(ndx_compress_any)
            .copy(to, ndx_access_step(a), from + done * step, step, a->itemsize, flags + done, left);
    }
}
