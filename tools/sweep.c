/* Gives every float32 to a kernel of one argument, on each instruction set, and prints its worst error.
 *
 *     sweep               lists the functions
 *     sweep NAME EVERY    takes one in EVERY blocks of consecutive bit patterns; fails if over the bound
 *
 * The reference is the C library in double precision, whose own error is a hundred-millionth of a float32
 * ULP. tools/sweep.py builds this and runs it. */
#include "base/cpu.h"
#include "kernels/kernels.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 1024 };
#define SIGN UINT32_C(0x80000000)

/* clang-format off */
#define BITS_AS(from, to, x) ((union { from given; to wanted; }){x}.wanted)

/* glibc has these four at a time. */
#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
#define SIMD(f) __attribute__((simd("notinbranch"))) double f(double);
SIMD(exp) SIMD(exp2) SIMD(expm1) SIMD(log) SIMD(log2) SIMD(log10) SIMD(log1p) SIMD(cbrt) SIMD(erf) SIMD(erfc)
SIMD(sin) SIMD(cos) SIMD(tan) SIMD(asin) SIMD(acos) SIMD(atan)
SIMD(sinh) SIMD(cosh) SIMD(tanh) SIMD(asinh) SIMD(acosh) SIMD(atanh)
#endif
    /* clang-format on */

    /* The references that the C library lacks. */

    NDX_INLINE double reciprocal(double x) {
    return 1 / x;
}
NDX_INLINE double sigmoid(double x) { return 1 / (1 + exp(-x)); }

NDX_INLINE double finite_below(double x) { return x < -1000 ? -1000 : x; }
NDX_INLINE double silu(double x) { return finite_below(x) * sigmoid(x); }
NDX_INLINE double mish(double x) { return finite_below(x) * tanh(x > 100 ? x : log1p(exp(x))); }
NDX_INLINE double gelu(double x) { return finite_below(x) * erfc(-x * M_SQRT1_2) / 2; }
NDX_INLINE double selu(double x) { return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x); }

NDX_INLINE double gammaln(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

/* For x >= 0: Winitzki's guess, good to 0.2%, and three steps of Halley's method. */
NDX_INLINE double erfinv(double x) {
    double w = -log1p(-x * x) / 0.147, b = M_2_PI / 0.147 - 0.147 * w / 2;
    double y = sqrt(w / (sqrt(b * b + w) + b));
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        double step = (erf(y) - x) * exp(y * y) / M_2_SQRTPI;
        y -= step / (1 + y * step);
    }
    return x == 1 ? INFINITY : y;
}

/* The power of two at or below |x|, and `least` at least. */
NDX_INLINE double binade(double x, double least) {
    double power = BITS_AS(uint64_t, double, BITS_AS(double, uint64_t, x) & UINT64_C(0x7ff) << 52);
    return power > least ? power : least;
}

/* For x >= 0: the nearest float16. */
NDX_INLINE double float16(double x) {
    double unit = binade(x, 0x1p-14) * 0x1p-10;
    return x >= 65520 ? INFINITY : rint(x / unit) * unit;
}

/* An odd or even function's reference is computed for positive arguments only. Its kernel gets both signs. */
typedef enum { NEITHER, ODD, EVEN } symmetry;

/* clang-format off */
#define EACH_FUNCTION(X) /* name, symmetry, bound in ULP */                                                  \
    X(sin, ODD, 2) X(cos, EVEN, 2) X(tan, ODD, 2) X(asin, ODD, 2) X(acos, NEITHER, 2) X(atan, ODD, 2)        \
    X(exp, NEITHER, 2) X(exp2, NEITHER, 2) X(expm1, NEITHER, 2) X(sigmoid, NEITHER, 2) X(cbrt, ODD, 2)       \
    X(log, NEITHER, 2) X(log2, NEITHER, 2) X(log10, NEITHER, 2) X(log1p, NEITHER, 2)                         \
    X(sinh, ODD, 2) X(cosh, EVEN, 2) X(tanh, ODD, 2) X(asinh, ODD, 2) X(acosh, NEITHER, 2) X(atanh, ODD, 2)  \
    X(erf, ODD, 2) X(erfc, NEITHER, 2) X(erfinv, ODD, 2) X(gammaln, NEITHER, 2)                              \
    X(silu, NEITHER, 2) X(mish, NEITHER, 2) X(gelu, NEITHER, 2) X(selu, NEITHER, 2)                          \
    X(sqrt, NEITHER, 0.5) X(reciprocal, ODD, 0.5) X(float16, ODD, 0)                                         \
    X(floor, NEITHER, 0) X(ceil, NEITHER, 0) X(trunc, ODD, 0) X(rint, ODD, 0)

#define REFERENCE(f, ...)                                                                                    \
    static void f##_reference(double *restrict want, const float *restrict x, int n) {                       \
        for (int i = 0; i < n; i++) want[i] = f(x[i]);                                                       \
    }
#define ROW(f, ...) {#f, f##_reference, __VA_ARGS__},
EACH_FUNCTION(REFERENCE)
/* clang-format on */

typedef struct {
    const char *name;
    void (*reference)(double *want, const float *x, int n);
    symmetry symmetry;
    double bound;
} function;

static const function functions[] = {EACH_FUNCTION(ROW)};

/* A block lies within one binade. If its ends have the same true value, or are both outside the domain, so is
 * all between: the function is monotonic there, or it is gammaln where every argument is a pole. That spares
 * the C library's slow paths for overflow and NaN. */
