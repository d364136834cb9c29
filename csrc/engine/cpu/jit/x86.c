/* The loop, for x86-64 with AVX2. Its arguments are in rdi (values), rsi (nbytes) and rdx (constants).
 *
 *         xor ecx, ecx
 *         mov r8, [rdi + 8 * step]        r8 to r15 hold addresses; others go through rax
 *    top: vaddps ymm0, ymm0, [r8 + rcx]   each step for `width` vectors, to hide its latency
 *         ...
 *         add rcx, 32 * width; cmp rcx, rsi; jl top
 */
#include "engine/cpu/jit/jit.h"

#include "base/cpu.h"

enum { VECTOR_BYTES = 32, REGISTERS = 16, POINTERS = 8, SAVED_FROM = 4, MAX_STEPS = 64 };

/* Opcodes. */
enum {
    LOAD = 0x10,
    STORE = 0x11,
    STREAM = 0x2B,
    SQRT = 0x51,
    AND = 0x54,
    XOR = 0x57,
    ADD = 0x58,
    MUL = 0x59,
    SUB = 0x5C,
    MIN = 0x5D,
    DIV = 0x5E,
    MAX = 0x5F,
    COMPARE = 0xC2,
    BLEND = 0x4A,
};
/* Predicates of COMPARE. */
enum {
    EQUAL = 0,
    UNORDERED = 3,
    NOT_EQUAL = 4,
    LESS = 0x11,
    LESS_EQUAL = 0x12,
    GREATER_EQUAL = 0x1D,
    GREATER = 0x1E
};
enum { SIGN, MAGNITUDE, ONE, ZERO }; /* rows of the constants */

static const struct {
    uint8_t opcode, predicate;
} instructions[NDX_OP_COUNT] = {
    [NDX_OP_add] = {ADD, 0},
    [NDX_OP_subtract] = {SUB, 0},
    [NDX_OP_multiply] = {MUL, 0},
    [NDX_OP_chain] = {MUL, 0},
    [NDX_OP_square] = {MUL, 0},
    [NDX_OP_divide] = {DIV, 0},
    [NDX_OP_reciprocal] = {DIV, 0},
    [NDX_OP_sqrt] = {SQRT, 0},
    [NDX_OP_negative] = {XOR, 0},
    [NDX_OP_abs] = {AND, 0},
    [NDX_OP_maximum] = {MAX, 0},
    [NDX_OP_minimum] = {MIN, 0},
    [NDX_OP_where] = {BLEND, 0},
    [NDX_OP_equal] = {COMPARE, EQUAL},
    [NDX_OP_not_equal] = {COMPARE, NOT_EQUAL},
    [NDX_OP_less] = {COMPARE, LESS},
    [NDX_OP_less_equal] = {COMPARE, LESS_EQUAL},
    [NDX_OP_greater] = {COMPARE, GREATER},
    [NDX_OP_greater_equal] = {COMPARE, GREATER_EQUAL},
};

#define FOUR(x) x, x, x, x
/* For floats, then doubles. */
static const _Alignas(32) uint64_t constants[2][4][4] = {
    {{FOUR(0x8000000080000000)}, {FOUR(0x7FFFFFFF7FFFFFFF)}, {FOUR(0x3F8000003F800000)}},
    {{FOUR(0x8000000000000000)}, {FOUR(0x7FFFFFFFFFFFFFFF)}, {FOUR(0x3FF0000000000000)}},
};

/* A group is `width` neighbouring registers, which hold one value. */
typedef struct {
    enum { IN_GROUP, IN_TILE, IN_SPLAT, IN_CONSTANTS } kind;
    int index; /* of the group, the step or the row */
} place;

typedef struct {
    const ndx_program *program;
    const ndx_step *steps;
    ndx_loop *loop;
    int first, end, width;
    bool doubles, streams;
    int group_of[MAX_STEPS], last_use[MAX_STEPS]; /* by step, from `first` */
    unsigned taken, expiring;                     /* groups: in use, and free once this step is done */
    bool overflowed;
    int pointers;  /* how many of the loop's steps have their addresses in r8 and on */
    int addressed; /* the step whose address is in rax */
    uint8_t *next;
} assembler;

static void put(assembler *a, int count, const uint8_t *bytes) {
    memcpy(a->next, bytes, (size_t)count);
    a->next += count;
}

static void put_int(assembler *a, int32_t value) { put(a, sizeof value, (const uint8_t *)&value); }

static void load_address(assembler *a, int reg, int step) {
    put(a, 3, (uint8_t[]){reg < 8 ? 0x48 : 0x4C, 0x8B, (uint8_t)(0x87 | (reg & 7) << 3)});
    put_int(a, 8 * step);
}

/* The number of a register that has the address of a step's value. */
static int address(assembler *a, int step) {
    for (int k = 0; k < a->pointers; k++)
        if (a->loop->steps[k] == step) return 8 + k;
    if (a->addressed != step) load_address(a, 0, step);
    a->addressed = step;
    return 0;
}

/* `to = opcode(left, right)` on each register of the groups; `left` is -1 if there is none. `extra` is a
 * comparison's predicate or a blend's mask group. */
