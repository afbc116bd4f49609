// SPDX-License-Identifier: MIT
/*
 * What one poller gives the recorder: its JVM's gauges and findings, and a report and a thread dump
 * when a finding turns critical. For that poller's thread.
 *
 * The metrics' findings speak of a minute, in which a short fault fades, and which says little of
 * when it was. So the history's come from the last seconds, wherever those are enough for a rule.
 */
#pragma once

#include "exporter/recorder.h"
#include "observe/observer.h"
#include "report/findings.h"

#define LOOK_BACK (10 * SECOND)

typedef struct chronicle Chronicle;

/* Borrows the recorder and the observer. */
struct chronicle *chronicle_open(struct recorder *recorder, const struct jvm *jvm,
                                 const char *service, struct observer *observer);
void chronicle_close(struct chronicle *chronicle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chronicle, chronicle_close)

/* As track_alarms: above 0, the JVM is worth reading more often. */
unsigned chronicle_alarms(const struct chronicle *chronicle);

/* After each poll. */
void chronicle_note(struct chronicle *chronicle);

/* Diagnoses the time since the last call, and at least LOOK_BACK. */
void chronicle_look_back(struct chronicle *chronicle);

/* Takes from a diagnosis of the whole window what the last look back could not examine. */
void chronicle_add_window(struct chronicle *chronicle, const struct incident *incident);
