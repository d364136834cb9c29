/* Passes of one band often begin with the same work, as a softmax's sum and its quotient both need the
 * exponentials. While the rows are in the cache, handing such a value on is cheaper than computing it again.
 */
#include "engine/cpu/drivers.h"

enum { MAX_STEPS = 256, WORTH_CARRYING = 6 };

typedef struct {
    int twin;  /* the step of the earlier pass that has the same value, or -1 */
    int cost;  /* of computing it, if it has one */
    int moved; /* its number once dead steps have gone, or -1 */
} mark;

static void find_twins(const ndx_pass *from, const ndx_pass *to, mark *marks) {
    for (int i = 0; i < to->count; i++) {
        ndx_step step = to->steps[i];
        marks[i] = (mark){-1, step.kind == NDX_STEP_MAP ? ndx_ops[step.op].cost : 0, -1};
        for (int k = 0; k < step.arity; k++) {
            marks[i].cost = (int)ndx_min(marks[i].cost + marks[step.in[k]].cost, WORTH_CARRYING);
            step.in[k] = marks[step.in[k]].twin;
        }
        for (int j = 0; j < from->count && step.kind < NDX_STEP_LEAVE; j++)
            if (ndx_steps_agree(&from->steps[j], &step)) marks[i].twin = j;
    }
}

bool ndx_carry(ndx_pass *from, ndx_pass *to, int64_t elements, int64_t *nbytes) {
    if (from->size != to->size || from->count > MAX_STEPS || to->count > MAX_STEPS) return true;
    mark marks[MAX_STEPS];
    find_twins(from, to, marks);
    ndx_step *longer = ndx_tmp_alloc(from->count + to->count, sizeof(ndx_step));
    if (!longer) return false;
    from->steps = memcpy(longer, from->steps, (size_t)from->count * sizeof(ndx_step));

    assert(to->count > 0 && to->count <= MAX_STEPS);
    for (int i = to->count - 1; i >= 0; i--) {
        ndx_step *step = &to->steps[i];
        if (ndx_step_writes(step) || step->kind == NDX_STEP_LEAVE) marks[i].moved = i;
        if (marks[i].moved < 0) continue;
        if (marks[i].twin >= 0 && marks[i].cost >= WORTH_CARRYING) {
            *step = (ndx_step){.kind = NDX_STEP_COLLECT, .dtype = step->dtype, .offset = *nbytes};
            longer[from->count++] = (ndx_step){.kind = NDX_STEP_LEAVE,
                                               .dtype = step->dtype,
                                               .offset = *nbytes,
                                               .arity = 1,
                                               .in = {marks[i].twin}};
            *nbytes += ndx_round_up(elements * ndx_itemsize(step->dtype) + NDX_SLACK, 64);
        }
        for (int k = 0; k < step->arity; k++) marks[step->in[k]].moved = step->in[k];
    }
    int count = 0;
    for (int i = 0; i < to->count; i++) {
        if (marks[i].moved < 0) continue;
        ndx_step *step = &to->steps[marks[i].moved = count++];
        *step = to->steps[i];
        for (int k = 0; k < step->arity; k++) step->in[k] = marks[step->in[k]].moved;
    }
    to->count = count;
    return true;
}
