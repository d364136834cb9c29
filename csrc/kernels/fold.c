/* The kernels behind reductions: sums, products and extremes of rows, and where the extremes lie.
 *
 * A row is first folded into one vector, padded with the operation's identity. Then neighbouring lanes are
 * combined until one value is left. That second stage takes two vectors to one, so a group of rows goes
 * through it together, at one step for each row; and a row alone goes through the very same additions.
 * Rows of integers, and those that are searched for an extreme, may be longer than NDX_LEAF. */
// variants: b8 i8 u8 i16 u16 i32 u32 i64 u64 f32 f64 c64 c128

/* AVX-512 shuffles bytes and words across a whole vector slowly or not at all. */
#if NDX_VEC_BYTES > 32 && NDX_ELEM_BYTES <= 2
#undef NDX_VEC_BYTES
#define NDX_VEC_BYTES 32
#endif

#include "kernels/lanes.h"

#include <math.h>

#define IS_INEXACT (IS_FLOAT || IS_COMPLEX)

/* For loops over the items of a vector, where bytes would make too much code. Clang takes no such limit. */
#if defined(__clang__) || defined(NDX_SANITIZE)
#define UNROLLED_BY_4 UNROLLED
#define UNROLLED_BY_8 UNROLLED
#else
#define UNROLLED_BY_4 _Pragma("GCC unroll 4")
#define UNROLLED_BY_8 _Pragma("GCC unroll 8")
#endif

typedef vec operation(vec, vec);

/* What describes a reduction. Each is a constant, which inlining dissolves. */
typedef struct {
    operation *apply; /* lane by lane */
    elem identity;
    vec (*finish)(vec);
} reduction;

/* Combines neighbouring items: those of a fill the lower half of the result, and those of b the upper. */
NDX_INLINE vec pair_up(operation *apply, vec a, vec b) {
#if IS_COMPLEX
    mask i = lane_numbers(), even = i * 2 - (i & 1);
    return apply(shuffle(a, b, even), shuffle(a, b, even + 2));
#else
    return join_blocks(apply(unzip(a, b, false), unzip(a, b, true)));
#endif
}

/* Loads the lanes where `keep` is true, and gives the identity in the others. */
NDX_INLINE vec load_some(reduction r, const elem *x, mask keep) {
    return pick(keep, load(x), splat(r.identity));
}

/* The vectors of a long row that are combined as a tree, for short chains of both latency and rounding. */
enum { TREE = IS_INEXACT && LANES < 4 ? 8 : 4 };

NDX_INLINE vec fold_four(reduction r, const elem *x) {
    return r.apply(r.apply(load(x), load(x + LANES)), r.apply(load(x + 2 * LANES), load(x + 3 * LANES)));
}

NDX_INLINE vec fold_tree(reduction r, const elem *x) {
    return TREE == 4 ? fold_four(r, x) : r.apply(fold_four(r, x), fold_four(r, x + 4 * LANES));
}

/* Folds a row of `width` lanes into one vector. `keep` marks the lanes of the row in its last vector. */
NDX_INLINE vec fold_row(reduction r, const elem *x, int64_t width, mask keep) {
    if (width <= LANES) return load_some(r, x, keep);
    const elem *end = x + width;
    vec total;
    if (width >= TREE * LANES) {
        total = fold_tree(r, x);
        for (x += TREE * LANES; end - x >= TREE * LANES; x += TREE * LANES)
            total = r.apply(total, fold_tree(r, x));
        if (x == end) return total;
    } else {
        total = load(x), x += LANES;
    }
    for (; end - x > LANES; x += LANES) total = r.apply(total, load(x));
    return r.apply(total, load_some(r, x, keep));
}

/* Takes `count` vectors down to one. The count is a power of two. */
NDX_INLINE vec pair_down(reduction r, vec *parts, int count) {
    UNROLLED for (; count > 1; count /= 2) {
        UNROLLED_BY_4 for (int i = 0; i < count / 2; i++) parts[i] =
            pair_up(r.apply, parts[2 * i], parts[2 * i + 1]);
    }
    return parts[0];
}

