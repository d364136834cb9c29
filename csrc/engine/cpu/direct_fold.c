#include "engine/cpu/direct_fold.h"

#include "engine/cpu/drivers.h"
#include "engine/program/access.h"
#include "engine/table/tuning.h"
#include "kernels/compress.h"

enum {
    IN_CACHE = 8, /* times the small size, for rows that are read where they lie */
    LONG_ROW = 2 * NDX_WHOLE,
    MOST_SEARCHED = 1 << 22,
};

/* The host's lock guards them. */
static _Alignas(64) char gathered[NDX_DIRECT_SIZE * NDX_MAX_ITEMSIZE + NDX_SLACK],
    converted[NDX_DIRECT_SIZE * NDX_MAX_ITEMSIZE + NDX_SLACK];

/* Whether the rows lie end to end. */
static bool is_dense(const ndx_row_fold *f) {
    const ndx_array *x = f->x;
    int64_t expected = ndx_itemsize(x->dtype);
    for (int k = x->ndim - 1; k >= 0; expected *= x->shape[f->space[k--]])
        if (x->shape[f->space[k]] > 1 && x->strides[f->space[k]] != expected) return false;
    return ndx_is_aligned(x);
}

static bool counts(const ndx_row_fold *f) {
    return f->fold == NDX_SUM && f->x->dtype == NDX_BOOL && f->dtype == NDX_I64 &&
           f->geometry.folded >= NDX_WHOLE;
}

bool ndx_folds_directly(const ndx_row_fold *f) {
    const ndx_array *x = f->x;
    if (f->geometry.inner != 1 || ndx_is_pending(x)) return false;
    if (counts(f) && x->size <= MOST_SEARCHED && ndx_is_small(1) && x->storage->scope && is_dense(f))
        return true;
    if (!ndx_is_small(x->size / IN_CACHE) || x->size > NDX_CHUNK ||
        (ndx_folds[f->fold][f->dtype].scaled && f->geometry.folded > NDX_LEAF))
        return false;
    if (ndx_is_small(x->size)) return true;
    /* A sum may well share a pass with the work around it. */
    return f->fold >= NDX_MAX && x->dtype == f->dtype && x->storage->scope && is_dense(f);
}

static const char *packed_rows(const ndx_row_fold *f) {
    const ndx_array *x = f->x;
    if (x->storage->scope && is_dense(f)) return ndx_data(x);
    int64_t shape[NDX_MAX_NDIM], strides[NDX_MAX_NDIM];
    for (int k = 0; k < x->ndim; k++) shape[k] = x->shape[f->space[k]], strides[k] = x->strides[f->space[k]];
    ndx_access access = ndx_access_make(ndx_data(x), ndx_itemsize(x->dtype), x->ndim, shape, strides);
    ndx_access_read(&access, 0, x->size, gathered);
    return gathered;
}

/* A row of several leaves. An extreme is sought only in the first leaf that holds it. */
static void fold_long_row(const ndx_row_fold *f, char *out, const char *x) {
    _Alignas(64) char leaves[NDX_CHUNK / NDX_LEAF * NDX_MAX_ITEMSIZE + NDX_SLACK], value[NDX_MAX_ITEMSIZE];
    const bool finds = ndx_fold_finds(f->fold);
    ndx_fold_kernel *fold = ndx_folds[!finds                  ? f->fold
                                      : f->fold == NDX_ARGMAX ? NDX_MAX
                                                              : NDX_MIN][f->dtype]
                                .fold;
    const int64_t length = f->geometry.folded, whole = length / NDX_LEAF, rest = length % NDX_LEAF;
    const int itemsize = ndx_itemsize(f->dtype);
    if (ndx_dtype_is(f->dtype, NDX_BITS) && !finds) {
        fold(out, x, 1, length);
        return;
    }
    fold(leaves, x, whole, NDX_LEAF);
    if (rest) fold(leaves + whole * itemsize, x + (length - rest) * itemsize, 1, rest);
    if (!finds) {
        fold(out, leaves, 1, whole + (rest > 0));
        return;
    }
    ndx_find_kernel *find = ndx_folds[f->fold][f->dtype].find;
    int64_t leaf, within;
    find(value, &leaf, leaves, 1, whole + (rest > 0));
    find(value, &within, x + leaf * NDX_LEAF * itemsize, 1, leaf < whole ? NDX_LEAF : rest);
    *(int64_t *)out = leaf * NDX_LEAF + within;
}

