#include "engine/tile.h"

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

NDX_INLINE const char *load(const ndx_instruction *instruction, char *reg, int64_t flat, int64_t n,
                            uint8_t *splat) {
    const ndx_access *a = &instruction->step->access;
    if (instruction->table) return instruction->table + flat % instruction->period * a->itemsize;
    int64_t left;
    const char *first = a->first + ndx_access_locate(a, flat, &left);
    if (left >= n) {
        if (instruction->limit && instruction->limit - first >= n * a->itemsize + NDX_SLACK) return first;
        *splat = ndx_access_step(a) == 0;
        if (*splat) return make_splat(reg, first, a->itemsize);
    }
    ndx_access_read(a, flat, n, reg);
    return reg;
}

static void count_up(const ndx_step *step, int64_t *to, int64_t flat, int64_t n) {
    typedef int64_t pair __attribute__((vector_size(16)));
    int64_t stride = ndx_access_step(&step->access);
    for (int64_t done = 0, left; done < n; done += left) {
        int64_t value = step->offset + ndx_access_locate(&step->access, flat + done, &left);
        pair values = {value, value + stride};
        left = ndx_min(left, n - done);
        for (int64_t i = 0; i < left; i += 2, values += 2 * stride)
            memcpy(to + done + i, &values, sizeof values);
    }
}

/* Where a kernel may write a tile of a store's memory itself, or NULL. */
NDX_INLINE char *direct_target(const ndx_step *store, int64_t flat, int64_t n, int64_t owned, int64_t size) {
    int64_t left;
    char *first = store->access.first + ndx_access_locate(&store->access, flat, &left);
    bool may_spill =
        store->fills && (flat + n == size || (owned - flat - n) * store->access.itemsize >= NDX_SLACK);
    return left >= n && (n % NDX_WHOLE == 0 || may_spill) ? first : NULL;
}

static void put(const ndx_instruction *instruction, const char *value, int64_t flat, int64_t n) {
    const ndx_access *a = &instruction->step->access;
    int64_t left;
    char *first = a->first + ndx_access_locate(a, flat, &left);
    if (instruction->streams)
        stream(first, value, (size_t)(n * a->itemsize));
    else if (first != value) /* or it was computed in place */
        ndx_access_write(a, flat, n, value);
}

static void store(const ndx_instruction *instruction, const char *value, bool splat, int64_t flat,
                  int64_t n) {
    const ndx_access *a = &instruction->step->access;
    if (splat) {
        _Alignas(64) char items[2048];
        int64_t most = (int64_t)sizeof items / a->itemsize;
        spread(items, value, ndx_min(n, most) * a->itemsize);
        for (int64_t done = 0; done < n; done += most)
            put(instruction, items, flat + done, ndx_min(most, n - done));
    } else {
        put(instruction, value, flat, n);
    }
}

void ndx_tile_run(const ndx_machine *m, const ndx_frame *frame, int64_t flat, int64_t n, int64_t owned) {
    const char **values = frame->values;
    uint8_t *splats = frame->splat;
    for (int i = 0, count = m->pass->count; i < count; i++) {
        const ndx_instruction *instruction = &m->code[i];
        const ndx_step *step = instruction->step;
        char *reg = frame->base + instruction->reg;
        const char *value = reg;
        uint8_t splat = false;
        if (NDX_LIKELY(step->kind == NDX_STEP_MAP)) {
            const void *in[NDX_MAX_ARITY];
            unsigned repeated = 0;
            for (int k = 0; k < step->arity; k++) {
                in[k] = values[step->in[k]];
                repeated |= (unsigned)splats[step->in[k]] << k;
            }
            splat = repeated == (1U << step->arity) - 1;
            char *out = instruction->store < 0 || splat
                            ? NULL
                            : direct_target(m->code[instruction->store].step, flat, n, owned, m->pass->size);
            step->kernel(out ? out : reg, in, repeated, splat ? 1 : n);
            value = splat ? make_splat(reg, reg, ndx_itemsize(step->dtype)) : out ? out : reg;
        } else if (step->kind == NDX_STEP_CONSTANT) {
            value = instruction->table;
            splat = true;
        } else if (step->kind == NDX_STEP_LOAD) {
            value = load(instruction, reg, flat, n, &splat);
        } else if (step->kind == NDX_STEP_INDEX) {
            count_up(step, (int64_t *)reg, flat, n);
        } else if (step->kind == NDX_STEP_STORE) {
            store(instruction, values[step->in[0]], splats[step->in[0]], flat, n);
        } else {
            value = values[step->in[0]];
            if (splats[step->in[0]]) value = spread(reg, value, n * ndx_itemsize(step->dtype));
        }
        values[i] = value;
        splats[i] = splat;
    }
}
