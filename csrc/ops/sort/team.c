/* Sharing out rows, and the quicksort's first splits made by many threads. */
#include "ops/sort/team.h"

#include "base/tmp.h"

enum {
    LONG_ROW = 1 << 14,  /* elements from which threads share a row */
    BLOCK = 1 << 11,     /* elements in a block of short rows */
    RANGE = 1 << 14,     /* elements in a task of a pass over a row */
    MAX_GRAIN = 1 << 21, /* keys that a task sorts, so that Ctrl-C is seen */
    MAX_PIECE = 1 << 24, /* and keys that it splits */
    MAX_SEGMENTS = 256,
    MAX_SHARES = 2 * NDX_MAX_THREADS,
    SORT_COST = 6, /* nanoseconds for a key */
};

bool ndx_team_run(ndx_team team, void (*run)(void *, int64_t, int), void *context, int64_t tasks,
                  int64_t cost) {
    if (!team.alone && tasks)
        return ndx_parallel(&(ndx_job){run, context, tasks, ndx_workers(tasks, cost), cost, false});
    for (int64_t task = 0; task < tasks; task++) {
        run(context, task, 0);
        if (cost >= LONG_ROW && ndx_job_cancelled()) return false; /* a shorter step never asks */
    }
    return true;
}

typedef struct {
    void (*run)(void *, int64_t, int64_t);
    void *context;
    int64_t n, range;
} pass;

static void run_range(void *context, int64_t task, int worker) {
    const pass *p = context;
    (void)worker;
    p->run(p->context, task * p->range, ndx_min(p->n, (task + 1) * p->range));
}

bool ndx_team_each(ndx_team team, void (*run)(void *, int64_t, int64_t), void *context, int64_t n,
                   int64_t item_cost) {
    pass p = {run, context, n, item_cost > 8 ? RANGE / 8 : RANGE};
    return ndx_team_run(team, run_range, &p, ndx_ceil_div(n, p.range), n * item_cost);
}

/* ---- One long row ---- */

/* In a round, each long segment is cut into pieces. Every piece is split where it lies, and then the keys
 * that are on the wrong side of the whole segment's boundary change places. */
typedef struct {
    int64_t start, boundary, end;
    int owner;
} piece;

typedef struct {
    ndx_segment segment;
    int64_t pivot, boundary, strays;
    int first_piece, pieces;
} cutting;

typedef struct {
    const ndx_sort_kernels *kernels;
    char *keys;
    const ndx_wanted *wanted;
    ndx_segment segments[MAX_SEGMENTS];
    cutting cuttings[MAX_SEGMENTS / 2];
    piece pieces[MAX_SEGMENTS / 2 + MAX_SHARES];
    int segment_count, cutting_count, piece_count;
} plan;

static int64_t length_of(const ndx_segment *s) { return s->end - s->start; }

/* Keeps the longest first, so that the last tasks are the short ones. */
static void add_segment(plan *p, ndx_segment s) {
    if (!ndx_segment_needs_work(&s, p->wanted)) return;
    int i = p->segment_count++;
    for (; i > 0 && length_of(&p->segments[i - 1]) < length_of(&s); i--) p->segments[i] = p->segments[i - 1];
    p->segments[i] = s;
}

static void split_piece(void *context, int64_t task, int worker) {
    plan *p = context;
    piece *q = &p->pieces[task];
    (void)worker;
    char *first = p->keys + q->start * p->kernels->key_nbytes;
    q->boundary = q->start + p->kernels->split(first, q->end - q->start, p->cuttings[q->owner].pivot);
}

/* Where the nth stray key before or after the boundary is. Returns how many lie in a row from there. */
static int64_t find_stray(const plan *p, const cutting *c, bool after, int64_t nth, int64_t *position) {
    for (const piece *q = &p->pieces[c->first_piece];; q++) {
        int64_t start = after ? ndx_max(q->start, c->boundary) : q->boundary;
        int64_t count = ndx_max(0, (after ? q->boundary : ndx_min(q->end, c->boundary)) - start);
        if (nth < count) return *position = start + nth, count - nth;
        nth -= count;
    }
}

