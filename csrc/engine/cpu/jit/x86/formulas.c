/* Each op as vector instructions, which give the bits of its kernel. Arithmetic is on whole registers: narrow
 * items fill only the lower part of one, and what the rest holds does not matter. */
#include "engine/cpu/jit/x86/body.h"

#include "base/cpu.h"

#include <math.h>

#define PLAIN(opcode) (X86_66 | X86_0F | (opcode))
#define MORE(opcode) (X86_66 | X86_0F38 | (opcode))
#define QUAD X86_EVEX_W

enum {
    AND = PLAIN(0xDB) | COMMUTES,
    AND_NOT = PLAIN(0xDF), /* ~left & right */
    OR = PLAIN(0xEB) | COMMUTES,
    XOR = PLAIN(0xEF) | COMMUTES,
    MULTIPLY_WORDS = PLAIN(0xD5) | COMMUTES,
    MULTIPLY_HALVES = PLAIN(0xF4) | QUAD | COMMUTES,
    WORDS_LEFT = PLAIN(0xF1), /* by one count for all */
    WORDS_RIGHT = PLAIN(0xD1),
    LANES_LEFT = MORE(0x47), /* each by its own */
    LANES_RIGHT = MORE(0x45),
};

/* By the logarithm of the width. */
static const int additions[] = {PLAIN(0xFC), PLAIN(0xFD), PLAIN(0xFE), PLAIN(0xD4) | QUAD};
static const int subtractions[] = {PLAIN(0xF8), PLAIN(0xF9), PLAIN(0xFA), PLAIN(0xFB) | QUAD};
static const int equalities[] = {PLAIN(0x74), PLAIN(0x75), PLAIN(0x76), MORE(0x29) | QUAD};
static const int excesses[] = {PLAIN(0x64), PLAIN(0x65), PLAIN(0x66), MORE(0x37) | QUAD};
/* [greatest][signed] */
static const int extremes[2][2][3] = {
    {{PLAIN(0xDA), MORE(0x3A), MORE(0x3B)}, {MORE(0x38), PLAIN(0xEA), MORE(0x39)}},
    {{PLAIN(0xDE), MORE(0x3E), MORE(0x3F)}, {MORE(0x3C), PLAIN(0xEE), MORE(0x3D)}},
};

/* The opcodes for floats of either width, and the predicates of COMPARE. */
enum { SQRT = 0x51, ADD = 0x58, MUL = 0x59, SUB = 0x5C, MIN = 0x5D, DIV = 0x5E, MAX = 0x5F, COMPARE = 0xC2 };
enum {
    EQUAL = 0,
    UNORDERED = 3,
    NOT_EQUAL = 4,
    LESS = 0x11,
    AT_MOST = 0x12,
    AT_LEAST = 0x1D,
    GREATER = 0x1E
};

static int log_of(int width) { return __builtin_ctz((unsigned)width); }

int ndx_body_add(ndx_body *b, ndx_value v) {
    bool fixed = v.op & STORES || v.op == UPDATE || v.op == ACCUMULATOR || v.place;
    if (!v.bytes) v.bytes = b->vector_bytes;
    if (!fixed) {
        for (int k = 0; k < 3; k++) {
            ndx_section own = b->values[k == 0 ? v.left : k == 1 ? v.right : v.mask].section;
            if (own > v.section) v.section = own > PER_ROW ? b->section : own;
        }
        for (int i = v.section <= PER_ROW ? b->last_invariant : 0; i; i = b->values[i].earlier)
            if (b->values[i].op == v.op && !memcmp(&b->values[i], &v, offsetof(ndx_value, port)) &&
                b->values[i].bits == v.bits)
                return i;
    }
    if (b->count == b->capacity) return 0;
    if (!fixed && v.section <= PER_ROW) v.earlier = b->last_invariant, b->last_invariant = b->count;
    b->values[b->count] = v;
    return b->count++;
}

static int two(ndx_body *b, int op, int x, int y) {
    return ndx_body_add(b, (ndx_value){.op = op, .left = x, .right = y});
}

static int one(ndx_body *b, int op, int x) { return two(b, op, 0, x); }

