// SPDX-License-Identifier: MIT
/*
 * ## tune
 *
 * One line for each decision, with `time`, `action` (`off`, `on` or `promote`), `method`, `reason`,
 * `tier`, `id`, `osr`, `sites` and `dry_run`. A `promote` line adds `recompiled`. It has the time
 * of the request, and comes when the JVM has answered or 5 s have passed.
 *
 * A last line on standard error has the one key `summary`, with `duration_seconds`, `off`, `on`,
 * `promoted`, `recompiled`, `refused`, `restored`, `stops`, `abandoned_stops`, `pause_seconds`,
 * `longest_pause_seconds`, `overhead_before` and `overhead_after`.
 */
#include "report/tuning.h"

#include <math.h>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"

static void print_event_json(FILE *stream, const struct event *event, bool dry_run)
{
    const struct change *change = event->change;
    g_autoptr(json_t) line = json_pack(
        "{so ss so so si sI sb si sb}", "time", json_instant(event->time), "action",
        action_name(change->action), "method", json_text(change->method), "reason",
        json_text(change->reason), "tier", change->body.tier, "id", (json_int_t)change->body.id,
        "osr", change->body.osr, "sites", change->sites, "dry_run", dry_run);
    if (event->followed)
        json_object_set_new(line, "recompiled", json_boolean(change->recompiled));
    json_print_line(stream, line);
}

void tuning_print_event(FILE *stream, const struct event *event, bool dry_run, bool json)
{
    static const char *const answers[] = {"; not recompiled", "; recompiled"};
    static const enum colour colours[ACTION_COUNT] = {COLOUR_YELLOW, COLOUR_GREEN, COLOUR_CYAN};
    if (json) {
        print_event_json(stream, event, dry_run);
        return;
    }
    const struct change *change = event->change;
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local(clock_to_epoch(event->time) / SECOND);
    g_autofree char *clock = g_date_time_format(time, "%T");
    g_autofree char *method = text_printable(change->method),
                    *reason = text_printable(change->reason);
    fprintf(stream, "%s  %s%s%-7s%s  %s%s: %s%s\n", clock, dry_run ? "would " : "",
            colour_code(stream, colours[change->action]), action_name(change->action),
            colour_code(stream, COLOUR_PLAIN), method, change->body.osr ? " (loop entry)" : "",
            reason, event->followed ? answers[change->recompiled] : "");
    fflush(stream);
}

char *pauses_describe(struct pauses pauses)
{
    if (pauses.stops == 0)
        return g_strdup("no stop");
    if (pauses.stops == 1 && !pauses.abandoned)
        return g_strdup_printf("one stop of %s", duration_text(pauses.longest).text);
    g_autofree char *abandoned =
        pauses.abandoned ? g_strdup_printf(" (%u abandoned)", pauses.abandoned) : g_strdup("");
    return g_strdup_printf("%u stop%s%s, %s in all, the longest %s", pauses.stops,
                           text_plural(pauses.stops), abandoned, duration_text(pauses.total).text,
                           duration_text(pauses.longest).text);
}

static void print_summary_json(FILE *stream, const struct tuning_totals *totals, nanos duration)
{
    const struct pauses *pauses = &totals->pauses;
    g_autoptr(json_t) line = json_pack(
        "{s{so sI sI sI sI sI sI si si so so so so}}", "summary", "duration_seconds",
        json_seconds(duration), "off", totals->done[ACTION_OFF], "on", totals->done[ACTION_ON],
        "promoted", totals->done[ACTION_PROMOTE], "recompiled", totals->recompiled, "refused",
        totals->refused, "restored", totals->restored, "stops", pauses->stops, "abandoned_stops",
        pauses->abandoned, "pause_seconds", json_seconds(pauses->total), "longest_pause_seconds",
        json_seconds(pauses->longest), "overhead_before", json_rounded(totals->overhead_before, 4),
        "overhead_after", json_rounded(totals->overhead_after, 4));
    json_print_line(stream, line);
}

static void print_overhead(FILE *stream, const struct tuning_totals *totals, bool changed)
{
    if (isnan(totals->overhead_after))
        fputs("Counters:  no sample was taken; the JVM was idle\n", stream);
    else if (changed && !isnan(totals->overhead_before))
        fprintf(stream, "Counters:  %s of CPU time before, %s after\n",
                share_text(totals->overhead_before).text, share_text(totals->overhead_after).text);
    else
        fprintf(stream, "Counters:  %s of CPU time\n", share_text(totals->overhead_after).text);
}

void tuning_print_summary(FILE *stream, const struct tuning_totals *totals, nanos duration,
                          const struct coordinator_options *options, bool json)
{
    if (json) {
        print_summary_json(stream, totals, duration);
        return;
    }
    bool dry_run = options->patcher.dry_run;
    g_autofree char *pauses = pauses_describe(totals->pauses);
    fprintf(stream, "\nWatched %s bodies with counters for %s%s.\n",
            count_text(totals->bodies).text, duration_text(duration).text,
            dry_run ? "; a dry run, so nothing was changed" : "");
    fprintf(stream, "Decisions: %s off, %s on, %s promoted (%s recompiled), %s refused\n",
            count_text(totals->done[ACTION_OFF]).text, count_text(totals->done[ACTION_ON]).text,
            count_text(totals->done[ACTION_PROMOTE]).text, count_text(totals->recompiled).text,
            count_text(totals->refused).text);
    fprintf(stream, "Pauses:    %s\n", pauses);
    print_overhead(stream, totals, totals->pauses.stops > totals->pauses.abandoned);
    if (options->keep && !dry_run)
        fprintf(stream, "Left off:  %s; `jitctl restore` undoes that\n",
                count_text(totals->bodies_off).text);
    else if (!dry_run)
        fprintf(stream, "Restored:  %s\n", count_text(totals->restored).text);
}
