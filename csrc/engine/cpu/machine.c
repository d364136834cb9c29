/* Readies a pass for the tile interpreter: addresses, registers, tables, loops and the size of a tile. */
#include "engine/cpu/tile.h"
#include "engine/table/tuning.h"

/* Tuned on benchmarks/programs.py. */
enum {
    LONG_ROW_BYTES = 768, /* from here, ending a tile with its row beats gathering across rows */
    MAX_PERIOD = 1024,
    FAR_BYTES = 4 << 20, /* an operand this large is taken to be in main memory */
    SLOW_COST = 8,
    MAX_TILE_BYTES = 4096, /* of one value */
};

static size_t header_bytes(const ndx_pass *pass) {
    return (size_t)ndx_round_up(pass->count * (int64_t)(sizeof(char *) + 1), 64);
}

/* Steps that one loop could run are made neighbours: the loads among them move up, the stores and folds down.
 */
static bool gather_runs(ndx_pass *pass) {
    const ndx_step *steps = pass->steps;
    ndx_step *moved = ndx_tmp_alloc(pass->count, sizeof(ndx_step) + sizeof(int));
    if (!moved) return false;
    int *renumbered = (int *)(moved + pass->count), count = 0;
    for (int first = 0, end; first < pass->count; first = end) {
        ndx_dtype dtype = ndx_jit_dtype(steps, first);
        end = first + 1;
        for (int i = end; dtype != NDX_NO_DTYPE && i < pass->count; i++) {
            if (steps[i].kind != NDX_STEP_MAP) continue;
            if (ndx_jit_dtype(steps, i) != dtype) break;
            end = i + 1;
        }
        for (int round = -1; round <= 1; round++) {
            for (int i = first; i < end; i++) {
                if ((steps[i].kind > NDX_STEP_MAP) - (steps[i].kind < NDX_STEP_MAP) != round) continue;
                moved[count] = steps[i];
                for (int k = 0; k < steps[i].arity; k++) moved[count].in[k] = renumbered[steps[i].in[k]];
                renumbered[i] = count++;
            }
        }
    }
    memcpy(pass->steps, moved, (size_t)pass->count * sizeof(ndx_step));
    return true;
}

/* What is folded is read by the driver, after the last step. */
static void find_last_readers(const ndx_pass *pass, ndx_usage *usage) {
    for (int i = 0; i < pass->count; i++) {
        const ndx_step *step = &pass->steps[i];
        usage[i] = (ndx_usage){.last_reader = i};
        for (int k = 0; k < step->arity; k++)
            if (usage[step->in[k]].last_reader < pass->count)
                usage[step->in[k]].last_reader = step->kind == NDX_STEP_FOLD ? pass->count : i;
    }
}

/* Numbers the registers, in `reg`, reusing each after its value's last reader. Returns how many. */
static int assign_registers(const ndx_machine *m, int *spare) {
    const ndx_step *steps = m->pass->steps;
    int used = 0, idle = 0;
    for (int i = 0; i < m->pass->count; i++) {
        const ndx_step *step = &steps[i];
        /* A kernel may write over an input only if their items have the same size, so others go in round 1.
         */
        for (int round = 0; round < 2; round++) {
            for (int k = 0; k < step->arity; k++) {
                int in = step->in[k];
                bool repeat = (k > 0 && in == step->in[0]) || (k > 1 && in == step->in[1]);
                bool late =
                    step->kind != NDX_STEP_MAP || ndx_itemsize(steps[in].dtype) != ndx_itemsize(step->dtype);
                if (m->usage[in].last_reader == i && steps[in].kind != NDX_STEP_CONSTANT && !repeat &&
                    late == round)
                    spare[idle++] = (int)m->code[in].reg;
            }
            if (round == 0 && step->kind != NDX_STEP_CONSTANT && step->kind != NDX_STEP_STORE)
                m->code[i].reg = (size_t)(idle ? spare[--idle] : used++);
        }
    }
    return used;
}