static int with_byte(ndx_body *b, int op, int x, int y, int immediate) {
    return ndx_body_add(b,
                        (ndx_value){.op = op | X86_HAS_BYTE, .left = x, .right = y, .immediate = immediate});
}

static int pick(ndx_body *b, int mask, int if_true, int if_false) {
    return ndx_body_add(b, (ndx_value){.op = BLEND, .left = if_false, .right = if_true, .mask = mask});
}

/* In every lane of that width. */
static int literal(ndx_body *b, uint64_t bits, int width) {
    if (width < 8) bits &= ((uint64_t)1 << 8 * width) - 1;
    for (; width < 8; width *= 2) bits |= bits << 8 * width;
    return ndx_body_add(b, (ndx_value){.op = LITERAL, .bits = bits});
}

static int number(ndx_body *b, double value, ndx_dtype dtype) {
    uint64_t bits = 0;
    ndx_cast_item(&bits, dtype, &value, NDX_F64);
    return literal(b, bits, ndx_itemsize(dtype));
}

static int zero(ndx_body *b) { return literal(b, 0, 8); }
static int sign_bit(ndx_body *b, int width) { return literal(b, (uint64_t)1 << (8 * width - 1), width); }
static int inverse(ndx_body *b, int x) { return two(b, XOR, x, literal(b, UINT64_MAX, 8)); }

/* ---- Changes of width ---- */

/* The offset of an opcode that goes between two widths, among its kin. */
static int between(int narrow, int wide) { return (narrow == 1 ? -1 : narrow == 2 ? 1 : 2) + log_of(wide); }

static int resize(ndx_body *b, int x, int from, int to, bool is_signed, bool is_mask) {
    if (from < to) return one(b, MORE((is_signed ? 0x20 : 0x30) + between(from, to)), x);
    if (from > to && ndx_is_wide(b))
        return two(b, X86_F3 | X86_0F38 | NARROWS | (0x30 + between(to, from)), x, 0);
    for (; from > to; from /= 2) {
        if (from < 8 && !is_mask) x = two(b, AND, x, literal(b, from == 4 ? 0xFFFF : 0xFF, from));
        if (from == 8)
            x = with_byte(b, X86_0F | 0xC6, x, x, 0x88);
        else if (is_mask)
            x = two(b, from == 4 ? PLAIN(0x6B) : PLAIN(0x63), x, x);
        else
            x = two(b, from == 4 ? MORE(0x2B) : PLAIN(0x67), x, x);
        /* Each half of the register was packed by itself. */
        if (from * b->loop->lanes > 16) x = with_byte(b, X86_66 | X86_0F3A | X86_W, 0, x, 0x08);
    }
    return x;
}

/* ---- Integers ---- */

static int compare_with(ndx_body *b, int op, int x, int y, int width, int predicate) {
    return ndx_body_add(
        b, (ndx_value){.op = op | COMPARES, .left = x, .right = y, .immediate = predicate, .width = width});
}

static int equal(ndx_body *b, int x, int y, int width) {
    return compare_with(b, equalities[log_of(width)] | COMMUTES, x, y, width, 0);
}

static int exceeds(ndx_body *b, int x, int y, int width, bool is_signed) {
    if (!is_signed) x = two(b, XOR, x, sign_bit(b, width)), y = two(b, XOR, y, sign_bit(b, width));
    return compare_with(b, excesses[log_of(width)], x, y, width, 0);
}

static int is_negative(ndx_body *b, int x, int width) { return exceeds(b, zero(b), x, width, true); }
static int sum(ndx_body *b, int x, int y, int width) {
    return two(b, additions[log_of(width)] | COMMUTES, x, y);
}

static int extreme(ndx_body *b, bool greatest, int x, int y, int width, bool is_signed) {
    if (width < 8) return two(b, extremes[greatest][is_signed][log_of(width)] | COMMUTES, x, y);
    return pick(b, exceeds(b, x, y, width, is_signed), greatest ? x : y, greatest ? y : x);
}

