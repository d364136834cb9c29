/* Registers for the values of a section, in one sweep. When there are too few, the value that is needed
 * longest goes to the frame. Those that a turn leaves over are for what does not change along a row. */
#include "engine/cpu/jit/x86/body.h"

enum { MAX_REGISTERS = 32, LEAST_FREE = 5, MASK_REGISTER = 1 };

typedef struct {
    ndx_body *b;
    ndx_code *code;
    ndx_section section;
    int available; /* the registers from here on are pinned */
    int holders[MAX_REGISTERS];
    uint32_t taken, busy; /* the second by the instruction in hand */
    int most, spills;
    int addressed; /* the port whose cursor is in RAX, or -1 */
} allocator;

static int register_count(const ndx_body *b) { return ndx_is_wide(b) ? 32 : 16; }

static void put(const allocator *a, int op, int reg, int left, ndx_x86_operand right, int immediate) {
    ndx_x86_vector(a->code, ndx_is_wide(a->b),
                   (ndx_x86_vector_instruction){op, a->b->vector_bytes, reg, left, right, immediate});
}

static ndx_x86_operand address_of(allocator *a, const ndx_value *v) {
    if (v->place == IN_FRAME) return ndx_x86_at(RSP, v->offset);
    if (v->place == IN_TAIL) {
        ndx_x86_integer(a->code, X86_LOAD, RAX, ndx_x86_register(RCX));
        ndx_x86_integer(a->code, X86_SUB, RAX, ndx_x86_register(RSI));
        a->addressed = -1;
        return (ndx_x86_operand){RSP, RAX, v->width, v->offset};
    }
    int base = v->port < ndx_min(a->b->loop->moving, POINTERS) ? ndx_pointer_of(v->port) : RAX;
    if (base == RAX && a->addressed != v->port) {
        ndx_x86_integer(a->code, X86_LOAD, RAX, ndx_x86_at(RDI, v->port * (int)sizeof(ndx_cursor)));
        a->addressed = v->port;
    }
    return v->place == AT_ROW ? ndx_x86_at(base, 0) : (ndx_x86_operand){base, RCX, v->width, v->offset};
}

static void save(allocator *a, ndx_value *v) {
    v->place = IN_FRAME;
    v->offset = a->b->frame_bytes;
    a->b->frame_bytes += a->b->vector_bytes;
    put(a, MOVE_OUT, v->reg, 0, address_of(a, v), 0);
}

static void release(allocator *a, ndx_value *v) {
    if (v->reg < 0 || v->pinned) return;
    a->taken &= ~(1U << v->reg);
    v->reg = -1;
}

static void evict(allocator *a) {
    ndx_value *victim = NULL;
    for (int reg = 0; reg < a->available; reg++) {
        ndx_value *v = &a->b->values[a->holders[reg]];
        if (!(a->busy >> reg & 1) && (!victim || v->last_use > victim->last_use)) victim = v;
    }
    assert(victim);
    a->spills++;
    if (!victim->place) save(a, victim);
    release(a, victim);
}

static int claim(allocator *a, int value) {
    if (__builtin_popcount(a->taken) == a->available) evict(a);
    int reg = a->b->values[value].reg = __builtin_ctz(~a->taken);
    a->taken |= 1U << reg;
    a->holders[reg] = value;
    a->most = (int)ndx_max(a->most, reg + 1);
    return reg;
}

static int in_register(allocator *a, int value) {
    ndx_value *v = &a->b->values[value];
    if (!value) return 0;
    if (v->reg < 0) {
        int reg = claim(a, value);
        put(a, MOVE, reg, 0, address_of(a, v), 0);
    }
    assert(v->reg >= 0);
    a->busy |= 1U << v->reg;
    return v->reg;
}

/* Whether instruction i is the last to want the value in a register. */
static bool ends_at(const allocator *a, int value, int i) {
    return a->b->values[value].section != a->section || a->b->values[value].last_use == i;
}

static bool stays_in_memory(const allocator *a, int value, int i) {
    return a->b->values[value].reg < 0 && ends_at(a, value, i);
}

static void blend(const allocator *a, int to, int left, ndx_x86_operand right, int mask) {
    enum { FIRST = 0xF0, SECOND = 0xCC, THIRD = 0xAA, TERNARY = X86_66 | X86_0F3A | X86_HAS_BYTE | 0x25 };
    if (!ndx_is_wide(a->b)) {
        put(a, X86_66 | X86_0F3A | X86_HAS_BYTE | 0x4C, to, left, right, mask << 4);
    } else if (to == left) {
        put(a, TERNARY, to, mask, right, (SECOND & THIRD) | (~SECOND & FIRST));
    } else if (!right.scale && to == right.base) {
        put(a, TERNARY, to, mask, ndx_x86_register(left), (SECOND & FIRST) | (~SECOND & THIRD));
    } else {
        if (to != mask) put(a, MOVE, to, 0, ndx_x86_register(mask), 0);
        put(a, TERNARY, to, left, right, (FIRST & THIRD) | (~FIRST & SECOND));
    }
}

