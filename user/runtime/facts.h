// SPDX-License-Identifier: MIT
/* Reads what a JVM says of itself. */
#pragma once

#include "profile/facts.h"
#include "runtime/runtime.h"

struct facts_ops {
    void (*read)(const struct runtime *runtime, struct memory *memory, struct facts *facts);
};

/* Of a target that has gone, `started` is 0 and the rest may be missing. */
struct facts *runtime_facts(const struct runtime *runtime);

/* One of the VM's options, as `options` shows it. Free it with g_free. */
char *facts_redact(const char *option);

/* All of them (char *) on one line, likewise; NULL if there are none. */
char *facts_redact_all(const GPtrArray *options);
