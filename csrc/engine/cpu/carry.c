/* Passes of one band often begin with the same work, as a softmax's sum and its quotient both need the
 * exponentials. While the rows are in the cache, handing such a value on is cheaper than computing it again.
 */
#include "engine/cpu/drivers.h"

enum { WORTH_CARRYING = 6 };

typedef struct {
    int twin;     /* the step of the earlier pass that has the same value, or -1 */
    int cost;     /* of computing it, if it has one */
    bool carried; /* if it is needed */
    bool needed;
} mark;

static void find_twins(const ndx_pass *from, const ndx_pass *to, mark *marks) {
    for (int i = 0; i < to->program->count; i++) {
        ndx_step step = to->program->steps[i];
        int cost = step.kind == NDX_STEP_MAP   ? ndx_ops[step.op].cost
                   : ndx_step_is_ranged(&step) ? WORTH_CARRYING
                                               : 0;
        for (int k = 0; k < step.arity; k++) {
            cost = (int)ndx_min(cost + marks[step.in[k]].cost, WORTH_CARRYING);
            step.in[k] = marks[step.in[k]].twin;
        }
        int twin = step.piece ? -1 : ndx_pass_find(from, &step, &to->slots[step.slot]);
        marks[i] = (mark){twin, cost, twin >= 0 && cost >= WORTH_CARRYING, step.kind > NDX_STEP_MAP};
    }
}

bool ndx_carry(ndx_pass *from, ndx_pass *to, int *shelved) {
    const ndx_step *steps = to->program->steps;
    int count = to->program->count, numbers[NDX_SEARCHED];
    if (from->size != to->size || from->program->count > NDX_SEARCHED || count > NDX_SEARCHED) return true;
    assert(count > 0);
    mark marks[NDX_SEARCHED];
    find_twins(from, to, marks);
    for (int i = count - 1; i >= 0; i--)
        for (int k = 0; marks[i].needed && !marks[i].carried && k < steps[i].arity; k++)
            marks[steps[i].in[k]].needed = true;

    ndx_program *giver = ndx_program_derive(from->program, true, count);
    ndx_program *taker = ndx_program_derive(to->program, false, count);
    if (!giver || !taker) return false;
    for (int i = 0; i < count; i++) {
        if (!marks[i].needed) continue;
        ndx_step collect = {.kind = NDX_STEP_COLLECT, .dtype = steps[i].dtype, .shelf = *shelved};
        numbers[i] = ndx_program_append(taker, marks[i].carried ? &collect : &steps[i], numbers);
        if (!marks[i].carried) continue;
        ndx_step leave = {NDX_STEP_LEAVE, collect.dtype, .shelf = *shelved, .arity = 1,
                          .in = {marks[i].twin}};
        ndx_program_append(giver, &leave, NULL);
        *shelved += ndx_itemsize(leave.dtype);
    }
    from->program = giver;
    to->program = taker;
    return true;
}
