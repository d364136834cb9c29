/* What every file of the core needs: fixed-width types and a few one-line helpers. */
#ifndef NDX_BASE_COMMON_H
#define NDX_BASE_COMMON_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NDX_INLINE static inline __attribute__((always_inline, unused))
#define NDX_LIKELY(x) __builtin_expect(!!(x), 1)
#define NDX_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define NDX_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define NDX_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer) - offsetof(type, member)))
#define NDX_PASTE_(a, b) a##b
#define NDX_PASTE(a, b) NDX_PASTE_(a, b)

/* Bytes past the end of its operands that an elementwise kernel may touch; see kernels/kernels.h. */
enum { NDX_SLACK = 128 };

NDX_INLINE int64_t ndx_min(int64_t a, int64_t b) { return a < b ? a : b; }
NDX_INLINE int64_t ndx_max(int64_t a, int64_t b) { return a > b ? a : b; }
NDX_INLINE int64_t ndx_magnitude(int64_t a) { return a < 0 ? -a : a; }
NDX_INLINE int64_t ndx_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
NDX_INLINE int64_t ndx_round_up(int64_t a, int64_t b) { return ndx_ceil_div(a, b) * b; }

#endif
