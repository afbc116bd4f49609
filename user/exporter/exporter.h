// SPDX-License-Identifier: MIT
/*
 * The exporter. Its threads share as little as they can, so that none waits for a JVM but that
 * JVM's own:
 *
 *     fleet.c     finds JVMs, starts a poller for each, and drains the one session that samples all
 *     poller.c    one thread a JVM: reads it, diagnoses it, tunes it, and publishes a reading
 *     recorder.c  saves each period to the history, and hands it to the thread of push.c
 *     http.c      one thread a request: answers from readings, recent samples and the history alone
 */
#pragma once

#include "exporter/options.h"

/* Serves until it is interrupted. Call it before any thread has been started. */
bool exporter_run(const struct exporter_options *options, GError **error);
