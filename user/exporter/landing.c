// SPDX-License-Identifier: MIT
/* Links are relative, so that the page works under any path of a proxy. */
#include "exporter/landing.h"

#include "base/lock.h"
#include "formats/formats.h"
#include "formats/page.h"

static void write_state(FILE *stream, const struct poller *poller)
{
    const struct diagnosis *diagnosis = poller->diagnosis;
    if (!poller_is_up(poller))
        page_printf(stream, "<span class=\"critical\">%s</span>",
                    poller->jvm->problem ?: "It has not been readable for some time.");
    else if (!diagnosis || diagnosis->found == 0)
        page_printf(stream, "<span class=\"muted\">%s</span>",
                    diagnosis ? "none" : "not yet examined");
    else
        for (const struct finding *at = diagnosis->findings;
             at < diagnosis->findings + diagnosis->found; at++)
            page_printf(stream, "<div><b class=\"%s\">%s</b> %s</div>", severity_name(at->severity),
                        at->id, at->summary->str);
}

static void write_row(FILE *stream, const struct poller *poller)
{
    const struct jvm *jvm = poller->jvm;
    const struct container *container = &jvm->container;
    g_autofree char *pid = g_strdup_printf("%d", poller->pid);
    g_autofree char *where =
        container->pod ? g_strjoin("/", container->namespace ?: "pod", container->pod, NULL)
                       : g_strdup_printf("%.12s", container->id ?: "");
    page_printf(stream, "<tr><td><a href=\"?pid=%s\">%s</a><td><code>%s</code><td>%s<td>%s<td>",
                pid, pid, jvm->main, jvm->version, where);
    write_state(stream, poller);
    fputc('\n', stream);
}

static void write_finding(FILE *stream, const struct finding *finding)
{
    page_printf(stream, "<div class=\"card %s\"><h3>%s</h3><p>%s</p><p><b>What to do.</b> %s</p>",
                severity_name(finding->severity), finding->id, finding->evidence->str,
                finding->advice->str);
    for (guint i = 0; i < finding->methods->len; i++)
        page_printf(stream, "<div><code>%s</code></div>", (char *)finding->methods->pdata[i]);
    fputs("</div>\n", stream);
}

static void write_jvms(FILE *stream, struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, pid);
    fputs("<h2>JVMs</h2>\n", stream);
    if (pollers->len == 0) {
        fputs("<p>None is running, or none that --pid and --match select.</p>\n", stream);
        return;
    }
    fputs("<table>\n<tr><th>PID<th>Main<th>Java<th>Container<th>Findings of the last minute\n",
          stream);
    for (guint i = 0; i < pollers->len; i++)
        write_row(stream, pollers->pdata[i]);
    fputs("</table>\n", stream);

    const struct poller *only = pollers->pdata[0];
    for (size_t i = 0; pid && only->diagnosis && i < only->diagnosis->found; i++)
        write_finding(stream, &only->diagnosis->findings[i]);
}

static void add_pid(void *pid, void *service, void *roots)
{
    g_hash_table_insert(roots, pid,
                        g_strdup_printf("%s, pid %d", (char *)service, GPOINTER_TO_INT(pid)));
}

static void write_flame(FILE *stream, struct fleet *fleet, pid_t pid)
{
    g_autoptr(GHashTable) services = fleet_services(fleet);
    g_autoptr(GHashTable) roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_foreach(services, add_pid, roots);

    nanos now = clock_now();
    struct recent_query query = {now - RECENT_TIME, now, pid, pid ? NULL : roots, MEASURE_CPU};
    g_autoptr(Profile) profile = recent_profile(fleet->recent, &query);
    fputs("<h2>CPU time of the last minutes</h2>\n", stream);
    flame_write(stream, profile);
}

void landing_write(FILE *stream, struct fleet *fleet, pid_t pid)
{
    g_autofree char *title = g_strconcat("jitctl on ", g_get_host_name(), NULL);
    g_autofree char *only = pid ? g_strdup_printf("pid=%d", pid) : g_strdup("");
    page_begin(stream, title);
    page_printf(stream,
                "<p><a href=\".\">All JVMs</a> &middot; <a href=\"metrics?%s\">Metrics</a> "
                "&middot; <a href=\"targets\">Targets</a>",
                only);
    if (fleet->recent)
        page_printf(stream,
                    " &middot; <a href=\"debug/pprof/profile?seconds=10&amp;%s\" "
                    "download=\"cpu.pprof\">The next 10 seconds as pprof</a>",
                    only);
    fputs("</p>\n", stream);

    write_jvms(stream, fleet, pid);
    if (fleet->recent)
        write_flame(stream, fleet, pid);
    page_end(stream);
}
