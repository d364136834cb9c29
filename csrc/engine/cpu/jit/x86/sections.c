/* The sections of a loop: its steps once for each vector of a turn, and for each part of a tail. */
#include "engine/cpu/jit/x86/body.h"

typedef struct {
    ndx_body *b;
    int lanes;                         /* of this section */
    ndx_lanes fixed[NDX_MAX_PORTS];    /* the ports that have one value for a row */
    ndx_lanes taken[NDX_MAX_PORTS][4]; /* the others, for each vector of the section */
    ndx_lanes made[NDX_LOOP_STEPS][4];
    struct {
        int step, accumulator, tail; /* the last is an offset in the frame */
        int columns[4];              /* in a loop that folds down, the accumulators of a turn's vectors */
        int pair, third;             /* of a turn's vectors, so far */
    } folds[NDX_LOOP_FOLDS];
} maker;

static int port_of(const ndx_loop *loop, int step) {
    int port = 0;
    while (loop->ports[port] != step) port++;
    return port;
}

static int place(ndx_body *b, ndx_place where, int port, int offset, int itemsize) {
    return ndx_body_add(b, (ndx_value){.op = IN_MEMORY,
                                       .width = itemsize,
                                       .section = b->section,
                                       .place = where,
                                       .port = port,
                                       .offset = offset});
}

static int repeat_item(ndx_body *b, int from, int itemsize, int nbytes) {
    int op = itemsize < 4 ? 0x77 + itemsize : itemsize == 4 ? 0x58 : X86_EVEX_W | 0x59;
    return ndx_body_add(b, (ndx_value){.op = X86_66 | X86_0F38 | op, .right = from, .bytes = nbytes});
}

static int load(ndx_body *b, int from, int nbytes) {
    if (nbytes == b->vector_bytes) return from;
    if (nbytes < 16) return repeat_item(b, from, nbytes, 16);
    return ndx_body_add(b, (ndx_value){.op = MOVE, .right = from, .bytes = nbytes});
}

static void store(ndx_body *b, int value, int to, int nbytes, bool streams) {
    int op = nbytes >= 16  ? (streams ? X86_0F | 0x2B : MOVE_OUT)
             : nbytes == 8 ? X86_66 | X86_0F | X86_EVEX_W | 0xD6
             : nbytes == 4 ? X86_66 | X86_0F | 0x7E
                           : X86_66 | X86_0F3A | X86_HAS_BYTE | (0x13 + nbytes);
    ndx_body_add(b, (ndx_value){.op = op | STORES,
                                .left = value,
                                .right = to,
                                .bytes = (int)ndx_max(nbytes, 16),
                                .section = b->section});
}

static void update(ndx_body *b, int accumulator, int value) {
    ndx_body_add(b, (ndx_value){.op = UPDATE, .left = accumulator, .right = value, .section = b->section});
}

static int element_of(const maker *m, int step, int vector) {
    int itemsize = ndx_itemsize(m->b->steps[step].dtype);
    return place(m->b, AT_ELEMENT, port_of(m->b->loop, step), vector * m->lanes * itemsize, itemsize);
}

static ndx_lanes *value_of(maker *m, int step, int vector) {
    const ndx_loop *loop = m->b->loop;
    if (step >= loop->first) return &m->made[step - loop->first][vector];
    int port = port_of(loop, step);
    if (m->fixed[port].items) return &m->fixed[port];
    ndx_lanes *taken = &m->taken[port][vector];
    if (!taken->items)
        taken->items =
            load(m->b, element_of(m, step, vector), m->lanes * ndx_itemsize(m->b->steps[step].dtype));
    return taken;
}

static void accumulate(maker *m, int k, int value) {
    int accumulator = m->folds[k].accumulator;
    update(m->b, accumulator, ndx_body_combine(m->b, &m->b->steps[m->folds[k].step], accumulator, value));
}

/* The order is that of fold_row in kernels/fold.c. */
static void fold(maker *m, int i, int vector, int value) {
    ndx_body *b = m->b;
    const ndx_step *step = &b->steps[i];
    int k = 0, itemsize = ndx_itemsize(step->dtype);
    while (m->folds[k].step != i) k++;
    if (b->loop->down)
        update(b, m->folds[k].columns[vector], ndx_body_combine(b, step, m->folds[k].columns[vector], value));
    else if (b->section >= TAIL)
        store(b, value, place(b, IN_TAIL, 0, m->folds[k].tail, itemsize), m->lanes * itemsize, false);
    else if (b->section == VECTOR)
        accumulate(m, k, value);
    else if (vector < 2)
        m->folds[k].pair = vector ? ndx_body_combine(b, step, m->folds[k].pair, value) : value;
    else if (vector == 2)
        m->folds[k].third = value;
    else
        accumulate(
            m, k,
            ndx_body_combine(b, step, m->folds[k].pair, ndx_body_combine(b, step, m->folds[k].third, value)));
}

