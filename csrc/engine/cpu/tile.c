#include "engine/cpu/tile.h"

#include "base/sanitizer.h"
#include "engine/cpu/piece.h"
#include "engine/cpu/ranged.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Copies without first reading the target into the cache. */
static void stream(char *to, const char *from, size_t nbytes) {
#ifdef __SSE2__
    size_t lead = -(uintptr_t)to % 16;
    if (nbytes >= 256) {
        if (lead) memcpy(to, from, lead);
        size_t done = lead;
#pragma GCC unroll 4
        for (; done + 16 <= nbytes; done += 16)
            _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
        if (done < nbytes) memcpy(to + done, from + done, nbytes - done);
        return;
    }
#endif
    memcpy(to, from, nbytes);
}

void ndx_tile_flush(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

/* Spreads a splat over n elements of a register, or of any memory with slack. */
static const char *spread(char *to, const char *splat, int64_t nbytes) {
    for (int64_t done = 0; done < nbytes; done += NDX_SLACK) memcpy(to + done, splat, NDX_SLACK);
    return to;
}

static const char *make_splat(char *reg, const char *item, int itemsize) {
    ndx_splat_item(reg - NDX_SLACK, item, itemsize);
    return reg - NDX_SLACK;
}

/* Whether nothing but the packing of selections reads the loads, which under the sanitizer is exact. */
NDX_INLINE bool only_selects(const ndx_machine *m) {
    NDX_EACH_STEP (step, &m->pass)
        if (step->kind != NDX_STEP_LOAD && step->kind != NDX_STEP_FOLD) return false;
    return m->pass.program->order == NDX_PACKING;
}

NDX_INLINE const char *load(const ndx_machine *m, const ndx_instruction *instruction, char *reg, int64_t flat,
                            int64_t n, uint8_t *splat) {
    const ndx_access *a = &instruction->access;
    if (instruction->table) return instruction->table + flat % instruction->period * a->itemsize;
    int64_t left;
    const char *first = a->first + ndx_access_locate(a, flat, &left);
    if (left >= n) {
        if (instruction->limit &&
            (NDX_READ_EXACTLY ? only_selects(m) : instruction->limit - first >= n * a->itemsize + NDX_SLACK))
            return first;
        *splat = ndx_access_step(a) == 0;
        if (*splat) return make_splat(reg, first, a->itemsize);
    }
    ndx_access_read(a, flat, n, reg);
    return reg;
}

static void count_up(const ndx_access *a, int64_t offset, int64_t *to, int64_t flat, int64_t n) {
    typedef int64_t pair __attribute__((vector_size(16)));
    int64_t stride = ndx_access_step(a);
    for (int64_t done = 0, left; done < n; done += left) {
        int64_t value = offset + ndx_access_locate(a, flat + done, &left);
        pair values = {value, value + stride};
        left = ndx_min(left, n - done);
        for (int64_t i = 0; i < left; i += 2, values += 2 * stride)
            memcpy(to + done + i, &values, sizeof values);
    }
}

typedef struct {
    int64_t flat, n, owned;
} tile;

/* Where a kernel may write a tile of a store's memory itself, or NULL. */
NDX_INLINE char *direct_target(const ndx_instruction *store, tile t, int64_t size) {
    int64_t left, end = t.flat + t.n;
    char *first = store->access.first + ndx_access_locate(&store->access, t.flat, &left);
    bool may_spill =
        store->step->fills && (end == size || (t.owned - end) * store->access.itemsize >= NDX_SLACK);
    return left >= t.n && (t.n % NDX_WHOLE == 0 || may_spill) ? first : NULL;
}

static void put(const ndx_access *a, bool streams, const char *value, int64_t flat, int64_t n) {
    int64_t left;
    char *first = a->first + ndx_access_locate(a, flat, &left);
    if (first == value) return; /* it was computed in place */
    if (streams && left >= n)
        stream(first, value, (size_t)(n * a->itemsize));
    else
        ndx_access_write(a, flat, n, value);
}

static void store(const ndx_access *a, bool streams, const char *value, bool splat, int64_t flat, int64_t n) {
    if (splat) {
        _Alignas(64) char items[2048];
        int64_t most = (int64_t)sizeof items / a->itemsize;
        int64_t nbytes = ndx_min(n, most) * a->itemsize;
        assert(nbytes > 0);
        spread(items, value, nbytes);
        for (int64_t done = 0; done < n; done += most)
            put(a, streams, items, flat + done, ndx_min(most, n - done));
    } else {
        put(a, streams, value, flat, n);
    }
}

static void store_where(const ndx_step *step, const ndx_access *a, const ndx_frame *frame, int64_t flat,
                        int64_t n) {
    const char *value = frame->values[step->in[0]];
    const uint8_t *flags = (const uint8_t *)frame->values[step->in[1]];
    bool splat = frame->splat[step->in[0]];
    if (!frame->splat[step->in[1]])
        ndx_access_write_where(a, flat, n, value, splat ? 0 : a->itemsize, flags);
    else if (*flags)
        store(a, false, value, splat, flat, n);
}

NDX_INLINE char *on_shelf(const ndx_frame *frame, const ndx_step *step, tile t) {
    return frame->shelf + step->shelf * frame->room + (t.flat - frame->origin) * ndx_itemsize(step->dtype);
}

static void leave(char *to, const char *value, bool splat, int64_t nbytes) {
    if (splat)
        spread(to, value, nbytes);
    else if (to != value)
        memcpy(to, value, (size_t)nbytes);
}

/* Where step i computes its tile. */
NDX_INLINE char *target_of(const ndx_machine *m, const ndx_frame *frame, int i, tile t) {
    const ndx_instruction *instruction = &m->code[i];
    if (instruction->store < 0) return frame->base + instruction->reg;
    const ndx_instruction *taker = &m->code[instruction->store];
    char *direct = taker->step->kind == NDX_STEP_LEAVE ? on_shelf(frame, taker->step, t)
                                                       : direct_target(taker, t, m->pass.size);
    return direct ? direct : frame->base + instruction->reg;
}

NDX_INLINE void run_loop(const ndx_machine *m, const ndx_frame *frame, const ndx_instruction *start, tile t) {
    const ndx_loop *loop = start->loop;
    for (int k = 0; k < loop->moving; k++) {
        int i = loop->ports[k];
        const ndx_step *step = m->code[i].step;
        if (step->role & NDX_DIRECT && step->kind != NDX_STEP_FOLD) continue;
        if (i >= loop->first)
            frame->values[i] = target_of(m, frame, i, t);
        else if (frame->splat[i])
            frame->values[i] =
                spread(frame->base + m->code[i].reg, frame->values[i], t.n * ndx_itemsize(step->dtype));
        frame->splat[i] = false;
    }
    ndx_nest_run(start->nest, frame->values, t.flat, t.n);
}

NDX_INLINE const char *next_tile(const ndx_machine *m, const ndx_access *a, tile t) {
    int64_t unused;
    return a->first + ndx_access_locate(a, ndx_min(t.flat + m->lookahead, m->pass.size - t.n), &unused);
}

NDX_INLINE const char *map(const ndx_machine *m, const ndx_frame *frame, int i, tile t, uint8_t *splat) {
    const ndx_step *step = m->code[i].step;
    const ndx_access *ahead = m->code[i].ahead;
    const void *in[NDX_MAX_ARITY + 1];
    unsigned repeated = 0;
    for (int k = 0; k < step->arity; k++) {
        in[k] = frame->values[step->in[k]];
        repeated |= (unsigned)frame->splat[step->in[k]] << k;
    }
    *splat = repeated == (1U << step->arity) - 1;
    char *out = *splat ? frame->base + m->code[i].reg : target_of(m, frame, i, t);
    if (ahead) in[step->arity] = next_tile(m, ahead, t);
    m->code[i].kernel(out, in, repeated | (ahead ? NDX_AHEAD : 0), *splat ? 1 : t.n);
    return *splat ? make_splat(out, out, ndx_itemsize(step->dtype)) : out;
}

static const char *range(const ndx_machine *m, const ndx_frame *frame, int i, tile t) {
    const ndx_step *step = m->code[i].step;
    const ndx_access *a = &m->code[step->in[0]].access, *b = &m->code[i].access;
    char *out = target_of(m, frame, i, t);
    if (step->kind == NDX_STEP_PRODUCT)
        ndx_range_of_product(step, a, b, t.flat, t.n, out);
    else
        ndx_range_of_rows(a, b, t.flat, t.n, out);
    return out;
}

static void run_steps(const ndx_machine *m, const ndx_frame *frame, int first, int end, tile t);

/* Runs the piece that step i opens on its share of the tile, and returns the value of the step that closes
 * it. A piece's register will be reused, so only a value that lies elsewhere is passed on without a copy. */
static const char *run_piece(const ndx_machine *m, const ndx_frame *frame, int i, tile t) {
    const ndx_instruction *piece = &m->code[i], *place = &m->code[piece->step->last_reader];
    const int *in = place->step->in;
    char *reg = frame->base + place->reg;
    ndx_share share = ndx_piece_share(&m->pass.slots[piece->step->slot], t.flat, t.n);
    if (!share.n) return place->step->arity == 3 ? frame->values[in[2]] : reg;
    run_steps(m, frame, i + 1, piece->step->last_reader, (tile){share.flat, share.n, 0});
    const char *value = frame->values[in[0]];
    bool splat = frame->splat[in[0]];
    if (share.n == t.n && !splat && (uintptr_t)value - (uintptr_t)frame->base >= m->scratch_at) return value;
    ndx_piece_place(&piece->access, share, reg, value, splat, ndx_itemsize(place->step->dtype));
    return reg;
}

static void run_steps(const ndx_machine *m, const ndx_frame *frame, int first, int end, tile t) {
    const char **values = frame->values;
    int64_t flat = t.flat, n = t.n;
    for (int i = first; i < end; i++) {
        const ndx_instruction *instruction = &m->code[i];
        const ndx_step *step = instruction->step;
        if (step->role & NDX_LOOPED) {
            if (!instruction->loop) continue;
            run_loop(m, frame, instruction, t);
            i = instruction->loop->end - 1;
            continue;
        }
        char *reg = frame->base + instruction->reg;
        uint8_t splat = false;
        if (step->kind == NDX_STEP_CONSTANT) {
            values[i] = instruction->table;
            splat = true;
        } else if (step->kind == NDX_STEP_MAP) {
            values[i] = map(m, frame, i, t, &splat);
        } else if (step->kind == NDX_STEP_LOAD) {
            if (!instruction->panelled) values[i] = load(m, instruction, reg, flat, n, &splat);
        } else if (step->kind == NDX_STEP_LOOKUP) {
            splat = frame->splat[step->in[0]];
            ndx_access_look_up(&instruction->access, (const int64_t *)values[step->in[0]], splat ? 1 : n, reg,
                               instruction->ahead ? next_tile(m, instruction->ahead, t) : reg);
            values[i] = splat ? make_splat(reg, reg, instruction->access.itemsize) : reg;
        } else if (step->kind == NDX_STEP_FACTOR) {
            continue;
        } else if (ndx_step_is_ranged(step)) {
            values[i] = range(m, frame, i, t);
        } else if (step->kind == NDX_STEP_PIECE) {
            values[step->last_reader] = run_piece(m, frame, i, t);
            i = step->last_reader;
        } else if (step->kind == NDX_STEP_INDEX) {
            count_up(&instruction->access, m->pass.slots[step->slot].offset, (int64_t *)reg, flat, n);
            values[i] = reg;
        } else if (step->kind == NDX_STEP_COLLECT) {
            values[i] = on_shelf(frame, step, t);
        } else if (step->kind == NDX_STEP_LEAVE) {
            leave(on_shelf(frame, step, t), values[step->in[0]], frame->splat[step->in[0]],
                  n * ndx_itemsize(step->dtype));
        } else if (step->kind == NDX_STEP_STORE && step->arity == 2) {
            store_where(step, &instruction->access, frame, flat, n);
        } else if (step->kind == NDX_STEP_STORE) {
            store(&instruction->access, step->streams, values[step->in[0]], frame->splat[step->in[0]], flat,
                  n);
        } else {
            const char *value = values[step->in[0]];
            values[i] = frame->splat[step->in[0]] ? spread(reg, value, n * ndx_itemsize(step->dtype)) : value;
        }
        frame->splat[i] = splat;
    }
}

void ndx_tile_run(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t n, int64_t owned) {
    run_steps(m, frame, m->start, m->count, (tile){flat, n, owned});
}
