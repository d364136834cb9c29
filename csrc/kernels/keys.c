/* Values to keys and back; see kernels/sort.h. A float's key is its magnitude's bits, with its sign. */
// variants: i32 i64
#include "base/pool.h"
#include "kernels/sort.h"
#include "kernels/vec.h"

#if NDX_ELEM_BYTES == 4
typedef uint32_t word;
#else
typedef uint64_t word;
#endif
typedef word words __attribute__((vector_size(NDX_VEC_BYTES)));
typedef int8_t lanes_8 __attribute__((vector_size(LANES)));
typedef int16_t lanes_16 __attribute__((vector_size(2 * LANES)));
typedef int32_t lanes_32 __attribute__((vector_size(4 * LANES)));

#define TOP_BIT ((word)1 << (8 * sizeof(word) - 1))

/* Items of `size` bytes, sign-extended. Compilers convert well only between neighbouring widths. */
NDX_INLINE vec load_items(const char *from, int size) {
    if (size == sizeof(elem)) return load(from);
    lanes_8 bytes;
    lanes_16 halves;
    lanes_32 wholes;
    if (size == 1) memcpy(&bytes, from, sizeof bytes), halves = __builtin_convertvector(bytes, lanes_16);
    if (size == 2) memcpy(&halves, from, sizeof halves);
    if (size <= 2) wholes = __builtin_convertvector(halves, lanes_32);
    if (size == 4) memcpy(&wholes, from, sizeof wholes);
    return __builtin_convertvector(wholes, vec);
}

NDX_INLINE void store_items(char *to, vec x, int size) {
    lanes_32 wholes = __builtin_convertvector(x, lanes_32);
    lanes_16 halves = __builtin_convertvector(wholes, lanes_16);
    lanes_8 bytes = __builtin_convertvector(halves, lanes_8);
    if (size == 1)
        memcpy(to, &bytes, sizeof bytes);
    else if (size == 2)
        memcpy(to, &halves, sizeof halves);
    else
        size == 4 ? (void)memcpy(to, &wholes, sizeof wholes) : store(to, x);
}

/* The sign bit of an item, sign-extended. */
NDX_INLINE elem sign_bits(int size) { return (elem)(~(uint64_t)0 << (8 * size - 1)); }

static elem infinity_bits(ndx_dtype dtype) {
    switch (dtype) {
    case NDX_F16: return 0x7c00;
    case NDX_BF16: return 0x7f80;
    case NDX_F32: return 0x7f800000;
    default: return (elem)0x7ff0000000000000;
    }
}

/* Every NaN has the key of the quiet one. */
NDX_INLINE vec float_key(vec bits, int size, elem infinity) {
    vec magnitude = bits & ~sign_bits(size), negative = (vec)(bits < 0);
    return pick(magnitude > infinity, splat(infinity | infinity >> 1), (magnitude ^ negative) - negative);
}

NDX_INLINE vec float_bits(vec key, int size) {
    vec negative = (vec)(key < 0);
    return ((key ^ negative) - negative) | (negative & sign_bits(size));
}

/* What a key is XORed with: unsigned items have their top bit flipped, descending keys all bits. */
static elem flips(ndx_dtype dtype, bool descending) {
    return (ndx_dtype_is(dtype, NDX_UNSIGNED) ? sign_bits(ndx_itemsize(dtype)) : 0) ^ -(elem)descending;
}

NDX_INLINE bool encode_items(elem *keys, const char *x, int64_t n, int size, int kind, elem flip,
                             elem infinity) {
    vec changed = {0};
    for (int64_t i = 0; i < n; i += LANES) {
        vec bits = load_items(x + i * size, size), key = bits;
        if (kind == NDX_BOOLEAN) key = (vec)(bits != 0) & 1;
        if (kind == NDX_FLOAT) key = float_key(bits, size, infinity), changed |= float_bits(key, size) ^ bits;
        store(keys + i, key ^ flip);
    }
    return any(changed != 0);
}

NDX_INLINE void decode_items(char *out, const elem *keys, int64_t n, int size, int kind, elem flip) {
    for (int64_t i = 0; i < n; i += LANES) {
        vec key = load(keys + i) ^ flip;
        store_items(out + i * size, kind == NDX_FLOAT ? float_bits(key, size) : key, size);
    }
}

/* Expands `call(size, kind)` for each way that items map to keys. */
#define FOR_DTYPE(dtype, call)                                                                               \
    switch (dtype) {                                                                                         \
    case NDX_BOOL: call(1, NDX_BOOLEAN); break;                                                              \
    case NDX_I8:                                                                                             \
    case NDX_U8: call(1, NDX_INTEGER); break;                                                                \
    case NDX_I16:                                                                                            \
    case NDX_U16: call(2, NDX_INTEGER); break;                                                               \
    case NDX_I32:                                                                                            \
    case NDX_U32: call(4, NDX_INTEGER); break;                                                               \
    case NDX_F16:                                                                                            \
    case NDX_BF16: call(2, NDX_FLOAT); break;                                                                \
    case NDX_F32: call(4, NDX_FLOAT); break;                                                                 \
    case NDX_F64: call(sizeof(elem), NDX_FLOAT); break;                                                      \
    default: call(sizeof(elem), NDX_INTEGER);                                                                \
    }

