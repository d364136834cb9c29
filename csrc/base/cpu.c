#include "base/cpu.h"

#include "base/error.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ndx_isa ndx_isa_chosen;

const char *ndx_isa_name(ndx_isa isa) {
    static const char *const names[NDX_ISA_COUNT] = {"baseline", "avx2", "avx512"};
    return names[isa];
}

bool ndx_isa_supported(ndx_isa isa) {
#ifdef __x86_64__
    /* Every CPU with AVX2, FMA and BMI2 also has F16C and POPCNT. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    if (isa == NDX_ISA_AVX2) return avx2;
    if (isa == NDX_ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#endif
    return isa == NDX_ISA_BASELINE;
}

bool ndx_isa_choose(const char *name) {
    if (!name || !*name) {
        /* AVX-512 is compiled, but is no default until its tests have run on such a CPU. */
        ndx_isa_chosen = ndx_isa_supported(NDX_ISA_AVX2) ? NDX_ISA_AVX2 : NDX_ISA_BASELINE;
        return true;
    }
    for (ndx_isa isa = 0; isa < NDX_ISA_COUNT; isa++) {
        if (strcmp(name, ndx_isa_name(isa)) != 0) continue;
        if (!ndx_isa_supported(isa))
            return ndx_refuse(NDX_ERR_VALUE, "NDX_ISA=%s: this CPU lacks that instruction set", name);
        ndx_isa_chosen = isa;
        return true;
    }
    return ndx_refuse(NDX_ERR_VALUE, "NDX_ISA=%.100s: expected baseline, avx2 or avx512", name);
}

/* Up to two numbers from the start of a file; 0 for each that is not there. */
static void read_numbers(const char *path, int64_t *first, int64_t *second) {
    char line[64] = "", *rest;
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = 0;
        (void)fclose(file);
    }
    *first = strtoll(line, &rest, 10);
    if (second) *second = strtoll(rest, NULL, 10);
}

int ndx_cpu_count(void) {
    int64_t count = sysconf(_SC_NPROCESSORS_ONLN), quota, period;
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
    read_numbers("/sys/fs/cgroup/cpu.max", &quota, &period);
    if (quota <= 0) {
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &quota, NULL);
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &period, NULL);
    }
    if (quota > 0 && period > 0) count = ndx_min(count, ndx_ceil_div(quota, period));
    return (int)ndx_max(count, 1);
}
