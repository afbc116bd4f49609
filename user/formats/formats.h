/* A finished profile in each format but HTML (flame.h) and JFR (jfr.h), as docs/formats.md
 * describes them. Write errors are left in the stream, for ferror. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "runtime/runtime.h"

/* `subject` says which JVM this is, or is NULL. */
void summary_write(FILE *stream, const struct profile *profile, const char *subject,
                   const struct tiers *tiers);

/* "1,000 samples in 10s, 9.9s of CPU time; 2 failed (0.2%), 0 lost". Free it with g_free. */
char *summary_counts(const struct profile *profile);

void collapsed_write(FILE *stream, const struct profile *profile, bool annotate);

void stacks_json_write(FILE *stream, const struct profile *profile);

/* `services` is NULL, or maps a pid to the `service_name` label of its samples. */
void pprof_write(FILE *stream, const struct profile *profile, GHashTable *services);
