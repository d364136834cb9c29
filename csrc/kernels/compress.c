// variants: any
#include "kernels/compress.h"

#include "base/sanitizer.h"
#include "kernels/vec.h"

/* The mask is read in words of WORD bits, and items move in groups of GROUP. A group is stored whole and the
 * output advances by the number selected, so nothing branches on a single bit. */
enum { WORD = 64, GROUP = 8 };

/* Row b lists the set bits of b from the lowest up, a byte each. */
#define RANK(b, k) __builtin_popcount((b) & ((1 << (k)) - 1))
#define PLACE(b, k) ((uint64_t)(((b) >> (k) & 1) * (k)) << 8 * RANK(b, k))
#define ROW(b) PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | PLACE(b, 7)
#define ROWS4(b) ROW(b), ROW(b + 1), ROW(b + 2), ROW(b + 3)
#define ROWS16(b) ROWS4(b), ROWS4(b + 4), ROWS4(b + 8), ROWS4(b + 12)
#define ROWS64(b) ROWS16(b), ROWS16(b + 16), ROWS16(b + 32), ROWS16(b + 48)
static const uint64_t set_bits[256] = {ROWS64(0), ROWS64(64), ROWS64(128), ROWS64(192)};

#ifdef __AVX2__
#include <immintrin.h>

/* Each of four bits, twice. */
static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                    0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};

NDX_INLINE uint64_t read_word(const uint8_t *flags) {
    const __m256i *halves = (const __m256i *)flags, zero = _mm256_setzero_si256();
    uint32_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), zero));
    uint32_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), zero));
    return ~((uint64_t)high << 32 | low);
}

/* Packs the 4-byte lanes of 32 bytes that `bits` selects. */
NDX_INLINE void pack_lanes(char *out, const char *x, unsigned bits) {
    __m256i lanes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set_bits[bits]));
    _mm256_storeu_si256((__m256i *)out,
                        _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)x), lanes));
}

NDX_INLINE bool pack_group(char *out, const char *x, int itemsize, unsigned bits) {
    __m128i order = _mm_loadl_epi64((const __m128i *)&set_bits[bits]);
    switch (itemsize) {
    case 1:
        _mm_storel_epi64((__m128i *)out, _mm_shuffle_epi8(_mm_loadl_epi64((const __m128i *)x), order));
        break;
    case 4: pack_lanes(out, x, bits); break;
    case 8:
        pack_lanes(out, x, doubled[bits & 15]);
        pack_lanes(out + 8 * __builtin_popcount(bits & 15), x + 32, doubled[bits >> 4]);
        break;
    default: return false;
    }
    return true;
}
#else
NDX_INLINE uint64_t read_word(const uint8_t *flags) {
    const uint64_t low7 = 0x7f7f7f7f7f7f7f7f;
    uint64_t word = 0;
    for (int i = 0; i < WORD; i += GROUP) {
        uint64_t bytes;
        memcpy(&bytes, flags + i, sizeof bytes);
        uint64_t tops = (((bytes & low7) + low7) | bytes) & ~low7; /* the top bit of each non-zero byte */
        word |= (tops * 0x0002040810204081 >> 56) << i;
    }
    return word;
}

NDX_INLINE bool pack_group(char *out, const char *x, int itemsize, unsigned bits) {
    (void)out, (void)x, (void)itemsize, (void)bits;
    return false;
}
#endif

static int64_t count(const uint8_t *flags, int64_t n) {
    int64_t total = 0, i = 0;
    for (; i + WORD <= n; i += WORD) total += __builtin_popcountll(read_word(flags + i));
    for (; i < n; i++) total += flags[i] != 0;
    return total;
}

/* What is selected from: the items at `x`, or if `counting`, the numbers from `first`. */
typedef struct {
    bool counting;
    int itemsize;
    const char *x;
    int64_t first;
} source;

NDX_INLINE void move_item(char *out, source s, int64_t i) {
    int64_t position = s.first + i;
    memcpy(out, s.counting ? (const char *)&position : s.x + i * s.itemsize, s.itemsize);
}

