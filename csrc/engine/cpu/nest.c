#include "engine/cpu/nest.h"

#include "base/float_mode.h"

enum {
    ROW_BYTES = 64,            /* shorter rows are quicker to gather into a tile, */
    REPEATED_ROW_BYTES = 1024, /* or into a table if they repeat */
    LEAF_BYTES = 128,          /* shorter leaves are quicker to fold in a tile; twice that with a tail */
    STREAMED_ROW = 512,        /* from here, a row is worth a call of its own that aligns it */
    RUN_WORK = 2048,           /* what a run counts for, besides its elements */
};

static const int64_t ENDLESS = INT64_MAX;

static bool lies_in_rows(const ndx_access *a, int64_t size) {
    bool repeats = !a->strides[0] && ndx_access_step(a) && size / a->shape[0] <= NDX_MAX_PERIOD;
    return a->ndim == 1 || ndx_access_run(a) * a->itemsize >= (repeats ? REPEATED_ROW_BYTES : ROW_BYTES);
}

static bool has_long_leaves(const ndx_step *fold, int64_t folded) {
    int64_t nbytes = ndx_min(folded, NDX_LEAF) * ndx_itemsize(fold->dtype);
    return nbytes >= (nbytes % ndx_jit_vector_bytes() ? 2 : 1) * (int64_t)LEAF_BYTES;
}

/* Whether an operand moves evenly down each column, and has runs no shorter than a row. */
static bool lies_in_columns(const ndx_access *a, ndx_geometry g) {
    int64_t run = ndx_access_run(a);
    if (run % (g.folded * g.inner) == 0) return true;
    return run == g.inner && run * a->itemsize >= LEAF_BYTES && a->shape[a->ndim - 2] % g.folded == 0;
}

/* The same for a loop that is all of a fold down columns, or NULL if there can be none. */
static ndx_program *with_roles_down(const ndx_pass *pass) {
    if (pass->program->order != NDX_COLUMN_TREE || ndx_flushes_subnormals()) return NULL;
    NDX_EACH_STEP (step, pass) {
        const ndx_access *a = &pass->slots[step->slot].access;
        if (step->kind == NDX_STEP_LOAD || step->kind == NDX_STEP_STORE
                ? !(step->packed || !ndx_access_step(a)) || step->streams ||
                      !lies_in_columns(a, pass->geometry)
                : step->kind != NDX_STEP_CONSTANT && step->kind != NDX_STEP_MAP &&
                      step->kind != NDX_STEP_FOLD)
            return NULL;
    }
    ndx_program *draft = ndx_program_derive(pass->program, true, 0);
    for (int i = 0; draft && i < draft->count; i++) {
        ndx_step *step = &draft->steps[i];
        bool splat = step->kind == NDX_STEP_LOAD && !ndx_access_step(&pass->slots[step->slot].access);
        if (step->kind != NDX_STEP_CONSTANT && step->kind != NDX_STEP_MAP)
            step->role = NDX_DIRECT | (splat ? NDX_SPLAT : 0);
    }
    return draft;
}

static bool is_one_loop(const ndx_compiled *found) {
    for (int i = 0; i < found->program->count; i++)
        if (!(found->program->steps[i].role & NDX_LOOPED)) return false;
    return !found->loops->next;
}

static ndx_program *with_roles(const ndx_pass *pass) {
    ndx_program *draft = ndx_program_derive(pass->program, true, 0);
    if (!draft) return NULL;
    int64_t folded = pass->geometry.folded;
    /* A loop starts a sum from 0, which is exact unless small numbers are flushed. */
    bool folds = draft->order == NDX_ROW_TREE && !ndx_flushes_subnormals();
    for (ndx_step *step = draft->steps; step < draft->steps + draft->count; step++) {
        const ndx_access *a = &pass->slots[step->slot].access;
        if (step->kind != NDX_STEP_LOAD && !(step->kind == NDX_STEP_STORE && step->arity == 1)) continue;
        bool splat = step->kind == NDX_STEP_LOAD && !ndx_access_step(a);
        if (!(step->packed || splat) || !lies_in_rows(a, pass->size)) continue;
        step->role = NDX_DIRECT | (splat ? NDX_SPLAT : 0) | (a->ndim > 1 ? NDX_IN_ROWS : 0);
        folds = folds && (step->piece || ndx_access_run(a) % folded == 0);
    }
    for (ndx_step *step = draft->steps; folds && step < draft->steps + draft->count; step++)
        if (step->kind == NDX_STEP_FOLD && has_long_leaves(step, folded)) step->role = NDX_DIRECT;
    return draft;
}

