/* Sorting positions, as words: the leading bits of a key, counted from the least key, above a position in
 * the block. No two words are equal, so the sort is stable. Words tie if their leading bits are equal.
 *
 * A key of one digit becomes its word where it lies, and is made again from its element if that word ties. */
#include <math.h>
#include <stdatomic.h>

#include "base/bulk.h"
#include "ops/sort/rows.h"
#include "ops/sort/team.h"

enum { MAX_PARTS = 64, COUNTING_RANGE = 2048, BATCH = 128 };

void ndx_encode_digits(int64_t *keys, int64_t stride, const char *x, int64_t n, ndx_dtype dtype,
                       bool descending) {
    const ndx_key_kernels *kernels = ndx_key_kernels_for(8);
    if (ndx_key_digits(dtype) == 1) {
        kernels->encode(keys, x, n, dtype, descending);
        return;
    }
    int64_t parts[2 * BATCH], nan, flip = -(int64_t)descending;
    ndx_dtype real = ndx_real_dtype(dtype);
    kernels->encode(&nan, real == NDX_F32 ? (void *)&(float){NAN} : &(double){NAN}, 1, real, descending);
    for (; n > 0; n -= BATCH, keys += BATCH, x += BATCH * ndx_itemsize(dtype)) {
        int64_t count = ndx_min(n, BATCH);
        kernels->encode(parts, x, 2 * count, real, descending);
        for (int64_t i = 0; i < count; i++) {
            keys[i] = (2 * (parts[2 * i] == nan) + (parts[2 * i + 1] == nan)) ^ flip;
            keys[stride + i] = parts[2 * i];
            keys[2 * stride + i] = parts[2 * i + 1];
        }
    }
}

NDX_INLINE void gather(char *out, const char *x, int64_t stride, const int64_t *positions, int64_t n,
                       int size) {
    for (int64_t i = 0; i < n; i++) memcpy(out + i * size, x + positions[i] * stride, size);
}

void ndx_gather_items(char *out, const char *x, int64_t stride, const int64_t *positions, int64_t n,
                      int itemsize) {
    switch (itemsize) {
    case 1: gather(out, x, stride, positions, n, 1); break;
    case 2: gather(out, x, stride, positions, n, 2); break;
    case 4: gather(out, x, stride, positions, n, 4); break;
    case 8: gather(out, x, stride, positions, n, 8); break;
    default: gather(out, x, stride, positions, n, 16);
    }
}

typedef struct {
    int64_t start, end;
} run;

