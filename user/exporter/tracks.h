// SPDX-License-Identifier: MIT
/*
 * What the pollers have noted of each JVM since the last period ended. Nothing here waits for the
 * disk. Thread-safe. Times are since the epoch.
 */
#pragma once

#include "history/query.h"
#include "runtime/discover.h"

struct tracks *tracks_new(void);
void tracks_free(struct tracks *tracks);

/* For the pollers. A track lasts, and borrows the target, until track_leave. */
struct track *tracks_follow(struct tracks *tracks, const struct jvm *jvm, const char *service,
                            const struct target *target);
void track_leave(struct track *track);

/* The newest values; that of GAUGE_CPUS is ignored. */
void track_note(struct track *track, const double gauges[GAUGE_COUNT]);

/* Takes the episode. */
void track_add_episode(struct track *track, struct episode *episode);

/* 0 unless more of its threads than usual were held up in the last periods. Then the number of JVMs
 * of which that is true. */
unsigned track_alarms(const struct track *track);

/* For the recorder. These two give a struct period * for each JVM: whole but for its profiles, or
 * with its episodes alone, if it has any. */
GPtrArray *tracks_end_periods(struct tracks *tracks, nanos until, nanos length);
GPtrArray *tracks_take_episodes(struct tracks *tracks, nanos cut);

void tracks_raise_alarm(struct tracks *tracks, const struct period *period);

/* Brings a list of the history's up to date. */
void tracks_list(struct tracks *tracks, const struct history_range *range, GPtrArray *jvms);

/* Returns history_root of each JVM that the range asks for, by pid, and adds to `services`. */
GHashTable *tracks_name(struct tracks *tracks, const struct history_range *range,
                        GHashTable *services);