static void encode(allocator *a, const ndx_value *v, int left, ndx_x86_operand right, int mask) {
    bool wide = ndx_is_wide(a->b);
    ndx_x86_vector_instruction made = {v->op, v->bytes, v->reg, left, right, v->immediate};
    if (v->op == BLEND) {
        blend(a, v->reg, left, right, mask);
        return;
    }
    if (v->op == LITERAL) {
        ndx_x86_literal(a->code, RAX, v->bits);
        a->addressed = -1;
        made = (ndx_x86_vector_instruction){X86_66 | X86_0F | X86_W | 0x6E, 16, v->reg,
                                            .right = ndx_x86_register(RAX)};
    }
    if (v->op == UPDATE) made.op = MOVE;
    if (v->op == UPDATE || v->op & (STORES | NARROWS)) made.reg = left, made.left = 0;
    if (v->op & NARROWS) made.right = ndx_x86_register(v->reg);
    if (v->op & COMPARES && wide) made.reg = MASK_REGISTER;
    ndx_x86_vector(a->code, wide, made);
    if (v->op == LITERAL)
        put(a, X86_66 | X86_0F38 | X86_EVEX_W | 0x59, v->reg, 0, ndx_x86_register(v->reg), 0);
    if (v->op & COMPARES && wide)
        put(a, X86_F3 | X86_0F38 | (v->width < 4 ? 0x28 : 0x38) | (v->width & 10 ? X86_EVEX_W : 0), v->reg, 0,
            ndx_x86_register(MASK_REGISTER), 0);
}

static void allocate(allocator *a, int i) {
    ndx_value *values = a->b->values, *v = &values[i];
    int in[] = {v->left, v->right, v->mask};
    if (v->op & COMMUTES && stays_in_memory(a, v->left, i) && !stays_in_memory(a, v->right, i))
        in[0] = v->right, in[1] = v->left;
    a->busy = 0;
    for (int k = 0; k < 3; k++)
        if (in[k] && values[in[k]].reg >= 0) in_register(a, in[k]);
    int left = in_register(a, in[0]), mask = in_register(a, in[2]);
    bool in_memory = in[1] && stays_in_memory(a, in[1], i);
    ndx_x86_operand right = ndx_x86_register(in_memory ? 0 : in_register(a, in[1]));
    for (int k = 0; k < 3; k++)
        if (in[k] && ends_at(a, in[k], i)) release(a, &values[in[k]]);
    if (!(v->op & STORES) && v->op != UPDATE && !v->pinned) claim(a, i);
    encode(a, v, left, in_memory ? address_of(a, &values[in[1]]) : right, mask);
    if (v->shared && !v->pinned) save(a, v);
    if (!v->last_use) release(a, v);
}

static allocator run(ndx_body *b, ndx_section section, ndx_code *code) {
    allocator a = {b, code, section, register_count(b), .addressed = -1};
    for (int i = 1; i < b->count; i++) a.available -= b->values[i].pinned;
    for (int i = 1; i < b->count; i++)
        if (b->values[i].section == section && b->values[i].op != IN_MEMORY && b->values[i].op != ACCUMULATOR)
            allocate(&a, i);
    return a;
}

void ndx_body_encode(ndx_body *b, ndx_section section, ndx_code *code) {
    for (int i = 1; i < b->count; i++) /* an earlier run's spills are no longer there */
        if (b->values[i].section == section && b->values[i].op != IN_MEMORY) b->values[i].place = NOWHERE;
    run(b, section, code);
}

static void find_uses(ndx_body *b) {
    for (int i = 1; i < b->count; i++) {
        ndx_value *v = &b->values[i];
        v->reg = -1;
        for (int k = 0; k < 3; k++) {
            ndx_value *in = &b->values[k == 0 ? v->left : k == 1 ? v->right : v->mask];
            if (in->section == v->section) in->last_use = i;
            in->shared |= in->section != v->section;
            in->uses += v->section == TURN ? 16 : in->section != v->section;
        }
    }
}

static void pin(ndx_value *v, int reg) {
    v->pinned = true;
    v->reg = reg;
}

bool ndx_body_allocate(ndx_body *b) {
    int available = register_count(b), frame_bytes = b->frame_bytes;
    find_uses(b);
    for (int i = 1; i < b->count; i++)
        if (b->values[i].op == ACCUMULATOR) pin(&b->values[i], --available);
    uint8_t nothing;
    allocator trial = run(b, TURN, &(ndx_code){&nothing, &nothing});
    b->frame_bytes = frame_bytes;
    while (available > ndx_max(trial.most, LEAST_FREE)) {
        ndx_value *busiest = NULL;
        for (ndx_value *v = b->values + 1; v < b->values + b->count; v++)
            if (v->shared && !v->pinned && (!busiest || v->uses > busiest->uses)) busiest = v;
        if (!busiest) break;
        pin(busiest, --available);
    }
    return !trial.spills;
}