typedef struct {
    const ndx_row_sort *sort;
    const ndx_sort_kernels *kernels;
    const ndx_key_kernels *key_kernels;
    ndx_wanted wanted;
    int64_t first_row, size, digits;
    int64_t *keys, *words; /* a digit of every element, then the next digit; a word for each element */
    uint16_t *ranks;       /* of keys that are counted, from the least */
    int position_bits;
    int64_t position_mask;
    int64_t digit; /* the one being packed; after that, the one that breaks ties */
    _Atomic int64_t low, high;
    int drop;
    int64_t parts[MAX_PARTS + 1];
} block;

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }
static uint64_t spread(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

/* How many low bits of the keys do not fit in a word. */
static int bits_to_drop(const block *b, int64_t low, int64_t high) {
    return (int)ndx_max(0, bit_length(spread(low, high)) + b->position_bits - 64);
}

/* ---- Ties ---- */

NDX_INLINE bool tie(const block *b, int64_t word, int64_t other) {
    return !((word ^ other) & ~b->position_mask);
}

/* Brings the words that tie with the one before `start` to the front of [start, end). Returns their end. */
static int64_t pull_ties(const block *b, int64_t *row, int64_t start, int64_t end) {
    return start + b->kernels->split(row + start, end - start, row[start - 1] | b->position_mask);
}

/* Finds the next run of ties in `rest` that holds a wanted position, and moves `rest` past it. Where words
 * are only partitioned, ties lie scattered on both sides of that position, and are first brought to it. */
static bool next_ties(const block *b, int64_t *row, run *rest, run *ties) {
    const ndx_wanted *w = &b->wanted;
    int64_t start = rest->start, end, sorted = ndx_min(w->head, rest->end);
    for (; start < sorted; start = end) {
        for (end = start + 1; end < sorted && tie(b, row[start], row[end]);) end++;
        if (end == sorted && end < rest->end) end = pull_ties(b, row, end, rest->end);
        if (end - start > 1) return *ties = (run){start, end}, rest->start = end, true;
    }
    for (int64_t k = ndx_ranks_below(w, start), last = ndx_ranks_below(w, rest->end); k < last; start = end) {
        int64_t word = row[w->ranks[k]], least = word & ~b->position_mask;
        if (least > INT64_MIN) start += b->kernels->split(row + start, w->ranks[k] - start, least - 1);
        while (k < last && tie(b, word, row[w->ranks[k]])) k++;
        end = pull_ties(b, row, w->ranks[k - 1] + 1, k < last ? w->ranks[k] : rest->end);
        if (end - start > 1) return *ties = (run){start, end}, rest->start = end, true;
    }
    return false;
}

/* A digit of the keys of at most a batch of words. */
static void keys_of(const block *b, int64_t digit, const int64_t *words, int64_t n, int64_t *keys) {
    const ndx_row_sort *s = b->sort;
    for (int64_t i = 0; i < n; i++) keys[i] = words[i] & b->position_mask;
    if (b->keys != b->words) {
        for (int64_t i = 0; i < n; i++) keys[i] = b->keys[digit * b->size + keys[i]];
        return;
    }
    int64_t items[BATCH];
    const int size = ndx_itemsize(s->dtype);
    ndx_gather_items((char *)items, s->x + b->first_row * s->length * size, size, keys, n, size);
    b->key_kernels->encode(keys, items, n, s->dtype, s->descending);
}

/* Packs and sorts a run of ties again, by the first digit from `digit` on in which they differ. Returns the
 * digit that breaks the ties that remain: none, after Ctrl-C. */
static int64_t sort_again(const block *b, int64_t *row, run r, int64_t digit) {
    for (; digit < b->digits; digit++) {
        int64_t keys[BATCH], low = INT64_MAX, high = INT64_MIN;
        for (int64_t at = r.start, n; at < r.end; at += n) {
            if (ndx_job_cancelled_at(at - r.start + BATCH - 1)) return b->digits;
            keys_of(b, digit, row + at, n = ndx_min(BATCH, r.end - at), keys);
            for (int64_t i = 0; i < n; i++) low = ndx_min(low, keys[i]), high = ndx_max(high, keys[i]);
        }
        if (low == high) continue;
        int drop = bits_to_drop(b, low, high);
        for (int64_t at = r.start, n; at < r.end; at += n) {
            if (ndx_job_cancelled_at(at - r.start + BATCH - 1)) return b->digits;
            n = ndx_min(BATCH, r.end - at);
            if (r.end - r.start > BATCH) keys_of(b, digit, row + at, n, keys);
            for (int64_t i = 0; i < n; i++)
                row[at + i] = ((int64_t)(spread(low, keys[i]) >> drop << b->position_bits) |
                               (row[at + i] & b->position_mask)) ^
                              INT64_MIN;
        }
        return ndx_team_sort_part((ndx_team){true, 1}, b->kernels, row, r.start, r.end, &b->wanted)
                   ? digit + !drop
                   : b->digits;
    }
    return digit;
}

/* A run of over half the words is left to the next turn, so the recursion is shallow for any digits. */
static void break_ties(const block *b, int64_t *row, run whole, int64_t digit) {
    while (digit < b->digits) {
        run rest = whole, ties, longest = {0, 0};
        for (int64_t from = rest.start; next_ties(b, row, &rest, &ties); from = rest.start) {
            if (from >> 16 != rest.start >> 16 && ndx_job_cancelled()) return;
            if (2 * (ties.end - ties.start) > whole.end - whole.start)
                longest = ties;
            else
                break_ties(b, row, ties, sort_again(b, row, ties, digit));
        }
        if (!longest.end) return;
        whole = longest;
        digit = sort_again(b, row, whole, digit);
    }
}

static void break_ties_in_row(void *context, int64_t row, int worker) {
    const block *b = context;
    (void)worker;
    break_ties(b, b->words + row * b->sort->length, (run){0, b->sort->length}, b->digit);
}

static void break_ties_in_part(void *context, int64_t part, int worker) {
    const block *b = context;
    (void)worker;
    break_ties(b, b->words, (run){b->parts[part], b->parts[part + 1]}, b->digit);
}

/* Cuts a sorted row into parts that no run of ties crosses. */
static void cut_between_ties(block *b) {
    b->parts[0] = 0;
    for (int part = 1; part <= MAX_PARTS; part++) {
        int64_t low = b->size * part / MAX_PARTS, high = b->size, word = b->words[low - 1];
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            if (tie(b, word, b->words[middle]))
                low = middle + 1;
            else
                high = middle;
        }
        b->parts[part] = low;
    }
}

/* ---- Steps ---- */

static void measure(void *context, int64_t from, int64_t to) {
    block *b = context;
    ndx_bounds found = b->key_kernels->bounds(b->keys + b->digit * b->size + from, to - from);
    int64_t low = b->low, high = b->high;
    while (found.low < low && !atomic_compare_exchange_weak(&b->low, &low, found.low)) continue;
    while (found.high > high && !atomic_compare_exchange_weak(&b->high, &high, found.high)) continue;
}

static void encode_and_measure(void *context, int64_t from, int64_t to) {
    block *b = context;
    const ndx_row_sort *s = b->sort;
    for (int64_t field = 0; field < s->fields; field++)
        ndx_encode_digits(b->keys + field * ndx_key_digits(s->dtype) * b->size + from, b->size,
                          s->x + ((b->first_row + field) * s->length + from) * ndx_itemsize(s->dtype),
                          to - from, s->dtype, s->descending);
    measure(b, from, to);
}

static void pack(void *context, int64_t from, int64_t to) {
    const block *b = context;
    b->key_kernels->pack(b->words + from, b->keys + b->digit * b->size + from, to - from, b->low, b->drop,
                         b->position_bits, from);
}

