/* The vectorised quicksort of kernels/sort.h. */
// variants: i32 i64
#include "kernels/sort.h"

#include "kernels/vec.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define KEY_MAX (NDX_ELEM_BYTES == 4 ? INT32_MAX : INT64_MAX)

/* Compilers expand a memcpy of bounded length to a string instruction, which is slow to start. */
NDX_INLINE void copy_keys(elem *to, const elem *from, int64_t n) {
    __asm__("" : "+r"(n));
    memcpy(to, from, n * sizeof(elem));
}

/* ---- Sorting networks ---- */

#if NDX_VEC_BYTES / NDX_ELEM_BYTES == 2
#define EACH_LANE(f, k) f(0, k), f(1, k)
#elif NDX_VEC_BYTES / NDX_ELEM_BYTES == 4
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k)
#elif NDX_VEC_BYTES / NDX_ELEM_BYTES == 8
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k)
#else
#define EACH_LANE(f, k)                                                                                      \
    f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k), f(8, k), f(9, k), f(10, k),      \
        f(11, k), f(12, k), f(13, k), f(14, k), f(15, k)
#endif

/* Lane i of the result is lane f(i, k) of `a` and `b` laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, f, k) __builtin_shufflevector(a, b, EACH_LANE(f, (k) % LANES))
#else
#define SHUFFLE(a, b, f, k) __builtin_shuffle(a, b, (vec){EACH_LANE(f, (k) % LANES)})
#endif
#define SHUFFLE_BY_BIT(a, b, f, bit)                                                                         \
    ((bit) == 1   ? SHUFFLE(a, b, f, 1)                                                                      \
     : (bit) == 2 ? SHUFFLE(a, b, f, 2)                                                                      \
     : (bit) == 4 ? SHUFFLE(a, b, f, 4)                                                                      \
                  : SHUFFLE(a, b, f, 8))

#define PARTNER(i, bit) ((i) ^ (bit))
#define MIRROR(i, bit) ((i) ^ ((2 * (bit) + LANES - 1) % LANES))
#define SECOND_IF_SET(i, bit) ((i) & (bit) ? (i) + LANES : (i))
#define BOTH_CLEAR(i, bit) ((i) & (bit) ? (i) - (bit) + LANES : (i))
#define BOTH_SET(i, bit) ((i) & (bit) ? (i) + LANES : (i) + (bit))
#define ZIP(i, from) ((from) + (i) / 2 + (i) % 2 * LANES)

NDX_INLINE vec partners(vec x, int bit) { return SHUFFLE_BY_BIT(x, x, PARTNER, bit); }
/* Reverses each group of 2 * bit lanes. */
NDX_INLINE vec mirrored(vec x, int bit) { return SHUFFLE_BY_BIT(x, x, MIRROR, bit); }
NDX_INLINE vec second_if_set(vec a, vec b, int bit) { return SHUFFLE_BY_BIT(a, b, SECOND_IF_SET, bit); }

/* Leaves the lesser of each lane in `a` and the greater in `b`. */
NDX_INLINE void order(vec *a, vec *b) {
#if NDX_VEC_BYTES == 64
    __m512i x = (__m512i)*a, y = (__m512i)*b;
    *a = (vec)(NDX_ELEM_BYTES == 4 ? _mm512_min_epi32(x, y) : _mm512_min_epi64(x, y));
    *b = (vec)(NDX_ELEM_BYTES == 4 ? _mm512_max_epi32(x, y) : _mm512_max_epi64(x, y));
#elif defined __AVX2__ && NDX_ELEM_BYTES == 4
    vec least = (vec)_mm256_min_epi32((__m256i)*a, (__m256i)*b);
    *b = (vec)_mm256_max_epi32((__m256i)*a, (__m256i)*b);
    *a = least;
#else
    vec change = (*a ^ *b) & (vec)(*a > *b);
    *a ^= change;
    *b ^= change;
#endif
}

