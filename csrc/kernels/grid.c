/* Strided copies (ndx_copy_grid in kernels.h), compiled for each size of item.
 *
 * Nothing past the end of a run may be touched, so a run ends with a move that overlaps the one before. */
// variants: u8 u16 u32 u64 c128

/* Wider moves would only cross more cache lines, and leave more runs too short for a vector. */
#if NDX_VEC_BYTES > 32
#undef NDX_VEC_BYTES
#define NDX_VEC_BYTES 32
#endif

#include "kernels/lanes.h"

enum { VEC_BYTES = NDX_VEC_BYTES, CACHE_LINE = 64 };

/* From this many bytes, the C library's copy is as quick. */
enum { LONG_RUN = 1024 };

NDX_INLINE ndx_grid transposed(ndx_grid grid) {
    return (ndx_grid){grid.data, grid.column_stride, grid.row_stride};
}

NDX_INLINE ndx_grid moved(ndx_grid grid, int64_t rows, int64_t columns) {
    grid.data += rows * grid.row_stride + columns * grid.column_stride;
    return grid;
}

/* Rows of adjacent items, which come from adjacent items or from one that is repeated. */

NDX_INLINE vec repeat_item(const char *from) {
    elem parts[PARTS];
    memcpy(parts, from, sizeof parts);
    if (PARTS == 1) return splat(parts[0]);
    vec pattern;
    UNROLLED for (int i = 0; i < LANES; i++) pattern[i] = parts[i % PARTS];
    return pattern;
}

/* Moves `size` bytes, a constant, to `at` in a row. */
NDX_INLINE void move(bool repeat, char *to, const char *from, vec pattern, int64_t at, size_t size) {
    if (!repeat && size == VEC_BYTES)
        store(to + at, load(from + at));
    else
        memcpy(to + at, repeat ? (const char *)&pattern : from + at, size);
}

/* For size <= nbytes <= 2 * size. */
NDX_INLINE void short_runs(bool repeat, ndx_grid to, ndx_grid from, int64_t rows, int64_t nbytes,
                           size_t size) {
    _Pragma("GCC unroll 2") for (; rows > 0; rows--, to.data += to.row_stride, from.data += from.row_stride) {
        vec pattern = repeat ? repeat_item(from.data) : splat(0);
        move(repeat, to.data, from.data, pattern, 0, size);
        move(repeat, to.data, from.data, pattern, nbytes - (int64_t)size, size);
    }
}

NDX_INLINE void long_runs(bool repeat, ndx_grid to, ndx_grid from, int64_t rows, int64_t nbytes) {
    for (; rows > 0; rows--, to.data += to.row_stride, from.data += from.row_stride) {
        vec pattern = repeat ? repeat_item(from.data) : splat(0);
        int64_t at = 0;
        for (; nbytes - at > 2 * VEC_BYTES; at += 2 * VEC_BYTES) {
            move(repeat, to.data, from.data, pattern, at, VEC_BYTES);
            move(repeat, to.data, from.data, pattern, at + VEC_BYTES, VEC_BYTES);
        }
        if (nbytes - at > VEC_BYTES) move(repeat, to.data, from.data, pattern, at, VEC_BYTES);
        move(repeat, to.data, from.data, pattern, nbytes - VEC_BYTES, VEC_BYTES);
    }
}

NDX_INLINE void runs(bool repeat, ndx_grid to, ndx_grid from, int64_t rows, int64_t nbytes) {
    if (nbytes > 2 * VEC_BYTES)
        long_runs(repeat, to, from, rows, nbytes);
    else if (nbytes >= VEC_BYTES)
        short_runs(repeat, to, from, rows, nbytes, VEC_BYTES);
    else if (ITEM_BYTES == 16 || nbytes >= 16)
        short_runs(repeat, to, from, rows, nbytes, 16);
    else if (ITEM_BYTES == 8 || nbytes >= 8)
        short_runs(repeat, to, from, rows, nbytes, 8);
    else if (ITEM_BYTES == 4 || nbytes >= 4)
        short_runs(repeat, to, from, rows, nbytes, 4);
    else if (ITEM_BYTES == 2 || nbytes >= 2)
        short_runs(repeat, to, from, rows, nbytes, 2);
    else
        short_runs(repeat, to, from, rows, nbytes, 1);
}

