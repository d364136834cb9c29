/* Transcendental functions of complex numbers, most of them the C library's, one element at a time.
 *
 * Both complex types are computed in double precision, and every instruction set shares this code. */
#include "base/cpu.h"
#include "kernels/kernels.h"

#include <complex.h>
#include <math.h>
#include <stdatomic.h>

typedef double complex number;

/* Unlike re + im * I, this keeps infinities and signed zeros. */
static number make(double re, double im) { return __builtin_complex(re, im); }

static number scaled(number z, double factor) { return make(creal(z) * factor, cimag(z) * factor); }
static bool is_finite(number z) { return isfinite(creal(z)) && isfinite(cimag(z)); }

static number complex_log2(number z) { return scaled(clog(z), M_LOG2E); }
static number complex_log10(number z) { return scaled(clog(z), M_LOG10E); }

/* Near the ends of the range, the whole part of the exponent comes last: a part may be finite though 2^x is
 * not. */
static number complex_exp2(number z) {
    double x = creal(z);
    if (!(fabs(x) < 3000) || !is_finite(z)) return cexp(scaled(z, M_LN2));
    int whole = fabs(x) < 1000 ? 0 : (int)x;
    z = scaled(cexp(make(0, cimag(z) * M_LN2)), exp2(x - whole));
    return whole ? make(ldexp(creal(z), whole), ldexp(cimag(z), whole)) : z;
}

/* Near 0, the real part is expm1(x) cos y - 2 sin(y / 2) ** 2, which does not cancel against 1. */
static number complex_expm1(number z) {
    double x = creal(z), y = cimag(z);
    if (!(fabs(x) < 1) || !isfinite(y)) {
        number grown = cexp(z);
        return make(creal(grown) - 1, cimag(grown));
    }
    double half_sine = sin(y / 2);
    return make(x == 0 && y == 0 ? 0 : expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y));
}

/* Near 0, the real part is half of log1p(|1 + z| ** 2 - 1). */
static number complex_log1p(number z) {
    double x = creal(z), y = cimag(z);
    if (!(fabs(x) < 0.5 && fabs(y) < 0.5)) return clog(make(1 + x, y));
    return make(log1p(fma(x, x, fma(y, y, 2 * x))) / 2, atan2(y, 1 + x));
}

/* C libraries differ on these special cases, so they are given as the Array API standard has them. */
static number complex_acosh(number z) {
    return creal(z) == 0 && isnan(cimag(z)) ? make(NAN, M_PI_2) : cacosh(z);
}

static number complex_tanh(number z) {
    if (isinf(creal(z))) return make(copysign(1, creal(z)), copysign(0, cimag(z)));
    return creal(z) == 0 && !isfinite(cimag(z)) ? make(creal(z), NAN) : ctanh(z);
}