NDX_INLINE void move_group(char *out, source s, int64_t i, unsigned bits) {
    if (!s.counting && pack_group(out, s.x + i * s.itemsize, s.itemsize, bits)) return;
    const uint8_t *order = (const uint8_t *)&set_bits[bits];
#pragma GCC unroll 8
    for (int k = 0; k < GROUP; k++) move_item(out + k * s.itemsize, s, i + order[k]);
}

NDX_INLINE int64_t compress(char *out, int64_t capacity, source s, const uint8_t *flags, int64_t n) {
    int64_t done = 0, i = 0;
    for (; i + WORD <= n; i += WORD) {
        uint64_t word = read_word(flags + i);
        int selected = __builtin_popcountll(word);
        if (!NDX_READ_EXACTLY && selected > GROUP && done + selected + GROUP <= capacity) {
            for (int k = 0; k < WORD; k += GROUP, word >>= GROUP) {
                move_group(out + done * s.itemsize, s, i + k, word & 255);
                done += __builtin_popcount(word & 255);
            }
        } else {
            for (; word && done < capacity; word &= word - 1)
                move_item(out + done++ * s.itemsize, s, i + __builtin_ctzll(word));
        }
    }
    for (; i < n && done < capacity; i++) {
        if (!NDX_READ_EXACTLY || flags[i]) move_item(out + done * s.itemsize, s, i);
        done += flags[i] != 0;
    }
    return done;
}

static int64_t items(char *out, int64_t capacity, const char *x, int itemsize, const uint8_t *flags,
                     int64_t n) {
    switch (itemsize) {
    case 1: return compress(out, capacity, (source){.itemsize = 1, .x = x}, flags, n);
    case 2: return compress(out, capacity, (source){.itemsize = 2, .x = x}, flags, n);
    case 4: return compress(out, capacity, (source){.itemsize = 4, .x = x}, flags, n);
    case 8: return compress(out, capacity, (source){.itemsize = 8, .x = x}, flags, n);
    default: return compress(out, capacity, (source){.itemsize = 16, .x = x}, flags, n);
    }
}

static int64_t positions(int64_t *out, int64_t capacity, int64_t first, const uint8_t *flags, int64_t n) {
    return compress((char *)out, capacity, (source){.counting = true, .itemsize = 8, .first = first}, flags,
                    n);
}

/* Copies the selected ones of WORD neighbours, or of one item repeated, if the processor has stores for that.
 */
NDX_INLINE bool copy_masked(char *to, const char *from, bool repeats, int itemsize, uint64_t word) {
#ifdef __AVX512BW__
    _Alignas(64) char repeated[64];
    for (int at = 0; repeats && at < 64; at += itemsize) memcpy(repeated + at, from, (size_t)itemsize);
    for (int at = 0, lanes = 64 / itemsize; !NDX_READ_EXACTLY && at < WORD * itemsize; at += 64) {
        __m512i x = _mm512_loadu_si512(repeats ? repeated : from + at);
        switch (itemsize) {
        case 1: _mm512_mask_storeu_epi8(to + at, word, x); break;
        case 2: _mm512_mask_storeu_epi16(to + at, (__mmask32)word, x); break;
        case 4: _mm512_mask_storeu_epi32(to + at, (__mmask16)word, x); break;
        case 8: _mm512_mask_storeu_epi64(to + at, (__mmask8)word, x); break;
        default: _mm512_mask_storeu_epi64(to + at, doubled[word & 15], x);
        }
        word >>= lanes % WORD;
    }
    return !NDX_READ_EXACTLY;
#else
    (void)to, (void)from, (void)repeats, (void)itemsize, (void)word;
    return false;
#endif
}

