/* Gives slots the registers of a processor. A temporary that lives within one straight run of instructions
 * has a *passing* register for that long. The busiest of the other slots each have a *fixed* one throughout,
 * which the code saves and restores around calls. */
#ifndef NDX_LOOPS_REGISTERS_H
#define NDX_LOOPS_REGISTERS_H

#include "loops/code.h"

enum { NDX_NO_REGISTER = -1 };

/* The registers for integers, or those for floats. Each list ends with NDX_NO_REGISTER. */
typedef struct {
    const int8_t *passing, *fixed;
} ndx_register_bank;

typedef struct {
    int8_t home; /* its register, if it has one */
    bool is_float, is_fixed, is_written;
    int32_t first, last; /* instructions that name it */
    int64_t weight;
} ndx_slot_home;

/* A home for each slot, to be freed, or NULL. The banks are for integers, and then for floats. */
ndx_slot_home *ndx_assign_registers(const ndx_register_code *code, const ndx_register_bank banks[2]);

#endif
