// SPDX-License-Identifier: MIT
/* A JDK Flight Recorder file: chunks that each stand alone. Only the open one is kept in memory. */
#pragma once

#include <stdio.h>

#include "profile/facts.h"
#include "profile/profile.h"

/* What a CPU sample is written as. */
enum jfr_event {
    /* The one event that all readers count. They must not get both it and the next:
     * async-profiler's converter adds them up. With --cpu, it takes only the state that
     * async-profiler gives them. */
    JFR_AS_EXECUTION,
    JFR_AS_CPU_TIME,
    JFR_AS_RUNNABLE, /* the first, in the state that the JDK gives it */
};

typedef struct jfr Jfr;

struct jfr *jfr_new(measure_set held, enum jfr_event event, nanos start);
void jfr_free(struct jfr *jfr);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jfr, jfr_free)

/* Notes that the samples come from this profile, and so what their events only seem to tell. */
void jfr_note_source(struct jfr *jfr, const struct profile *profile);

void jfr_add(struct jfr *jfr, const struct sample *sample);
void jfr_add_loss(struct jfr *jfr, const struct loss *loss);

/* Whether the open chunk is old or large enough to be written. */
bool jfr_chunk_due(const struct jfr *jfr, nanos now);

/* Writes the open chunk in one piece and starts the next. `facts` has those of each JVM. */
void jfr_write_chunk(struct jfr *jfr, FILE *stream, const GList *facts, nanos now, bool last);
