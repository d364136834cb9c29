/* The kernels of draws.h. */
// variants: u64
#include "kernels/draws.h"
#include "kernels/vec.h"

#if defined(__x86_64__) && NDX_VEC_BYTES > 16
#include <immintrin.h>
#endif

typedef double doubles __attribute__((vector_size(NDX_VEC_BYTES)));
typedef float floats __attribute__((vector_size(NDX_VEC_BYTES)));
typedef uint32_t halves __attribute__((vector_size(NDX_VEC_BYTES)));
typedef int32_t signed_halves __attribute__((vector_size(NDX_VEC_BYTES)));

/* The top 53 bits of each lane, as a fraction. Both parts and their sum are exact. */
NDX_INLINE doubles fraction_of(vec x) {
#if NDX_VEC_BYTES == 64
    return __builtin_convertvector((mask)(x >> 11), doubles) * 0x1p-53;
#else
    const doubles one = (doubles){0} + 1, last = (doubles){0} + 0x1p-53;
    return ((doubles)(x >> 12 | (vec)one) - one) + (doubles)(-(x >> 11 & 1) & (vec)last);
#endif
}

/* ---- PCG64 ---- */

enum { CHAINS = NDX_VEC_BYTES == 64 ? 4 : 2, TURN = CHAINS * LANES, CHUNK = 512 };

typedef struct {
    ndx_u128 state, increment;
} stream;

NDX_INLINE ndx_u128 leapt(ndx_u128 state, ndx_leap leap, ndx_u128 increment) {
    return leap.factor * state + leap.weight * increment;
}

NDX_INLINE uint64_t word_of(ndx_u128 state) {
    uint64_t high = (uint64_t)(state >> 64), folded = high ^ (uint64_t)state, turn = high >> 58;
    return folded >> turn | folded << (-turn & 63);
}

#if defined(__x86_64__) && NDX_VEC_BYTES > 16
#define IN_VECTORS 1

typedef struct {
    vec high, low;
} states;

/* The product of the low halves of each lane. */
NDX_INLINE vec times(vec x, vec y) {
#if NDX_VEC_BYTES == 64
    return (vec)_mm512_mul_epu32((__m512i)x, (__m512i)y);
#else
    return (vec)_mm256_mul_epu32((__m256i)x, (__m256i)y);
#endif
}

/* factor s + shift in each lane. No sum of a product and two halves can overflow. */
NDX_INLINE states moved(states s, ndx_u128 factor, ndx_u128 shift) {
    const uint64_t half = UINT32_MAX;
    const vec f = splat((uint64_t)factor), f_top = f >> 32, top = s.low >> 32;
    vec first = times(s.low, f) + ((uint64_t)shift & half);
    vec second = times(top, f) + (first >> 32) + ((uint64_t)shift >> 32);
    vec third = times(s.low, f_top) + (second & half);
    vec carried = times(top, f_top) + (second >> 32) + (third >> 32) + (uint64_t)(shift >> 64);
    return (states){carried + s.high * f + s.low * (uint64_t)(factor >> 64), (first & half) | third << 32};
}

NDX_INLINE vec words_of(states s) {
#if NDX_VEC_BYTES == 64
    return (vec)_mm512_rorv_epi64((__m512i)(s.high ^ s.low), (__m512i)(s.high >> 58));
#else
    vec folded = s.high ^ s.low, turn = s.high >> 58;
    return folded >> turn | folded << (-turn & 63);
#endif
}
#else
#define IN_VECTORS 0
#endif

/* The words at n positions, `step` apart. It may write up to TURN more. */
static void make_words(uint64_t *out, stream from, uint64_t first, uint64_t step, int64_t n) {
    const ndx_leap each = ndx_leap_of(step);
    const ndx_u128 shift = each.weight * from.increment;
    ndx_u128 state = leapt(from.state, ndx_leap_of(first + 1), from.increment);
#if IN_VECTORS
    if (n >= TURN) {
        const ndx_leap across = ndx_leap_of(step * LANES), along = ndx_leap_of(step * TURN);
        const ndx_u128 across_shift = across.weight * from.increment,
                       along_shift = along.weight * from.increment;
        states s[CHAINS] = {{{0}, {0}}};
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            s[0].high[lane] = (uint64_t)(state >> 64), s[0].low[lane] = (uint64_t)state;
            state = each.factor * state + shift;
        }
        UNROLLED for (int k = 1; k < CHAINS; k++) s[k] = moved(s[k - 1], across.factor, across_shift);
        for (int64_t i = 0; i < n; i += TURN) {
            UNROLLED for (int64_t k = 0; k < CHAINS; k++) {
                store(out + i + k * LANES, words_of(s[k]));
                s[k] = moved(s[k], along.factor, along_shift);
            }
        }
        return;
    }
#endif
    for (int64_t i = 0; i < n; i++, state = each.factor * state + shift) out[i] = word_of(state);
}

/* How many of n positions, from the first on, rise evenly. */
static int64_t even_run(const uint64_t *positions, int64_t n, uint64_t *step) {
    *step = 0;
    if (n == 1 || positions[1] < positions[0]) return 1;
    *step = positions[1] - positions[0];
    int64_t i = 1;
    while (i + LANES <= n && !any(load(positions + i) - load(positions + i - 1) != *step)) i += LANES;
    while (i < n && positions[i] - positions[i - 1] == *step) i++;
    return i;
}

static void draw_doubles(char *out, stream from, uint64_t first, uint64_t step, int64_t n) {
    uint64_t words[CHUNK + TURN];
    make_words(words, from, first, step, n);
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) store(out + i * sizeof(double), (vec)fraction_of(load(words + i)));
    for (; i < n; i++) ((double *)out)[i] = (double)(int64_t)(words[i] >> 11) * 0x1p-53;
}