static const char *direct_limit(const ndx_step *step) {
    const ndx_access *a = &step->access;
    assert(step->storage);
    uintptr_t bits = (uintptr_t)a->first;
    for (int axis = 0; axis < a->ndim; axis++) bits |= (uintptr_t)a->strides[axis];
    if (bits % ndx_dtypes[step->dtype].alignment || ndx_access_step(a) != a->itemsize) return NULL;
    return step->storage->data + step->storage->nbytes + (step->storage->scope ? NDX_SLACK : 0);
}

/* An operand that repeats a few elements over and over is gathered once, for every tile to point into. */
static bool tabulate(const ndx_machine *m, ndx_instruction *instruction) {
    const ndx_step *step = instruction->step;
    const ndx_access *a = &step->access;
    char *table;
    if (step->kind == NDX_STEP_CONSTANT) {
        if (!(table = ndx_tmp_alloc(0, 1))) return false;
        ndx_splat_item(table, step->constant, ndx_itemsize(step->dtype));
    } else {
        if (step->kind != NDX_STEP_LOAD || a->ndim == 1 || a->strides[0]) return true;
        int64_t period = m->pass->size / a->shape[0], length = period + m->tile;
        if (period > MAX_PERIOD || 2 * length > m->pass->size) return true;
        if (!(table = ndx_tmp_alloc(length, (size_t)a->itemsize))) return false;
        ndx_access_read(a, 0, length, table);
        instruction->period = period;
    }
    instruction->table = table;
    return true;
}

static void connect_store(const ndx_machine *m, int i) {
    const ndx_step *step = &m->pass->steps[i];
    ndx_instruction *from = &m->code[step->in[0]];
    if (!m->code[i].limit || step->arity == 2) return;
    m->usage[i].streams = step->fills && !step->reread && step->storage->nbytes >= ndx_tune.stream_bytes;
    if (!m->usage[i].streams && from->step->kind == NDX_STEP_MAP && (step->fills || step->in[0] == i - 1))
        from->store = i;
}

static bool expects_splat(const ndx_machine *m, int i) {
    const ndx_step *step = &m->pass->steps[i];
    if (step->kind == NDX_STEP_LOAD)
        return !m->code[i].table && ndx_access_step(&step->access) == 0 &&
               ndx_access_run(&step->access) >= m->row;
    for (int k = 0; k < step->arity; k++)
        if (!m->usage[step->in[k]].splat) return false;
    return step->kind == NDX_STEP_MAP || step->kind == NDX_STEP_CONSTANT;
}

static bool make_loops(const ndx_machine *m) {
    ndx_loop made;
    for (int i = 0; i < m->pass->count; i++) {
        m->usage[i].splat = expects_splat(m, i);
        if (m->usage[i].splat || !ndx_jit_loop(m->pass, i, m->usage, &made)) continue;
        ndx_loop *loop = ndx_tmp_alloc(1, sizeof made);
        if (!loop) return false;
        *loop = made;
        m->code[i].loop = loop;
        i = made.end - 1;
    }
    return true;
}

static bool has_long_rows(const ndx_access *a) { return ndx_access_run(a) >= LONG_ROW_BYTES / a->itemsize; }

static bool is_far(const ndx_step *step) {
    const ndx_access *a = &step->access;
    return step->kind == NDX_STEP_LOAD && step->storage->nbytes >= FAR_BYTES &&
           ndx_access_step(a) == a->itemsize && has_long_rows(a);
}

/* Deals the operands in main memory out among the slow steps. */
static void assign_prefetches(ndx_machine *m) {
    const ndx_step *steps = m->pass->steps;
    m->lookahead = m->tile;
    for (int i = 0, load = 0; i < m->pass->count; i++) {
        if (steps[i].kind != NDX_STEP_MAP || ndx_ops[steps[i].op].cost < SLOW_COST) continue;
        while (load < m->pass->count && !is_far(&steps[load])) load++;
        if (load < m->pass->count) m->code[i].ahead = &steps[load++].access;
    }
}

