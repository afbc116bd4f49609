// SPDX-License-Identifier: MIT
#include "sources/perf/account.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    STAT_SYSTEM_TIME = 15,
    SLACK_SHARE = 20, /* the kernel only estimates its own part, and each clock has a period open */
    SLACK_PERIODS = 4,
};

static const nanos longest_stretch = 60 * SECOND; /* of CPU time */

void account_read(struct account *account, const struct target *target, bool sees_kernel)
{
    g_autofree char *stat = sees_kernel ? NULL : target_file(target, "stat");
    account->used.all = MAX(target_cpu_time(target), account->used.all);
    if (stat)
        account->used.kernel =
            strtoll(stat_field(stat, STAT_SYSTEM_TIME), NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK));
}

void account_start(struct account *account, const struct target *target, bool sees_kernel)
{
    *account = (struct account){0};
    account_read(account, target, sees_kernel);
    account->told = account->used;
    account->start = account->used.all;
}

uint64_t account_take_kernel(struct account *account, nanos period)
{
    nanos untold =
        MIN(account->used.kernel - account->told.kernel, account->used.all - account->told.all);
    nanos count = MAX(untold, 0) / period;
    account->told.kernel += count * period;
    account->told.all += count * period;
    return (uint64_t)count;
}

uint64_t account_take_missing(struct account *account, nanos period)
{
    nanos slack = (account->used.all - account->start) / SLACK_SHARE +
                  SLACK_PERIODS * MAX(period, 10 * MILLISECOND);
    nanos count = MAX(account->used.all - account->told.all - slack, 0) / period;
    account->presumed += (uint64_t)count;
    account->told.all += count * period;
    /* Or slack that was never needed would build up, and hide any later loss. */
    if (account->used.all - account->start > longest_stretch) {
        account->start = account->told.all = account->used.all;
        account->presumed = 0;
    }
    return (uint64_t)count;
}

uint64_t account_take_lost(struct account *account, uint64_t count, nanos period)
{
    uint64_t known = MIN(count, account->presumed);
    account->presumed -= known;
    account->told.all += (nanos)(count - known) * period;
    return count - known;
}