/* Folds the groups of ITEMS rows that are `length` long, a power of two, and so fill their vectors. */
NDX_INLINE void fold_packed(reduction r, elem *out, const elem *x, int64_t groups, int length) {
    for (; groups > 0; groups--, x += length * LANES, out += LANES) {
        vec parts[4];
        UNROLLED for (int i = 0; i < length; i++) parts[i] = load(x + i * LANES);
        store(out, r.finish(pair_down(r, parts, length)));
    }
}

/* Folds the groups of LANES rows of three: points and pixels. */
NDX_INLINE void fold_triples(reduction r, elem *out, const elem *x, int64_t groups) {
    for (; groups > 0; groups--, x += 3 * LANES, out += LANES)
        store(out, r.finish(r.apply(r.apply(load_thirds(x, 0), load_thirds(x, 1)), load_thirds(x, 2))));
}

/* Folds the groups of ITEMS rows that take up to four vectors each, a vector from every row at a time. */
NDX_INLINE void fold_short(reduction r, elem *out, const elem *x, int64_t groups, int64_t width, mask keep) {
    for (; groups > 0; groups--, x += ITEMS * width, out += LANES) {
        vec parts[ITEMS];
        int64_t at = LANES;
        if (width <= LANES) {
            UNROLLED_BY_8 for (int i = 0; i < ITEMS; i++) parts[i] = load_some(r, x + i * width, keep);
        } else {
            UNROLLED_BY_8 for (int i = 0; i < ITEMS; i++) parts[i] = load(x + i * width);
            for (; width - at > LANES; at += LANES) {
                UNROLLED_BY_8 for (int i = 0; i < ITEMS; i++) parts[i] =
                    r.apply(parts[i], load(x + i * width + at));
            }
            UNROLLED_BY_8 for (int i = 0; i < ITEMS; i++) parts[i] =
                r.apply(parts[i], load_some(r, x + i * width + at, keep));
        }
        store(out, r.finish(pair_down(r, parts, ITEMS)));
    }
}

NDX_INLINE void fold(reduction r, elem *out, const elem *x, int64_t rows, int64_t length) {
    int64_t width = length * PARTS, grouped = 0;
    mask keep = lane_numbers() <= (selem)((width - 1) & (LANES - 1));
    if (width < TREE * LANES) {
        int64_t groups = (int64_t)((uint64_t)rows / ITEMS);
        if (length == 2 && ITEMS >= 2)
            fold_packed(r, out, x, groups, 2);
        else if (length == 3 && ITEMS >= 4 && SHUFFLES_FREELY && !IS_COMPLEX)
            fold_triples(r, out, x, groups);
        else if (length == 4 && ITEMS >= 4)
            fold_packed(r, out, x, groups, 4);
        else
            fold_short(r, out, x, groups, width, keep);
        grouped = groups * ITEMS;
    }
    for (; rows - grouped >= ITEMS; grouped += ITEMS) {
        vec parts[ITEMS];
        for (int i = 0; i < ITEMS; i++) parts[i] = fold_row(r, x + (grouped + i) * width, width, keep);
        store(out + grouped * PARTS, r.finish(pair_down(r, parts, ITEMS)));
    }
    for (int64_t row = grouped; row < rows; row++) {
        vec total = fold_row(r, x + row * width, width, keep);
        UNROLLED for (int left = ITEMS; left > 1; left /= 2) total = pair_up(r.apply, total, total);
        total = r.finish(total);
        memcpy(out + row * PARTS, &total, ITEM_BYTES);
    }
}

#define FOLD_KERNEL(name, ...)                                                                               \
    static void fold_##name(void *out, const void *x, int64_t rows, int64_t length) {                        \
        fold((reduction){__VA_ARGS__}, out, x, rows, length);                                                \
    }