bool ndx_nest_compile(const ndx_pass *pass, bool at_once, ndx_compiled *found) {
    int count = pass->program->count;
    *found = (ndx_compiled){0};
    if (!ndx_jit_vector_bytes() || count < 3) return true;
    int64_t work = at_once ? INT64_MAX : ndx_min(pass->size, INT32_MAX) + RUN_WORK;
    ndx_error before = ndx_error_kind();
    const ndx_program *asked = with_roles_down(pass);
    if (asked ? !ndx_jit_find(asked, work, found) : ndx_error_kind() != before) return false;
    if (found->loops && is_one_loop(found)) return true;
    return (asked = with_roles(pass)) && ndx_jit_find(asked, work, found);
}

typedef struct {
    const char *first;        /* NULL if it is in a tile */
    const ndx_access *access; /* NULL unless it is an operand in memory */
    int64_t step, row_stride, plane_stride;
    int value;
    bool folds, streams;
} port;

struct ndx_nest {
    const ndx_loop *loop;
    int64_t row, plane, block; /* their elements, or ENDLESS */
    port ports[];
};

/* The fewest elements, above `least`, after which an operand's next is not a step from the last. */
static int64_t next_break(const ndx_nest *nest, int64_t least) {
    int64_t found = ENDLESS;
    for (const port *p = nest->ports; p < nest->ports + nest->loop->moving && least != ENDLESS; p++) {
        int64_t inner = 1;
        for (int axis = p->access ? p->access->ndim - 1 : 0; axis > 0 && inner <= least; axis--)
            inner *= p->access->shape[axis];
        if (inner > least) found = ndx_min(found, inner);
    }
    return found;
}

static int64_t distance(const port *p, int64_t elements) {
    int64_t unused;
    if (elements == ENDLESS) return 0;
    return p->access ? ndx_access_locate(p->access, elements, &unused) : elements * p->step;
}

const ndx_nest *ndx_nest_new(const ndx_pass *pass, const ndx_loop *loop) {
    ndx_nest *nest = ndx_tmp_alloc(1, sizeof(ndx_nest) + (size_t)loop->count * sizeof(port));
    if (!nest) return NULL;
    nest->loop = loop;
    for (int k = 0; k < loop->count; k++) {
        const ndx_step *step = &pass->program->steps[loop->ports[k]];
        const ndx_binding *bound = &pass->slots[step->slot];
        port *p = &nest->ports[k];
        *p = (port){.step = ndx_itemsize(step->dtype),
                    .value = loop->ports[k],
                    .folds = step->kind == NDX_STEP_FOLD,
                    .streams = step->streams};
        if (step->kind == NDX_STEP_CONSTANT) p->first = bound->constant;
        if (!(step->role & NDX_DIRECT) || p->folds) continue;
        p->first = bound->storage->data + bound->offset;
        p->access = &bound->access;
        p->step = ndx_access_step(p->access);
    }
    if (loop->down) return nest;
    nest->row = loop->folds ? pass->geometry.folded : next_break(nest, 1);
    nest->plane = next_break(nest, nest->row);
    nest->block = next_break(nest, nest->plane);
    for (port *p = nest->ports; p < nest->ports + loop->moving; p++) {
        p->row_stride = distance(p, nest->row);
        p->plane_stride = distance(p, nest->plane);
    }
    return nest;
}

/* What one call of the code does. */
typedef struct {
    int64_t columns, rows, planes;
    bool of_leaves; /* its rows are the leaves of one of the space's */
} box;

typedef struct {
    int64_t column, row, plane, rest; /* the last is the flat position of its block */
} position;

NDX_INLINE int64_t split(int64_t *flat, int64_t size) {
    int64_t whole = *flat < size ? 0 : *flat / size;
    *flat -= whole * size;
    return whole;
}