static void swap_bytes(char *a, char *b, int64_t nbytes) {
    char held[2048];
    for (int64_t done = 0, step; (step = ndx_min(sizeof held, nbytes - done)); done += step) {
        memmove(held, a + done, step);
        memmove(a + done, b + done, step);
        memmove(b + done, held, step);
    }
}

static void swap_strays(void *context, int64_t task, int worker) {
    const plan *p = context;
    const cutting *c = &p->cuttings[p->pieces[task].owner];
    (void)worker;
    int64_t share = task - c->first_piece, size = p->kernels->key_nbytes;
    int64_t nth = c->strays * share / c->pieces, end = c->strays * (share + 1) / c->pieces;
    while (nth < end) {
        int64_t before, after, count = ndx_min(end - nth, find_stray(p, c, false, nth, &before));
        count = ndx_min(count, find_stray(p, c, true, nth, &after));
        swap_bytes(p->keys + before * size, p->keys + after * size, count * size);
        nth += count;
    }
}

/* Takes the segments longer than `grain` out of the list and cuts them up. Returns their total length. */
static int64_t plan_round(plan *p, int64_t grain, int64_t max_shares) {
    int count = 0;
    int64_t total = 0;
    while (count < ndx_min(p->segment_count, MAX_SEGMENTS - p->segment_count) &&
           length_of(&p->segments[count]) > grain)
        total += length_of(&p->segments[count++]);
    int64_t shares =
        ndx_max(ndx_min(max_shares, total / LONG_ROW + 1), ndx_min(total / MAX_PIECE, MAX_SHARES));
    p->cutting_count = count, p->piece_count = 0;
    for (int i = 0; i < count; i++) {
        ndx_segment s = p->segments[i];
        int64_t n = length_of(&s), pieces = ndx_max(1, (n * shares + total / 2) / total);
        p->cuttings[i] =
            (cutting){s, p->kernels->pivot(p->keys, &s, p->wanted), s.start, 0, p->piece_count, (int)pieces};
        for (int64_t k = 0; k < pieces; k++)
            p->pieces[p->piece_count++] =
                (piece){s.start + n * k / pieces, 0, s.start + n * (k + 1) / pieces, i};
    }
    p->segment_count -= count;
    memmove(p->segments, p->segments + count, p->segment_count * sizeof(ndx_segment));
    return total;
}

/* Once the pieces are split, lists each segment's two sides. Returns how many pairs of keys must swap. */
static int64_t finish_round(plan *p) {
    int64_t strays = 0;
    for (cutting *c = p->cuttings; c < p->cuttings + p->cutting_count; c++) {
        const piece *pieces = &p->pieces[c->first_piece];
        for (int k = 0; k < c->pieces; k++) c->boundary += pieces[k].boundary - pieces[k].start;
        for (int k = 0; k < c->pieces; k++)
            c->strays += ndx_max(0, ndx_min(pieces[k].end, c->boundary) - pieces[k].boundary);
        strays += c->strays;
        ndx_segment sides[2];
        ndx_segment_cut(c->segment, c->pivot, c->boundary - c->segment.start, sides);
        add_segment(p, sides[0]);
        add_segment(p, sides[1]);
    }
    return strays;
}

static void sort_segment(void *context, int64_t task, int worker) {
    const plan *p = context;
    (void)worker;
    p->kernels->sort(p->keys, p->segments[task], p->wanted);
}