/* Sorts each lane down 2^depth rows, by Batcher's odd-even merges. */
NDX_INLINE void sort_lanes(vec *v, int depth) {
    UNROLLED for (int level = 0; level < depth; level++) {
        UNROLLED for (int step = level; step >= 0; step--) {
            UNROLLED for (int i = 0; i < 1 << depth; i++) {
                int j = i + (1 << step);
                if ((i >> step & 1) == (step < level) && i >> (level + 1) == j >> (level + 1))
                    order(&v[i], &v[j]);
            }
        }
    }
}

/* A bitonic merge of sorted groups of `bit` lanes in pairs. Keys ascend down a lane, then across lanes. */
NDX_INLINE void merge_lanes(vec *v, int depth, int bit) {
    int rows = 1 << depth;
    UNROLLED for (int i = 0; i < (rows + 1) / 2; i++) {
        vec a = v[i], b = mirrored(v[rows - 1 - i], bit);
        order(&a, &b);
        v[rows - 1 - i] = mirrored(second_if_set(b, a, bit), bit);
        v[i] = second_if_set(a, b, bit);
    }
    UNROLLED for (int power = 2; power >= 0; power--) {
        const int lower = 1 << power;
        if (lower >= bit) continue;
        UNROLLED for (int i = 0; i < rows; i++) {
            vec a = v[i], b = partners(a, lower);
            order(&a, &b);
            v[i] = second_if_set(a, b, lower);
        }
    }
    UNROLLED for (int step = depth - 1; step >= 0; step--) {
        UNROLLED for (int i = 0; i < rows; i++) {
            if (!(i >> step & 1)) order(&v[i], &v[i + (1 << step)]);
        }
    }
}

NDX_INLINE void sort_vectors(vec *v, int depth) {
    sort_lanes(v, depth);
    merge_lanes(v, depth, 1);
    if (LANES > 2) merge_lanes(v, depth, 2);
    if (LANES > 4) merge_lanes(v, depth, 4);
    if (LANES > 8) merge_lanes(v, depth, 8);
}