/* The schoolbook product and Smith's inverse, without C's recovery of infinities, as in NumPy. */
static number product(number a, number b) {
    return make(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

static number inverse(number z) {
    double x = creal(z), y = cimag(z);
    if (x == 0 && y == 0) return make(INFINITY, NAN);
    if (fabs(x) >= fabs(y)) return scaled(make(1, 0 - y / x), 1 / (x + y * (y / x)));
    return scaled(make(x / y + 0, -1), 1 / (y + x * (x / y)));
}

/* Small whole exponents go by multiplication, so that (1 + 2j) ** 2 is exactly -3 + 4j. */
static number complex_pow(number base, number exponent) {
    double real = creal(exponent);
    if (exponent == 0) return 1;
    if (base == 0) return real > 0 ? 0 : make(NAN, NAN);
    if (cimag(exponent) != 0 || !(fabs(real) < 100) || real != (int)real) return cpow(base, exponent);
    if (real == 1) return base;
    if (real == 2) return product(base, base);
    if (real == 3) return product(base, product(base, base));
    number result = 1;
    for (int count = (int)fabs(real); count; count >>= 1, base = product(base, base))
        if (count & 1) result = product(result, base);
    return real < 0 ? inverse(result) : result;
}

NDX_INLINE number read_item(const void *const *in, unsigned splats, int k, int64_t i, bool narrow) {
    int64_t at = splats >> k & 1 ? 0 : 2 * i;
    const float *floats = in[k];
    const double *doubles = in[k];
    return narrow ? make(floats[at], floats[at + 1]) : make(doubles[at], doubles[at + 1]);
}

NDX_INLINE void write_item(void *out, int64_t i, number z, bool narrow) {
    float *floats = out;
    double *doubles = out;
    if (narrow)
        floats[2 * i] = (float)creal(z), floats[2 * i + 1] = (float)cimag(z);
    else
        doubles[2 * i] = creal(z), doubles[2 * i + 1] = cimag(z);
}

static void apply(number (*f)(number), bool narrow, void *out, const void *const *in, unsigned splats,
                  int64_t n) {
    for (int64_t i = 0; i < n; i++) write_item(out, i, f(read_item(in, splats, 0, i, narrow)), narrow);
}

static void apply_pow(bool narrow, void *out, const void *const *in, unsigned splats, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        number base = read_item(in, splats, 0, i, narrow), exponent = read_item(in, splats, 1, i, narrow);
        write_item(out, i, complex_pow(base, exponent), narrow);
    }
}

NDX_DECLARE_VARIANTS(const ndx_kernel_table, ndx_math_f64);

/* The float64 kernel of a name that math.c has, looked up at its first use. */
static ndx_map_kernel *real_kernel(ndx_map_kernel *_Atomic *known, const char *name) {
    if (*known) return *known;
    const ndx_kernel_row *row = NDX_VARIANT(ndx_math_f64).rows;
    while (strcmp(row->name, name) != 0) row++;
    *known = row->map;
    return row->map;
}

/* Phases, exp(1j * x), are common enough to be made of the vectorised real functions. */
static void apply_exp(bool narrow, void *out, const void *const *in, unsigned splats, int64_t n) {
    static ndx_map_kernel *_Atomic real_exp, *_Atomic real_cos, *_Atomic real_sin;
    _Alignas(64) double size[NDX_WHOLE], angle[NDX_WHOLE], cosine[NDX_WHOLE], sine[NDX_WHOLE];
    for (int64_t done = 0; done < n; done += NDX_WHOLE) {
        int64_t count = ndx_min(NDX_WHOLE, n - done);
        for (int64_t i = 0; i < NDX_WHOLE; i++) {
            number z = i < count ? read_item(in, splats, 0, done + i, narrow) : 0;
            size[i] = creal(z), angle[i] = cimag(z);
        }
        real_kernel(&real_exp, "exp")(size, (const void *[]){size}, 0, count);
        real_kernel(&real_cos, "cos")(cosine, (const void *[]){angle}, 0, count);
        real_kernel(&real_sin, "sin")(sine, (const void *[]){angle}, 0, count);
        for (int64_t i = 0; i < count; i++) {
            number z = make(size[i] * cosine[i], size[i] * sine[i]);
            if (!isfinite(creal(z))) z = cexp(read_item(in, splats, 0, done + i, narrow));
            write_item(out, done + i, z, narrow);
        }
    }
}

/* clang-format off */
#define EACH_FUNCTION(X)                                                                                     \
    X(sqrt, csqrt) X(exp2, complex_exp2) X(expm1, complex_expm1)                                             \
    X(log, clog) X(log2, complex_log2) X(log10, complex_log10) X(log1p, complex_log1p)                       \
    X(sin, csin) X(cos, ccos) X(tan, ctan) X(asin, casin) X(acos, cacos) X(atan, catan)                      \
    X(sinh, csinh) X(cosh, ccosh) X(tanh, complex_tanh) X(asinh, casinh) X(acosh, complex_acosh) X(atanh, catanh)

#define KERNEL(name) static void name(void *out, const void *const *in, unsigned splats, int64_t n)
#define BOTH_KERNELS(name, f)                                                                                \
    KERNEL(name##_c64) { apply(f, true, out, in, splats, n); }                                               \
    KERNEL(name##_c128) { apply(f, false, out, in, splats, n); }
#define C64_ROW(name, f) {#name, .map = name##_c64},
#define C128_ROW(name, f) {#name, .map = name##_c128},

EACH_FUNCTION(BOTH_KERNELS)
KERNEL(exp_c64) { apply_exp(true, out, in, splats, n); }
KERNEL(exp_c128) { apply_exp(false, out, in, splats, n); }
KERNEL(pow_c64) { apply_pow(true, out, in, splats, n); }
KERNEL(pow_c128) { apply_pow(false, out, in, splats, n); }

static const ndx_kernel_row c64_rows[] = {EACH_FUNCTION(C64_ROW) C64_ROW(exp, ) C64_ROW(pow, )};
static const ndx_kernel_row c128_rows[] = {EACH_FUNCTION(C128_ROW) C128_ROW(exp, ) C128_ROW(pow, )};
/* clang-format on */

const ndx_kernel_table ndx_complex_math_c64 = {c64_rows, NDX_COUNT(c64_rows)};
const ndx_kernel_table ndx_complex_math_c128 = {c128_rows, NDX_COUNT(c128_rows)};