/* Sets the cost and the tile. Returns the size of the widest item. */
static int size_up(ndx_machine *m, int registers) {
    int widest = 1;
    int64_t work = 0;
    for (int i = 0; i < m->pass->count; i++) {
        const ndx_step *step = &m->pass->steps[i];
        if (step->kind == NDX_STEP_CONSTANT) continue;
        widest = (int)ndx_max(widest, ndx_itemsize(step->dtype));
        work +=
            ndx_itemsize(step->dtype) * (step->kind == NDX_STEP_MAP ? ndx_max(ndx_ops[step->op].cost, 1) : 2);
    }
    m->cost = ndx_min(m->pass->size, (int64_t)1 << 32) * work / 64 * ndx_tune.cost_scale;
    int64_t tile_bytes = ndx_min(ndx_tune.tile_bytes / ndx_max(registers, 1), MAX_TILE_BYTES);
    m->tile =
        ndx_min(ndx_max(tile_bytes / widest / NDX_LEAF, 1), ndx_ceil_div(m->pass->size, NDX_LEAF)) * NDX_LEAF;
    return widest;
}

bool ndx_machine_load(ndx_machine *m, ndx_pass *pass) {
    int count = pass->count;
    bool compiles = ndx_jit_available() && count > 3 && pass->size >= ndx_tune.jit_work / count;
    if (compiles && !gather_runs(pass)) return false;
    *m = (ndx_machine){.pass = pass, .row = pass->size};
    m->code = ndx_tmp_alloc(count, sizeof(ndx_instruction) + sizeof(ndx_usage) + 2 * sizeof(int));
    if (!m->code) return false;
    m->usage = (ndx_usage *)(m->code + count);
    m->folds = (int *)(m->usage + count);
    for (int i = 0; i < count; i++) {
        ndx_step *step = &pass->steps[i];
        if (step->storage) step->access.first = step->storage->data + step->offset;
        if (step->kind == NDX_STEP_FOLD) m->folds[m->fold_count++] = i;
        m->code[i] = (ndx_instruction){.step = step, .store = -1};
    }
    find_last_readers(pass, m->usage);
    int registers = assign_registers(m, m->folds + count), widest = size_up(m, registers);
    /* A register is a splat, the elements, and slack. */
    size_t register_bytes = (size_t)(m->tile * widest) + (size_t)2 * NDX_SLACK;
    m->frame_bytes = header_bytes(pass) + (size_t)registers * register_bytes;

    for (int i = 0; i < count; i++) {
        const ndx_step *step = &pass->steps[i];
        ndx_instruction *instruction = &m->code[i];
        instruction->reg = header_bytes(pass) + instruction->reg * register_bytes + NDX_SLACK;
        if (!tabulate(m, instruction)) return false;
        if (step->kind == NDX_STEP_LEAVE && pass->steps[step->in[0]].kind == NDX_STEP_MAP)
            m->code[step->in[0]].store = i;
        if (instruction->table || (step->kind != NDX_STEP_LOAD && step->kind != NDX_STEP_STORE)) continue;
        instruction->limit = direct_limit(step);
        if (has_long_rows(&step->access)) m->row = ndx_min(m->row, ndx_access_run(&step->access));
        if (step->kind == NDX_STEP_STORE) connect_store(m, i);
    }
    assign_prefetches(m);
    return !compiles || make_loops(m);
}

bool ndx_machine_staff(ndx_machine *m, int workers) {
    m->frames = ndx_tmp_alloc(workers, m->frame_bytes);
    return m->frames;
}

ndx_frame ndx_machine_frame(const ndx_machine *m, int worker) {
    char *base = m->frames + (size_t)worker * m->frame_bytes;
    return (ndx_frame){(const char **)base, (uint8_t *)base + (size_t)m->pass->count * sizeof(char *), base,
                       m->shelves ? &m->shelves[worker] : NULL};
}
