/* Sorting kernels. They know one thing only: signed integer keys of 32 or 64 bits.
 *
 * Every real dtype maps to keys that compare as its values do (keys.c). Keys are sorted by a quicksort
 * whose split and whose leaves, sorting networks, are vectorised (sort.c). A segment carries bounds on its
 * keys. They end the work on a run of equal keys, and once a segment has used up its budget of sampled
 * pivots it is split at the middle of its bounds, which can happen only once for each bit: no input is
 * quadratic. Selection is the same sort, which skips the segments that hold no wanted position.
 *
 * Keys must lie in memory that no other thread writes. No kernel here touches a byte beyond its operands. */
#ifndef NDX_KERNELS_SORT_H
#define NDX_KERNELS_SORT_H

#include "base/cpu.h"
#include "array/dtype.h"

/* The positions that must get the key that a full sort would put there: all below `head`, and `ranks`,
 * which ascend. No key before such a position is greater than the one in it, and none after it is less. */
typedef struct {
    int64_t head;
    const int64_t *ranks;
    int64_t count;
} ndx_wanted;

/* How many of the ranks are below `position`. */
NDX_INLINE int64_t ndx_ranks_below(const ndx_wanted *wanted, int64_t position) {
    int64_t low = 0, high = wanted->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (wanted->ranks[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The least and the greatest that some keys can be. */
typedef struct {
    int64_t low, high;
} ndx_bounds;

/* The keys at positions [start, end). */
typedef struct {
    int64_t start, end;
    ndx_bounds bounds;
    int budget;
} ndx_segment;

NDX_INLINE ndx_segment ndx_segment_of(int64_t start, int64_t end, int key_nbytes) {
    int64_t high = key_nbytes == 4 ? INT32_MAX : INT64_MAX;
    return (ndx_segment){start, end, {-high - 1, high}, 2 * (64 - __builtin_clzll((end - start) | 1))};
}

NDX_INLINE bool ndx_segment_needs_work(const ndx_segment *s, const ndx_wanted *wanted) {
    if (s->end - s->start < 2 || s->bounds.low == s->bounds.high) return false;
    if (s->start < wanted->head) return true;
    int64_t first = ndx_ranks_below(wanted, s->start);
    return first < wanted->count && wanted->ranks[first] < s->end;
}

/* The two sides of a segment whose first `lesser` keys are those up to `pivot`. */
NDX_INLINE void ndx_segment_cut(ndx_segment s, int64_t pivot, int64_t lesser, ndx_segment sides[2]) {
    sides[0] = (ndx_segment){s.start, s.start + lesser, {s.bounds.low, pivot}, s.budget - 1};
    sides[1] = (ndx_segment){s.start + lesser, s.end, {pivot + 1, s.bounds.high}, s.budget - 1};
}

enum { NDX_TINY_ROW = 16, NDX_PIVOT_MIN = 1024 };

typedef struct {
    int key_nbytes;
    void (*sort)(void *keys, ndx_segment segment, const ndx_wanted *wanted);
    /* Sorts rows of at most NDX_TINY_ROW keys that lie end to end, one row to a lane. */
    void (*sort_tiny)(void *keys, int64_t rows, int64_t length);
    /* For a segment that needs work and has NDX_PIVOT_MIN keys: a key in its bounds, but not the highest. */
    int64_t (*pivot)(const void *keys, const ndx_segment *segment, const ndx_wanted *wanted);
    /* Moves the keys up to `pivot` before the others, and counts them. */
    int64_t (*split)(void *keys, int64_t n, int64_t pivot);
    bool (*is_sorted)(const void *keys, int64_t n);
} ndx_sort_kernels;

/* `dtype` is real and no wider than a key. -0.0 has the key of 0.0, and all NaNs have one key, the greatest.
 * `descending` reverses the order of the keys. */
typedef struct {
    /* Returns whether decoding will change some element's bits. */
    bool (*encode)(void *keys, const void *x, int64_t n, ndx_dtype dtype, bool descending);
    /* `out` may be `keys` if their items are as wide. */
    void (*decode)(void *out, const void *keys, int64_t n, ndx_dtype dtype, bool descending);
    /* Gives the zeros and the NaNs in `out`, a permutation of `x`, the bits and the order they have in `x`.
     */
    void (*restore)(void *out, const void *x, int64_t n, ndx_dtype dtype);
    ndx_bounds (*bounds)(const void *keys, int64_t n);
    /* words[i] holds (keys[i] - low) >> drop above `position_bits` bits that hold first + i. */
    void (*pack)(void *words, const void *keys, int64_t n, int64_t low, int drop, int position_bits,
                 int64_t first);
} ndx_key_kernels;

/* For each set of 32-bit or 64-bit lanes in 32 bytes, the order of 32-bit lanes that moves the set last. */
extern uint32_t ndx_split_order_32[256][8], ndx_split_order_64[16][8];

const ndx_sort_kernels *ndx_sort_kernels_for(int key_nbytes);
const ndx_key_kernels *ndx_key_kernels_for(int key_nbytes);

#endif
