#include "base/cpu.h"

#include "base/error.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ndx_isa ndx_isa_chosen, ndx_isa_widest;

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

/* The first processors with AVX-512 slow down after using it, which only long products repay. VBMI2 marks the
 * later ones: Ice Lake, Zen 4 and on. */
static bool keeps_its_clock(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vbmi2");
#else
    return false;
#endif
}

bool ndx_isa_choose(const char *name) {
    if (!name || !*name) {
        ndx_isa_chosen = ndx_isa_supported(NDX_ISA_AVX2) ? NDX_ISA_AVX2 : NDX_ISA_BASELINE;
        ndx_isa_widest = ndx_isa_supported(NDX_ISA_AVX512) ? NDX_ISA_AVX512 : ndx_isa_chosen;
        if (keeps_its_clock()) ndx_isa_chosen = ndx_isa_widest;
        return true;
    }
    for (ndx_isa isa = 0; isa < NDX_ISA_COUNT; isa++) {
        if (strcmp(name, ndx_isa_name(isa)) != 0) continue;
        if (!ndx_isa_supported(isa))
            return ndx_refuse(NDX_ERR_VALUE, "NDX_ISA=%s: this CPU lacks that instruction set", name);
        ndx_isa_chosen = ndx_isa_widest = isa;
        return true;
    }
    return ndx_refuse(NDX_ERR_VALUE, "NDX_ISA=%.100s: expected baseline, avx2 or avx512", name);
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* Up to two numbers from the start of a file; 0 for each that is not there. */
static void read_numbers(const char *folder, const char *name, int64_t *first, int64_t *second) {
    char line[64] = "", *rest;
    FILE *file = open_in(folder, name);
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = 0;
        (void)fclose(file);
    }
    *first = strtoll(line, &rest, 10);
    if (second) *second = strtoll(rest, NULL, 10);
}

/* A container may have its own group mounted as the root, and still be told the host's path. This drops the
 * leading names that the mount does not have. */
static const char *within_mount(const char *mount, const char *group) {
    for (size_t length; *group; group += length) {
        char name[NAME_MAX + 1];
        length = 1 + strcspn(group + 1, "/");
        (void)snprintf(name, sizeof name, "%.*s", (int)length - 1, group + 1);
        FILE *found = open_in(mount, name);
        if (!found) continue;
        (void)fclose(found);
        break;
    }
    return group;
}

/* The processors that a group and all its parents allow, in either version of cgroups. */
static int64_t least_quota(const char *mount, const char *group) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s%s", mount, within_mount(mount, group));
    for (int64_t least = INT_MAX, quota, period;; *strrchr(folder, '/') = 0) {
        read_numbers(folder, "cpu.max", &quota, &period);
        if (quota <= 0) {
            read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
            read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
        }
        if (quota > 0 && period > 0) least = ndx_min(least, ndx_ceil_div(quota, period));
        if (strlen(folder) <= strlen(mount)) return least;
    }
}

static bool lists_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

/* Each line of the file is "number:controllers:/group". That of version 2 names no controllers. */
static int64_t cgroup_quota(void) {
    static const char version_2[] = "/sys/fs/cgroup", version_1[] = "/sys/fs/cgroup/cpu";
    FILE *file = open_in("/proc/self", "cgroup");
    if (!file) return ndx_min(least_quota(version_2, ""), least_quota(version_1, ""));
    int64_t least = INT_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *group = line;
        line[strcspn(line, "\n")] = 0;
        (void)strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group || *group != '/') continue;
        if (!*controllers)
            least = ndx_min(least, least_quota(version_2, group));
        else if (lists_cpu(controllers))
            least = ndx_min(least, least_quota(version_1, group));
    }
    (void)fclose(file);
    return least;
}

int ndx_cpu_count(void) {
    int64_t count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
    return (int)ndx_max(ndx_min(count, cgroup_quota()), 1);
}