static void copy_runs(char *to, int64_t to_stride, char *from, int64_t from_stride, int64_t rows,
                      int64_t nbytes) {
    if (nbytes < LONG_RUN)
        runs(false, (ndx_grid){to, to_stride, 0}, (ndx_grid){from, from_stride, 0}, rows, nbytes);
    else
        for (int64_t i = 0; i < rows; i++) memcpy(to + i * to_stride, from + i * from_stride, (size_t)nbytes);
}

/* Lays a row of a few whole vectors end to end, reading each of them once. */
NDX_INLINE void repeat_row(char *to, const char *row, int64_t rows, int64_t nbytes) {
    for (int64_t at = 0; at < nbytes; at += 2 * VEC_BYTES) {
        vec first = load(row + at), second = load(row + at + VEC_BYTES);
        _Pragma("GCC unroll 2") for (char *next = to + at; next < to + rows * nbytes; next += nbytes) {
            store(next, first), store(next + VEC_BYTES, second);
        }
    }
}

/* Lays one short row end to end: first as often as makes whole vectors, and then that stretch at a time. */
NDX_INLINE void tile_row(char *to, char *row, int64_t rows, int64_t nbytes) {
    int64_t first = ndx_max(VEC_BYTES >> __builtin_ctzll((uint64_t)nbytes), 8), stretch = first * nbytes;
    if (rows < 4 * first) {
        copy_runs(to, nbytes, row, 0, rows, nbytes);
        return;
    }
    copy_runs(to, nbytes, row, 0, first, nbytes);
    int64_t stretches = rows >> __builtin_ctzll((uint64_t)first), left = rows & (first - 1);
    copy_runs(to + stretch, stretch, to, 0, stretches - 1, stretch);
    if (left) copy_runs(to + stretches * stretch, 0, to, 0, 1, left * nbytes);
}

/* Writes each of a run of items `times` times, by whole vectors, and returns how many items that took. */
NDX_INLINE int64_t stretch_run(char *to, const char *from, int64_t count, selem times) {
    for (int64_t left = count; left >= LANES; left -= LANES, from += VEC_BYTES) {
        vec items = load(from);
        UNROLLED for (int k = 0; k < times; k++, to += VEC_BYTES) {
            store(to, shuffle(items, items, (lane_numbers() + (selem)(k * LANES)) / times));
        }
    }
    return count & -LANES;
}

NDX_INLINE void fill_runs(ndx_grid to, ndx_grid from, int64_t rows, int64_t nbytes) {
    if (SHUFFLES_FREELY && !IS_COMPLEX && to.row_stride == nbytes && from.row_stride == ITEM_BYTES) {
        int64_t done = nbytes == 2 * ITEM_BYTES   ? stretch_run(to.data, from.data, rows, 2)
                       : nbytes == 3 * ITEM_BYTES ? stretch_run(to.data, from.data, rows, 3)
                       : nbytes == 4 * ITEM_BYTES ? stretch_run(to.data, from.data, rows, 4)
                                                  : 0;
        to = moved(to, done, 0), from = moved(from, done, 0), rows -= done;
    }
    if (to.row_stride == nbytes && nbytes <= VEC_BYTES) {
        /* A whole vector may spill into the rows that are still to be written. */
        const char *last = to.data + rows * nbytes;
        for (; last - to.data >= VEC_BYTES; rows--, to.data += nbytes, from.data += from.row_stride)
            store(to.data, repeat_item(from.data));
    }
    if (ITEM_BYTES == 1 && nbytes >= LONG_RUN)
        for (int64_t i = 0; i < rows; i++)
            memset(to.data + i * to.row_stride, from.data[i * from.row_stride], (size_t)nbytes);
    else
        runs(true, to, from, rows, nbytes);
}

