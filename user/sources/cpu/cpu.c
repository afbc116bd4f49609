// SPDX-License-Identifier: MIT
/* CPU time: each sample of the CPU clock, as it comes. */
#include "sources/source.h"

static void pass_on(struct source_host *host, const struct observation *observation)
{
    host->handlers->sample(observation, host->handlers->context);
}

const struct source_ops cpu_source = {.clock = pass_on};
