// SPDX-License-Identifier: MIT
/* Links are relative, so that the page works under any path of a proxy. */
#include "exporter/pages/landing.h"

#include "exporter/pages/jvms.h"
#include "exporter/pages/timeline.h"
#include "exporter/past.h"
#include "formats/formats.h"
#include "formats/page.h"

enum {
    MAX_ROWS = 200
};

static void write_trouble(FILE *stream, const char *trouble)
{
    if (*trouble)
        page_printf(
            stream,
            "<p class=\"card warning\" role=\"alert\"><b>Warning:</b> <span>%s</span></p>\n",
            trouble);
}

static void write_head(FILE *stream, struct fleet *fleet, const struct view *view)
{
    const struct recorder *recorder = fleet->commons.recorder;
    pid_t pid = view->period.pid;
    g_autofree char *name =
        pid ? history_root(view->jvm ? view->jvm->service : NULL, pid) : g_strdup("jitctl");
    g_autofree char *title = g_strconcat(name, " on ", g_get_host_name(), NULL);
    g_autofree char *only = pid ? g_strdup_printf("?pid=%d", pid) : g_strdup("");
    page_begin(stream, title);
    fputs("<nav><a href=\".\">All JVMs</a>", stream);
    if (!view->jvm || view->jvm->running)
        page_printf(stream, " &middot; <a href=\"metrics%s\">Metrics</a>", only);
    page_printf(stream,
                " &middot; <a href=\"findings%s\">Findings as JSON</a> &middot; "
                "<a href=\"targets\">Targets</a></nav>\n",
                only);
    write_trouble(stream, history_state(recorder_history(recorder)).trouble);
    if (recorder_push(recorder))
        write_trouble(stream, push_state(recorder_push(recorder)).trouble);
}

static void write_details(FILE *stream, const struct episode *episode)
{
    fputs("<details><summary>", stream);
    page_write_prose(stream, episode->summary);
    fputs("</summary><p><b>Evidence.</b> ", stream);
    page_write_prose(stream, episode->evidence);
    fputs("<p><b>Remedy.</b> ", stream);
    page_write_prose(stream, episode->advice);
    fputs("</details>", stream);
    for (char *const *method = episode->methods; *method; method++)
        page_printf(stream, method == episode->methods ? "<code>%s</code>" : ", <code>%s</code>",
                    *method);
}

static void write_episode(FILE *stream, const struct view *view, const struct episode *episode)
{
    struct view its = view_of_period(view, episode->jvm->pid, episode->from, episode->until);
    g_autofree char *link = view_link(&its);
    page_printf(stream, "<tr><td><a href=\"%s\">%s</a>", link,
                period_text(episode->from, episode->until).text);
    g_autofree char *whose = history_root(episode->jvm->service, episode->jvm->pid);
    if (!view->period.pid)
        page_printf(stream, "<td>%s", whose);
    const char *severity = severity_name((enum severity)episode->severity);
    page_printf(stream, "<td><b class=\"%s\">%s: %s</b><td>", severity, episode->finding, severity);
    write_details(stream, episode);
    fputs("<td>", stream);
    if (episode->has_report)
        fprintf(stream, "<a href=\"incident/report?id=%ld\">report</a> ", episode->id);
    if (episode->has_dump)
        fprintf(stream, "<a href=\"incident/threads?id=%ld\">threads</a>", episode->id);
    fputc('\n', stream);
}

static void write_episodes(FILE *stream, const struct view *view, const GPtrArray *episodes)
{
    fputs("<h2>Findings on the timeline</h2>\n", stream);
    if (episodes->len == 0) {
        fputs("<p class=\"muted\">None.</p>\n", stream);
        return;
    }
    fprintf(stream,
            "<div class=\"scroll\" "
            "tabindex=\"0\"><table>\n<tr><th>When%s<th>Finding<th>What<th>Saved\n",
            view->period.pid ? "" : "<th>JVM");
    for (guint shown = 0; shown < MIN(episodes->len, MAX_ROWS); shown++)
        write_episode(stream, view, episodes->pdata[episodes->len - 1 - shown]);
    fputs("</table></div>\n", stream);
    if (episodes->len > MAX_ROWS)
        fprintf(stream,
                "<p class=\"muted\">These are the last %d. Choose a JVM or a shorter span for "
                "others.</p>\n",
                MAX_ROWS);
}

