// SPDX-License-Identifier: MIT
#include "fix/watch.h"

#include "base/log.h"
#include "base/privilege.h"
#include "diagnose/gather.h"
#include "observe/session.h"

static const nanos poll_period = 100 * MILLISECOND;

struct watch {
    const struct runtime *runtime;
    struct session *session;
    struct observer *observer; /* NULL between looks */
};

static void on_sample(const struct observation *observation, void *context)
{
    struct watch *watch = context;
    if (watch->observer)
        observer_sample(watch->observer, observation);
}

struct watch *watch_open(const struct runtime *runtime)
{
    struct watch *watch = g_new0(struct watch, 1);
    const struct session_options options = {{.interval = {.period = 4 * MILLISECOND, .rate = 2000}},
                                            .handlers = {on_sample, NULL, watch}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Session) session = session_open(&options, &error);
    watch->runtime = runtime;
    if (session && session_add(session, runtime, NULL, &error))
        watch->session = g_steal_pointer(&session);
    else
        log_warning("going on without CPU samples: %s", error->message);
    privilege_drop(PRIVILEGE_LOAD);
    return watch;
}

void watch_close(struct watch *watch)
{
    session_close(watch->session);
    g_free(watch);
}

struct evidence *watch_for(struct watch *watch, nanos duration, GError **error)
{
    if (watch->session)
        session_drain(watch->session);
    g_autoptr(Observer) observer = observer_new(watch->runtime, duration, watch->session != NULL);
    watch->observer = observer;
    nanos end = clock_now() + duration;
    for (bool more = true; more;) {
        more = session_run(watch->session, poll_period, end);
        more &= observer_poll(observer);
    }
    watch->observer = NULL;
    g_autoptr(Evidence) evidence = gather_evidence(observer);
    return target_check_alive(watch->runtime->target, error) ? g_steal_pointer(&evidence) : NULL;
}
