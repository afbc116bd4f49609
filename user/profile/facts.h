// SPDX-License-Identifier: MIT
/* What a JVM says of itself, none of which changes while it runs. */
#pragma once

#include "base/clock.h"

/* A string is NULL where the VM has none. */
typedef struct facts {
    pid_t pid;
    char *version;
    const char *const *tier_titles; /* by tier; one address for each kind of VM */
    char *name;                     /* "OpenJDK 64-Bit Server VM" */
    char *build;                    /* the long line of `java -Xinternalversion` */
    char *main;                     /* without its arguments */

    /* The VM's options, from its command line and from its settings file. Every value that could
     * be a secret is replaced by "<redacted>". */
    char *options, *file_options;

    nanos started; /* since the epoch: when the VM became ready, or else when its process began */
    pid_t inner_pid;

    /* The buffers in which threads allocate. */
    bool uses_tlabs;
    uint64_t min_tlab_size, tlab_refill_waste_limit;
} Facts;

static inline void facts_free(struct facts *facts)
{
    if (!facts)
        return;
    g_free(facts->version);
    g_free(facts->name);
    g_free(facts->build);
    g_free(facts->main);
    g_free(facts->options);
    g_free(facts->file_options);
    g_free(facts);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)