/* Stores lane after lane. */
NDX_INLINE void store_transposed(elem *keys, vec *v, int depth) {
    int rows = 1 << depth;
    if (rows >= LANES) {
        UNROLLED for (int step = 0; step < __builtin_ctz(LANES); step++) {
            UNROLLED for (int pair = 0; pair < rows / 2; pair++) {
                int bit = 1 << step, i = pair + (pair & -bit); /* the rows whose number lacks that bit */
                vec a = v[i], b = v[i + bit];
                v[i] = SHUFFLE_BY_BIT(a, b, BOTH_CLEAR, bit);
                v[i + bit] = SHUFFLE_BY_BIT(a, b, BOTH_SET, bit);
            }
        }
        UNROLLED for (int i = 0; i < rows; i++) store(keys + i % LANES * rows + i / LANES * LANES, v[i]);
        return;
    }
    UNROLLED for (int step = depth - 1; step >= 0; step--) {
        UNROLLED for (int i = 0; i < rows; i++) {
            if (i >> step & 1) continue;
            vec a = v[i], b = v[i + (1 << step)];
            v[i] = SHUFFLE(a, b, ZIP, 0);
            v[i + (1 << step)] = SHUFFLE(a, b, ZIP, LANES / 2);
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) store(keys + i * LANES, v[i]);
}

enum { LEAF_ROWS = 16, LEAF = LEAF_ROWS * LANES };

NDX_INLINE void network(elem *keys, int depth) {
    vec v[LEAF_ROWS];
    UNROLLED for (int i = 0; i < 1 << depth; i++) v[i] = load(keys + i * LANES);
    sort_vectors(v, depth);
    store_transposed(keys, v, depth);
}

/* The least size of a network for n <= LEAF keys. */
NDX_INLINE int64_t window_for(int64_t n) { return 1 << (32 - __builtin_clz((n - 1) | (2 * LANES - 1))); }

static void sort_window(elem *keys, int64_t window) {
    switch (window / LANES) {
    case 2: network(keys, 1); break;
    case 4: network(keys, 2); break;
    case 8: network(keys, 3); break;
    default: network(keys, 4);
    }
}

/* A network is filled up with the leaf's neighbours in `whole`. They are in order with the leaf already,
 * so each stays in its own segment. Only if there are too few is the leaf copied and padded. */
static void sort_leaf(elem *keys, int64_t start, int64_t n, const ndx_segment *whole) {
    int64_t window = window_for(n);
    if (window <= whole->end - whole->start) {
        sort_window(keys + ndx_min(start, whole->end - window), window);
        return;
    }
    elem padded[LEAF], *leaf = keys + start;
    assert(window >= LANES);
    if (n < LANES) {
        for (int64_t i = 0; i < window; i++) padded[i] = i < n ? leaf[i] : KEY_MAX;
    } else {
        /* A vector that would pass the end is read from further back, and pads the lanes it repeats. */
        for (int64_t i = 0; i < window; i += LANES) {
            int64_t from = ndx_min(i, n - LANES);
            mask repeated = (vec){EACH_LANE(PARTNER, 0)} < (elem)(i - from);
            store(padded + i, pick(repeated, splat(KEY_MAX), load(leaf + from)));
        }
    }
    sort_window(padded, window);
    copy_keys(leaf, padded, n);
}

NDX_INLINE void sort_tiny_rows(elem *keys, int64_t rows, int64_t length, int depth) {
    /* Several vectors of rows are turned at a time, so that no load waits for the stores just before it. */
    enum { BATCH = 64 };
    elem turned[NDX_TINY_ROW][BATCH];
    for (int i = 0; i < 1 << depth; i++)
        for (int row = 0; row < ndx_min(rows, BATCH); row += LANES) store(&turned[i][row], splat(KEY_MAX));
    for (; rows > 0; rows -= BATCH, keys += BATCH * length) {
        int64_t count = ndx_min(rows, BATCH);
        for (int64_t i = 0; i < length; i++)
            for (int64_t row = 0; row < count; row++) turned[i][row] = keys[row * length + i];
        for (int64_t row = 0; row < count; row += LANES) {
            vec v[NDX_TINY_ROW];
            UNROLLED for (int i = 0; i < 1 << depth; i++) v[i] = load(&turned[i][row]);
            sort_lanes(v, depth);
            UNROLLED for (int i = 0; i < 1 << depth; i++) store(&turned[i][row], v[i]);
        }
        for (int64_t i = 0; i < length; i++)
            for (int64_t row = 0; row < count; row++) keys[row * length + i] = turned[i][row];
    }
}

static void sort_tiny(void *keys, int64_t rows, int64_t length) {
    if (length <= 4)
        sort_tiny_rows(keys, rows, length, 2);
    else if (length <= 8)
        sort_tiny_rows(keys, rows, length, 3);
    else
        sort_tiny_rows(keys, rows, length, 4);
}

/* ---- Splitting ---- */

static int64_t split_one_by_one(elem *keys, int64_t n, elem pivot) {
    int64_t lesser = 0;
    for (int64_t i = 0; i < n; i++) {
        elem key = keys[i];
        keys[i] = keys[lesser];
        keys[lesser] = key;
        lesser += key <= pivot;
    }
    return lesser;
}

#ifdef __AVX2__
enum { BLOCK = 2048 / NDX_ELEM_BYTES, SHORT = 4 * BLOCK };

#if NDX_VEC_BYTES == 64
NDX_INLINE uint64_t lanes_above(vec x, vec pivot) {
    if (NDX_ELEM_BYTES == 4) return _mm512_cmpgt_epi32_mask((__m512i)x, (__m512i)pivot);
    return _mm512_cmpgt_epi64_mask((__m512i)x, (__m512i)pivot);
}

NDX_INLINE vec moved_last(vec x, uint64_t lanes) {
    if (NDX_ELEM_BYTES == 8) {
        __m256i from = _mm256_loadu_si256((const __m256i *)ndx_split_order_32[lanes & 255]);
        return (vec)_mm512_permutexvar_epi64(_mm512_cvtepu32_epi64(from), (__m512i)x);
    }
    const __mmask16 set = (__mmask16)lanes, top = (__mmask16)(0xffff0000 >> __builtin_popcountll(lanes));
    return (vec)_mm512_mask_expand_epi32(_mm512_mask_compress_epi32((__m512i)x, (__mmask16)~set, (__m512i)x),
                                         top, _mm512_mask_compress_epi32((__m512i)x, set, (__m512i)x));
}
#else
NDX_INLINE uint64_t lanes_above(vec x, vec pivot) {
    if (NDX_ELEM_BYTES == 4) return (unsigned)_mm256_movemask_ps((__m256)(x > pivot));
    return (unsigned)_mm256_movemask_pd((__m256d)(x > pivot));
}

NDX_INLINE vec moved_last(vec x, uint64_t lanes) {
    const uint32_t *from = NDX_ELEM_BYTES == 4 ? ndx_split_order_32[lanes] : ndx_split_order_64[lanes];
    return (vec)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)load(from));
}
#endif