static void emit(assembler *a, int opcode, int to, int left, place right, int extra) {
    int base = right.kind == IN_TILE || right.kind == IN_SPLAT ? address(a, right.index) : 0;
    bool blends = opcode == BLEND;
    for (int k = 0; k < a->width; k++) {
        int target = to * a->width + k, source = left < 0 ? 0 : left * a->width + k;
        int other = right.kind == IN_GROUP ? right.index * a->width + k : base, field = (target & 7) << 3;
        put(a, 4,
            (uint8_t[]){0xC4, (uint8_t)((target < 8) << 7 | 0x40 | (other < 8) << 5 | (blends ? 3 : 1)),
                        (uint8_t)((~source & 15) << 3 | 4 | (a->doubles || blends)),
                        (uint8_t)(opcode + (blends && a->doubles))});
        switch (right.kind) {
        case IN_GROUP: *a->next++ = (uint8_t)(0xC0 | field | (other & 7)); break;
        case IN_TILE:
            put(a, 3,
                (uint8_t[]){(uint8_t)(0x44 | field), (uint8_t)(0x08 | (base & 7)),
                            (uint8_t)(k * VECTOR_BYTES)});
            break;
        case IN_SPLAT:
            put(a, 3, (uint8_t[]){(uint8_t)(0x44 | field), (uint8_t)(0x20 | (base & 7)), 0});
            break;
        case IN_CONSTANTS:
            put(a, 2, (uint8_t[]){(uint8_t)(0x42 | field), (uint8_t)(right.index * VECTOR_BYTES)});
        }
        if (blends || opcode == COMPARE) *a->next++ = (uint8_t)(blends ? (extra * a->width + k) << 4 : extra);
    }
}

static place group(int index) { return (place){IN_GROUP, index}; }

/* A group for this step alone, unless the step's result takes it over. */
static int borrow_group(assembler *a) {
    int index = __builtin_ctz(~a->taken);
    if (index >= REGISTERS / a->width) {
        a->overflowed = true;
        return 0;
    }
    a->taken |= 1U << index;
    a->expiring |= 1U << index;
    return index;
}

static int in_group(assembler *a, place value) {
    if (value.kind == IN_GROUP) return value.index;
    int index = borrow_group(a);
    emit(a, LOAD, index, -1, value, 0);
    return index;
}

static place operand(assembler *a, int i, int k) {
    int in = a->steps[i].in[k];
    if (in < a->first) return (place){a->steps[in].splat ? IN_SPLAT : IN_TILE, in};
    if (a->last_use[in - a->first] == i) a->expiring |= 1U << a->group_of[in - a->first];
    return group(a->group_of[in - a->first]);
}

/* The last instruction of a step, whose result may take any group that the step was the last to need. */
static void finish(assembler *a, int i, int opcode, int left, place right, int extra) {
    a->taken &= ~a->expiring;
    int to = a->group_of[i - a->first] = borrow_group(a);
    a->expiring = 0;
    emit(a, opcode, to, left, right, extra);
    bool streams = a->streams && ndx_streaming_store(a->program, i) >= 0;
    if (a->steps[i].last_reader >= a->end) emit(a, streams ? STREAM : STORE, to, -1, (place){IN_TILE, i}, 0);
    if (a->last_use[i - a->first] == i) a->taken &= ~(1U << to);
}

static void assemble_step(assembler *a, int i) {
    const ndx_step *step = &a->steps[i];
    int opcode = instructions[step->op].opcode, extra = instructions[step->op].predicate;
    place x = operand(a, i, 0), y = step->arity > 1 ? operand(a, i, 1) : x, swapped = x;
    if (step->op == NDX_OP_reciprocal) x = (place){IN_CONSTANTS, ONE};
    if (step->op == NDX_OP_square) x = y = group(in_group(a, x));
    if (opcode == XOR || opcode == AND) y = (place){IN_CONSTANTS, opcode == XOR ? SIGN : MAGNITUDE};
    if ((opcode == ADD || opcode == MUL) && x.kind != IN_GROUP) x = y, y = swapped;
    if (opcode == SQRT) {
        finish(a, i, SQRT, -1, x, 0);
    } else if (opcode == BLEND) {
        finish(a, i, BLEND, in_group(a, operand(a, i, 2)), y, x.index);
    } else if (step->op == NDX_OP_chain) {
        int left = in_group(a, x), right = in_group(a, y), product = borrow_group(a),
            nonzero = borrow_group(a);
        emit(a, MUL, product, left, group(right), 0);
        emit(a, COMPARE, nonzero, left, (place){IN_CONSTANTS, ZERO}, NOT_EQUAL);
        emit(a, AND, product, product, group(nonzero), 0);
        emit(a, COMPARE, nonzero, right, (place){IN_CONSTANTS, ZERO}, NOT_EQUAL);
        finish(a, i, AND, product, group(nonzero), 0);
    } else if (opcode == MAX || opcode == MIN) { /* the instruction gives y if either is a NaN */
        int left = in_group(a, x), extreme = borrow_group(a), is_nan = borrow_group(a);
        emit(a, opcode, extreme, left, y, 0);
        emit(a, COMPARE, is_nan, left, group(left), UNORDERED);
        finish(a, i, BLEND, extreme, group(left), is_nan);
    } else {
        finish(a, i, opcode, in_group(a, x), y, extra);
    }
}

