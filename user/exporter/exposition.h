// SPDX-License-Identifier: MIT
/* Prometheus's text format. Every series has a `pid` label. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

struct exposition {
    FILE *stream;
    const char *name; /* of the family, without the prefix */
    pid_t pid;
};

/* Starts a family. `type` is "counter", "gauge" or "histogram". */
void expose_family(struct exposition *out, const char *name, const char *type, const char *help);

/* One series, with further labels as pairs of name and value. Any text is a valid value, and NULL
 * leaves the label out: `expose(out, 0.5, "tier", "3")`. */
#define expose(out, ...) expose_part(out, "", __VA_ARGS__)
#define expose_part(out, suffix, value, ...)                                                       \
    expose_series(out, suffix, (double)(value), (const char *const[]){"", ##__VA_ARGS__, NULL} + 1)
void expose_series(struct exposition *out, const char *suffix, double value,
                   const char *const *labels);