NDX_INLINE void copy_chosen(char *to, int64_t to_step, const char *from, int64_t from_step, size_t itemsize,
                            const uint8_t *flags, int64_t n) {
    for (; n >= WORD; n -= WORD, flags += WORD, to += WORD * to_step, from += WORD * from_step) {
        uint64_t word = read_word(flags);
        bool neighbours = to_step == (int64_t)itemsize && (from_step == to_step || !from_step);
        if (neighbours && __builtin_popcountll(word) > (int)itemsize &&
            copy_masked(to, from, !from_step, (int)itemsize, word))
            continue;
        if (word == UINT64_MAX && neighbours && from_step)
            memmove(to, from, WORD * itemsize);
        else
            for (; word; word &= word - 1) {
                int64_t i = __builtin_ctzll(word);
                memmove(to + i * to_step, from + i * from_step, itemsize);
            }
    }
    for (int64_t i = 0; i < n; i++)
        if (flags[i]) memmove(to + i * to_step, from + i * from_step, itemsize);
}

/* The usual steps are made constants. */
NDX_INLINE void copy_sized(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t itemsize,
                           const uint8_t *flags, int64_t n) {
    if (to_step == itemsize && from_step == itemsize)
        copy_chosen(to, itemsize, from, itemsize, (size_t)itemsize, flags, n);
    else if (to_step == itemsize && !from_step)
        copy_chosen(to, itemsize, from, 0, (size_t)itemsize, flags, n);
    else
        copy_chosen(to, to_step, from, from_step, (size_t)itemsize, flags, n);
}

static void copy(char *to, int64_t to_step, const char *from, int64_t from_step, int itemsize,
                 const uint8_t *flags, int64_t n) {
    switch (itemsize) {
    case 1: copy_sized(to, to_step, from, from_step, 1, flags, n); break;
    case 2: copy_sized(to, to_step, from, from_step, 2, flags, n); break;
    case 4: copy_sized(to, to_step, from, from_step, 4, flags, n); break;
    case 8: copy_sized(to, to_step, from, from_step, 8, flags, n); break;
    default: copy_sized(to, to_step, from, from_step, 16, flags, n);
    }
}

/* Lays the next items at the set bits of a word, and zeros at the others. */
NDX_INLINE void spread_word(char *out, const char *items, int itemsize, uint64_t word) {
#ifdef __AVX512BW__
    if (itemsize == 4 || itemsize == 8) {
        for (int at = 0, lanes = 64 / itemsize; at < WORD * itemsize; at += 64, word >>= lanes) {
            _mm512_storeu_si512(out + at, itemsize == 4
                                              ? _mm512_maskz_expandloadu_epi32((__mmask16)word, items)
                                              : _mm512_maskz_expandloadu_epi64((__mmask8)word, items));
            items += itemsize * __builtin_popcountll(word & ((1U << lanes) - 1));
        }
        return;
    }
#endif
    memset(out, 0, (size_t)(WORD * itemsize));
    for (; word; word &= word - 1, items += itemsize)
        memcpy(out + __builtin_ctzll(word) * itemsize, items, (size_t)itemsize);
}

NDX_INLINE const char *spread_sized(char *out, const char *items, int itemsize, const uint8_t *flags,
                                    int64_t n) {
    for (; n >= WORD; n -= WORD, flags += WORD, out += WORD * itemsize) {
        uint64_t word = read_word(flags);
        spread_word(out, items, itemsize, word);
        items += itemsize * __builtin_popcountll(word);
    }
    memset(out, 0, (size_t)(n * itemsize));
    for (int64_t i = 0; i < n; i++)
        if (flags[i]) memcpy(out + i * itemsize, items, (size_t)itemsize), items += itemsize;
    return items;
}

static const char *spread(char *out, const char *items, int itemsize, const uint8_t *flags, int64_t n) {
    switch (itemsize) {
    case 1: return spread_sized(out, items, 1, flags, n);
    case 2: return spread_sized(out, items, 2, flags, n);
    case 4: return spread_sized(out, items, 4, flags, n);
    case 8: return spread_sized(out, items, 8, flags, n);
    default: return spread_sized(out, items, 16, flags, n);
    }
}

const ndx_compress_kernels NDX_EXPORT(ndx_compress) = {count, items, positions, copy, spread};
