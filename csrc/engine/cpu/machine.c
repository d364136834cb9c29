/* Readies a pass for the tile interpreter: addresses, registers, tables, loops and the size of a tile. */
#include "engine/cpu/tile.h"
#include "engine/table/tuning.h"

/* Tuned on benchmarks/programs.py. */
enum {
    LONG_ROW_BYTES = 768, /* from here, ending a tile with its row beats gathering across rows */
    FAR_BYTES = 4 << 20,  /* an operand this large is taken to be in main memory */
    SLOW_COST = 8,
    LOOKUP_TIME = 128,
    CACHE_LINE = 64,
    LINE_TIME = 256,       /* for an element that has a line of the cache to itself */
    MAX_TILE_BYTES = 4096, /* of one value */
};

static size_t header_bytes(const ndx_machine *m) {
    return (size_t)ndx_round_up(m->count * (int64_t)(sizeof(char *) + 1), 64);
}

/* Looks up step i's kernel, or the addresses in its slot. */
static void bind(ndx_machine *m, int i) {
    const ndx_step *steps = m->pass.program->steps, *step = &steps[i];
    const ndx_binding *bound = &m->pass.slots[step->slot];
    const ndx_storage *storage = bound->storage;
    ndx_instruction *instruction = &m->code[i];
    if (step->role & NDX_HIDDEN) {
        instruction->step = step;
        instruction->loop = NULL;
        instruction->size = m->pass.size;
        return;
    }
    *instruction =
        (ndx_instruction){.step = step, .access = bound->access, .size = m->pass.size, .store = -1};
    if (storage) instruction->access.first = storage->data + bound->offset;
    if (storage && step->packed)
        instruction->limit = storage->data + storage->nbytes + (storage->scope ? NDX_SLACK : 0);
    if (step->kind == NDX_STEP_FOLD) {
        assert(storage);
        ndx_sink *s = &m->sinks[m->sink_count++];
        *s = (ndx_sink){i, ndx_itemsize(step->dtype), step->fold, step->dtype,
                        .result = {storage->data, NULL}};
        if (ndx_fold_finds(s->fold)) s->result = (ndx_partials){NULL, (int64_t *)storage->data};
        s->kernels = &ndx_folds[s->fold][s->dtype];
        s->chunks = s->result;
    }
    if (step->kind != NDX_STEP_MAP || step->role & NDX_LOOPED) return;
    ndx_dtype loop = steps[step->in[step->arity - 1]].dtype;
    instruction->kernel =
        step->op == NDX_OP_copy ? ndx_cast_kernels[loop][step->dtype] : ndx_op_kernels[step->op][loop];
}

static void size_pieces(const ndx_machine *m) {
    for (int i = 0; i < m->count; i++) {
        const ndx_instruction *piece = &m->code[i];
        for (int k = i + 1; piece->step->kind == NDX_STEP_PIECE && k < piece->step->last_reader; k++)
            m->code[k].size = piece->access.shape[0] * piece->access.shape[1];
    }
}

static bool has_register(const ndx_step *step) {
    return !(step->role & NDX_HIDDEN) && step->kind != NDX_STEP_CONSTANT && step->kind != NDX_STEP_PIECE &&
           step->kind != NDX_STEP_FACTOR && step->kind != NDX_STEP_LEAVE && step->kind != NDX_STEP_STORE;
}

/* Numbers the registers, in `reg`, reusing each after its value's last reader. Returns how many. */
static int assign_registers(const ndx_machine *m, int *spare) {
    const ndx_step *steps = m->pass.program->steps;
    int used = 0, idle = 0, waiting = 0; /* those that a loop still reads lie above the idle ones */
    for (int i = 0, loop_end = 0; i < m->count; i++) {
        const ndx_step *step = &steps[i];
        if (m->code[i].loop) loop_end = m->code[i].loop->end;
        if (!used && step->role & NDX_HIDDEN) continue;
        bool continues = step->kind == NDX_STEP_PLACE && step->arity == 3; /* a join fills one register */
        if (continues) m->code[i].reg = m->code[step->in[2]].reg;
        /* A kernel may write over an input only if their items are of one size. Others go in round 1. */
        for (int round = 0; round < 2; round++) {
            for (int k = 0; used && k < step->arity - continues; k++) {
                int in = step->in[k];
                if (steps[in].last_reader != i || !has_register(&steps[in])) continue;
                bool repeat = (k > 0 && in == step->in[0]) || (k > 1 && in == step->in[1]);
                bool late =
                    step->kind != NDX_STEP_MAP || ndx_itemsize(steps[in].dtype) != ndx_itemsize(step->dtype);
                if (!repeat && late == round) spare[idle + waiting++] = (int)m->code[in].reg;
            }
            if (i + round >= loop_end) idle += waiting, waiting = 0;
            if (round || !has_register(step) || continues) continue;
            m->code[i].reg = (size_t)(idle ? spare[idle - 1] : used++);
            if (idle) idle--, spare[idle] = spare[idle + waiting];
        }
    }
    return used;
}

