// SPDX-License-Identifier: MIT
#include "exporter/pages/jvms.h"

#include "base/lock.h"
#include "formats/page.h"
#include "report/findings.h"

enum {
    MAX_ENDED = 200
};

static void write_state(FILE *stream, const struct poller *poller)
{
    const struct diagnosis *diagnosis = poller->diagnosis;
    if (!poller_is_up(poller)) {
        fputs("<b class=\"critical\">unreadable</b> ", stream);
        page_write_prose(stream, poller->jvm->problem ?: "It has not been readable for some time.");
    } else if (!diagnosis || diagnosis->found == 0) {
        page_printf(stream, "<span class=\"muted\">%s</span>",
                    diagnosis ? "none" : "not yet examined");
    } else {
        for (size_t i = 0; i < diagnosis->found; i++) {
            const struct finding *at = &diagnosis->findings[i];
            const char *severity = severity_name(at->severity);
            page_printf(stream, "<div><b class=\"%s\">%s: %s</b> ", severity, at->id, severity);
            page_write_prose(stream, at->summary->str);
            fputs("</div>", stream);
        }
    }
}

static void write_names(FILE *stream, const struct identity *jvm, const char *link)
{
    g_autofree char *pid = g_strdup_printf("%d", jvm->pid);
    g_autofree char *where = jvm->pod ? g_strjoin("/", jvm->namespace ?: "pod", jvm->pod, NULL)
                                      : g_strdup_printf("%.12s", jvm->container ?: "");
    page_printf(stream, "<tr><td><a href=\"%s\">%s</a><td><code>%s</code><td>%s<td>%s<td>", link,
                pid, jvm->main, jvm->version, where);
}

static void write_running(FILE *stream, const struct poller *poller)
{
    const struct jvm *jvm = poller->jvm;
    g_autofree char *link = g_strdup_printf("?pid=%d", poller->pid);
    write_names(stream,
                &(struct identity){.pid = poller->pid,
                                   .main = jvm->main,
                                   .version = jvm->version,
                                   .container = jvm->container.id,
                                   .pod = jvm->container.pod,
                                   .namespace = jvm->container.namespace},
                link);
    write_state(stream, poller);
    fputc('\n', stream);
}

void jvms_write_running(FILE *stream, struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, pid);
    fputs("<h2>Running now</h2>\n", stream);
    if (pollers->len == 0) {
        fputs("<p>No JVM, or none that <code>--pid</code> and <code>--match</code> select.</p>\n",
              stream);
        return;
    }
    fputs("<table>\n<tr><th>PID<th>Main<th>Java<th>Container<th>Findings of the last minute\n",
          stream);
    for (guint i = 0; i < pollers->len; i++)
        write_running(stream, pollers->pdata[i]);
    fputs("</table>\n", stream);

    const struct diagnosis *only = ((const struct poller *)pollers->pdata[0])->diagnosis;
    for (size_t i = 0; pid && only && i < only->found; i++)
        findings_write_card(stream, &only->findings[i]);
}

/* A link names a time too, since another JVM may have the pid by now. */
static void write_ended(FILE *stream, const struct view *view, const struct identity *jvm)
{
    struct view its =
        view_of_period(view, jvm->pid, MAX(jvm->first, jvm->last - 300 * SECOND), jvm->last);
    g_autofree char *link = view_link(&its);
    write_names(stream, jvm, link);
    page_printf(stream, "%s\n", period_text(jvm->first, jvm->last).text);
}

void jvms_write_ended(FILE *stream, struct fleet *fleet, const struct view *view)
{
    g_autoptr(GPtrArray) jvms = NULL;
    struct history_range range =
        view->is_chosen ? view->period : (struct history_range){.until = LAST_EPOCH};
    if (!view->jvm)
        jvms = recorder_jvms(fleet->commons.recorder, &range, MAX_ENDED + MAX_JVMS, NULL);
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    if (view->jvm)
        g_ptr_array_add(ended, view->jvm);
    for (guint i = 0; jvms && i < jvms->len; i++)
        if (!((const struct identity *)jvms->pdata[i])->running)
            g_ptr_array_add(ended, jvms->pdata[i]);
    if (ended->len == 0)
        return;

    fputs("<h2>Exited, or no longer watched</h2>\n<div class=\"scroll\" tabindex=\"0\">"
          "<table>\n<tr><th>PID<th>Main<th>Java<th>Container<th>Seen\n",
          stream);
    for (guint i = 0; i < MIN(ended->len, MAX_ENDED); i++)
        write_ended(stream, view, ended->pdata[i]);
    fputs("</table></div>\n", stream);
    if (ended->len > MAX_ENDED)
        fprintf(stream,
                "<p class=\"muted\">These are the last %d. Choose a period for others.</p>\n",
                MAX_ENDED);
}