NDX_INLINE vec as_it_is(vec x) { return x; }
NDX_INLINE vec add(vec a, vec b) { return a + b; }

/* Sums and products. Signed integers borrow those of unsigned ones. */

#if IS_INEXACT
/* A sum starts from +0, so it is never -0. */
NDX_INLINE vec plus_zero(vec x) { return x + splat(0); }
FOLD_KERNEL(add, add, 0, plus_zero)
#elif !IS_SIGNED_INTEGER && !IS_BOOL
FOLD_KERNEL(add, add, 0, as_it_is)
FOLD_KERNEL(multiply, wrapping_product, 1, as_it_is)
#endif

/* In a tree, the partial products of floats could leave the range where NumPy's running product does not. So
 * a row is multiplied either in order, or with the exponents kept apart. */
#if IS_FLOAT
enum {
    FRACTION_BITS = NDX_ELEM_BYTES == 4 ? 23 : 52,
    BIAS = NDX_ELEM_BYTES == 4 ? 127 : 1023,
    SCALED_LENGTH = 32, /* from here, whole vectors repay the splitting */
};

NDX_INLINE vec multiply(vec a, vec b) { return a * b; }

/* Products lane by lane: of fractions in [1, 2) and of powers of two. */
typedef struct {
    vec fractions;
    uvec exponents;
    vec least, greatest; /* of the factors' powers of two, which are 0 or infinite unless they are normal */
} scaled;

/* With `care` it is right for any factor: 0, infinity and NaN count as fractions. */
NDX_INLINE void take_factors(scaled *s, vec x, bool care) {
    const uvec field = (uvec)splat(INFINITY);
    mask subnormal = ((vec)((uvec)x & field) == splat(0)) & -(selem)care;
    uvec bits = (uvec)(care ? x * pick(subnormal, splat(0x1p64), splat(1)) : x);
    vec power = (vec)(bits & field), fraction = (vec)((bits & ~field) | (uvec)splat(1));
    s->fractions *= care ? pick((power > splat(0)) & (power < splat(INFINITY)), fraction, x) : fraction;
    s->exponents += ((uvec)power >> FRACTION_BITS) - BIAS - ((uvec)subnormal & 64);
    s->least = smaller(s->least, power), s->greatest = larger(s->greatest, power);
}

NDX_INLINE scaled scaled_lanes(const elem *x, int64_t length, bool care) {
    scaled s = {splat(1), {0}, splat(1), splat(1)};
    for (; length > LANES; length -= LANES, x += LANES) take_factors(&s, load(x), care);
    take_factors(&s, pick(lane_numbers() < (selem)length, load(x), splat(1)), care);
    return s;
}

/* A lane takes at most 64 factors of float32, and a double all 256, so neither overflows. */
NDX_INLINE double scaled_row(const elem *x, int64_t length, int *exponent) {
    scaled s = scaled_lanes(x, length, false);
    if (any((s.least == splat(0)) | (s.greatest == splat(INFINITY)))) s = scaled_lanes(x, length, true);
    double fraction = 1;
    *exponent = 0;
    UNROLLED for (int i = 0; i < LANES; i++) fraction *= s.fractions[i],
        *exponent += (int)(selem)s.exponents[i];
    return fraction;
}

static void scaled_multiply(void *out, int64_t *exponents, const void *x, int64_t rows, int64_t length) {
    for (int64_t row = 0; row < rows; row++) {
        int exponent, more;
        ((elem *)out)[row] =
            (elem)frexp(scaled_row((const elem *)x + row * length, length, &exponent), &more);
        exponents[row] = (int64_t)exponent + more;
    }
}

