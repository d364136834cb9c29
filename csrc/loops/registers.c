#include "loops/registers.h"

#include <stdlib.h>

enum { MOST_REGISTERS = 32, DEEPEST = 10 };

static void survey(const ndx_register_code *code, ndx_slot_home *homes) {
    for (int32_t k = 0; k < code->slot_count; k++) homes[k] = (ndx_slot_home){NDX_NO_REGISTER, .first = -1};
    for (int32_t at = 0; at < code->count; at++) {
        const ndx_instruction *instruction = &code->instructions[at];
        const char *letters = ndx_opcodes[instruction->op].operands;
        for (int k = 0; letters[k]; k++) {
            if (letters[k] == 'n') continue;
            ndx_slot_home *home = &homes[instruction->x[k]];
            home->is_float = letters[k] == 'f' || letters[k] == 'F';
            home->is_written |= letters[k] == 'I' || letters[k] == 'F';
            if (home->first < 0) home->first = at;
            home->last = at;
            /* A slot that is only set to constants gains nothing. */
            bool sets = instruction->op == NDX_DO_move && code->uses[instruction->x[1]] == NDX_SLOT_CONSTANT;
            if (!sets) home->weight += (int64_t)1 << 3 * ndx_min(instruction->depth, DEEPEST);
        }
    }
}

/* Numbers the straight runs: one ends before a label, and after a call. */
static void number_runs(const ndx_register_code *code, int32_t *runs) {
    for (int32_t at = 0; at < code->count; at++) {
        const ndx_instruction *instruction = &code->instructions[at];
        if (instruction->label >= 0) runs[instruction->label] = 1;
        if (instruction->op == NDX_DO_help || instruction->op == NDX_DO_call) runs[at + 1] = 1;
    }
    for (int32_t at = 1; at < code->count; at++) runs[at] += runs[at - 1];
}

static void give_passing(const ndx_register_code *code, ndx_slot_home *homes, const int32_t *runs,
                         const ndx_register_bank *banks) {
    int32_t busy_until[2][MOST_REGISTERS] = {0};
    for (int32_t at = 0; at < code->count; at++) {
        const ndx_instruction *instruction = &code->instructions[at];
        char letter = ndx_opcodes[instruction->op].operands[0];
        if (letter != 'I' && letter != 'F') continue;
        ndx_slot_home *home = &homes[instruction->x[0]];
        int32_t born = instruction->op == NDX_DO_call ? at + 1 : at;
        if (code->uses[instruction->x[0]] != NDX_SLOT_TEMPORARY || home->first != at ||
            runs[born] != runs[home->last])
            continue;
        for (const int8_t *r = banks[home->is_float].passing; *r != NDX_NO_REGISTER; r++) {
            if (busy_until[home->is_float][*r] > at) continue;
            busy_until[home->is_float][*r] = home->last;
            home->home = *r;
            break;
        }
    }
}

static void give_fixed(const ndx_register_code *code, ndx_slot_home *homes, const int8_t *registers,
                       bool floats) {
    for (; *registers != NDX_NO_REGISTER; registers++) {
        ndx_slot_home *best = NULL;
        int64_t most = 0;
        for (int32_t k = 0; k < code->slot_count; k++) {
            ndx_slot_home *home = &homes[k];
            int64_t worth = home->weight * (home->is_written ? 4 : 1);
            if (worth > most && home->is_float == floats && home->home == NDX_NO_REGISTER &&
                code->uses[k] != NDX_SLOT_CONSTANT)
                best = home, most = worth;
        }
        if (!best) return;
        best->home = *registers;
        best->is_fixed = true;
    }
}

ndx_slot_home *ndx_assign_registers(const ndx_register_code *code, const ndx_register_bank banks[2]) {
    ndx_slot_home *homes = calloc((size_t)code->slot_count, sizeof *homes);
    int32_t *runs = homes ? calloc((size_t)code->count + 1, sizeof *runs) : NULL;
    if (!runs) return free(homes), NULL;
    survey(code, homes);
    number_runs(code, runs);
    give_passing(code, homes, runs, banks);
    for (int floats = 0; floats < 2; floats++) give_fixed(code, homes, banks[floats].fixed, floats);
    free(runs);
    return homes;
}
