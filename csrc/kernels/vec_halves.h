/* Loads of floats that may be stored as halves, which are widened on their way into a register.
 *
 * `stored` is a half, or else the items are of type `elem`. It should be a constant where this is inlined. */
#ifndef NDX_KERNELS_VEC_HALVES_H
#define NDX_KERNELS_VEC_HALVES_H

#include "kernels/halves.h"
#include "kernels/vec_float.h"

#define NOT_HALVES BY_WIDTH(NDX_F32, NDX_F64)

NDX_INLINE int64_t stored_bytes(ndx_dtype stored) { return ndx_is_half(stored) ? 2 : NDX_ELEM_BYTES; }

typedef uint16_t halves __attribute__((vector_size(2 * LANES)));
typedef float singles __attribute__((vector_size(4 * LANES)));

#if defined(X86) && NDX_VEC_BYTES == 64 && NDX_ELEM_BYTES == 4
NDX_INLINE singles widen_float16(halves x) { return _mm512_cvtph_ps((__m256i)x); }
NDX_INLINE singles widen_bfloat16(halves x) {
    return (singles)_mm512_slli_epi32(_mm512_cvtepu16_epi32((__m256i)x), 16);
}
#elif defined(X86) && NDX_VEC_BYTES == 8 * NDX_ELEM_BYTES
NDX_INLINE singles widen_float16(halves x) { return _mm256_cvtph_ps((__m128i)x); }
NDX_INLINE singles widen_bfloat16(halves x) {
    return (singles)_mm256_slli_epi32(_mm256_cvtepu16_epi32((__m128i)x), 16);
}
#else
typedef uint32_t single_bits __attribute__((vector_size(4 * LANES)));

NDX_INLINE singles widen_float16(halves x) {
    union {
        float items[LANES];
        singles all;
    } wide;
    for (int i = 0; i < LANES; i++) wide.items[i] = from_float16(x[i]);
    return wide.all;
}
NDX_INLINE singles widen_bfloat16(halves x) {
    return (singles)(__builtin_convertvector(x, single_bits) << 16);
}
#endif

NDX_INLINE vec widen(halves x, ndx_dtype stored) {
    return __builtin_convertvector(stored == NDX_F16 ? widen_float16(x) : widen_bfloat16(x), vec);
}

NDX_INLINE vec load_stored(const char *from, ndx_dtype stored) {
    if (!ndx_is_half(stored)) return load(from);
    halves x;
    memcpy(&x, from, sizeof x);
    return widen(x, stored);
}

/* The first `count` lanes. The others load as 0. */
NDX_INLINE vec load_few_halves(const char *from, int64_t count, ndx_dtype stored) {
#if defined(X86) && NDX_VEC_BYTES == 64
    halves x = (halves)BY_WIDTH(_mm256_maskz_loadu_epi16, _mm_maskz_loadu_epi16)((1U << count) - 1, from);
#else
    halves x = {0};
    memcpy(&x, from, 2 * (size_t)count);
#endif
    return widen(x, stored);
}

#endif