/* Rows side by side, so that their multiplications overlap. */
NDX_INLINE void multiply_in_order(elem *out, const elem *x, int rows, int64_t length) {
    elem running[4];
    UNROLLED for (int row = 0; row < rows; row++) running[row] = x[row * length];
    for (int64_t i = 1; i < length; i++) {
        UNROLLED for (int row = 0; row < rows; row++) running[row] *= x[row * length + i];
    }
    UNROLLED for (int row = 0; row < rows; row++) out[row] = running[row];
}

static void fold_multiply(void *to, const void *from, int64_t rows, int64_t length) {
    const reduction r = {multiply, 1, as_it_is};
    const elem *x = from;
    elem *out = to;
    int64_t row = 0;
    if (length >= SCALED_LENGTH) {
        for (int exponent; row < rows; row++) {
            double fraction = scaled_row(x + row * length, length, &exponent);
            out[row] = (elem)ldexp(fraction, exponent);
        }
    } else if (length == 2) {
        fold_packed(r, out, x, rows / LANES, 2);
        row = rows - rows % LANES;
    } else if (length == 3 && LANES >= 4) {
        fold_triples(r, out, x, rows / LANES);
        row = rows - rows % LANES;
    }
    for (; rows - row >= 4; row += 4) multiply_in_order(out + row, x + row * length, 4, length);
    for (; row < rows; row++) multiply_in_order(out + row, x + row * length, 1, length);
}
#elif IS_COMPLEX
/* Takes a power of two out of z if its larger part is outside [1 / limit, limit], and returns the exponent.
 */
NDX_INLINE int rescale(double *re, double *im, double limit) {
    double size = fabs(*re) > fabs(*im) ? fabs(*re) : fabs(*im);
    int exponent = 0;
    if (NDX_LIKELY(size <= limit && size >= 1 / limit) || size == 0 || !isfinite(size)) return 0;
    (void)frexp(size, &exponent);
    *re = ldexp(*re, -exponent), *im = ldexp(*im, -exponent);
    return exponent;
}

static void scaled_multiply(void *out, int64_t *exponents, const void *from, int64_t rows, int64_t length) {
    const elem *x = from;
    for (elem *z = out; rows > 0; rows--, z += 2) {
        double re = 1, im = 0;
        int64_t exponent = 0;
        for (const elem *end = x + 2 * length; x < end; x += 2) {
            double a = x[0], b = x[1];
            exponent += rescale(&a, &b, 0x1p100) + rescale(&re, &im, 0x1p100);
            double next = re * a - im * b;
            im = re * b + im * a, re = next;
        }
        *exponents++ = exponent + rescale(&re, &im, 1);
        z[0] = (elem)re, z[1] = (elem)im;
    }
}

/* In order, since not even 1 can pad a row: it would turn an infinity into a NaN. */
static void fold_multiply(void *out, const void *from, int64_t rows, int64_t length) {
    const elem *x = from;
    for (elem *z = out; rows > 0; rows--, z += 2) {
        elem re = 1, im = 0;
        for (const elem *end = x + 2 * length; x < end; x += 2) {
            elem next = re * x[0] - im * x[1];
            im = re * x[1] + im * x[0], re = next;
        }
        z[0] = re, z[1] = im;
    }
}
#endif

/* Extremes. */

/* Whether the item at x takes the place of the one at `best`. */
NDX_INLINE bool item_beats(bool greatest, const elem *x, const elem *best) {
    const elem *high = greatest ? x : best, *low = greatest ? best : x;
#if IS_COMPLEX
    if (isnan(best[0]) || isnan(best[1])) return false;
    return isnan(x[0]) || isnan(x[1]) || high[0] > low[0] || (high[0] == low[0] && high[1] > low[1]);
#elif IS_FLOAT
    return !isnan(*best) && !(*high <= *low);
#else
    return IS_BOOL ? *high && !*low : *high > *low;
#endif
}

NDX_INLINE void beat_by_item(bool greatest, elem *best, int64_t *positions, const elem *x, int64_t position,
                             int64_t n) {
    for (int64_t i = 0; i < n; i++, x += PARTS, best += PARTS) {
        if (!item_beats(greatest, x, best)) continue;
        memcpy(best, x, ITEM_BYTES);
        positions[i] = position;
    }
}