/* Keys of a small range are counted instead. The words are then bare positions. */
static void count_row(void *context, int64_t row, int worker) {
    const block *b = context;
    (void)worker;
    const int64_t *keys = b->keys + b->digit * b->size;
    int64_t low = b->low, range = b->high - low + 1, start = row * b->sort->length,
            end = start + b->sort->length;
    int64_t next[COUNTING_RANGE], *words = b->words;
    uint16_t *ranks = b->ranks;
    memset(next, 0, range * sizeof *next);
    for (int64_t i = start; i < end; i++) {
        if (ndx_job_cancelled_at(i)) return;
        next[ranks[i] = (uint16_t)(keys[i] - low)]++;
    }
    for (int64_t key = 0, before = start; key < range; key++) {
        int64_t count = next[key];
        next[key] = before, before += count;
    }
    for (int64_t i = start; i < end && !ndx_job_cancelled_at(i); i++) words[next[ranks[i]]++] = i;
}

/* Writes the results for [from, to) of the kept words. */
static void unpack(void *context, int64_t from, int64_t to) {
    const block *b = context;
    const ndx_row_sort *s = b->sort;
    int64_t size = ndx_itemsize(s->dtype), mask = b->position_mask, before = b->first_row * s->kept;
    for (int64_t row = from / s->kept, count; from < to; row++, from += count) {
        count = ndx_min(to, (row + 1) * s->kept) - from;
        int64_t start = row * s->length, *words = b->words + start + from - row * s->kept;
        int64_t *positions = s->positions ? s->positions + before + from : words;
        for (int64_t i = 0; i < count; i++) positions[i] = (words[i] & mask) - start;
        if (s->values)
            ndx_gather_items(s->values + (before + from) * size,
                             s->x + (b->first_row * s->length + start) * size, size, positions, count,
                             (int)size);
    }
}

static bool sort_words(block *b, ndx_team team, int64_t rows) {
    int64_t length = b->sort->length;
    bool full = b->wanted.head >= length;
    if (full && b->digit == b->digits - 1 &&
        spread(b->low, b->high) < (uint64_t)ndx_min(COUNTING_RANGE, 2 * length))
        return (team.alone || ndx_parallel_touch(b->words, b->size * (int64_t)sizeof *b->words)) &&
               ndx_team_run(team, count_row, b, rows, 3 * b->size);
    b->drop = bits_to_drop(b, b->low, b->high);
    if (!ndx_team_each(team, pack, b, b->size, 1) ||
        !ndx_team_sort(team, b->kernels, b->words, rows, length, &b->wanted))
        return false;
    b->digit += !b->drop;
    if (b->digit == b->digits) return true;
    if (team.alone || !full) return ndx_team_run(team, break_ties_in_row, b, rows, b->size);
    cut_between_ties(b);
    return ndx_team_run(team, break_ties_in_part, b, MAX_PARTS, 2 * b->size);
}

static int64_t digits_of(const ndx_row_sort *s) { return s->fields * ndx_key_digits(s->dtype); }
static int64_t keys_apart(const ndx_row_sort *s) { return digits_of(s) == 1 ? 0 : digits_of(s); }
static bool has_room_for_words(const ndx_row_sort *s) { return s->positions && s->kept == s->length; }

static bool sort_block(void *context, ndx_team team, int64_t first, int64_t rows, void *scratch) {
    const ndx_row_sort *s = context;
    block b = {s,
               ndx_sort_kernels_for(8),
               ndx_key_kernels_for(8),
               s->wanted,
               first,
               rows * s->length,
               digits_of(s),
               .low = INT64_MAX,
               .high = INT64_MIN};
    if (s->length <= NDX_TINY_ROW) b.wanted = (ndx_wanted){.head = s->length};
    b.words = has_room_for_words(s) ? s->positions + first * s->length : scratch;
    int64_t *rest = (int64_t *)scratch + (has_room_for_words(s) ? 0 : b.size);
    b.keys = b.digits == 1 ? b.words : rest;
    b.ranks = (uint16_t *)(rest + keys_apart(s) * b.size);
    b.position_bits = bit_length(b.size - 1);
    b.position_mask = ((int64_t)1 << b.position_bits) - 1;
    if (!ndx_team_each(team, encode_and_measure, &b, b.size, b.digits)) return false;
    while (b.low == b.high && b.digit + 1 < b.digits) {
        b.digit++;
        b.low = INT64_MAX;
        b.high = INT64_MIN;
        if (!ndx_team_each(team, measure, &b, b.size, 1)) return false;
    }
    return sort_words(&b, team, rows) && ndx_team_each(team, unpack, &b, rows * s->kept, s->values ? 4 : 1);
}

bool ndx_sort_positions(const ndx_row_sort *s) {
    size_t scratch_nbytes = (keys_apart(s) + !has_room_for_words(s)) * sizeof(int64_t) + sizeof(uint16_t);
    return ndx_share_rows(sort_block, (void *)s, s->rows, s->length, scratch_nbytes);
}