static bool write_past(FILE *stream, struct fleet *fleet, const struct view *view, GError **error)
{
    struct recorder *recorder = fleet->commons.recorder;
    const struct history_range *range = &view->timeline;
    nanos period = fleet->commons.options->period;
    nanos step = ((range->until - range->from - 1) / TIMELINE_STEPS / period + 1) * period;
    g_autoptr(GArray) readings = history_readings(recorder_history(recorder), range, step, error);
    g_autoptr(GPtrArray) episodes = readings ? recorder_episodes(recorder, range, error) : NULL;
    if (!episodes)
        return false;
    timeline_write(stream, view, readings, episodes, fleet->recent ? fleet->measures : 0);
    write_episodes(stream, view, episodes);
    return true;
}

static void write_download(FILE *stream, const struct view *view)
{
    struct view plain = {.period = view->period, .is_chosen = true};
    g_autofree char *query = view_link(&plain);
    page_printf(stream, "<p><a href=\"%s%s\" download=\"%s.pprof\">Download as pprof</a></p>\n",
                past_route(view->measure) + 1, query, measures[view->measure].name);
}

static struct period_text covered_by(const struct profile *profile,
                                     const struct history_range *asked)
{
    return profile->totals.samples ? period_text(clock_to_epoch(profile->start) + MILLISECOND,
                                                 clock_to_epoch(profile->end))
                                   : period_text(asked->from, asked->until);
}

static bool write_profile(FILE *stream, struct fleet *fleet, const struct view *view,
                          GError **error)
{
    struct recorder *recorder = fleet->commons.recorder;
    g_autoptr(GHashTable) services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool compares = view->baseline.until;
    struct profile_request request = {view->measure, !view->period.pid, services, .may_thin = true},
                           earlier = request;
    g_autoptr(Profile) profile = recorder_profile(recorder, &view->period, &request, error);
    g_autoptr(Profile) before =
        profile && compares ? recorder_profile(recorder, &view->baseline, &earlier, error) : NULL;
    if (!profile || (compares && !before))
        return false;

    page_printf(stream, "<h2>Profile: %s, %s", measures[view->measure].name,
                covered_by(profile, &view->period).text);
    if (before)
        page_printf(stream, ", against %s", covered_by(before, &view->baseline).text);
    fputs("</h2>\n", stream);
    write_download(stream, view);
    if (MAX(request.stride, earlier.stride) > 1)
        fprintf(
            stream,
            "<p class=\"muted\">This is drawn from one sample in %u. The download has all.</p>\n",
            MAX(request.stride, earlier.stride));
    if (before && MIN(before->totals.samples, profile->totals.samples) == 0)
        fputs("<p>One of the two periods has no samples.</p>\n", stream);
    else if (before)
        flame_diff_write(stream, before, profile);
    else
        flame_write(stream, profile);
    return true;
}

void landing_write(FILE *stream, struct fleet *fleet, const struct view *view)
{
    write_head(stream, fleet, view);
    bool has_ended = view->jvm && !view->jvm->running;
    if (!has_ended)
        jvms_write_running(stream, fleet, view->period.pid);
    if (has_ended || !view->period.pid)
        jvms_write_ended(stream, fleet, view);
    g_autoptr(GError) error = NULL;
    if (!write_past(stream, fleet, view, &error) ||
        (fleet->recent && !write_profile(stream, fleet, view, &error)))
        write_trouble(stream, error->message);
    page_end(stream);
}