/* An operand that repeats a few elements over and over is gathered once, for every tile to point into. */
static bool tabulate(const ndx_machine *m, ndx_instruction *instruction) {
    const ndx_step *step = instruction->step;
    const ndx_access *a = &instruction->access;
    char *table;
    if (step->kind == NDX_STEP_CONSTANT) {
        if (!(table = ndx_tmp_alloc(0, 1))) return false;
        ndx_splat_item(table, m->pass.slots[step->slot].constant, ndx_itemsize(step->dtype));
    } else {
        if (step->kind != NDX_STEP_LOAD || a->ndim == 1 || a->strides[0]) return true;
        int64_t period = instruction->size / a->shape[0], length = period + m->tile;
        if (period > NDX_MAX_PERIOD || 2 * length > instruction->size) return true;
        if (!(table = ndx_tmp_alloc(length, (size_t)a->itemsize))) return false;
        ndx_access_read(a, 0, length, table);
        instruction->period = period;
    }
    instruction->table = table;
    return true;
}

/* Whether the kernel that makes the input of step i may compute straight into where this one puts it. */
static bool takes_directly(const ndx_step *steps, int i) {
    const ndx_step *step = &steps[i];
    if (step->arity != 1 ||
        (steps[step->in[0]].kind != NDX_STEP_MAP && !ndx_step_is_ranged(&steps[step->in[0]])))
        return false;
    return step->kind == NDX_STEP_LEAVE ||
           (step->packed && !step->streams && (step->fills || step->in[0] == i - 1));
}

/* A product computes into the memory that its formula's result will replace, if there is any. So that is
 * fetched while it waits for its own operands. */
static void lend_result(const ndx_machine *m, int product) {
    assert(m->count > 0);
    const ndx_step *steps = m->pass.program->steps, *last = &steps[m->count - 1];
    if (last->kind != NDX_STEP_STORE || !last->fills || !last->packed || last->streams ||
        ndx_itemsize(last->dtype) != ndx_itemsize(steps[product].dtype) ||
        steps[product].last_reader > last->in[0])
        return;
    for (int i = 0; i < product; i++)
        if (steps[i].kind == NDX_STEP_PRODUCT && m->code[i].store == m->count - 1) return;
    const ndx_binding *bound = &m->pass.slots[last->slot];
    m->code[m->count - 1].access = bound->access;
    m->code[m->count - 1].access.first = bound->storage->data + bound->offset;
    m->code[product].store = m->count - 1;
}

static bool has_long_rows(const ndx_access *a) { return ndx_access_run(a) >= LONG_ROW_BYTES / a->itemsize; }

static bool is_far(const ndx_machine *m, const ndx_step *load) {
    const ndx_binding *bound = &m->pass.slots[load->slot];
    return load->kind == NDX_STEP_LOAD && !load->piece && bound->storage->nbytes >= FAR_BYTES &&
           ndx_access_step(&bound->access) == bound->access.itemsize && has_long_rows(&bound->access);
}

/* Deals the operands in main memory, from step `*load` on, out among the slow steps. */
static void assign_prefetch(const ndx_machine *m, ndx_instruction *instruction, int *load) {
    const ndx_step *steps = m->pass.program->steps, *step = instruction->step;
    bool looks_up = step->kind == NDX_STEP_LOOKUP; /* it fetches its positions anyway */
    if (step->piece || !(looks_up || (instruction->kernel && ndx_ops[step->op].cost >= SLOW_COST))) return;
    while (*load < m->count && (!is_far(m, &steps[*load]) || (looks_up && *load == step->in[0]))) ++*load;
    if (*load == m->count) return;
    const ndx_binding *bound = &m->pass.slots[steps[(*load)++].slot];
    ndx_access *ahead = &m->code[*load - 1].access; /* which a load that is hidden in a loop lacks */
    *ahead = bound->access;
    ahead->first = bound->storage->data + bound->offset;
    instruction->ahead = ahead;
}

/* The time for an element, in 1/256 ns. Steps in a loop go through no memory. */
static int64_t cost_of(const ndx_instruction *instruction) {
    const ndx_step *step = instruction->step;
    if (!step->role && (step->kind == NDX_STEP_LOAD || step->kind == NDX_STEP_STORE) &&
        ndx_magnitude(ndx_access_step(&instruction->access)) >= CACHE_LINE)
        return LINE_TIME;
    if (step->kind == NDX_STEP_LOOKUP || step->kind == NDX_STEP_ROWS) return LOOKUP_TIME;
    if (step->kind == NDX_STEP_PRODUCT)
        return LOOKUP_TIME + 4 * instruction->access.shape[1] * instruction->access.itemsize;
    int cost = step->kind == NDX_STEP_MAP ? (int)ndx_max(ndx_ops[step->op].cost, 1) : 2;
    bool quick = step->role & NDX_LOOPED && (step->kind != NDX_STEP_MAP || cost == 1);
    return (int64_t)ndx_itemsize(step->dtype) * cost * (quick ? 1 : 4);
}

/* Whether it folds rows where they lie, or bytes that are made of them. Little then needs the cache, and the
 * kernels take many leaves at once. */
