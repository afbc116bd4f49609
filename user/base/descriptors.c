// SPDX-License-Identifier: MIT
#include "base/descriptors.h"

#include <sys/resource.h>

static struct rlimit inherited;

void descriptors_raise_limit(void)
{
    if (getrlimit(RLIMIT_NOFILE, &inherited) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited.rlim_max, inherited.rlim_max});
}

void descriptors_restore_limit(void)
{
    if (inherited.rlim_max)
        setrlimit(RLIMIT_NOFILE, &inherited);
}