#if IS_COMPLEX
/* `positions` may be NULL. */
NDX_INLINE void find(bool greatest, elem *values, int64_t *positions, const elem *x, int64_t rows,
                     int64_t length) {
    for (int64_t row = 0; row < rows; row++, x += 2 * length) {
        int64_t at = 0;
        elem leading = x[0];
        for (int64_t i = 1; i < length; i++) {
            if (NDX_LIKELY((greatest ? x[2 * i] < leading : x[2 * i] > leading) && !isnan(x[2 * i + 1])))
                continue;
            if (item_beats(greatest, x + 2 * i, x + 2 * at)) at = i, leading = x[2 * i];
        }
        memmove(values + 2 * row, x + 2 * at, ITEM_BYTES);
        if (positions) positions[row] = at;
    }
}

static void fold_maximum(void *out, const void *x, int64_t rows, int64_t length) {
    find(true, out, NULL, x, rows, length);
}
static void fold_minimum(void *out, const void *x, int64_t rows, int64_t length) {
    find(false, out, NULL, x, rows, length);
}

NDX_INLINE void beat(bool greatest, elem *best, int64_t *positions, const elem *x, int64_t position,
                     int64_t n) {
    beat_by_item(greatest, best, positions, x, position, n);
}
#else

#if IS_FLOAT
/* `larger` and `smaller` hand on a NaN in a. One in b sets every bit, which is a NaN too. */
NDX_INLINE vec maximum(vec a, vec b) { return (vec)((mask)larger(b, a) | (b != b)); }
NDX_INLINE vec minimum(vec a, vec b) { return (vec)((mask)smaller(b, a) | (b != b)); }
NDX_INLINE vec plain(vec x) { return pick(x != x, splat(NAN), x); }
NDX_INLINE mask nan_lanes(vec x) { return x != x; }
#define LEAST (-INFINITY)
#define GREATEST INFINITY
#else
NDX_INLINE vec maximum(vec a, vec b) { return larger(a, b); }
NDX_INLINE vec minimum(vec a, vec b) { return smaller(a, b); }
NDX_INLINE vec plain(vec x) { return IS_BOOL ? smaller(x, splat(1)) : x; }
NDX_INLINE mask nan_lanes(vec x) { return (mask)(x & 0); }
#define GREATEST ((elem)((uelem) - 1 >> IS_SIGNED_INTEGER))
#define LEAST ((elem)~GREATEST)
#endif

FOLD_KERNEL(maximum, maximum, LEAST, plain)
FOLD_KERNEL(minimum, minimum, GREATEST, plain)

#if IS_FLOAT
/* In these a NaN loses, so it is the identity. `larger` and `smaller` give b if a is one. */
NDX_INLINE vec number_maximum(vec a, vec b) { return pick(b != b, a, larger(a, b)); }
NDX_INLINE vec number_minimum(vec a, vec b) { return pick(b != b, a, smaller(a, b)); }
FOLD_KERNEL(fmax, number_maximum, NAN, as_it_is)
FOLD_KERNEL(fmin, number_minimum, NAN, as_it_is)
#endif

NDX_INLINE vec load_comparable(const elem *x) { return IS_BOOL ? plain(load(x)) : load(x); }

/* The position of the first element that is `value`, or of the first NaN. There is one within the row, so
 * what lies past its end does not matter; unless another thread has written the row since it was folded, and
 * then any position in it will do. Several vectors are searched at once, to spare branches. */