static int product(ndx_body *b, int x, int y, int width) {
    if (width == 2 || width == 4) return two(b, width == 2 ? MULTIPLY_WORDS : MORE(0x40) | COMMUTES, x, y);
    if (width == 1) {
        int low = two(b, AND, two(b, MULTIPLY_WORDS, x, y), literal(b, 0xFF, 2));
        int high = two(b, WORDS_RIGHT, x, literal(b, 8, 8));
        return two(b, OR, low, two(b, MULTIPLY_WORDS, high, two(b, AND, y, literal(b, 0xFF00, 2))));
    }
    if (ndx_is_wide(b)) return two(b, MORE(0x40) | QUAD | COMMUTES, x, y);
    int half = literal(b, 32, 8), cross = two(b, MULTIPLY_HALVES, two(b, LANES_RIGHT | X86_W, x, half), y);
    cross = sum(b, cross, two(b, MULTIPLY_HALVES, two(b, LANES_RIGHT | X86_W, y, half), x), 8);
    cross = two(b, LANES_LEFT | X86_W, cross, half);
    return sum(b, two(b, MULTIPLY_HALVES, x, y), cross, 8);
}

/* Brings in zeros. Items of under 4 bytes need one count for all. */
static int shifted(ndx_body *b, bool left, int x, int counts, int width) {
    if (width >= 4) return two(b, (left ? LANES_LEFT : LANES_RIGHT) | (width == 8 ? X86_W : 0), x, counts);
    int op = left ? WORDS_LEFT : WORDS_RIGHT,
        count = two(b, AND, counts, literal(b, width == 1 ? 0xFF : 0xFFFF, 8));
    if (width == 2) return two(b, op, x, count);
    int kept = two(b, AND, two(b, op, literal(b, 0xFF, 2), count), literal(b, 0xFF, 2));
    kept = two(b, OR, kept, two(b, WORDS_LEFT, kept, literal(b, 8, 8)));
    return two(b, AND, two(b, op, x, count), kept);
}

static int integer_formula(ndx_body *b, ndx_op op, ndx_dtype dtype, int x, int y) {
    int width = ndx_itemsize(dtype), subtraction = subtractions[log_of(width)], flip;
    bool is_signed = ndx_dtype_is(dtype, NDX_SIGNED);
    switch (op) {
    case NDX_OP_add: return sum(b, x, y, width);
    case NDX_OP_subtract: return two(b, subtraction, x, y);
    case NDX_OP_negative: return two(b, subtraction, zero(b), x);
    case NDX_OP_multiply: return product(b, x, y, width);
    case NDX_OP_square: return product(b, x, x, width);
    case NDX_OP_abs:
        if (width < 8) return one(b, MORE(0x1C + log_of(width)), x);
        flip = is_negative(b, x, width);
        return two(b, subtraction, two(b, XOR, x, flip), flip);
    case NDX_OP_maximum:
    case NDX_OP_fmax: return extreme(b, true, x, y, width, is_signed);
    case NDX_OP_minimum:
    case NDX_OP_fmin: return extreme(b, false, x, y, width, is_signed);
    case NDX_OP_equal: return equal(b, x, y, width);
    case NDX_OP_not_equal: return inverse(b, equal(b, x, y, width));
    case NDX_OP_less: return exceeds(b, y, x, width, is_signed);
    case NDX_OP_less_equal: return inverse(b, exceeds(b, x, y, width, is_signed));
    case NDX_OP_greater: return exceeds(b, x, y, width, is_signed);
    case NDX_OP_greater_equal: return inverse(b, exceeds(b, y, x, width, is_signed));
    case NDX_OP_bitwise_and: return two(b, AND, x, y);
    case NDX_OP_bitwise_or: return two(b, OR, x, y);
    case NDX_OP_bitwise_xor: return two(b, XOR, x, y);
    case NDX_OP_bitwise_invert: return inverse(b, x);
    case NDX_OP_bitwise_left_shift: return shifted(b, true, x, y, width);
    case NDX_OP_bitwise_right_shift:
        if (!is_signed) return shifted(b, false, x, y, width);
        if (width == 4) return two(b, MORE(0x46), x, y);
        flip = is_negative(b, x, width);
        return two(b, XOR, shifted(b, false, two(b, XOR, x, flip), y, width), flip);
    default: return 0;
    }
}

/* ---- Floats ---- */

static int for_floats(int opcode, ndx_dtype dtype) {
    return X86_0F | opcode | (dtype == NDX_F64 ? X86_66 | QUAD : 0) |
           (opcode == ADD || opcode == MUL ? COMMUTES : 0);
}

