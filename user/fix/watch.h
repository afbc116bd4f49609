// SPDX-License-Identifier: MIT
/* Evidence about one JVM, look after look. */
#pragma once

#include "diagnose/evidence.h"

struct watch;

/* Borrows the runtime. Where samples cannot be taken it warns, and does without. */
struct watch *watch_open(const struct runtime *runtime);
void watch_close(struct watch *watch);

/* Of the next `duration` alone, or less after an interrupt. Fails if the JVM exits. */
struct evidence *watch_for(struct watch *watch, nanos duration, GError **error);