NDX_INLINE int64_t locate(const elem *x, int64_t length, elem value, int vectors, bool is_nan) {
    for (int64_t at = 0; at < length; at += vectors * LANES) {
        uint64_t bits = 0;
        UNROLLED for (int i = 0; i < vectors * LANES; i += LANES) {
            vec some = load_comparable(x + at + i);
            bits |= lane_bits(is_nan ? nan_lanes(some) : some == splat(value)) << i;
        }
        if (bits) return ndx_min(at + __builtin_ctzll(bits), length - 1);
    }
    return 0;
}

static void locate_all(const elem *values, int64_t *positions, const elem *x, int64_t rows, int64_t length) {
    for (int64_t row = 0; row < rows; row++, x += length) {
        elem value = values[row];
        if (IS_FLOAT && NDX_UNLIKELY(isnan((double)value)))
            positions[row] = locate(x, length, value, 1, true);
        else
            positions[row] =
                length <= LANES ? locate(x, length, value, 1, false) : locate(x, length, value, TURN, false);
    }
}

NDX_INLINE void find(bool greatest, elem *values, int64_t *positions, const elem *x, int64_t rows,
                     int64_t length) {
    (greatest ? fold_maximum : fold_minimum)(values, x, rows, length);
    locate_all(values, positions, x, rows, length);
}

NDX_INLINE void beat(bool greatest, elem *best, int64_t *positions, const elem *x, int64_t position,
                     int64_t n) {
    enum { WIDE_LANES = NDX_VEC_BYTES / sizeof *positions };
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        vec next = load_comparable(x + i), old = load_comparable(best + i);
        vec high = greatest ? next : old, low = greatest ? old : next;
        mask wins = IS_FLOAT ? ~(high <= low) & ~nan_lanes(old) : high > low;
        if (!any(wins)) continue;
        store(best + i, pick(wins, next, old));
        vec64 bits = (vec64){0} + (long long)lane_bits(wins), own;
        UNROLLED for (int k = 0; k < WIDE_LANES; k++) own[k] = 1 << k;
        _Pragma("GCC unroll 2") for (int k = 0; k < LANES;
                                     k += WIDE_LANES, own = (vec64)((VECTOR_OF(uint64_t))own << WIDE_LANES)) {
            vec64 changed = NDX_ELEM_BYTES == 8 ? (vec64)wins : (vec64)((bits & own) == own);
            store(positions + i + k,
                  pick((mask)changed, (vec)((vec64){0} + position), load(positions + i + k)));
        }
    }
    beat_by_item(greatest, best + i, positions + i, x + i, position, n - i);
}
#endif

static void find_maximum(void *values, int64_t *positions, const void *x, int64_t rows, int64_t length) {
    find(true, values, positions, x, rows, length);
}
static void find_minimum(void *values, int64_t *positions, const void *x, int64_t rows, int64_t length) {
    find(false, values, positions, x, rows, length);
}
static void beat_maximum(void *best, int64_t *positions, const void *x, int64_t position, int64_t n) {
    beat(true, best, positions, x, position, n);
}
static void beat_minimum(void *best, int64_t *positions, const void *x, int64_t position, int64_t n) {
    beat(false, best, positions, x, position, n);
}

static const ndx_kernel_row rows[] = {
#if IS_BOOL
    {"fold_add", .fold = fold_maximum},
    {"fold_multiply", .fold = fold_minimum},
#elif !IS_SIGNED_INTEGER
    {"fold_add", .fold = fold_add},         {"fold_multiply", .fold = fold_multiply},
#endif
#if IS_FLOAT
    {"fold_fmax", .fold = fold_fmax},
    {"fold_fmin", .fold = fold_fmin},
#endif
#if IS_INEXACT
    {"scaled_multiply", .scaled = scaled_multiply},
#endif
    {"fold_maximum", .fold = fold_maximum},
    {"fold_minimum", .fold = fold_minimum},
    {"find_maximum", .find = find_maximum},
    {"find_minimum", .find = find_minimum},
    {"beat_maximum", .beat = beat_maximum},
    {"beat_minimum", .beat = beat_minimum},
};
EXPORT_TABLE(ndx_fold, rows);
