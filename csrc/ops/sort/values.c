/* Sorting real values as bare keys. Those of 4 and 8 bytes are sorted in the result itself, and long rows of
 * narrow integers are counted. */
#include "base/tmp.h"
#include "kernels/kernels.h"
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

/* ---- Counting ---- */

typedef struct {
    const ndx_row_sort *sort;
    int64_t *counts; /* for each worker, WAYS tables of `values` */
    int64_t values, task_rows;
} counting;

/* Neighbouring bytes go to different tables, or equal ones would wait for each other. */
enum { WAYS = 4 };

NDX_INLINE void count_row(const counting *c, int64_t *counts, int64_t row, int size, int ways) {
    const ndx_row_sort *s = c->sort;
    const int64_t values = c->values, length = s->length;
    const uint8_t *x = (const uint8_t *)s->x + row * length * size;
    memset(counts, 0, (size_t)(ways * values) * sizeof *counts);
    for (int64_t i = 0; i < length; i++) {
        if (ndx_job_cancelled_at(i)) return;
        counts[(i & (ways - 1)) * values + (size == 1 ? x[i] : ((const uint16_t *)x)[i])]++;
    }
    char *out = s->values + row * length * size;
    const int64_t flip =
        (ndx_dtype_is(s->dtype, NDX_SIGNED) ? values / 2 : 0) ^ (s->descending ? values - 1 : 0);
    for (int64_t rank = 0; rank < values; rank++) {
        int64_t value = rank ^ flip, count = 0;
        for (int way = 0; way < ways; way++) count += counts[way * values + value];
        uint16_t item = (uint16_t)(s->dtype == NDX_BOOL ? value != 0 : value);
        ndx_copy_grid((ndx_grid){out, 0, size}, (ndx_grid){(char *)&item, 0, 0}, 1, count, size);
        out += count * size;
    }
}

static void count_rows(void *context, int64_t task, int worker) {
    const counting *c = context;
    for (int64_t row = task * c->task_rows; row < ndx_min((task + 1) * c->task_rows, c->sort->rows); row++)
        if (c->values == 256)
            count_row(c, c->counts + worker * WAYS * c->values, row, 1, WAYS);
        else
            count_row(c, c->counts + worker * c->values, row, 2, 1);
}

static bool sort_by_counting(const ndx_row_sort *s, int64_t values) {
    counting c = {s, NULL, values, ndx_ceil_div(NDX_STRETCH, s->length)};
    ndx_job job = {count_rows, &c, ndx_ceil_div(s->rows, c.task_rows), .cost = s->rows * s->length};
    job.workers = ndx_workers(job.tasks, job.cost);
    c.counts = ndx_tmp_alloc(job.workers * values * (values == 256 ? WAYS : 1), sizeof *c.counts);
    return c.counts && ndx_parallel(&job);
}

bool ndx_sort_values(const ndx_row_sort *s) {
    const int64_t values = ndx_itemsize(s->dtype) == 1 ? 256 : 65536;
    if (ndx_itemsize(s->dtype) <= 2 && !ndx_is_half(s->dtype) && s->length >= 4 * values)
        return sort_by_counting(s, values);
    return ndx_share_rows(sort_block, (void *)s, s->rows, s->length, ndx_itemsize(s->dtype) < 4 ? 4 : 0);
}
