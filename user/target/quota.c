// SPDX-License-Identifier: MIT
#include "target/quota.h"

#include <stdlib.h>

#include "base/file.h"
#include "target/cgroup.h"

char *quota_directory(const struct target *target)
{
    return cgroup_directory(target, "cpu") ?: cgroup_directory(target, NULL);
}

static bool has_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Of the whole hierarchy, rather than of the part that a container has mounted. */
static bool is_root(const char *directory)
{
    return has_file(directory, "release_agent") ||
           (has_file(directory, "cgroup.controllers") && !has_file(directory, "cgroup.events"));
}

/* Not above 0 if there is no limit, which v2 writes as "max" and v1 as -1. */
static double allowed_cpus(const char *directory)
{
    g_autofree char *quota =
        cgroup_read(directory, "cpu.max") ?: cgroup_read(directory, "cpu.cfs_quota_us");
    if (!quota)
        return 0;
    g_autofree char *own_file = cgroup_read(directory, "cpu.cfs_period_us");
    int64_t period = strtoll(own_file ?: strchr(quota, ' ') ?: "0", NULL, 10);
    return period > 0 ? (double)strtoll(quota, NULL, 10) / (double)period : 0;
}

static int64_t statistic(const char *text, const char *key)
{
    return strtoll(file_field(text, key) ?: "0", NULL, 10);
}

static void add_level(struct quotas *quotas, const char *directory)
{
    double cpus = allowed_cpus(directory);
    g_autofree char *text = cpus > 0 ? cgroup_read(directory, "cpu.stat") : NULL;
    if (text)
        quotas->levels[quotas->count++] = (struct quota){
            .cpus = cpus,
            .periods = (uint64_t)statistic(text, "nr_periods "),
            .throttled_periods = (uint64_t)statistic(text, "nr_throttled "),
            .throttled_time = statistic(text, "throttled_time ") +
                              statistic(text, "throttled_usec ") * MICROSECOND,
        };
}

struct quotas quotas_read(const char *directory)
{
    struct quotas quotas = {.known = directory && cgroup_exists(directory)};
    g_autofree char *level = g_strdup(directory);
    while (quotas.known && quotas.count < MAX_QUOTAS && strchr(level, '/') &&
           cgroup_exists(level)) {
        add_level(&quotas, level);
        quotas.complete = is_root(level);
        *strrchr(level, '/') = '\0';
    }
    return quotas;
}
