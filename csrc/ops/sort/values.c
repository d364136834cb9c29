/* Sorting real values as bare keys. Those of 4 and 8 bytes are sorted in the result itself. */
#include "ops/sort/rows.h"
#include "ops/sort/team.h"

typedef struct {
    const ndx_row_sort *sort;
    const ndx_key_kernels *kernels;
    int64_t size, itemsize, key_nbytes;
    const char *x;
    char *keys, *out;
    _Atomic bool bits_lost;
} block;

static void encode(void *context, int64_t from, int64_t to) {
    block *b = context;
    if (b->kernels->encode(b->keys + from * b->key_nbytes, b->x + from * b->itemsize, to - from,
                           b->sort->dtype, b->sort->descending))
        b->bits_lost = true;
}

static void decode(void *context, int64_t from, int64_t to) {
    const block *b = context;
    b->kernels->decode(b->out + from * b->itemsize, b->keys + from * b->key_nbytes, to - from, b->sort->dtype,
                       b->sort->descending);
}

/* Each row keeps its own zeros and NaNs, so one walk serves all the rows. */
static void restore(void *context, int64_t task, int worker) {
    const block *b = context;
    (void)task, (void)worker;
    b->kernels->restore(b->out, b->x, b->size, b->sort->dtype);
}

static bool sort_block(void *context, ndx_team team, int64_t first, int64_t rows, void *scratch) {
    const ndx_row_sort *s = context;
    int itemsize = ndx_itemsize(s->dtype), key_nbytes = itemsize == 8 ? 8 : 4;
    int64_t offset = first * s->length * itemsize;
    block b = {s,
               ndx_key_kernels_for(key_nbytes),
               rows * s->length,
               itemsize,
               key_nbytes,
               s->x + offset,
               .keys = itemsize == key_nbytes ? s->values + offset : scratch,
               .out = s->values + offset};
    return ndx_team_each(team, encode, &b, b.size, 1) &&
           ndx_team_sort(team, ndx_sort_kernels_for(key_nbytes), b.keys, rows, s->length, &s->wanted) &&
           ndx_team_each(team, decode, &b, b.size, 1) &&
           (!b.bits_lost || ndx_team_run(team, restore, &b, 1, b.size));
}

bool ndx_sort_values(const ndx_row_sort *s) {
    return ndx_share_rows(sort_block, (void *)s, s->rows, s->length, ndx_itemsize(s->dtype) < 4 ? 4 : 0);
}
