/* Each lane holds a system of its own, so choosing a pivot is a masked exchange of rows, never a branch. */
// variants: f64
#include "kernels/elimination.h"
#include "kernels/vec_float.h"

/* A row of the augmented matrix [a | b]. */
typedef vec row[2 * NDX_TINY];

/* Lanes beyond `count` repeat the last matrix. */
static void gather(row *to, int first_column, ndx_matrices from, int rows, int columns, int count) {
    int64_t offsets[LANES];
    for (int lane = 0; lane < LANES; lane++) offsets[lane] = ndx_min(lane, count - 1) * from.step;
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            const char *item = from.data + i * from.row_stride + j * from.column_stride;
            vec x = {0};
            UNROLLED for (int lane = 0; lane < LANES; lane++) x[lane] = *(const elem *)(item + offsets[lane]);
            to[i][first_column + j] = x;
        }
    }
}

NDX_INLINE void scatter(ndx_matrices to, int i, int j, vec x, int count) {
    char *item = to.data + i * to.row_stride + j * to.column_stride;
    UNROLLED for (int lane = 0; lane < LANES; lane++) if (lane < count) * (elem *)(item + lane * to.step) =
        x[lane];
}

/* Takes from m[i][j] what the first `depth` pivot rows owe it. */
NDX_INLINE void reduce(row *m, int i, int j, int depth) {
    vec sum = splat(0);
    for (int l = 0; l < depth; l++) sum += m[i][l] * m[l][j];
    m[i][j] -= sum;
}

/* Brings the row with the largest entry in column k up to row k. True where that was another row. */
NDX_INLINE mask raise_pivot(row *m, int k, int n, int width) {
    vec largest = vec_abs(m[k][k]), chosen = splat(k);
    for (int i = k + 1; i < n; i++) {
        chosen = pick(vec_abs(m[i][k]) > largest, splat(i), chosen);
        largest = vec_max(vec_abs(m[i][k]), largest);
    }
    for (int i = k + 1; i < n; i++) {
        vec exchange = (vec)(chosen == splat(i));
        for (int j = 0; j < width; j++) {
            vec upper = m[k][j], lower = m[i][j];
            m[k][j] = pick_by_sign(exchange, lower, upper);
            m[i][j] = pick_by_sign(exchange, upper, lower);
        }
    }
    return chosen != splat(k);
}

/* Crout's LU of the first n columns, carried through the rest. Returns the sign of the permutation.
 *
 * Whether a singular matrix meets a pivot of exactly zero depends on rounding. Whole sums, no fused
 * multiply-add and a reciprocal round as OpenBLAS does, so the matrices that NumPy refuses are refused. */
static vec triangulate(row *m, int n, int width) {
    mask odd = (mask)splat(0);
    for (int k = 0; k < n; k++) {
        for (int i = k; i < n; i++) reduce(m, i, k, k);
        odd ^= raise_pivot(m, k, n, width);
        for (int j = k + 1; j < width; j++) reduce(m, k, j, k);
        /* The reciprocal of a subnormal pivot would overflow. */
        vec scale = pick(vec_abs(m[k][k]) < DBL_MIN, splat(0x1p54), splat(1));
        vec reciprocal = 1 / pick(m[k][k] == 0, splat(1), m[k][k] * scale);
        for (int i = k + 1; i < n; i++) m[i][k] = m[i][k] * scale * reciprocal;
    }
    return pick(odd, splat(-1), splat(1));
}

static void substitute(row *m, int n, int width) {
    for (int i = n - 1; i >= 0; i--) {
        for (int j = n; j < width; j++) {
            vec rest = m[i][j];
            for (int l = i + 1; l < n; l++) rest = neg_mul_add(m[i][l], m[l][j], rest);
            m[i][j] = rest / m[i][i];
        }
    }
}

bool NDX_EXPORT(ndx_tiny_solve)(const ndx_systems *s) {
    int n = s->n, columns = s->columns;
    bool regular = true;
    for (int64_t t = 0; t < s->count; t += LANES) {
        int count = (int)ndx_min(LANES, s->count - t);
        row m[NDX_TINY];
        gather(m, 0, ndx_matrices_from(s->a, t), n, n, count);
        gather(m, n, ndx_matrices_from(s->b, t), n, columns, count);
        triangulate(m, n, n + columns);
        substitute(m, n, n + columns);
        mask singular = (mask)splat(0);
        for (int i = 0; i < n; i++) singular |= m[i][i] == 0;
        regular &= !any(singular);
        ndx_matrices out = ndx_matrices_from(s->out, t);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < columns; j++)
                scatter(out, i, j, pick(singular, splat(NAN), m[i][n + j]), count);
    }
    return regular;
}

bool NDX_EXPORT(ndx_tiny_pivots)(const ndx_systems *s) {
    int n = s->n;
    for (int64_t t = 0; t < s->count; t += LANES) {
        int count = (int)ndx_min(LANES, s->count - t);
        row m[NDX_TINY];
        gather(m, 0, ndx_matrices_from(s->a, t), n, n, count);
        vec sign = triangulate(m, n, n);
        ndx_matrices out = ndx_matrices_from(s->out, t);
        for (int i = 0; i < n; i++) scatter(out, 0, i, i ? m[i][i] : sign * m[0][0], count);
    }
    return true;
}

bool NDX_EXPORT(ndx_tiny_cholesky)(const ndx_systems *s) {
    int n = s->n;
    for (int64_t t = 0; t < s->count; t += LANES) {
        int count = (int)ndx_min(LANES, s->count - t);
        row m[NDX_TINY];
        gather(m, 0, ndx_matrices_from(s->a, t), n, n, count);
        ndx_matrices out = ndx_matrices_from(s->out, t);
        for (int i = 0; i < n; i++) {
            for (int j = 0; j <= i; j++) {
                vec rest = m[i][j];
                for (int l = 0; l < j; l++) rest = neg_mul_add(m[i][l], m[j][l], rest);
                if (j == i && any(rest <= 0)) return false;
                m[i][j] = j == i ? vec_sqrt(rest) : rest / m[j][j];
            }
            for (int j = 0; j < n; j++) scatter(out, i, j, j <= i ? m[i][j] : splat(0), count);
        }
    }
    return true;
}