/* Rows of adjacent items, which come from every `step`th item. */

NDX_INLINE vec load_evens(const char *from) {
    return join_blocks(unzip(load(from), load(from + VEC_BYTES), false));
}

/* With a positive step, it reads up to the item that follows those it returns. */
NDX_INLINE vec load_stepping(const char *from, int step) {
    if (step == 2) return load_evens(from);
    if (step == 3) return load_thirds(from, 0);
    if (step == 4) return join_blocks(unzip(load_evens(from), load_evens(from + 2 * VEC_BYTES), false));
    vec backward = load(from - (VEC_BYTES - ITEM_BYTES));
    return shuffle(backward, backward, LANES - 1 - lane_numbers());
}

/* For more than LANES columns. */
NDX_INLINE void copy_stepping(ndx_grid to, ndx_grid from, int64_t rows, int64_t columns, int step) {
    int64_t last = (columns - 1) * ITEM_BYTES, last_vector = last - VEC_BYTES;
    for (; rows > 0; rows--, to.data += to.row_stride, from.data += from.row_stride) {
        for (int64_t at = 0; at < last_vector; at += VEC_BYTES)
            store(to.data + at, load_stepping(from.data + at * step, step));
        store(to.data + last_vector, load_stepping(from.data + last_vector * step, step));
        memcpy(to.data + last, from.data + last * step, ITEM_BYTES);
    }
}

/* Transposes: rows of adjacent items, which come from columns of adjacent items. */

/* The items in 16 bytes, within which every instruction set can interleave. */
enum { SIDE = 16 / ITEM_BYTES };

/* Copies SIDE rows of ITEMS columns: a square in each 16 bytes of the vectors. */
NDX_INLINE void transpose_squares(ndx_grid to, ndx_grid from) {
    vec lines[SIDE];
    UNROLLED for (int i = 0; i < SIDE; i++) {
        vec64 line;
        UNROLLED for (int k = 0; k < ITEMS / SIDE; k++) {
            long long __attribute__((vector_size(16))) piece;
            memcpy(&piece, from.data + (k * SIDE + i) * from.column_stride, sizeof piece);
            line[2 * k] = piece[0], line[2 * k + 1] = piece[1];
        }
        lines[i] = (vec)line;
    }
    UNROLLED for (int round = 1; round < SIDE; round *= 2) {
        vec mixed[SIDE];
        UNROLLED for (int i = 0; i < SIDE; i++) mixed[i] =
            zip(lines[i / 2], lines[i / 2 + SIDE / 2], i % 2, SIDE);
        UNROLLED for (int i = 0; i < SIDE; i++) lines[i] = mixed[i];
    }
    UNROLLED for (int i = 0; i < SIDE; i++) store(to.data + i * to.row_stride, lines[i]);
}

/* For at least SIDE rows and ITEMS columns. It reads whole cache lines, from a band of columns
 * few enough for their pages to stay mapped. */
static void transpose(ndx_grid to, ndx_grid from, int64_t rows, int64_t columns) {
    enum { BAND = 256, LINE_ITEMS = CACHE_LINE / ITEM_BYTES };
    for (int64_t left = 0; left < columns; left += BAND) {
        int64_t right = ndx_min(left + BAND, columns);
        for (int64_t top = 0; top < rows; top += LINE_ITEMS) {
            int64_t bottom = ndx_min(top + LINE_ITEMS, rows);
            for (int64_t j = left; j < right; j += ITEMS) {
                for (int64_t i = top; i < bottom; i += SIDE) {
                    int64_t row = ndx_min(i, rows - SIDE), column = ndx_min(j, columns - ITEMS);
                    transpose_squares(moved(to, row, column), moved(from, row, column));
                }
            }
        }
    }
}