bool ndx_team_sort_part(ndx_team team, const ndx_sort_kernels *kernels, void *keys, int64_t start,
                        int64_t end, const ndx_wanted *wanted) {
    const int64_t n = end - start;
    const ndx_segment whole = ndx_segment_of(start, end, kernels->key_nbytes);
    if (n < LONG_ROW) return kernels->sort(keys, whole, wanted), true;
    /* A full sort has only one result, so it alone may be cut to suit the team. */
    bool full = wanted->head >= end;
    int64_t grain = full ? ndx_min(ndx_max(n / (8 * team.workers), RANGE / 4), MAX_GRAIN) : LONG_ROW;
    int64_t max_shares = !full ? 16 : team.workers > 1 ? 2 * team.workers : 1;
    plan p;
    p.kernels = kernels, p.keys = keys, p.wanted = wanted, p.segment_count = 0;
    add_segment(&p, whole);
    for (int64_t total; (total = plan_round(&p, grain, max_shares));) {
        if (!ndx_team_run(team, split_piece, &p, p.piece_count, total)) return false;
        int64_t strays = finish_round(&p);
        if (strays && !ndx_team_run(team, swap_strays, &p, p.piece_count, 2 * strays)) return false;
    }
    int64_t left = 0;
    for (int i = 0; i < p.segment_count; i++) left += length_of(&p.segments[i]);
    return ndx_team_run(team, sort_segment, &p, p.segment_count, left * (full ? SORT_COST : 2));
}

typedef struct {
    const ndx_sort_kernels *kernels;
    const char *keys;
    _Atomic bool in_order;
} check;

static void check_neighbours(void *context, int64_t from, int64_t to) {
    check *c = context;
    if (c->in_order && !c->kernels->is_sorted(c->keys + from * c->kernels->key_nbytes, to - from + 1))
        c->in_order = false;
}

bool ndx_team_sort(ndx_team team, const ndx_sort_kernels *kernels, void *keys, int64_t rows, int64_t length,
                   const ndx_wanted *wanted) {
    if (length <= NDX_TINY_ROW) return kernels->sort_tiny(keys, rows, length), true;
    for (char *row = keys; rows > 0; rows--, row += length * kernels->key_nbytes) {
        if (kernels->is_sorted(row, NDX_TINY_ROW)) {
            check c = {kernels, row, true};
            if (!ndx_team_each(team, check_neighbours, &c, length - 1, 1)) return false;
            if (c.in_order) continue;
        }
        if (!ndx_team_sort_part(team, kernels, row, 0, length, wanted)) return false;
    }
    return true;
}

/* ---- Many rows ---- */

typedef struct {
    ndx_block_work *work;
    void *context;
    int64_t rows, block_rows;
    char *scratch;
    int64_t block_nbytes;
} sharing;

static void run_block(void *context, int64_t task, int worker) {
    const sharing *s = context;
    int64_t first = task * s->block_rows, rows = ndx_min(s->block_rows, s->rows - first);
    s->work(s->context, (ndx_team){true, 1}, first, rows, s->scratch + worker * s->block_nbytes);
}

bool ndx_share_rows(ndx_block_work *work, void *context, int64_t rows, int64_t length,
                    size_t scratch_nbytes) {
    ndx_team team = ndx_whole_team();
    bool together = length >= LONG_ROW && (rows < 4 * team.workers || length > MAX_GRAIN);
    int64_t block_rows = ndx_min(rows, ndx_max(1, BLOCK / length)), blocks = ndx_ceil_div(rows, block_rows);
    int64_t cost = rows * length * SORT_COST, block_size = ndx_round_up(block_rows * length, 16);
    int workers = together ? 1 : ndx_workers(blocks, cost);
    ndx_tmp tmp = ndx_tmp_open();
    char *scratch =
        ndx_tmp_alloc(scratch_nbytes ? workers * block_size : 0, scratch_nbytes ? scratch_nbytes : 1);
    bool ok = scratch != NULL;
    if (ok && !together) {
        sharing s = {work, context, rows, block_rows, scratch, block_size * scratch_nbytes};
        ok = ndx_parallel(&(ndx_job){run_block, &s, blocks, workers, cost, false});
    }
    for (int64_t row = 0; ok && together && row < rows; row++) ok = work(context, team, row, 1, scratch);
    return ndx_tmp_end(tmp, ok);
}