/* Deals a vector's keys to two piles that grow towards each other. Each needs room for a whole vector. */
NDX_INLINE void deal(vec x, vec pivot, elem **lesser, elem **greater) {
    uint64_t above = lanes_above(x, pivot);
    int64_t count = __builtin_popcountll(above);
    x = moved_last(x, above);
    store(*lesser, x);
    store(*greater - LANES, x);
    *lesser += LANES - count;
    *greater -= count;
}

/* For LANES <= n <= SHORT. The greater keys wait on the stack, so no branch depends on a key. */
static int64_t split_short(elem *keys, int64_t n, vec pivot) {
    elem aside[SHORT + LANES], *end = aside + SHORT + LANES, *lesser = keys, *greater = end;
    int64_t rest = n % LANES;
    vec last = load(keys + n - LANES);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < n - rest; i += LANES)
        deal(load(keys + i), pivot, &lesser, &greater);
    /* The lanes of `last` that were dealt already count as lesser, come first, and are left behind. */
    uint64_t above = lanes_above(last, pivot) >> (LANES - rest) << (LANES - rest);
    store(greater - LANES, moved_last(last, above));
    copy_keys(lesser, greater - rest, end - greater + rest);
    return lesser - keys + rest - __builtin_popcountll(above);
}

/* A block from each end is set aside to make room. The next block is read at the end that has less. */
static int64_t split_long(elem *keys, int64_t n, vec pivot) {
    elem aside[2 * BLOCK], *lesser = keys, *greater = keys + n;
    elem *front = lesser + BLOCK, *back = greater - BLOCK;
    copy_keys(aside, lesser, BLOCK);
    copy_keys(aside + BLOCK, back, BLOCK);
    while (back - front >= BLOCK) {
        if (front - lesser <= greater - back) {
            _Pragma("GCC unroll 4") for (int i = 0; i < BLOCK; i += LANES)
                deal(load(front + i), pivot, &lesser, &greater);
            front += BLOCK;
        } else {
            _Pragma("GCC unroll 4") for (int i = LANES; i <= BLOCK; i += LANES)
                deal(load(back - i), pivot, &lesser, &greater);
            back -= BLOCK;
        }
    }
    memcpy(lesser, aside, (front - lesser) * sizeof(elem));
    memcpy(back, aside + (front - lesser), (greater - back) * sizeof(elem));
    return lesser - keys + split_short(lesser, greater - lesser, pivot);
}
#endif