static void make_step(maker *m, int i, int vector) {
    ndx_body *b = m->b;
    const ndx_step *step = &b->steps[i];
    ndx_lanes *in[NDX_MAX_ARITY], *value = value_of(m, step->in[0], vector);
    for (int k = 0; k < step->arity; k++) in[k] = value_of(m, step->in[k], vector);
    if (step->kind == NDX_STEP_FOLD) {
        fold(m, i, vector, value->items);
        return;
    }
    if (step->kind == NDX_STEP_MAP) {
        *(value = value_of(m, i, vector)) = ndx_body_map(b, step, in);
        if (step->role & NDX_HIDDEN) return;
    }
    int items = ndx_body_items(b, value);
    store(b, items, element_of(m, i, vector), m->lanes * ndx_itemsize(step->dtype),
          b->streams && step->streams && b->section < TAIL);
}

static void make_steps(maker *m, ndx_section section, int lanes, int vectors) {
    const ndx_loop *loop = m->b->loop;
    int together = (int)ndx_min(m->b->together, vectors);
    m->b->section = section;
    m->lanes = lanes;
    memset(m->taken, 0, (size_t)loop->count * sizeof m->taken[0]);
    for (int first = 0; first < vectors; first += together)
        for (int i = loop->first; i < loop->end; i++)
            for (int vector = first; vector < first + together; vector++) make_step(m, i, vector);
}

static void make_fixed_ports(maker *m) {
    ndx_body *b = m->b;
    for (int port = 0; port < b->loop->count; port++) {
        const ndx_step *step = &b->steps[b->loop->ports[port]];
        int itemsize = ndx_itemsize(step->dtype);
        b->section = step->kind == NDX_STEP_CONSTANT ? PER_CALL : PER_ROW;
        m->fixed[port] = (ndx_lanes){0};
        if (step->kind == NDX_STEP_CONSTANT || step->role & NDX_SPLAT)
            m->fixed[port].items =
                repeat_item(b, place(b, AT_ROW, port, 0, itemsize), itemsize, b->vector_bytes);
    }
}

/* A tail is gathered in the frame, over the identity, and then taken as one more vector. */
static void start_fold(maker *m, int k, int i) {
    ndx_body *b = m->b;
    int identity = ndx_body_identity(b, &b->steps[i]), itemsize = ndx_itemsize(b->steps[i].dtype);
    int accumulator = ndx_body_add(b, (ndx_value){.op = ACCUMULATOR, .section = TURN}), tail = b->frame_bytes;
    m->folds[k].step = i;
    m->folds[k].accumulator = accumulator;
    m->folds[k].tail = tail;
    b->frame_bytes += b->vector_bytes;
    b->section = PER_ROW;
    update(b, accumulator, identity);
    b->section = BEFORE_TAIL;
    store(b, identity, place(b, IN_FRAME, 0, tail, itemsize), b->vector_bytes, false);
    b->section = AFTER_TAIL;
    accumulate(m, k, place(b, IN_FRAME, 0, tail, itemsize));
    b->section = ROW_END;
    store(b, accumulator, place(b, AT_ROW, port_of(b->loop, i), 0, itemsize), b->loop->lanes * itemsize,
          false);
}

/* A tail gives a whole vector, whose rest is overwritten by the next tail or falls in the slack. */
static void start_fold_down(maker *m, int k, int i) {
    ndx_body *b = m->b;
    int identity = ndx_body_identity(b, &b->steps[i]), *columns = m->folds[k].columns;
    int nbytes = (m->lanes = b->loop->lanes) * ndx_itemsize(b->steps[i].dtype);
    m->folds[k].step = i;
    for (int vector = 0; vector < b->together; vector++) {
        columns[vector] = ndx_body_add(b, (ndx_value){.op = ACCUMULATOR, .section = TURN});
        b->section = STRIP;
        update(b, columns[vector], identity);
        b->section = AFTER_TURNS;
        store(b, columns[vector], element_of(m, i, vector), nbytes, false);
    }
    b->section = AFTER_VECTORS;
    store(b, columns[0], element_of(m, i, 0), nbytes, false);
}

void ndx_body_fill(ndx_body *b) {
    const ndx_loop *loop = b->loop;
    static maker m; /* too large for a small stack; the host's lock guards it */
    m.b = b;
    b->values[0] = (ndx_value){0};
    b->count = 1;
    b->last_invariant = 0;
    b->frame_bytes = FRAME_HEADER;
    make_fixed_ports(&m);
    for (int i = loop->first, k = 0; i < loop->end; i++)
        if (b->steps[i].kind == NDX_STEP_FOLD) (loop->down ? start_fold_down : start_fold)(&m, k++, i);
    make_steps(&m, TURN, loop->lanes, ndx_turn_vectors(b));
    if (ndx_turn_vectors(b) > 1) make_steps(&m, VECTOR, loop->lanes, 1);
    for (int lanes = loop->lanes / 2, section = TAIL; lanes; lanes /= 2) make_steps(&m, section++, lanes, 1);
}