/* Outputs come first: where loads may not pass stores speculatively, each waits for the stores' addresses. */
static void list_values(assembler *a, ndx_loop *loop) {
    loop->count = 0;
    for (int i = a->first; i < a->end; i++)
        if (a->steps[i].last_reader >= a->end) loop->steps[loop->count++] = i;
    loop->output_count = loop->count;
    for (int i = a->first; i < a->end; i++) {
        a->last_use[i - a->first] = i;
        for (int k = 0; k < a->steps[i].arity; k++) {
            int in = a->steps[i].in[k], seen = 0;
            while (seen < loop->count && loop->steps[seen] != in) seen++;
            if (in >= a->first) a->last_use[in - a->first] = i;
            if (in < a->first && seen == loop->count) loop->steps[loop->count++] = in;
        }
    }
    a->pointers = (int)ndx_min(loop->count, POINTERS);
    a->next = (uint8_t *)(loop->steps + loop->count);
}

/* Pads to a cache line, and says how far that is from the start of the loop. */
static int align(assembler *a) {
    while ((uintptr_t)a->next % 64) *a->next++ = 0xCC; /* int3 */
    return (int)(a->next - (uint8_t *)a->loop);
}

/* Returns where the code starts, or 0 if it needs too many registers. */
static int assemble(assembler *a) {
    int start = align(a);
    a->taken = a->expiring = 0;
    a->overflowed = false;
    a->addressed = -1;
    put(a, 6, (uint8_t[]){0xF3, 0x0F, 0x1E, 0xFA, 0x31, 0xC9}); /* endbr64; xor ecx, ecx */
    for (int k = 0; k < a->pointers; k++) {
        if (k >= SAVED_FROM) put(a, 2, (uint8_t[]){0x41, (uint8_t)(0x50 | k)}); /* push */
        load_address(a, 8 + k, a->loop->steps[k]);
    }
    const uint8_t *top = a->next;
    for (int i = a->first; i < a->end && !a->overflowed; i++) assemble_step(a, i);
    put(a, 3, (uint8_t[]){0x48, 0x81, 0xC1});
    put_int(a, VECTOR_BYTES * a->width);
    put(a, 5, (uint8_t[]){0x48, 0x39, 0xF1, 0x0F, 0x8C});
    put_int(a, (int32_t)(top - a->next - 4));
    for (int k = a->pointers - 1; k >= SAVED_FROM; k--)
        put(a, 2, (uint8_t[]){0x41, (uint8_t)(0x58 | k)}); /* pop */
    put(a, 4, (uint8_t[]){0xC5, 0xF8, 0x77, 0xC3});        /* vzeroupper; ret */
    return a->overflowed ? 0 : start;
}

bool ndx_jit_available(void) { return ndx_isa_chosen != NDX_ISA_BASELINE; }

ndx_dtype ndx_jit_dtype(const ndx_step *steps, int i) {
    if (steps[i].kind != NDX_STEP_MAP || !instructions[steps[i].op].opcode) return NDX_NO_DTYPE;
    ndx_dtype dtype = steps[steps[i].in[steps[i].arity - 1]].dtype;
    return dtype == NDX_F32 || dtype == NDX_F64 ? dtype : NDX_NO_DTYPE;
}

/* A loop holds a comparison as a mask and not as bools, so it must also hold every `where` that reads it, and
 * the reverse. Returns the first step that breaks this, or `end`. */
static int first_misfit(const ndx_step *steps, int first, int end) {
    for (int i = first; i < end; i++)
        if (steps[i].dtype == NDX_BOOL ? steps[i].last_reader >= end
                                       : steps[i].op == NDX_OP_where && steps[i].in[0] < first)
            return i;
    return end;
}

int ndx_jit_assemble(const ndx_program *program, int first, ndx_loop *loop) {
    ndx_dtype dtype = ndx_jit_dtype(program->steps, first);
    if (dtype == NDX_NO_DTYPE || program->steps[first].splat) return 0;
    assembler a = {program, program->steps, loop, first, first, .width = 4, .doubles = dtype == NDX_F64};
    while (a.end < program->count && a.end - first < MAX_STEPS && ndx_jit_dtype(a.steps, a.end) == dtype)
        a.end++;
    for (;;) {
        for (int misfit; (misfit = first_misfit(a.steps, first, a.end)) < a.end;) a.end = misfit;
        if (a.end - first < 2) return 0;
        *loop = (ndx_loop){first, a.end, ndx_itemsize(dtype), .constants = constants[a.doubles]};
        list_values(&a, loop);
        if ((loop->run = assemble(&a))) break;
        if (a.width > 2)
            a.width /= 2;
        else
            a.end = first + (a.end - first) * 3 / 4;
    }
    for (int k = 0; k < loop->output_count; k++)
        a.streams |= ndx_streaming_store(program, loop->steps[k]) >= 0;
    if (a.streams) loop->stream = assemble(&a);
    return align(&a);
}
