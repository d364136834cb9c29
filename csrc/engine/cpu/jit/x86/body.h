/* The vector instructions of a loop, before they have registers.
 *
 * Each makes a value, which later ones name by its number; 0 is none. Each belongs to a section, which is
 * straight code. One whose inputs do not change along a row goes, once, in the section that is run least. */
#ifndef NDX_ENGINE_X86_BODY_H
#define NDX_ENGINE_X86_BODY_H

#include "engine/cpu/jit/x86/encode.h"

typedef enum {
    PER_CALL,
    PER_ROW,
    TURN,        /* up to four vectors */
    VECTOR,      /* one */
    BEFORE_TAIL, /* the tail is what is left of a row after its whole vectors */
    TAIL,        /* half a vector, and the sections after it a quarter and so on */
    AFTER_TAIL = TAIL + 6,
    ROW_END,
    STRIP, /* these three are around the rows of a strip of columns, in a loop that folds down */
    AFTER_TURNS,
    AFTER_VECTORS,
} ndx_section;

/* Further bits of an op, and ops that are no instruction. */
enum {
    COMMUTES = 1 << 15,
    STORES = 1 << 16,   /* `left`, to the place of `right` */
    COMPARES = 1 << 17, /* AVX-512 gives bits, which must be spread over lanes of `width` bytes */
    NARROWS = 1 << 18,  /* its result is in the field of `right`, and its input is `left` */
    IN_MEMORY = 1 << 19,
    LITERAL = 2 << 19,     /* `bits` in every 8 bytes */
    ACCUMULATOR = 3 << 19, /* a register that keeps its value from section to section */
    UPDATE = 4 << 19,      /* of the accumulator `left`, to `right` */
    BLEND = 5 << 19,       /* `right` in the lanes where `mask` is true, and `left` in the others */
};

enum { MOVE = X86_0F | 0x10, MOVE_OUT = X86_0F | 0x11 };

typedef enum {
    NOWHERE,
    AT_ELEMENT, /* `offset` bytes after the current element of a port */
    AT_ROW,     /* where a port's cursor points */
    IN_FRAME,   /* `offset` bytes into the stack frame */
    IN_TAIL,    /* the same, and as many items on as the tail has done */
} ndx_place;

typedef struct {
    int op, left, right, mask;
    int bytes; /* of its vectors */
    int immediate, width;
    ndx_section section;
    ndx_place place; /* where it is in memory */
    int port, offset;
    uint64_t bits;
    int earlier; /* among those that are made once for a row or a call */

    /* The rest is for registers.c. */
    int reg, last_use, uses;
    bool shared, pinned; /* other sections use it; it has a register for good */
} ndx_value;

enum { POINTERS = 10, FRAME_HEADER = 64 };

typedef struct {
    const ndx_step *steps;
    const ndx_loop *loop;
    int vector_bytes;
    bool streams;
    int together; /* vectors of a turn whose instructions take turns, to hide their latency */
    ndx_value *values;
    int count, capacity; /* the count stays at the capacity once something has not fitted */
    ndx_section section; /* that is being made */
    int frame_bytes, last_invariant;
} ndx_body;

NDX_INLINE bool ndx_is_wide(const ndx_body *b) { return b->vector_bytes == 64; }
/* A fold along a row takes four vectors as a tree, as its kernel does. */
NDX_INLINE int ndx_turn_vectors(const ndx_body *b) {
    return b->loop->folds && !b->loop->down ? 4 : b->together;
}

/* The register that holds the cursor of one of the first ports. */
NDX_INLINE int ndx_pointer_of(int port) { return port < 8 ? R8 + port : port == 8 ? RBX : RBP; }

/* ---- Making values (formulas.c) ---- */

/* A step's value. That of bools may be their bytes, or a mask with lanes of some width, or both. */
typedef struct {
    int items, mask, width;
} ndx_lanes;

int ndx_body_add(ndx_body *b, ndx_value value);
/* The value of a map step, given those of its inputs, to which it may add forms. */
ndx_lanes ndx_body_map(ndx_body *b, const ndx_step *step, ndx_lanes *const *in);
/* The value as it lies in memory. */
int ndx_body_items(ndx_body *b, ndx_lanes *x);
int ndx_body_identity(ndx_body *b, const ndx_step *fold);
int ndx_body_combine(ndx_body *b, const ndx_step *fold, int x, int y);

/* Makes all the sections (sections.c). */
void ndx_body_fill(ndx_body *b);

/* ---- Giving them registers (registers.c) ---- */

/* Settles which values keep a register, and where the other shared ones lie. False if a turn must spill. */
bool ndx_body_allocate(ndx_body *b);
/* It expects the cursors in RDI, the column in RCX and, in the tail, its first column in RSI. It spoils RAX.
 */
void ndx_body_encode(ndx_body *b, ndx_section section, ndx_code *code);

#endif
