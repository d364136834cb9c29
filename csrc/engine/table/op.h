/* The op table: what each elementwise operation and reduction is, and which kernels compute it. */
#ifndef NDX_ENGINE_OP_H
#define NDX_ENGINE_OP_H

#include "array/array.h"
#include "kernels/kernels.h"

enum { NDX_MAX_ARITY = 3 };

/* How the dtypes of the computation and of the result follow from the promoted dtype of the operands. */
typedef enum {
    NDX_SAME,
    NDX_NO_BOOL,  /* the same, but bool counts as int8 */
    NDX_TO_FLOAT, /* each operand becomes the smallest float that holds it */
    NDX_SPECIAL,  /* likewise, but at least float32, as in SciPy */
    NDX_QUOTIENT, /* integers and bools become float64 */
    NDX_TO_REAL,  /* complex gives its real type */
    NDX_TO_BOOL,
    NDX_COMPARE, /* gives bool, and is exact for any two integers */
    NDX_LOGICAL, /* the operands become bool */
    NDX_SELECT,  /* the first operand becomes bool, and the others promote */
    NDX_DRAWS,   /* the first operand is int64, the others carry 128 bits, and the op names the float */
} ndx_rule;

/* The values that an operation's gradient needs. */
typedef enum {
    NDX_KEEP_X = 1,     /* the first operand */
    NDX_KEEP_Y = 2,     /* the second */
    NDX_KEEP_OTHER = 4, /* each of two operands, if the other has a gradient */
    NDX_KEEP_OPERANDS = 8,
    NDX_KEEP_RESULT = 16,
} ndx_keeps;

typedef enum {
#define NDX_OP(name, ...) NDX_OP_##name,
#include "engine/table/ops.def"
#undef NDX_OP
    NDX_OP_COUNT
} ndx_op;

typedef struct {
    const char *name;
    int arity, accepts;
    ndx_rule rule;
    int cost, keeps;
    const char *summary; /* NULL if it is internal */
} ndx_op_info;

extern const ndx_op_info ndx_ops[NDX_OP_COUNT];

/* An operand with no array to stand for it: a layout over a storage or, if that is NULL, a constant. */
typedef struct {
    ndx_storage *storage;
    int64_t offset;
    const int64_t *strides;
    char constant[NDX_MAX_ITEMSIZE];
} ndx_term;

/* The reductions that the engine runs; all others are made of these. NDX_FMAX and NDX_FMIN, in which
 * a NaN loses, are only for real floats. */
typedef enum {
    NDX_SUM,
    NDX_PROD,
    NDX_MAX,
    NDX_MIN,
    NDX_FMAX,
    NDX_FMIN,
    NDX_PACK, /* keeps the elements that a mask selects, and has no kernel here */
    NDX_ARGMAX,
    NDX_ARGMIN,
    NDX_FOLD_COUNT
} ndx_fold;

NDX_INLINE bool ndx_fold_finds(ndx_fold fold) { return fold >= NDX_ARGMAX; }

typedef struct {
    ndx_map_kernel *combine; /* with `fold`, for all but positions */
    ndx_fold_kernel *fold;
    ndx_find_kernel *find; /* with `beat`, for positions */
    ndx_beat_kernel *beat;
    ndx_scaled_kernel *scaled; /* for a product of floats, whose parts could overflow */
} ndx_fold_kernels;

/* Looks every kernel up, once the instruction set is chosen. */
void ndx_ops_bind(void);

/* Indexed by the dtype computed in. NULL where there is none, as for most operations on halves. */
extern ndx_map_kernel *ndx_op_kernels[NDX_OP_COUNT][NDX_DTYPE_COUNT];
extern ndx_map_kernel *ndx_cast_kernels[NDX_DTYPE_COUNT][NDX_DTYPE_COUNT]; /* [from][to] */
extern ndx_fold_kernels ndx_folds[NDX_FOLD_COUNT][NDX_DTYPE_COUNT];
extern const ndx_op ndx_fold_ops[NDX_FOLD_COUNT]; /* that combine two elements */
extern const char *const ndx_fold_names[NDX_FOLD_COUNT];

/* The dtype that `op` computes in, or NDX_NO_DTYPE with an error. */
ndx_dtype ndx_op_loop_dtype(ndx_op op, ndx_array *const *args);
ndx_dtype ndx_op_operand_dtype(ndx_op op, int operand, ndx_dtype loop);
ndx_dtype ndx_op_result_dtype(ndx_op op, ndx_dtype loop);
/* The dtype whose kernel serves `loop`: mostly float32 for a half. If it has no kernel either, the
 * operation is the identity there, as floor is for integers. */
ndx_dtype ndx_op_kernel_dtype(ndx_op op, ndx_dtype loop);

/* One element, of any alignment, cast as astype would. */
void ndx_cast_item(void *to, ndx_dtype to_dtype, const void *from, ndx_dtype from_dtype);
/* Fills NDX_SLACK bytes with one item, for a kernel's `splat` operand. */
void ndx_splat_item(void *to, const void *item, int itemsize);

#endif