NDX_INLINE position position_of(const ndx_nest *nest, int64_t flat) {
    position at;
    at.rest = split(&flat, nest->block) * nest->block;
    at.plane = split(&flat, nest->plane);
    at.row = split(&flat, nest->row);
    at.column = flat;
    return at;
}

/* The largest box that starts at a position, and has at most `n` elements. */
NDX_INLINE box box_at(const ndx_nest *nest, position at, int64_t flat, int64_t n) {
    const ndx_loop *loop = nest->loop;
    box b = {ndx_min(nest->row - at.column, n), 1, 1, loop->folds && nest->row > NDX_LEAF};
    if (b.of_leaves) return b.columns < NDX_LEAF ? b : (box){NDX_LEAF, b.columns / NDX_LEAF, 1, true};
    if (loop->stream && b.columns >= STREAMED_ROW && (flat | nest->row) & (loop->lanes - 1)) {
        if (flat & (loop->lanes - 1)) b.columns = -flat & (loop->lanes - 1);
        return b;
    }
    if (b.columns < nest->row) return b;
    b.rows = ndx_min(nest->plane - at.row * nest->row, n) / nest->row;
    if (b.rows * nest->row == nest->plane)
        b.planes = ndx_min(nest->block - at.plane * nest->plane, n) / nest->plane;
    return b;
}

void ndx_nest_run(const ndx_nest *nest, const char *const *values, int64_t flat, int64_t n) {
    const ndx_loop *loop = nest->loop;
    ndx_cursor cursors[NDX_MAX_PORTS];
    for (int k = loop->moving; k < loop->count; k++) cursors[k].at = nest->ports[k].first;
    for (int64_t done = 0, leaves = 0; done < n;) {
        position at = position_of(nest, flat + done);
        box b = box_at(nest, at, flat + done, n - done);
        bool streams = loop->stream && (b.rows * b.planes == 1 || !(b.columns & (loop->lanes - 1)));
        for (int k = 0; k < loop->moving; k++) {
            const port *p = &nest->ports[k];
            ndx_cursor *c = &cursors[k];
            c->row_stride = b.of_leaves ? NDX_LEAF * p->step : p->row_stride;
            c->plane_skip = p->plane_stride - b.rows * c->row_stride;
            if (p->folds)
                *c =
                    (ndx_cursor){values[p->value] + leaves * loop->lanes * p->step, loop->lanes * p->step, 0};
            else if (!p->access)
                c->at = values[p->value] + done * p->step;
            else
                c->at = p->first + at.column * p->step + at.row * p->row_stride + at.plane * p->plane_stride +
                        (at.rest ? distance(p, at.rest) : 0);
            /* The rows of a cell may be part of longer ones. */
            int64_t starts =
                (intptr_t)c->at | (b.rows > 1 ? c->row_stride : 0) | (b.planes > 1 ? p->plane_stride : 0);
            if (p->streams && starts & (loop->lanes * p->step - 1)) streams = false;
        }
        ((ndx_loop_code *)((const char *)loop + (streams ? loop->stream : loop->run)))(cursors, b.columns,
                                                                                       b.rows, b.planes);
        leaves += b.rows * b.planes;
        done += b.columns * b.rows * b.planes;
    }
}

void ndx_nest_fold_lines(const ndx_nest *nest, const char *const *values, int64_t flat, int64_t n,
                         int64_t pitch, int64_t lines) {
    const ndx_loop *loop = nest->loop;
    ndx_cursor cursors[NDX_MAX_PORTS];
    for (int k = loop->moving; k < loop->count; k++) cursors[k].at = nest->ports[k].first;
    for (int64_t done = 0, columns; done < n; done += columns) {
        columns = n - done;
        for (int k = 0; k < loop->moving; k++) {
            const port *p = &nest->ports[k];
            if (p->folds) {
                cursors[k] = (ndx_cursor){values[p->value] + done * p->step, 0, 0};
                continue;
            }
            int64_t left, offset = ndx_access_locate(p->access, flat + done, &left);
            int64_t stride = lines > 1 ? distance(p, flat + done + pitch) - offset : 0;
            cursors[k] = (ndx_cursor){p->first + offset, stride, -lines * stride};
            columns = ndx_min(columns, left);
        }
        ((ndx_loop_code *)((const char *)loop + loop->run))(cursors, columns, lines, 1);
    }
}
