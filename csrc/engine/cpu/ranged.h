/* The steps that compute any range of their result's elements straight from two operands in memory. */
#ifndef NDX_ENGINE_RANGED_H
#define NDX_ENGINE_RANGED_H

#include "engine/program/access.h"
#include "engine/program/program.h"

/* Puts exactly `n` elements, from `flat` on, at `to`. Each operand is a stack of matrices. */
void ndx_range_of_product(const ndx_step *step, const ndx_access *a, const ndx_access *b, int64_t flat,
                          int64_t n, char *to);
/* The positions were checked, so one out of range has been changed by an unannounced writer, and gives the
 * first row. */
void ndx_range_of_rows(const ndx_access *positions, const ndx_access *table, int64_t flat, int64_t n,
                       char *to);

#endif