static void fill_reference(const function *f, double *want, const float *x) {
    double ends[2];
    f->reference(ends, (float[]){x[0], x[BLOCK - 1]}, 2);
    if (ends[0] == ends[1] || (isnan(ends[0]) && isnan(ends[1])))
        for (int i = 0; i < BLOCK; i++) want[i] = ends[0];
    else
        f->reference(want, x, BLOCK);
}

/* It is infinite for a wrong sign, and for a zero, an infinity or a NaN that is not matched exactly. */
NDX_INLINE float error_in_ulp(float got, double want) {
    float nearest = (float)want;
    uint64_t inverse = ((UINT64_C(2046) + 23) << 52) - BITS_AS(double, uint64_t, binade(want, FLT_MIN));
    float error = (float)(fabs(got - want) * BITS_AS(uint64_t, double, inverse));
    uint32_t differing = BITS_AS(float, uint32_t, got) ^ BITS_AS(float, uint32_t, nearest);
    bool same = (differing == 0) | ((got != got) & (nearest != nearest));
    bool ordinary = (fabsf(got) <= FLT_MAX) & (fabsf(nearest) <= FLT_MAX) & (want != 0) & (differing < SIGN);
    return ordinary ? error : same ? 0 : INFINITY;
}

typedef struct {
    float error, argument;
} finding;

static finding worst_in_block(const float *x, const float *got, const double *want) {
    bool constant = memcmp(got, got + 1, (BLOCK - 1) * sizeof *got) == 0 &&
                    memcmp(want, want + 1, (BLOCK - 1) * sizeof *want) == 0;
    if (constant) return (finding){error_in_ulp(got[0], want[0]), x[0]};
    int32_t errors[BLOCK], most = 0, at = 0; /* as bits, which are in the same order */
    for (int i = 0; i < BLOCK; i++) {
        errors[i] = BITS_AS(float, int32_t, error_in_ulp(got[i], want[i]));
        most = errors[i] > most ? errors[i] : most;
    }
    for (int i = 0; i < BLOCK; i++) at = errors[i] == most ? i : at;
    return (finding){BITS_AS(int32_t, float, most), x[at]};
}

/* A kernel on one instruction set. */
typedef struct {
    ndx_isa isa;
    ndx_map_kernel *kernel, *then; /* `then` brings a float16 back */
    finding worst;
} trial;

static trial trial_open(const char *name, ndx_isa isa) {
    ndx_isa_chosen = isa;
    if (strcmp(name, "float16") != 0) return (trial){isa, .kernel = ndx_kernel_named(name, NDX_F32)->map};
    return (trial){isa, .kernel = ndx_kernel_named("to_float16", NDX_F32)->map,
                   .then = ndx_kernel_named("to_float32", NDX_F16)->map};
}

static void run_block(trial *trials, int count, const float *x, const double *want) {
    _Alignas(64) float got[NDX_ISA_COUNT][BLOCK], halves[BLOCK];
    finding found = {0};
    for (int k = 0; k < count; k++) {
        trial *t = &trials[k];
        t->kernel(t->then ? halves : got[k], (const void *[]){x}, 0, BLOCK);
        if (t->then) t->then(got[k], (const void *[]){halves}, 0, BLOCK);
        if (k == 0 || memcmp(got[k], got[k - 1], sizeof got[k]) != 0) found = worst_in_block(x, got[k], want);
        if (found.error > t->worst.error) t->worst = found;
    }
}

static bool sweep(const function *f, uint32_t every) {
    trial trials[NDX_ISA_COUNT];
    int count = 0;
    for (ndx_isa isa = 0; isa < NDX_ISA_COUNT; isa++)
        if (ndx_isa_supported(isa)) trials[count++] = trial_open(f->name, isa);

    _Alignas(64) float x[BLOCK];
    _Alignas(64) double want[BLOCK];
    uint64_t inputs = 0;
    for (uint64_t first = 0; first < SIGN; first += (uint64_t)every * BLOCK) {
        for (uint32_t negative = 0; negative < 2; negative++, inputs += BLOCK) {
            uint32_t start = (uint32_t)first | negative << 31;
            for (uint32_t i = 0; i < BLOCK; i++) x[i] = BITS_AS(uint32_t, float, start + i);
            if (!negative || f->symmetry == NEITHER)
                fill_reference(f, want, x);
            else if (f->symmetry == ODD)
                for (int i = 0; i < BLOCK; i++) want[i] = -want[i];
            run_block(trials, count, x, want);
        }
    }

    bool within = true;
    printf("%-10s %llu inputs", f->name, (unsigned long long)inputs);
    for (const trial *t = trials; t < trials + count; t++) {
        printf("   %s %.4f at %-15.9g", ndx_isa_name(t->isa), t->worst.error, t->worst.argument);
        within &= t->worst.error <= f->bound;
    }
    puts(within ? "" : "   OVER THE BOUND");
    return within;
}

int main(int argc, char **argv) {
    for (const function *f = functions; f < functions + NDX_COUNT(functions); f++) {
        if (argc == 1) puts(f->name);
        if (argc == 3 && strcmp(argv[1], f->name) == 0)
            return !sweep(f, (uint32_t)ndx_max(1, strtol(argv[2], NULL, 10)));
    }
    return argc != 1;
}