static bool only_folds(const ndx_machine *m) {
    if (m->pass.program->order != NDX_ROW_TREE || m->count > 4) return false;
    for (const ndx_instruction *each = m->code; each < m->code + m->count; each++) {
        const ndx_step_kind kind = each->step->kind;
        if (kind == NDX_STEP_LOAD  ? !each->limit || each->access.ndim > 1
            : kind == NDX_STEP_MAP ? ndx_itemsize(each->step->dtype) > 1
                                   : kind != NDX_STEP_CONSTANT && kind != NDX_STEP_FOLD)
            return false;
    }
    return true;
}

/* A ranged step takes long to start, and its operands pass through the first cache in any case. */
static bool has_ranged_step(const ndx_machine *m) {
    NDX_EACH_STEP (step, &m->pass)
        if (ndx_step_is_ranged(step)) return true;
    return false;
}

/* Sets the cost and the tile. Returns the size of the widest item. */
static int size_up(ndx_machine *m, int registers) {
    int widest = 1;
    bool is_capped = !only_folds(m) && !has_ranged_step(m);
    int64_t work = 0, tile_bytes = ndx_tune.tile_bytes / ndx_max(registers, 1);
    for (int i = 0; i < m->count; i++) {
        const ndx_step *step = &m->pass.program->steps[i];
        if (step->kind == NDX_STEP_CONSTANT) continue;
        widest = (int)ndx_max(widest, ndx_itemsize(step->dtype));
        work += ndx_min(m->code[i].size, (int64_t)1 << 32) * cost_of(&m->code[i]);
        if (!(step->role & NDX_LOOPED) && step->kind != NDX_STEP_LEAVE && is_capped)
            tile_bytes = ndx_min(tile_bytes, MAX_TILE_BYTES);
    }
    m->cost = work / 256 * ndx_tune.cost_scale;
    m->tile =
        ndx_min(ndx_max(tile_bytes / widest / NDX_LEAF, 1), ndx_ceil_div(m->pass.size, NDX_LEAF)) * NDX_LEAF;
    return widest;
}

static bool bind_loops(const ndx_machine *m, const ndx_loop *loop) {
    for (; loop; loop = ndx_next_loop(loop)) {
        m->code[loop->first].loop = loop;
        if (!(m->code[loop->first].nest = ndx_nest_new(&m->pass, loop))) return false;
        for (ndx_sink *s = m->sinks; s < m->sinks + m->sink_count; s++)
            if (s->step >= loop->first && s->step < loop->end) s->lanes = loop->lanes;
    }
    return true;
}

bool ndx_machine_load(ndx_machine *m, const ndx_pass *pass) {
    int count = pass->program->count;
    *m = (ndx_machine){.pass = *pass, .count = count, .row = pass->size};
    if (!(m->code = ndx_tmp_alloc(count, sizeof(ndx_instruction) + sizeof(ndx_sink) + sizeof(int))))
        return false;
    m->sinks = (ndx_sink *)(m->code + count);
    ndx_compiled found;
    if (!ndx_nest_compile(pass, false, &found)) return false;
    if (found.program) m->pass.program = found.program;
    for (int i = 0; i < count; i++) bind(m, i);
    if (!bind_loops(m, found.loops)) return false;
    size_pieces(m);
    int registers = assign_registers(m, (int *)(m->sinks + count)), widest = size_up(m, registers);
    /* A register is a splat, the elements, and slack. */
    size_t register_bytes = (size_t)(m->tile * widest) + (size_t)2 * NDX_SLACK;
    m->scratch_at = header_bytes(m) + (size_t)registers * register_bytes;
    m->lookahead = m->tile;
    while (m->code[m->start].step->role & NDX_HIDDEN && !m->code[m->start].loop) m->start++;

    for (int i = m->start, load = 0; i < count; i++) {
        ndx_instruction *instruction = &m->code[i];
        const ndx_step *step = instruction->step;
        if (step->role & NDX_HIDDEN) continue;
        instruction->reg = header_bytes(m) + instruction->reg * register_bytes + NDX_SLACK;
        if (step->role & NDX_LOOPED) continue;
        if (!tabulate(m, instruction)) return false;
        assign_prefetch(m, instruction, &load);
        if (step->kind == NDX_STEP_PRODUCT) lend_result(m, i);
        if (takes_directly(m->pass.program->steps, i)) m->code[step->in[0]].store = i;
        if (instruction->table || step->piece ||
            (step->kind != NDX_STEP_LOAD && step->kind != NDX_STEP_STORE))
            continue;
        if (has_long_rows(&instruction->access))
            m->row = ndx_min(m->row, ndx_access_run(&instruction->access));
    }
    return true;
}

bool ndx_machine_staff(ndx_machine *m, int workers, size_t scratch_bytes) {
    m->frame_bytes = m->scratch_at + scratch_bytes;
    return (m->frames = ndx_tmp_alloc(workers, m->frame_bytes));
}

ndx_frame ndx_machine_frame(const ndx_machine *m, int worker) {
    char *base = m->frames + (size_t)worker * m->frame_bytes;
    return (ndx_frame){(const char **)base, (uint8_t *)base + (size_t)m->count * sizeof(char *), base,
                       .scratch = base + m->scratch_at};
}