static int compare(ndx_body *b, int predicate, ndx_dtype dtype, int x, int y) {
    return compare_with(b, for_floats(COMPARE, dtype) | X86_HAS_BYTE, x, y, ndx_itemsize(dtype), predicate);
}

static int magnitude(ndx_body *b, int x, int width) {
    return two(b, AND, x, literal(b, ((uint64_t)1 << (8 * width - 1)) - 1, width));
}

static int rounded(ndx_body *b, ndx_dtype dtype, int x, int direction) {
    return with_byte(b, X86_66 | X86_0F3A | (dtype == NDX_F64 ? QUAD | 0x09 : 0x08), 0, x, direction | 8);
}

/* The instruction gives y if either is a NaN. This gives x if `tested` is one. */
static int float_extreme(ndx_body *b, int opcode, ndx_dtype dtype, int x, int y, int tested) {
    int found = two(b, for_floats(opcode, dtype), x, y);
    return pick(b, compare(b, UNORDERED, dtype, tested, tested), x, found);
}

static int float_formula(ndx_body *b, ndx_op op, ndx_dtype dtype, int x, int y) {
    int width = ndx_itemsize(dtype), part;
    switch (op) {
    case NDX_OP_add: return two(b, for_floats(ADD, dtype), x, y);
    case NDX_OP_subtract: return two(b, for_floats(SUB, dtype), x, y);
    case NDX_OP_multiply: return two(b, for_floats(MUL, dtype), x, y);
    case NDX_OP_square: return two(b, for_floats(MUL, dtype), x, x);
    case NDX_OP_divide: return two(b, for_floats(DIV, dtype), x, y);
    case NDX_OP_reciprocal: return two(b, for_floats(DIV, dtype), number(b, 1, dtype), x);
    case NDX_OP_sqrt: return one(b, for_floats(SQRT, dtype), x);
    case NDX_OP_negative: return two(b, XOR, x, sign_bit(b, width));
    case NDX_OP_abs: return magnitude(b, x, width);
    case NDX_OP_copysign:
        part = magnitude(b, x, width);
        return two(b, OR, part, two(b, AND, y, sign_bit(b, width)));
    case NDX_OP_chain:
        part = two(b, for_floats(MUL, dtype), x, y);
        part = two(b, AND, part, compare(b, NOT_EQUAL, dtype, x, zero(b)));
        return two(b, AND, part, compare(b, NOT_EQUAL, dtype, y, zero(b)));
    case NDX_OP_maximum: return float_extreme(b, MAX, dtype, x, y, x);
    case NDX_OP_minimum: return float_extreme(b, MIN, dtype, x, y, x);
    case NDX_OP_fmax: return float_extreme(b, MAX, dtype, x, y, y);
    case NDX_OP_fmin: return float_extreme(b, MIN, dtype, x, y, y);
    case NDX_OP_rint: return rounded(b, dtype, x, 0);
    case NDX_OP_floor: return rounded(b, dtype, x, 1);
    case NDX_OP_ceil: return rounded(b, dtype, x, 2);
    case NDX_OP_trunc: return rounded(b, dtype, x, 3);
    case NDX_OP_equal: return compare(b, EQUAL, dtype, x, y);
    case NDX_OP_not_equal: return compare(b, NOT_EQUAL, dtype, x, y);
    case NDX_OP_less: return compare(b, LESS, dtype, x, y);
    case NDX_OP_less_equal: return compare(b, AT_MOST, dtype, x, y);
    case NDX_OP_greater: return compare(b, GREATER, dtype, x, y);
    case NDX_OP_greater_equal: return compare(b, AT_LEAST, dtype, x, y);
    case NDX_OP_isnan: return compare(b, UNORDERED, dtype, x, x);
    case NDX_OP_isinf:
        part = magnitude(b, x, width);
        return compare(b, EQUAL, dtype, part, number(b, INFINITY, dtype));
    case NDX_OP_isfinite:
        part = magnitude(b, x, width);
        return compare(b, LESS, dtype, part, number(b, INFINITY, dtype));
    case NDX_OP_signbit: return is_negative(b, x, width);
    default: return 0;
    }
}

/* ---- Bools, as masks ---- */