static bool encode_vectors(elem *keys, const char *x, int64_t n, ndx_dtype dtype, elem flip) {
    bool changes;
#define ENCODE(size, kind) changes = encode_items(keys, x, n, size, kind, flip, infinity_bits(dtype))
    FOR_DTYPE(dtype, ENCODE)
    return changes;
}

static void decode_vectors(char *out, const elem *keys, int64_t n, ndx_dtype dtype, elem flip) {
#define DECODE(size, kind) decode_items(out, keys, n, size, kind, flip)
    FOR_DTYPE(dtype, DECODE)
}

static bool encode(void *keys, const void *x, int64_t n, ndx_dtype dtype, bool descending) {
    int64_t size = ndx_itemsize(dtype), rest = n % LANES, whole = n - rest;
    bool changes = encode_vectors(keys, x, whole, dtype, flips(dtype, descending));
    if (!rest) return changes;
    elem items[LANES] = {0}, last[LANES];
    memcpy(items, (const char *)x + whole * size, rest * size);
    changes |= encode_vectors(last, (char *)items, LANES, dtype, flips(dtype, descending));
    memcpy((elem *)keys + whole, last, rest * sizeof(elem));
    return changes;
}

static void decode(void *out, const void *keys, int64_t n, ndx_dtype dtype, bool descending) {
    int64_t size = ndx_itemsize(dtype), rest = n % LANES, whole = n - rest;
    if (out == keys && !ndx_dtype_is(dtype, NDX_FLOAT) && !flips(dtype, descending)) return;
    decode_vectors(out, keys, whole, dtype, flips(dtype, descending));
    if (!rest) return;
    elem items[LANES], last[LANES] = {0};
    memcpy(last, (const elem *)keys + whole, rest * sizeof(elem));
    decode_vectors((char *)items, last, LANES, dtype, flips(dtype, descending));
    memcpy((char *)out + whole * size, items, rest * size);
}

NDX_INLINE elem magnitude_at(const char *x, int64_t i, int size) {
    int16_t half;
    int32_t whole;
    elem bits;
    if (size == 2) memcpy(&half, x + i * size, size), bits = half;
    if (size == 4) memcpy(&whole, x + i * size, size), bits = whole;
    if (size > 4) memcpy(&bits, x + i * size, size);
    return bits & ~sign_bits(size);
}

/* The first position from `i` on that holds a NaN, or else a zero; n if there is none. */
NDX_INLINE int64_t next_special(const char *x, int64_t i, int64_t n, int size, elem infinity, bool nan) {
    enum { STRETCH = 4 * LANES };
    for (; i < n; i++) {
        for (; i % STRETCH == 0 && i + STRETCH < n; i += STRETCH) {
            vec found = {0};
            for (int j = 0; j < STRETCH; j += LANES) {
                vec magnitude = load_items(x + (i + j) * size, size) & ~sign_bits(size);
                found |= (vec)(nan ? magnitude > infinity : magnitude == 0);
            }
            if (any((mask)found)) break;
            if (ndx_job_cancelled_at(i + STRETCH - 1)) return n;
        }
        if (nan ? magnitude_at(x, i, size) > infinity : magnitude_at(x, i, size) == 0) break;
    }
    return i;
}

NDX_INLINE void restore_items(char *out, const char *x, int64_t n, int size, elem infinity) {
    for (int nan = 0; nan < 2; nan++)
        for (int64_t to = 0, from = 0; !ndx_job_cancelled_at(to); to++, from++) {
            if ((to = next_special(out, to, n, size, infinity, nan)) == n) break;
            if ((from = next_special(x, from, n, size, infinity, nan)) == n) break;
            memcpy(out + to * size, x + from * size, size);
        }
}

static void restore(void *out, const void *x, int64_t n, ndx_dtype dtype) {
    assert(ndx_is_half(dtype) || ndx_itemsize(dtype) == sizeof(elem));
    if (ndx_is_half(dtype))
        restore_items(out, x, n, 2, infinity_bits(dtype));
    else
        restore_items(out, x, n, sizeof(elem), infinity_bits(dtype));
}

static ndx_bounds bounds(const void *keys, int64_t n) {
    const elem *x = keys;
    vec low = splat(x[0]), high = low;
    int64_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES) {
        vec a = load(x + i), b = load(x + i + LANES), change = (a ^ b) & (vec)(a > b);
        a ^= change, b ^= change;
        low = pick(a < low, a, low), high = pick(b > high, b, high);
    }
    ndx_bounds found = {x[0], x[0]};
    for (int lane = 0; lane < LANES; lane++)
        found = (ndx_bounds){ndx_min(found.low, low[lane]), ndx_max(found.high, high[lane])};
    for (; i < n; i++) found = (ndx_bounds){ndx_min(found.low, x[i]), ndx_max(found.high, x[i])};
    return found;
}

static void pack(void *out, const void *keys, int64_t n, int64_t low, int drop, int position_bits,
                 int64_t first) {
    const word *x = keys;
    words positions;
    for (int lane = 0; lane < LANES; lane++) positions[lane] = (word)(first + lane);
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES, positions += LANES) {
        words above = ((words)load(x + i) - (word)low) >> drop << position_bits;
        store((word *)out + i, (vec)((above | positions) ^ TOP_BIT));
    }
    for (; i < n; i++)
        ((word *)out)[i] = ((x[i] - (word)low) >> drop << position_bits | (word)(first + i)) ^ TOP_BIT;
}

const ndx_key_kernels NDX_EXPORT(ndx_keys) = {encode, decode, restore, bounds, pack};
