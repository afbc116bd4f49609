// SPDX-License-Identifier: MIT
/*
 * The flight recorder. Once a period, a thread of its own turns the recent samples and what the
 * pollers noted into the history, and into a push. A poller never waits for the disk. Thread-safe.
 * Times are since the epoch.
 */
#pragma once

#include "exporter/options.h"
#include "exporter/push.h"
#include "exporter/recent.h"
#include "exporter/tracks.h"

/* Call it before any thread has been started. */
struct recorder *recorder_open(const struct exporter_options *options, GError **error);

/* It borrows both until it is closed. `recent` may be NULL. */
bool recorder_start(struct recorder *recorder, struct session *session, struct recent *recent,
                    measure_set sampled);

/* Saves the last period first. False, with nothing freed, if the disk hangs. */
bool recorder_close(struct recorder *recorder);

struct tracks *recorder_tracks(const struct recorder *recorder);

/* As recent_profile, whose times are instants. NULL with --metrics-only. */
struct profile *recorder_recent(const struct recorder *recorder, const struct recent_query *query);

/* These are as in history/query.h, and add what has not been saved yet. */
GPtrArray *recorder_jvms(struct recorder *recorder, const struct history_range *range,
                         unsigned limit, GError **error);
GPtrArray *recorder_episodes(struct recorder *recorder, const struct history_range *range,
                             GError **error);
struct profile *recorder_profile(struct recorder *recorder, const struct history_range *range,
                                 struct profile_request *request, GError **error);

struct history *recorder_history(const struct recorder *recorder);

/* NULL without --otlp. */
struct push *recorder_push(const struct recorder *recorder);

/* Up to when it has saved, and for how long in all it could not. Neither waits. */
nanos recorder_saved(const struct recorder *recorder);
nanos recorder_lost(const struct recorder *recorder);
