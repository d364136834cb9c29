#include "loops/code.h"

#include <math.h>

const ndx_opcode_info ndx_opcodes[NDX_INSTRUCTION_COUNT] = {
#define NDX_INSTRUCTION(name, operands) {#name, operands},
#include "loops/instructions.def"
#undef NDX_INSTRUCTION
};

NDX_INLINE int64_t narrow(int64_t x, ndx_dtype dtype) {
    int spare = 64 - 8 * ndx_itemsize(dtype);
    uint64_t top = (uint64_t)x << spare;
    return ndx_dtype_is(dtype, NDX_SIGNED) ? (int64_t)top >> spare : (int64_t)(top >> spare);
}

NDX_INLINE int64_t load(const void *item, ndx_dtype dtype) {
    switch (ndx_itemsize(dtype)) {
    case 1: return dtype == NDX_BOOL ? *(const uint8_t *)item != 0 : narrow(*(const uint8_t *)item, dtype);
    case 2: return narrow(*(const uint16_t *)item, dtype);
    case 4: return narrow(*(const uint32_t *)item, dtype);
    default: return *(const int64_t *)item;
    }
}

NDX_INLINE void store(void *item, uint64_t bits, ndx_dtype dtype) {
    switch (ndx_itemsize(dtype)) {
    case 1: *(uint8_t *)item = (uint8_t)bits; break;
    case 2: *(uint16_t *)item = (uint16_t)bits; break;
    case 4: *(uint32_t *)item = (uint32_t)bits; break;
    default: *(uint64_t *)item = bits;
    }
}

NDX_INLINE double round_as(double x, int mode) {
    return mode == 0 ? nearbyint(x) : mode == 1 ? floor(x) : mode == 2 ? ceil(x) : trunc(x);
}

NDX_INLINE bool divide(ndx_opcode op, ndx_slot_value *result, ndx_slot_value x, ndx_slot_value y) {
    if (!y.bits) return false;
    if (op == NDX_DO_unsigned_divide || op == NDX_DO_unsigned_remainder) {
        result->bits = op == NDX_DO_unsigned_divide ? x.bits / y.bits : x.bits % y.bits;
        return true;
    }
    if (y.integer == -1) return false;
    int64_t rest = x.integer % y.integer;
    bool above = rest && (rest ^ y.integer) < 0;
    result->integer = op == NDX_DO_floor_divide ? x.integer / y.integer - above : rest + above * y.integer;
    return true;
}

NDX_INLINE bool locate(ndx_slot_value *result, uint64_t address, int64_t index, const ndx_slot_value *axis) {
    uint64_t position = (uint64_t)index + (index < 0 ? axis[0].bits : 0);
    if (position >= axis[0].bits) return false;
    result->bits = address + position * axis[1].bits;
    return true;
}

#define A s[at->x[0]]
#define B s[at->x[1]]
#define C s[at->x[2]]