/* A word makes two, and its low half comes first. */
static void draw_floats(char *out, stream from, uint64_t first, uint64_t step, int64_t n) {
    uint64_t words[CHUNK / 2 + 1 + TURN];
    for (int64_t start = 0, gap = step == 1 ? 1 : 2; start < ndx_min(gap, n); start++) {
        const uint64_t position = first + start * step;
        make_words(words, from, position / 2, step, step == 1 ? n / 2 + 1 : (n - start + 1) / 2);
        const uint32_t *bits = (const uint32_t *)words + position % 2;
        int64_t i = start;
        for (; step == 1 && i + (int64_t)2 * LANES <= n; i += (int64_t)2 * LANES) {
            floats whole = __builtin_convertvector((signed_halves)((halves)load(bits + i) >> 8), floats);
            store(out + i * sizeof(float), (vec)(whole * 0x1p-24F));
        }
        for (; i < n; i += gap) ((float *)out)[i] = (float)(int32_t)(bits[i - start] >> 8) * 0x1p-24F;
    }
}

/* Positions that are uneven but close, as in a reversed view, are picked from all that lie between them.
 * Returns how many of the n it has done. */
NDX_INLINE int64_t draw_close(char *out, stream from, const uint64_t *positions, int64_t n,
                              int64_t itemsize) {
    uint64_t low = positions[0], high = low;
    int64_t count = 1;
    for (; count < n; count++) {
        uint64_t next = positions[count], least = next < low ? next : low, most = next > high ? next : high;
        if (most - least >= CHUNK) break;
        low = least, high = most;
    }
    double between[CHUNK] = {0};
    (itemsize == sizeof(double) ? draw_doubles : draw_floats)((char *)between, from, low, 1,
                                                              (int64_t)(high - low + 1));
    for (int64_t i = 0; i < count; i++)
        memcpy(out + i * itemsize, (char *)between + (positions[i] - low) * itemsize, (size_t)itemsize);
    return count;
}

NDX_INLINE void draw_all(char *out, const void *const *in, unsigned splats, int64_t n, int64_t itemsize) {
    assert((splats & 6) == 6);
    (void)splats;
    const uint64_t *positions = in[0];
    stream from;
    memcpy(&from.state, in[1], sizeof(ndx_u128));
    memcpy(&from.increment, in[2], sizeof(ndx_u128));
    for (int64_t i = 0, count; i < n; i += count) {
        uint64_t step = 0, first = positions[splats & 1 ? 0 : i];
        count = splats & 1 ? ndx_min(n - i, CHUNK) : even_run(positions + i, ndx_min(n - i, CHUNK), &step);
        if (count < TURN && i + count < n)
            count = draw_close(out + i * itemsize, from, positions + i, n - i, itemsize);
        else
            (itemsize == sizeof(double) ? draw_doubles : draw_floats)(out + i * itemsize, from, first, step,
                                                                      count);
    }
}

static void draw(void *out, const void *const *in, unsigned splats, int64_t n) {
    draw_all(out, in, splats, n, sizeof(double));
}

static void draw_float32(void *out, const void *const *in, unsigned splats, int64_t n) {
    draw_all(out, in, splats, n, sizeof(float));
}

static const ndx_kernel_row rows[] = {{"draw", .map = draw}, {"draw_float32", .map = draw_float32}};
const ndx_kernel_table NDX_EXPORT(ndx_draws) = {rows, NDX_COUNT(rows)};

/* ---- MT19937 ---- */

enum { WORDS = NDX_TWISTER_WORDS, PARTNER = 397, HALVES = 2 * LANES };
_Static_assert(WORDS % HALVES == 0, "the state is whole vectors");

NDX_INLINE halves tempered(halves y) {
    y ^= y >> 11;
    y ^= y << 7 & 0x9D2C5680;
    y ^= y << 15 & 0xEFC60000;
    return y ^ y >> 18;
}

/* Each word follows from those that were made WORDS, WORDS - 1 and WORDS - PARTNER before it. */
static void twist(uint32_t *words) {
    uint32_t all[2 * WORDS];
    memcpy(all, words, WORDS * sizeof(uint32_t));
    for (int64_t i = 0; i < WORDS; i += HALVES) {
        halves y = ((halves)load(all + i) & 0x80000000) | ((halves)load(all + i + 1) & 0x7FFFFFFF);
        halves made = (halves)load(all + i + PARTNER) ^ y >> 1 ^ (-(y & 1) & 0x9908B0DF);
        store(all + WORDS + i, (vec)made);
        store(words + i, (vec)made);
    }
}

/* The top 27 bits of one word and the top 26 of the next. */
NDX_INLINE doubles fraction_of_pairs(vec raw) {
    vec x = (vec)tempered((halves)raw);
    return fraction_of(x >> 5 << 37 | x >> 38 << 11);
}

static uint64_t next_word(ndx_twister *state) {
    if (state->next == WORDS) twist(state->words), state->next = 0;
    return state->words[state->next++];
}

void NDX_EXPORT(ndx_twist)(ndx_twister *state, double *out, int64_t n) {
    for (int64_t i = 0; i < n;) {
        int64_t next = state->next;
        for (; i + LANES <= n && next + HALVES <= WORDS; i += LANES, next += HALVES)
            store(out + i, (vec)fraction_of_pairs(load(state->words + next)));
        state->next = (uint32_t)next;
        if (i == n) break;
        if (next == WORDS) {
            twist(state->words), state->next = 0;
            continue;
        }
        uint64_t first = next_word(state);
        out[i++] = fraction_of_pairs(splat(first | next_word(state) << 32))[0];
    }
}
