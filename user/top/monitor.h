/* The JVMs that `top` watches: one that it is given, or all there are. For one thread. */
#pragma once

#include "sources/counters/counters.h"
#include "sources/cpu/sampler.h"
#include "top/snapshot.h"

typedef struct monitor Monitor;

/* Takes over `only`, even on failure. If that is NULL, it finds the JVMs as they come and go. */
struct monitor *monitor_open(struct runtime *only, struct interval interval, GError **error);
void monitor_close(struct monitor *monitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_close)

/* Chooses the JVM whose call rates are measured, and the method whose counters are; 0 for none. */
void monitor_focus(struct monitor *monitor, pid_t pid, taddr method);

/* Watches until the instant `until`, or until a signal comes, or `fd` (unless -1) is readable. */
void monitor_wait(struct monitor *monitor, nanos until, int fd);

/* Whether the one JVM that it was given has exited. */
bool monitor_ended(const struct monitor *monitor);

/* The time since the last snapshot. A JVM that has exited is in one more, and then forgotten. */
struct top_snapshot *monitor_snapshot(struct monitor *monitor);

/* The text that `counters` gives for the chosen method, or NULL if its JVM has exited. Free it with
 * free. */
char *monitor_method_text(struct monitor *monitor);
