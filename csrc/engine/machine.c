/* Readies a pass for the tile interpreter: addresses, registers, tables and the size of a tile. */
#include "base/pool.h"
#include "engine/engine.h"
#include "engine/tile.h"

enum {
    MAX_TILE_BYTES = 4096, /* of one value; see benchmarks/programs.py */
    LONG_ROW = 192,        /* elements from which ending a tile with its row beats gathering across rows */
    MAX_PERIOD = 1024,
};

static size_t round_to_line(size_t nbytes) { return (nbytes + 63) & ~(size_t)63; }

static size_t header_bytes(const ndx_pass *pass) {
    return round_to_line((size_t)pass->count * (sizeof(char *) + 1));
}

/* Numbers the registers, in `reg`, reusing each after its value's last reader. Returns how many, or -1. */
static int assign_registers(const ndx_machine *m) {
    const ndx_step *steps = m->pass->steps;
    int count = m->pass->count, used = 0, idle = 0;
    int *last_reader = ndx_tmp_alloc(2 * (int64_t)count, sizeof(int));
    if (!last_reader) return -1;
    int *spare = last_reader + count;
    for (int i = 0; i < count; i++) {
        last_reader[i] = i;
        for (int k = 0; k < steps[i].arity; k++)
            if (last_reader[steps[i].in[k]] < count)
                last_reader[steps[i].in[k]] = steps[i].kind == NDX_STEP_FOLD ? count : i;
    }
    for (int i = 0; i < count; i++) {
        const ndx_step *step = &steps[i];
        /* A kernel may write over an input only if their items have the same size. */
        for (int round = 0; round < 2; round++) {
            for (int k = 0; k < step->arity; k++) {
                int in = step->in[k];
                bool early =
                    step->kind == NDX_STEP_MAP && ndx_itemsize(steps[in].dtype) == ndx_itemsize(step->dtype);
                if (last_reader[in] != i || steps[in].kind == NDX_STEP_CONSTANT || (round == 0 && !early))
                    continue;
                last_reader[in] = -1;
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

static void connect_store(ndx_machine *m, int i) {
    const ndx_step *step = &m->pass->steps[i];
    ndx_instruction *from = &m->code[step->in[0]];
    if (!m->code[i].limit) return;
    m->code[i].streams = step->fills && step->storage->nbytes >= ndx_tune.stream_bytes;
    if (!m->code[i].streams && from->step->kind == NDX_STEP_MAP && (step->fills || step->in[0] == i - 1))
        from->store = i;
}

static bool load(ndx_machine *m, const ndx_pass *pass) {
    *m = (ndx_machine){.pass = pass, .row = pass->size};
    m->code = ndx_tmp_alloc(pass->count, sizeof(ndx_instruction) + sizeof(int));
    if (!m->code) return false;
    m->folds = (int *)(m->code + pass->count);
    int widest = 1;
    int64_t work = 0;
    for (int i = 0; i < pass->count; i++) {
        const ndx_step *step = &pass->steps[i];
        m->code[i] = (ndx_instruction){.step = step, .store = -1};
        if (step->kind == NDX_STEP_FOLD) m->folds[m->fold_count++] = i;
        if (step->kind == NDX_STEP_CONSTANT) continue;
        widest = (int)ndx_max(widest, ndx_itemsize(step->dtype));
        work +=
            ndx_itemsize(step->dtype) * (step->kind == NDX_STEP_MAP ? ndx_max(ndx_ops[step->op].cost, 1) : 2);
    }
    m->cost = ndx_min(pass->size, (int64_t)1 << 32) * work / 64 * ndx_tune.cost_scale;

    int registers = assign_registers(m);
    if (registers < 0) return false;
    int64_t tile_bytes = ndx_min(ndx_tune.tile_bytes / ndx_max(registers, 1), MAX_TILE_BYTES);
    m->tile =
        ndx_min(ndx_max(tile_bytes / widest / NDX_LEAF, 1), ndx_ceil_div(pass->size, NDX_LEAF)) * NDX_LEAF;
    /* A register is a splat, the elements, and slack. */
    size_t register_bytes = (size_t)(m->tile * widest) + (size_t)2 * NDX_SLACK;
    m->frame_bytes = header_bytes(pass) + (size_t)registers * register_bytes;

    for (int i = 0; i < pass->count; i++) {
        const ndx_step *step = &pass->steps[i];
        ndx_instruction *instruction = &m->code[i];
        instruction->reg = header_bytes(pass) + instruction->reg * register_bytes + NDX_SLACK;
        if (!tabulate(m, instruction)) return false;
        if (instruction->table || (step->kind != NDX_STEP_LOAD && step->kind != NDX_STEP_STORE)) continue;
        instruction->limit = direct_limit(step);
        if (ndx_access_run(&step->access) >= LONG_ROW)
            m->row = ndx_min(m->row, ndx_access_run(&step->access));
        if (step->kind == NDX_STEP_STORE) connect_store(m, i);
    }
    return true;
}

int ndx_machine_workers(ndx_machine *m, int64_t tasks) {
    int workers = ndx_workers(tasks, m->cost);
    m->frames = ndx_tmp_alloc(workers, m->frame_bytes);
    return m->frames ? workers : 0;
}

ndx_frame ndx_machine_frame(const ndx_machine *m, int worker) {
    char *base = m->frames + (size_t)worker * m->frame_bytes;
    return (ndx_frame){(const char **)base, (uint8_t *)base + (size_t)m->pass->count * sizeof(char *), base};
}

bool ndx_pass_run(ndx_pass *pass) {
    for (int i = 0; i < pass->count; i++) {
        ndx_step *step = &pass->steps[i];
        if (step->storage) step->access.first = step->storage->data + step->offset;
    }
    ndx_tmp tmp = ndx_tmp_open();
    ndx_machine m;
    if (!load(&m, pass)) return ndx_tmp_end(tmp, false);
    if (!pass->reduces) return ndx_tmp_end(tmp, ndx_sweep(&m));
    return ndx_tmp_end(tmp, pass->geometry.inner == 1 ? ndx_fold_rows(&m) : ndx_fold_columns(&m));
}
