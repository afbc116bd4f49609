// SPDX-License-Identifier: MIT
#include "exporter/exporter.h"

#include <malloc.h>
#include <signal.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "exporter/readonly.h"
#include "exporter/routes.h"

static void prepare_process(void)
{
    interrupt_catch();
    signal(SIGPIPE, SIG_IGN); /* a client that leaves is no reason to end */

    /* Its many threads mostly sleep, and an arena for each would only keep freed memory. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
}

static void announce(const struct listener *listener, const struct exporter_options *options)
{
    if (!listener->loopback)
        log_warning("whoever reaches %s can read the names of this host's classes and methods; put "
                    "TLS and authentication in front",
                    listener->address);
    log_info("Serving http://%s/ (%s)", listener->address,
             options->tuning ? "tuning" : "read-only");
}

bool exporter_run(const struct exporter_options *options, GError **error)
{
    prepare_process();
    g_autoptr(Http) http = http_open(options->listen, options->hosts, error);
    unsigned to_change = PRIVILEGE_HURRY | PRIVILEGE_JOURNAL | PRIVILEGE_FLUSH;
    privilege_drop(PRIVILEGE_LISTEN | (options->tuning ? 0 : to_change));
    if (!http || (!options->tuning && !readonly_enter(error)))
        return false;
    struct fleet *fleet = fleet_start(options, error);
    if (!fleet)
        return false;

    bool serving = routes_serve(http, fleet, error);
    if (serving)
        announce(http_listener(http), options);
    else
        raise(SIGTERM);
    while (interrupt_sleep(SECOND))
        http_sweep(http);

    g_clear_pointer(&http, http_close);
    return fleet_stop(fleet, serving ? error : NULL) && serving;
}