static int truth(ndx_body *b, ndx_lanes *x, int width) {
    if (!x->mask) *x = (ndx_lanes){x->items, inverse(b, equal(b, x->items, zero(b), 1)), 1};
    return resize(b, x->mask, x->width, width, true, true);
}

int ndx_body_items(ndx_body *b, ndx_lanes *x) {
    if (!x->items && x->mask) x->items = two(b, AND, truth(b, x, 1), literal(b, 1, 1));
    return x->items;
}

static int logic_formula(ndx_body *b, ndx_op op, int x, int y) {
    switch (op) {
    case NDX_OP_logical_and:
    case NDX_OP_bitwise_and:
    case NDX_OP_multiply:
    case NDX_OP_minimum: return two(b, AND, x, y);
    case NDX_OP_logical_or:
    case NDX_OP_bitwise_or:
    case NDX_OP_add:
    case NDX_OP_maximum: return two(b, OR, x, y);
    case NDX_OP_logical_xor:
    case NDX_OP_bitwise_xor:
    case NDX_OP_not_equal: return two(b, XOR, x, y);
    case NDX_OP_equal: return inverse(b, two(b, XOR, x, y));
    case NDX_OP_logical_not:
    case NDX_OP_bitwise_invert: return inverse(b, x);
    case NDX_OP_less: return two(b, AND_NOT, x, y);
    case NDX_OP_greater: return two(b, AND_NOT, y, x);
    default: return 0;
    }
}

/* ---- Casts ---- */

/* As the kernel does it: before AVX-512, each half goes into the fraction of a double. */
static int quads_to_doubles(ndx_body *b, int x, bool is_signed) {
    if (ndx_is_wide(b)) return one(b, X86_F3 | X86_0F | QUAD | (is_signed ? 0xE6 : 0x7A), x);
    int high = two(b, LANES_RIGHT | X86_W, x, literal(b, 32, 8));
    high = two(b, XOR, high, literal(b, 0x4530000000000000 | (uint64_t)is_signed << 31, 8));
    high = two(b, for_floats(SUB, NDX_F64), high, number(b, 0x1p84 + 0x1p52 + is_signed * 0x1p63, NDX_F64));
    int low = two(b, AND, x, literal(b, UINT32_MAX, 8));
    return two(b, for_floats(ADD, NDX_F64), high, two(b, OR, low, literal(b, 0x4330000000000000, 8)));
}

static int cast(ndx_body *b, ndx_lanes *in, ndx_dtype from, ndx_dtype to) {
    int x = in->items, given = ndx_itemsize(from), wanted = ndx_itemsize(to);
    bool is_signed = ndx_dtype_is(from, NDX_SIGNED);
    if (from == NDX_BOOL) return x = truth(b, in, wanted), two(b, AND, x, number(b, 1, to));
    if (ndx_dtype_is(from, NDX_FLOAT)) {
        if (to == NDX_BOOL) return compare(b, NOT_EQUAL, from, x, zero(b));
        if (ndx_dtype_is(to, NDX_FLOAT)) return one(b, for_floats(0x5A, from), x);
        if (wanted == 8 && ndx_is_wide(b) && to == NDX_I64)
            return one(b, PLAIN(0x7A) | (given == 8 ? QUAD : 0), x);
        if (wanted == 8 || to == NDX_U32) return 0;
        x = one(b, from == NDX_F64 ? PLAIN(0xE6) | QUAD : X86_F3 | X86_0F | 0x5B, x);
        return resize(b, x, 4, wanted, true, false);
    }
    if (to == NDX_BOOL) return inverse(b, equal(b, x, zero(b), given));
    if (ndx_dtype_is(to, NDX_INTEGER)) return resize(b, x, given, wanted, is_signed, false);
    if (given == 8 && to == NDX_F64) return quads_to_doubles(b, x, is_signed);
    if (given == 8 || from == NDX_U32) return 0;
    return one(b, to == NDX_F64 ? X86_F3 | X86_0F | 0xE6 : X86_0F | 0x5B,
               resize(b, x, given, 4, is_signed, false));
}