static int64_t split(void *keys, int64_t n, int64_t pivot) {
#ifdef __AVX2__
    if (n > SHORT) return split_long(keys, n, splat((elem)pivot));
    if (n >= LANES) return split_short(keys, n, splat((elem)pivot));
#endif
    return split_one_by_one(keys, n, (elem)pivot);
}

/* ---- Pivots ---- */

NDX_INLINE elem rough_median(const elem *keys, int64_t n) {
    vec a = load(keys + n / 8), b = load(keys + n / 2), c = load(keys + n - n / 8 - LANES);
    order(&a, &b);
    order(&b, &c);
    order(&a, &b);
    sort_vectors(&b, 0);
    return (b[LANES / 2 - 1] >> 1) + (b[LANES / 2] >> 1) + (b[LANES / 2] & 1);
}

/* Which key of a sorted sample to split at: the middle one, or one just beyond all wanted positions. */
static int64_t aim(const ndx_segment *s, const ndx_wanted *wanted) {
    if (wanted->head >= s->end) return LEAF / 2;
    int64_t from = ndx_ranks_below(wanted, s->start), to = ndx_ranks_below(wanted, s->end);
    int64_t first = s->start < wanted->head ? s->start : wanted->ranks[from];
    int64_t last = ndx_max(wanted->head, from < to ? wanted->ranks[to - 1] : 0);
    int64_t spacing = (s->end - s->start) / LEAF, margin = LEAF / 16;
    return ndx_max(ndx_min(LEAF / 2, (last - s->start) / spacing + margin),
                   ndx_min((first - s->start) / spacing, LEAF - 1) - margin);
}

static elem sampled_key(const elem *keys, int64_t n, int64_t rank) {
    elem sample[LEAF];
    uint64_t spacing = n / LEAF, jitter_range = ndx_min(spacing, UINT32_MAX);
    uint32_t random = (uint32_t)n;
    for (int i = 0; i < LEAF; i++) {
        random = random * 1664525 + 1013904223;
        sample[i] = keys[i * spacing + (random * jitter_range >> 32)];
    }
    sort_window(sample, LEAF);
    return sample[rank];
}

static int64_t choose_pivot(const void *keys, const ndx_segment *s, const ndx_wanted *wanted) {
    const elem *first = (const elem *)keys + s->start;
    int64_t n = s->end - s->start, low = s->bounds.low, high = s->bounds.high;
    if (s->budget <= 0) return low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
    int64_t key = n < 64 * LEAF ? rough_median(first, n) : sampled_key(first, n, aim(s, wanted));
    return ndx_max(low, ndx_min(key, high - 1));
}

/* ---- The sort ---- */

static void sort_segment(void *keys, ndx_segment whole, const ndx_wanted *wanted) {
    /* The longer side waits, so each entry at least halves what is being worked on. */
    ndx_segment waiting[64], s = whole;
    for (int count = 0;;) {
        int64_t n = s.end - s.start;
        if (ndx_segment_needs_work(&s, wanted)) {
            if (n > LEAF) {
                ndx_segment sides[2];
                int64_t pivot = choose_pivot(keys, &s, wanted);
                int64_t lesser = split((elem *)keys + s.start, n, pivot);
                ndx_segment_cut(s, pivot, lesser, sides);
                waiting[count++] = sides[2 * lesser > n ? 0 : 1];
                s = sides[2 * lesser > n ? 1 : 0];
                continue;
            }
            sort_leaf(keys, s.start, n, &whole);
        }
        if (!count) return;
        s = waiting[--count];
    }
}

static bool is_sorted(const void *keys, int64_t n) {
    const elem *x = keys;
    int64_t i = 1;
    while (i < n && x[i - 1] <= x[i]) i++;
    return i >= n;
}

const ndx_sort_kernels NDX_EXPORT(ndx_sort) = {sizeof(elem), sort_segment, sort_tiny,
                                               choose_pivot, split,        is_sorted};