/* Does one instruction but an exit, and says whether to go to its label. */
NDX_INLINE bool step(const ndx_register_code *code, const ndx_instruction *at, ndx_slot_value *s,
                     void *context) {
    ndx_slot_value made;
    switch ((ndx_opcode)at->op) {
    case NDX_DO_help: return !code->helpers[at->x[0]](context, code->args + at->x[1]);

    case NDX_DO_if_equal: return A.bits == B.bits;
    case NDX_DO_if_unequal: return A.bits != B.bits;
    case NDX_DO_if_less: return A.integer < B.integer;
    case NDX_DO_if_at_most: return A.integer <= B.integer;
    case NDX_DO_if_unsigned_less: return A.bits < B.bits;
    case NDX_DO_if_unsigned_at_most: return A.bits <= B.bits;
    case NDX_DO_if_float_equal: return A.real == B.real;
    case NDX_DO_if_float_unequal: return A.real != B.real;
    case NDX_DO_if_float_less: return A.real < B.real;
    case NDX_DO_if_float_at_most: return A.real <= B.real;
    case NDX_DO_unless_float_less: return !(A.real < B.real);
    case NDX_DO_unless_float_at_most: return !(A.real <= B.real);

    case NDX_DO_move:
    case NDX_DO_float_move: made = B; break;
    case NDX_DO_checked_add:
        if (__builtin_add_overflow(B.integer, C.integer, &made.integer)) return true;
        break;
    case NDX_DO_checked_subtract:
        if (__builtin_sub_overflow(B.integer, C.integer, &made.integer)) return true;
        break;
    case NDX_DO_checked_multiply:
        if (__builtin_mul_overflow(B.integer, C.integer, &made.integer)) return true;
        break;
    case NDX_DO_add: made.bits = B.bits + C.bits; break;
    case NDX_DO_subtract: made.bits = B.bits - C.bits; break;
    case NDX_DO_multiply: made.bits = B.bits * C.bits; break;
    case NDX_DO_bit_and:
    case NDX_DO_float_and: made.bits = B.bits & C.bits; break;
    case NDX_DO_bit_or: made.bits = B.bits | C.bits; break;
    case NDX_DO_bit_xor:
    case NDX_DO_float_xor: made.bits = B.bits ^ C.bits; break;
    case NDX_DO_shift_left: made.bits = B.bits << (C.bits & 63); break;
    case NDX_DO_shift_right: made.integer = B.integer >> (C.bits & 63); break;
    case NDX_DO_unsigned_shift_right: made.bits = B.bits >> (C.bits & 63); break;
    case NDX_DO_floor_divide:
    case NDX_DO_remainder:
    case NDX_DO_unsigned_divide:
    case NDX_DO_unsigned_remainder: return !divide((ndx_opcode)at->op, &A, B, C);
    case NDX_DO_narrow: made.integer = narrow(B.integer, (ndx_dtype)at->x[2]); break;

    case NDX_DO_float_add: made.real = B.real + C.real; break;
    case NDX_DO_float_subtract: made.real = B.real - C.real; break;
    case NDX_DO_float_multiply: made.real = B.real * C.real; break;
    case NDX_DO_float_divide: made.real = B.real / C.real; break;
    case NDX_DO_square_root: made.real = sqrt(B.real); break;
    case NDX_DO_round: made.real = round_as(B.real, at->x[2]); break;
    case NDX_DO_to_single: made.real = (float)B.real; break;
    case NDX_DO_to_float: made.real = (double)B.integer; break;
    case NDX_DO_to_integer:
        if (!(fabs(B.real) < 0x1p63)) return true;
        made.integer = (int64_t)B.real;
        break;
    case NDX_DO_call:
        made.real = ndx_loop_functions[at->x[3]].function(B.real, C.real);
        if (!isfinite(made.real)) return true;
        break;

    case NDX_DO_index: return !locate(&A, B.bits, C.integer, &s[at->x[3]]);
    case NDX_DO_load: made.integer = load(B.pointer, (ndx_dtype)at->x[2]); break;
    case NDX_DO_store: return store(A.pointer, B.bits, (ndx_dtype)at->x[2]), false;
    case NDX_DO_float_load: {
        const void *item = (char *)B.pointer + at->x[3];
        made.real = at->x[2] == NDX_F32 ? *(const float *)item : *(const double *)item;
        break;
    }
    case NDX_DO_float_store: {
        void *item = (char *)A.pointer + at->x[3];
        if (at->x[2] == NDX_F32)
            *(float *)item = (float)B.real;
        else
            *(double *)item = B.real;
        return false;
    }
    default: return true; /* a jump */
    }
    A = made;
    return false;
}

int32_t ndx_loop_interpret(const ndx_register_code *code, int32_t start, void *context) {
    const ndx_instruction *first = code->instructions, *at = first + start;
    ndx_slot_value *slots = code->slots;
    while (at->op != NDX_DO_exit) at = step(code, at, slots, context) ? first + at->label : at + 1;
    return at->x[0];
}