/* Any strides, an item at a time. */

NDX_INLINE void copy_items(ndx_grid to, ndx_grid from, int64_t rows, int64_t columns) {
    for (; rows > 0; rows--, to.data += to.row_stride, from.data += from.row_stride) {
        char *z = to.data, *x = from.data;
        int64_t left = columns;
        for (; left >= 4; left -= 4, z += 4 * to.column_stride, x += 4 * from.column_stride) {
            UNROLLED for (int i = 0; i < 4; i++)
                memcpy(z + i * to.column_stride, x + i * from.column_stride, ITEM_BYTES);
        }
        for (; left > 0; left--, z += to.column_stride, x += from.column_stride) memcpy(z, x, ITEM_BYTES);
    }
}

NDX_INLINE void copy_rows(ndx_grid to, ndx_grid from, int64_t rows, int64_t columns) {
    bool stepping = SHUFFLES_FREELY && !IS_COMPLEX && to.column_stride == ITEM_BYTES && columns > LANES;
    if (stepping && from.column_stride == -ITEM_BYTES)
        copy_stepping(to, from, rows, columns, -1);
    else if (stepping && from.column_stride == 2 * ITEM_BYTES)
        copy_stepping(to, from, rows, columns, 2);
    else if (stepping && LANES >= 4 && from.column_stride == 3 * ITEM_BYTES)
        copy_stepping(to, from, rows, columns, 3);
    else if (stepping && LANES >= 8 && from.column_stride == 4 * ITEM_BYTES)
        copy_stepping(to, from, rows, columns, 4);
    else
        copy_items(to, from, rows, columns);
}

void NDX_EXPORT(ndx_copy_grid)(const ndx_grid *target, const ndx_grid *source, int64_t rows,
                               int64_t columns) {
    if (rows <= 0 || columns <= 0) return;
    ndx_grid to = *target, from = *source;
    /* Let the rows run the way that the destination does, and join them if they follow one another. */
    if (columns == 1 || (rows > 1 && to.row_stride == ITEM_BYTES && to.column_stride != ITEM_BYTES)) {
        int64_t count = rows;
        to = transposed(to), from = transposed(from), rows = columns, columns = count;
    }
    if (to.column_stride == -ITEM_BYTES) { /* and forwards */
        to = moved(to, 0, columns - 1), from = moved(from, 0, columns - 1);
        to.column_stride = ITEM_BYTES, from.column_stride = -from.column_stride;
    }
    if (to.row_stride == columns * to.column_stride && from.row_stride == columns * from.column_stride)
        columns *= rows, rows = 1;

    int64_t nbytes = columns * ITEM_BYTES;
    bool adjacent = to.column_stride == ITEM_BYTES;
    if (adjacent && from.column_stride == ITEM_BYTES) {
        if (from.row_stride == 0 && to.row_stride == nbytes && nbytes < 2 * VEC_BYTES)
            tile_row(to.data, from.data, rows, nbytes);
        else if (from.row_stride == 0 && to.row_stride == nbytes && nbytes % (2 * VEC_BYTES) == 0 &&
                 rows * nbytes <= 8192)
            repeat_row(to.data, from.data, rows, nbytes);
        else
            copy_runs(to.data, to.row_stride, from.data, from.row_stride, rows, nbytes);
    } else if (adjacent && from.column_stride == 0) {
        fill_runs(to, from, rows, nbytes);
    } else if (adjacent && from.row_stride == ITEM_BYTES && rows >= SIDE && columns >= ITEMS) {
        transpose(to, from, rows, columns);
    } else if (columns < 8 && rows > 2 * columns) {
        /* Short rows go column by column, as many at a time as stay in the cache. */
        for (int64_t top = 0; top < rows; top += 128)
            copy_items(transposed(moved(to, top, 0)), transposed(moved(from, top, 0)), columns,
                       ndx_min(128, rows - top));
    } else {
        copy_rows(to, from, rows, columns);
    }
}
