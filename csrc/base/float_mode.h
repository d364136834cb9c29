/* A thread's floating-point mode: how it rounds, whether it flushes subnormal numbers, and what it traps.
 *
 * Work runs in the mode that it was issued in, on whichever thread and however late. These read the control
 * registers alone, where fegetenv saves all the x87's state. */
#ifndef NDX_BASE_FLOAT_MODE_H
#define NDX_BASE_FLOAT_MODE_H

#include "base/common.h"

typedef uint32_t ndx_float_mode;

#ifdef __x86_64__
enum { NDX_RAISED_FLAGS = 0x3F }; /* the rest of MXCSR's low half is the mode */

/* The upper half is the x87's control word, under which OpenBLAS takes norms. */
NDX_INLINE ndx_float_mode ndx_float_mode_now(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint32_t)x87 << 16 | (uint16_t)(__builtin_ia32_stmxcsr() & ~NDX_RAISED_FLAGS);
}

NDX_INLINE void ndx_float_mode_set(ndx_float_mode mode) {
    uint16_t x87 = mode >> 16;
    __builtin_ia32_ldmxcsr((uint16_t)mode | (__builtin_ia32_stmxcsr() & NDX_RAISED_FLAGS));
    __asm__ volatile("fldcw %0" : : "m"(x87) : "memory");
}

NDX_INLINE bool ndx_flushes_subnormals(void) { return __builtin_ia32_stmxcsr() & 0x8040; }
#elif defined(__aarch64__)
NDX_INLINE ndx_float_mode ndx_float_mode_now(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (ndx_float_mode)control;
}

NDX_INLINE void ndx_float_mode_set(ndx_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
}

NDX_INLINE bool ndx_flushes_subnormals(void) { return ndx_float_mode_now() >> 24 & 1; }
#else
#include <fenv.h>

NDX_INLINE ndx_float_mode ndx_float_mode_now(void) { return (ndx_float_mode)fegetround(); }
NDX_INLINE void ndx_float_mode_set(ndx_float_mode mode) { (void)fesetround((int)mode); }
NDX_INLINE bool ndx_flushes_subnormals(void) { return false; }
#endif

/* Puts this thread in `mode`, and returns the one that it was in. */
NDX_INLINE ndx_float_mode ndx_float_mode_swap(ndx_float_mode mode) {
    ndx_float_mode before = ndx_float_mode_now();
    if (NDX_UNLIKELY(mode != before)) ndx_float_mode_set(mode);
    return before;
}

#endif