/* Both forms are 0 if there is no formula. */
ndx_lanes ndx_body_map(ndx_body *b, const ndx_step *step, ndx_lanes *const *in) {
    ndx_lanes *last = in[step->arity - 1];
    ndx_dtype dtype = b->steps[step->in[step->arity - 1]].dtype;
    int width = ndx_itemsize(dtype), made;
    if (step->op == NDX_OP_where) {
        int mask = truth(b, in[0], width), if_true = ndx_body_items(b, in[1]);
        return (ndx_lanes){.items = pick(b, mask, if_true, ndx_body_items(b, last))};
    }
    if (step->op == NDX_OP_copy) {
        made = cast(b, last, dtype, step->dtype);
    } else if (dtype == NDX_BOOL) {
        width = (int)ndx_max(ndx_max(in[0]->width, last->width), 1);
        int x = truth(b, in[0], width);
        made = logic_formula(b, step->op, x, last == in[0] ? x : truth(b, last, width));
    } else {
        made = (ndx_dtype_is(dtype, NDX_FLOAT) ? float_formula : integer_formula)(b, step->op, dtype,
                                                                                  in[0]->items, last->items);
    }
    return step->dtype == NDX_BOOL ? (ndx_lanes){0, made, width} : (ndx_lanes){.items = made};
}

/* ---- Folds ---- */

int ndx_body_identity(ndx_body *b, const ndx_step *fold) {
    if (fold->fold == NDX_SUM) return zero(b);
    if (ndx_dtype_is(fold->dtype, NDX_FLOAT))
        return number(b, fold->fold == NDX_MAX ? -INFINITY : INFINITY, fold->dtype);
    int width = ndx_itemsize(fold->dtype);
    uint64_t least = (uint64_t)ndx_dtype_is(fold->dtype, NDX_SIGNED) << (8 * width - 1);
    return literal(b, fold->fold == NDX_MAX ? least : ~least, width);
}

int ndx_body_combine(ndx_body *b, const ndx_step *fold, int x, int y) {
    ndx_op op = fold->fold == NDX_SUM ? NDX_OP_add : fold->fold == NDX_MAX ? NDX_OP_maximum : NDX_OP_minimum;
    if (!ndx_dtype_is(fold->dtype, NDX_FLOAT)) return integer_formula(b, op, fold->dtype, x, y);
    if (op == NDX_OP_add || b->loop->down) return float_formula(b, op, fold->dtype, x, y);
    int found = two(b, for_floats(op == NDX_OP_maximum ? MAX : MIN, fold->dtype), y, x);
    return two(b, OR, found, compare(b, UNORDERED, fold->dtype, y, y));
}

/* ---- What there is a formula for ---- */

int ndx_jit_vector_bytes(void) {
    return ndx_isa_chosen == NDX_ISA_BASELINE ? 0 : ndx_isa_chosen == NDX_ISA_AVX2 ? 32 : 64;
}

static bool has_lanes(ndx_dtype dtype) { return !ndx_is_half(dtype) && ndx_dtype_is(dtype, NDX_REAL); }

bool ndx_jit_computes(const ndx_step *steps, int i) {
    const ndx_step *step = &steps[i], *last = &steps[step->in[step->arity - 1]];
    if (!has_lanes(step->dtype) || !has_lanes(last->dtype)) return false;
    if (step->kind == NDX_STEP_FOLD)
        return step->dtype != NDX_BOOL &&
               (step->fold == NDX_SUM || step->fold == NDX_MAX || step->fold == NDX_MIN);
    bool shifts = step->op == NDX_OP_bitwise_left_shift || step->op == NDX_OP_bitwise_right_shift;
    if (shifts && ndx_itemsize(step->dtype) < 4 && last->kind != NDX_STEP_CONSTANT &&
        !(last->role & NDX_SPLAT))
        return false;
    /* It is tried. */
    ndx_value values[32];
    values[0] = (ndx_value){0};
    values[1] = (ndx_value){.section = TURN};
    ndx_body trial = {steps,      &(ndx_loop){.lanes = 1},       ndx_jit_vector_bytes(), .values = values,
                      .count = 2, .capacity = NDX_COUNT(values), .section = TURN};
    ndx_lanes x = {.items = 1}, made = ndx_body_map(&trial, step, (ndx_lanes *[]){&x, &x, &x});
    return made.items || made.mask;
}
