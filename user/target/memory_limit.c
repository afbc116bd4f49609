// SPDX-License-Identifier: MIT
#include "target/memory_limit.h"

#include <stdlib.h>

#include "base/file.h"
#include "target/cgroup.h"

enum {
    MAX_LEVELS = 32
};

static const int64_t no_limit = INT64_C(1) << 56; /* v1 has no other word for it */

char *memory_limit_directory(const struct target *target)
{
    return cgroup_directory(target, "memory") ?: cgroup_directory(target, NULL);
}

static int64_t number(const char *text)
{
    return text && g_ascii_isdigit(*text) ? MIN(strtoll(text, NULL, 10), no_limit) : -1;
}

static int64_t read_number(const char *directory, const char *v2, const char *v1)
{
    g_autofree char *text = cgroup_read(directory, v2) ?: cgroup_read(directory, v1);
    return number(text);
}

/* In v1, only the totals take in the groups below. */
static int64_t field(const char *text, const char *key)
{
    g_autofree char *total = g_strconcat("total_", key, NULL);
    return number(file_field(text, total) ?: file_field(text, key));
}

static int64_t statistic(const char *text, const char *key)
{
    return MAX(field(text, key), 0);
}

static int64_t refaults(const char *text)
{
    int64_t of_files = field(text, "workingset_refault_file ");
    return of_files < 0 ? -1 : of_files + statistic(text, "workingset_refault_anon ");
}

static void add_level(struct memory_limit *tightest, const char *directory, int level)
{
    int64_t limit = read_number(directory, "memory.max", "memory.limit_in_bytes");
    if (limit <= 0 || limit >= no_limit)
        return;
    int64_t used = read_number(directory, "memory.current", "memory.usage_in_bytes");
    g_autofree char *text = cgroup_read(directory, "memory.stat");
    if (used < 0 || !text)
        return;
    int64_t held = MAX(used - statistic(text, "inactive_file ") - statistic(text, "active_file ") -
                           statistic(text, "slab_reclaimable "),
                       0);
    if (tightest->limit < 0 || limit - held < tightest->limit - tightest->held) {
        tightest->level = level;
        tightest->limit = limit;
        tightest->held = held;
        tightest->used = used;
        tightest->refaults = refaults(text);
    }
}

static int64_t resident_bytes(const struct target *target)
{
    g_autofree char *text = target_file(target, "statm");
    const char *second = text ? strchr(text, ' ') : NULL;
    int64_t pages = number(second ? second + 1 : NULL);
    return pages < 0 ? -1 : pages * sysconf(_SC_PAGESIZE);
}

struct memory_limit memory_limit_read(const struct target *target, const char *directory)
{
    struct memory_limit result = {resident_bytes(target), .limit = -1, .held = -1, .used = -1,
                                  .refaults = -1};
    g_autofree char *level = g_strdup(directory);
    for (int i = 0; level && i < MAX_LEVELS && strchr(level, '/') && cgroup_exists(level); i++) {
        result.known = true;
        add_level(&result, level, i);
        *strrchr(level, '/') = '\0';
    }
    return result;
}
