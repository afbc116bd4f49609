// SPDX-License-Identifier: MIT
/* What the rules about waiting threads share. */
#pragma once

#include "diagnose/rules.h"

typedef bool site_test(const struct wait_site *site);

/* Follows "wait". */
const char *awaited_text(enum wait_reason reason);

/* How many threads that is in one dump. */
double average_threads(const struct evidence *evidence, unsigned sightings);

/* The sites (struct wait_site *) that pass, the most crowded first, and their threads. */
GPtrArray *sites_with(const struct evidence *evidence, site_test *test, double *threads);

void describe_sites(const struct evidence *evidence, const GPtrArray *sites, const char *verb,
                    struct finding *finding);

/* Each settles the rule as not examined if that is so, and returns whether it did. */
bool lacks_dumps(const struct evidence *evidence, unsigned least, struct finding *finding);
bool lacks_virtual(const struct evidence *evidence, struct finding *finding);