void ndx_direct_fold(const ndx_row_fold *f, void *out) {
    const int64_t rows = f->geometry.outer, length = f->geometry.folded, itemsize = ndx_itemsize(f->dtype);
    const ndx_fold_kernels *kernels = &ndx_folds[f->fold][f->dtype];
    const char *x = packed_rows(f);
    if (counts(f)) {
        for (int64_t row = 0; row < rows; row++)
            ((int64_t *)out)[row] =
                NDX_VARIANT(ndx_compress_any).count((const uint8_t *)x + row * length, length);
        return;
    }
    if (f->x->dtype != f->dtype) {
        ndx_cast_kernels[f->x->dtype][f->dtype](converted, (const void *[]){x}, 0, f->x->size);
        x = converted;
    }
    if (length > NDX_LEAF) {
        for (int64_t row = 0; row < rows; row++)
            fold_long_row(f, (char *)out + row * (kernels->find ? 8 : itemsize), x + row * length * itemsize);
    } else if (kernels->find) {
        _Alignas(64) char values[NDX_LEAF * NDX_MAX_ITEMSIZE + NDX_SLACK];
        for (int64_t row = 0; row < rows; row += NDX_LEAF)
            kernels->find(values, (int64_t *)out + row, x + row * length * itemsize,
                          ndx_min(NDX_LEAF, rows - row), length);
    } else {
        kernels->fold(out, x, rows, length);
    }
}

/* ---- Ending early ---- */

bool ndx_may_end_early(const ndx_row_fold *f) {
    return f->dtype == NDX_BOOL && f->fold >= NDX_MAX && f->geometry.inner == 1 &&
           f->geometry.folded >= LONG_ROW && ndx_is_small(1) &&
           f->geometry.outer <= MOST_SEARCHED / NDX_WHOLE && !ndx_is_pending(f->x) && is_dense(f);
}

/* The position of the first of `n` flags, a multiple of 8, that is `wanted`; or n. */
static int64_t first_flag(const char *flags, int64_t n, bool wanted) {
    const uint64_t ones = UINT64_MAX / 255;
    for (int64_t at = 0; at < n; at += 8) {
        uint64_t word;
        memcpy(&word, flags + at, sizeof word);
        if (!wanted)
            word = (word - ones) & ~word & ones << 7; /* the lowest of these bits marks a zero byte */
        if (word) return at + __builtin_ctzll(word) / 8;
    }
    return n;
}

bool ndx_fold_early(const ndx_row_fold *f, void *out) {
    const int64_t length = f->geometry.folded, itemsize = ndx_itemsize(f->x->dtype);
    const bool wanted = f->fold == NDX_MAX || f->fold == NDX_ARGMAX;
    ndx_map_kernel *cast = f->x->dtype == NDX_BOOL ? NULL : ndx_cast_kernels[f->x->dtype][NDX_BOOL];
    /* Each row may have one step, and all together a few more. */
    int64_t spare = ndx_min(f->x->size / 32, MOST_SEARCHED) / NDX_WHOLE;
    for (int64_t row = 0; row < f->geometry.outer; row++) {
        const char *x = ndx_data(f->x) + row * length * itemsize;
        int64_t done = 0, found;
        for (;; done += NDX_WHOLE) {
            if (done + NDX_WHOLE > length || (done && spare-- == 0)) return false;
            if (cast) cast(converted, (const void *[]){x + done * itemsize}, 0, NDX_WHOLE);
            if ((found = first_flag(cast ? converted : x + done, NDX_WHOLE, wanted)) < NDX_WHOLE) break;
        }
        if (ndx_fold_finds(f->fold))
            ((int64_t *)out)[row] = done + found;
        else
            ((bool *)out)[row] = wanted;
    }
    return true;
}
