/* A program: what one sweep over memory computes, apart from all that it is run on.
 *
 * Its steps form a flat list over a space of elements, each naming earlier ones as its inputs. Storages,
 * offsets, sizes, strides and constants are bound to its numbered slots for each run (pass.h), and an
 * executor finds its own code for each op. All that it assumes of those bindings is written in its steps.
 *
 * The steps between the two ends of a *piece* have a part of the space for their own, and only the closing
 * step reads any of them. Pieces nest. So a roll or a join is a value like any other, and is folded in the
 * same order as if it were stored.
 *
 * It is one block with no pointers and no padding, so its bytes are its key. Once made it never changes, and
 * any number of threads may run it. An executor that wants other steps derives a program of its own. */
#ifndef NDX_ENGINE_PROGRAM_H
#define NDX_ENGINE_PROGRAM_H

#include "engine/table/op.h"

typedef enum {
    NDX_STEP_LOAD,     /* from its slot's storage */
    NDX_STEP_CONSTANT, /* its slot's */
    NDX_STEP_INDEX,    /* the offset that its slot's layout gives */
    NDX_STEP_COLLECT,  /* what an earlier pass of the band left at `shelf` */
    NDX_STEP_LOOKUP,   /* the items of its slot's vector at the int64 positions that are its input */
    NDX_STEP_FACTOR,   /* no value, but a stack of matrices in its slot, for one of the next two to read */
    NDX_STEP_PRODUCT,  /* the factor times its slot's stack, in C order, by `method` (kernels/matmul.h) */
    NDX_STEP_ROWS,     /* the rows of its slot's matrix at the int64 positions in the factor, in C order */
    NDX_STEP_MAP,      /* `op` of the inputs, in the dtype of the last; a cast is a copy to another dtype */
    NDX_STEP_PIECE,    /* opens the piece of the space that its slot gives */
    NDX_STEP_PLACE,    /* closes the piece in[1], with the value in[0] there, and any in[2] elsewhere */
    NDX_STEP_LEAVE,    /* the input, at `shelf`, for a later pass of the band */
    NDX_STEP_STORE,    /* the input, to its slot's storage; with a second input, only where that is true */
    NDX_STEP_FOLD,     /* the input, reduced by `fold` into its slot's storage; NDX_PACK has a mask too */
} ndx_step_kind;

typedef struct {
    ndx_step_kind kind;
    ndx_dtype dtype; /* of its value, or of what it stores or folds */
    union {
        ndx_op op;
        ndx_fold fold;
        int shelf; /* the bytes, for each element, of the values that lie before it there */
        struct {
            uint16_t method, depth;
        };
    };
    int arity, in[NDX_MAX_ARITY];
    int piece;       /* the number, from 1, of the innermost piece that it lies in; or 0 */
    int slot;        /* from 1, or 0 if nothing is bound. With its binding, the fields above fix its value. */
    int last_reader; /* itself if there is none, and INT_MAX if it is folded */
    bool fills;      /* the storage is pending, and this step makes all of it */
    bool packed;     /* the storage's items are aligned, and neighbours along each row */
    bool streams;    /* it stores too much for the cache, and bypasses it */
    uint8_t role;    /* what an executor has noted, in a program of its own */
} ndx_step;

/* The order in which elements are taken. With the sizes of the space, it fixes the bits of a result. */
typedef enum {
    NDX_ANY_ORDER,    /* it only stores */
    NDX_C_ORDER,      /* it stores to elements that share memory, so the last must win */
    NDX_ROW_TREE,     /* it folds the innermost axes: by leaves, then by chunks */
    NDX_COLUMN_TREE,  /* it folds outer axes: by leaves of lines, then in pairs */
    NDX_ROW_BY_ROW,   /* it multiplies floats down columns, whose parts could overflow in a tree */
    NDX_COLUMN_FIRST, /* it finds the first extreme down each column */
    NDX_PACKING,      /* it packs the elements that a mask selects, in C order */
} ndx_order;

typedef struct {
    ndx_order order;
    int count;
    ndx_step steps[];
} ndx_program;

NDX_INLINE bool ndx_reduces(ndx_order order) { return order >= NDX_ROW_TREE; }
NDX_INLINE bool ndx_step_reads(const ndx_step *step) {
    return step->kind == NDX_STEP_LOAD || (step->kind >= NDX_STEP_LOOKUP && step->kind <= NDX_STEP_ROWS);
}
/* Whether it goes by flat positions in the whole space, which therefore cannot be cut into boxes. */
NDX_INLINE bool ndx_step_is_ranged(const ndx_step *step) {
    return step->kind == NDX_STEP_PRODUCT || step->kind == NDX_STEP_ROWS;
}
NDX_INLINE bool ndx_step_writes(const ndx_step *step) { return step->kind >= NDX_STEP_STORE; }
NDX_INLINE bool ndx_step_bounds_piece(const ndx_step *step) {
    return step->kind == NDX_STEP_PIECE || step->kind == NDX_STEP_PLACE;
}
NDX_INLINE size_t ndx_program_bytes(int count) {
    return sizeof(ndx_program) + (size_t)count * sizeof(ndx_step);
}

uint64_t ndx_program_hash(const ndx_program *program);
bool ndx_programs_equal(const ndx_program *a, const ndx_program *b);

/* Starts a program in the innermost temporary scope, with all or none of the steps of another, and room for
 * so many more. Its maker may change it until someone else has seen it. */
ndx_program *ndx_program_derive(const ndx_program *from, bool with_steps, int room);
/* Returns the step's number. `numbers` translates those of its inputs, unless it is NULL. */
int ndx_program_append(ndx_program *draft, const ndx_step *step, const int *numbers);

#endif
