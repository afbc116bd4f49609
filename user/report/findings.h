// SPDX-License-Identifier: MIT
/* A diagnosis as text, as JSON and as a page. Write errors are left in the stream, for ferror. */
#pragma once

#include "base/json.h"
#include "diagnose/diagnosis.h"
#include "runtime/facts.h"

struct incident {
    const struct runtime *runtime;
    const struct evidence *evidence;
    const struct diagnosis *diagnosis;
};

void findings_print(FILE *stream, const struct incident *incident);

json_t *findings_json(const struct incident *incident);

/* `facts` and the finished `profile` may each be NULL. */
void findings_write_page(FILE *stream, const struct incident *incident, const struct facts *facts,
                         const struct profile *profile);

/* One finding, as part of a page. */
void findings_write_card(FILE *stream, const struct finding *finding);

/* "JVM 4242 (Shop, hotspot 17.0.15+6)". Free it with g_free. */
char *incident_title(const struct incident *incident);

/* A sentence or two on how long the JVM was watched and where its CPU time went; likewise. */
char *incident_overview(const struct incident *incident);

/* "1.2 CPUs". */
struct cost_text {
    char text[24];
};
struct cost_text cost_text(const struct finding *finding);
