// SPDX-License-Identifier: MIT
/*
 * ## trace
 *
 * One line for each call. The histogram then goes to standard error.
 *
 * - `method`, `tier`: the method, and the tier of the body that ran.
 * - `thread`, `tid`, `java_thread_id`: a virtual thread has its last carrier's `tid`. The id is 0
 *   for a thread that ended before it was read.
 * - `start`: seconds since the epoch. The text has local time.
 * - `start_error_seconds`: how far the start and the duration may be out, either way. It is 0 but
 *   for a busy method.
 * - `duration_seconds`, `on_cpu_seconds`, `off_cpu_seconds`: the last is all the time for which the
 *   thread was switched out.
 * - `runnable_seconds`, `waits`: the wait for a CPU, and the other waits by place. Each has
 *   `state`, `seconds`, `count` and `stack`. On a virtual thread, these and the two before are
 *   `null`.
 * - `threw`: whether it ended in an exception.
 * - `stack`, `stack_state`: names; `whole`, `cut` or `failed`.
 *
 * `--summary` adds a line with the one key `summary`:
 *
 * - `method`, `timed`, `slow`, `lost` (slow but not listed), `untimed`.
 * - `elapsed_seconds`, `watched_seconds`, `slow_only_seconds` (a part of that),
 *   `backed_off_seconds`, `interpreted_seconds`.
 * - `not_compiled_because`, `inlined_into`.
 * - `latency_seconds`: the percentiles and `max`.
 * - `histogram`: `from_seconds`, `to_seconds`, `calls`.
 */
#include "report/calls.h"

#include <time.h>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "formats/formats.h"
#include "profile/code_owner.h"

enum {
    CALLERS_SHOWN = 3,
    WAIT_SHARE = 10, /* a wait is printed if it took one part in so many of the call */
    BAR_WIDTH = 40,
    ROW_BUCKETS = 1 << TRACE_STEP_BITS, /* so that each row of the histogram doubles */
    ROWS = TRACE_BUCKETS / ROW_BUCKETS,
};

static const struct {
    const char *name;
    double share;
} percentiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}};

G_GNUC_PRINTF(2, 3)
static void print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    fprintf(stream, "%s\n", printable);
}

/* In local time, as an application's log has it. */
static void append_instant(GString *line, nanos instant)
{
    nanos epoch = clock_to_epoch(instant);
    time_t seconds = epoch / SECOND;
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    g_string_append_printf(line, "%02d:%02d:%02d.%06ld", parts.tm_hour, parts.tm_min, parts.tm_sec,
                           epoch % SECOND / MICROSECOND);
}

static void append_frame(GString *line, const struct frame *frame)
{
    g_string_append(line, frame->name);
    if (frame->line)
        g_string_append_printf(line, ":%u", frame->line);
}

static void print_stack(FILE *stream, const struct sample *sample)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 1; i < sample->depth; i++) {
        g_string_truncate(line, 0);
        append_frame(line, sample->frames[i]);
        print_line(stream, "    at %s", line->str);
    }
    if (sample->failed || sample->cut)
        print_line(stream, "    %s", sample->failed ? "[failed]" : "[cut]");
}

static void print_waits(FILE *stream, const struct slow_call *call)
{
    nanos least = MAX(call->sample.value / WAIT_SHARE, 1);
    for (guint i = 0; call->waits && i < call->waits->aggregates->len; i++) {
        const struct aggregate *wait = call->waits->aggregates->pdata[i];
        if (wait->value < least)
            break;
        g_autofree char *place = stack_place(wait->stack, true);
        print_line(stream, "%25s  %s at %s", duration_text(wait->value).text,
                   wait->state == JAVA_UNKNOWN ? "waited" : java_state_name(wait->state), place);
    }
    if (call->runnable >= least)
        print_line(stream, "%25s  waited for a CPU", duration_text(call->runnable).text);
}

void call_print(FILE *stream, const struct slow_call *call, bool whole_stack)
{
    const struct sample *sample = &call->sample;
    g_autoptr(GString) line = g_string_new(NULL);
    append_instant(line, sample->time);
    g_string_append_printf(line, " %9s", duration_text(sample->value).text);
    if (call->start_error)
        g_string_append_printf(line, " +/- %s", duration_text(call->start_error).text);
    if (call->off_cpu >= 0)
        g_string_append_printf(line, " (%s on CPU, %s off)",
                               duration_text(sample->value - call->off_cpu).text,
                               duration_text(call->off_cpu).text);
    g_string_append_printf(line, "%s  [%s]  %s", call->threw ? " threw" : "", sample->thread_name,
                           sample->frames[0]->name);
    for (size_t i = 1; !whole_stack && i < MIN(sample->depth, CALLERS_SHOWN + 1); i++) {
        g_string_append(line, " < ");
        append_frame(line, sample->frames[i]);
    }
    print_line(stream, "%s", line->str);
    if (whole_stack)
        print_stack(stream, sample);
    print_waits(stream, call);
    fflush(stream);
}

static const char *stack_state(const struct sample *sample)
{
    if (sample->failed)
        return "failed";
    return sample->cut ? "cut" : "whole";
}

static json_t *waits_json(const struct profile *waits)
{
    json_t *list = json_array();
    for (guint i = 0; waits && i < waits->aggregates->len; i++) {
        const struct aggregate *wait = waits->aggregates->pdata[i];
        json_array_append_new(
            list, json_pack("{ss so sI so}", "state", java_state_name(wait->state), "seconds",
                            json_seconds(wait->value), "count", (json_int_t)wait->count, "stack",
                            stack_names_json(wait->stack)));
    }
    return list;
}

void call_print_json(FILE *stream, const struct slow_call *call)
{
    const struct sample *sample = &call->sample;
    json_t *stack = json_array();
    for (size_t i = sample->depth; i-- > 0;)
        json_array_append_new(stack, json_text(sample->frames[i]->name));

    bool split = call->off_cpu >= 0;
    g_autoptr(json_t) object = json_pack(
        "{so so so so so so sb si sI si ss so}", "method", json_text(sample->frames[0]->name),
        "thread", json_text(sample->thread_name), "start", json_instant(sample->time),
        "duration_seconds", json_seconds(sample->value), "on_cpu_seconds",
        split ? json_seconds(sample->value - call->off_cpu) : json_null(), "off_cpu_seconds",
        split ? json_seconds(call->off_cpu) : json_null(), "threw", call->threw, "tid", sample->tid,
        "java_thread_id", (json_int_t)sample->java_thread_id, "tier", sample->frames[0]->tier,
        "stack_state", stack_state(sample), "stack", stack);
    json_object_set_new(object, "start_error_seconds", json_seconds(call->start_error));
    json_object_set_new(object, "runnable_seconds",
                        split ? json_seconds(call->runnable) : json_null());
    json_object_set_new(object, "waits", split ? waits_json(call->waits) : json_null());
    json_print_line(stream, object);
}

static uint64_t row_calls(const struct trace_counts *counts, uint32_t row)
{
    uint64_t calls = 0;
    for (uint32_t i = 0; i < ROW_BUCKETS; i++)
        calls += counts->buckets[row * ROW_BUCKETS + i];
    return calls;
}

static nanos row_start(uint32_t row)
{
    return (nanos)trace_bucket_start(row * ROW_BUCKETS);
}

static void print_histogram(FILE *stream, const struct trace_counts *counts)
{
    uint32_t first = ROWS, last = 0;
    uint64_t most = 1;
    for (uint32_t row = 0; row < ROWS; row++) {
        if (row_calls(counts, row) > 0) {
            first = MIN(first, row);
            last = row;
            most = MAX(most, row_calls(counts, row));
        }
    }
    g_autoptr(Table) table = table_new(">FROM", ">TO", ">CALLS", "");
    for (uint32_t row = first; row <= last; row++) {
        uint64_t calls = row_calls(counts, row);
        g_autofree char *bar = g_strnfill((calls * BAR_WIDTH + most - 1) / most, '#');
        table_cell(table, "%s", duration_text(row_start(row)).text);
        table_cell(table, "%s", duration_text(row_start(row + 1)).text);
        table_cell(table, "%s", count_text(calls).text);
        table_cell(table, "%s", bar);
    }
    fputc('\n', stream);
    table_print(table, stream, 2);

    fprintf(stream, "\n  mean %s", duration_text((nanos)(counts->total / counts->timed)).text);
    for (size_t i = 0; i < G_N_ELEMENTS(percentiles); i++)
        fprintf(stream, "  %s %s", percentiles[i].name,
                duration_text(trace_percentile(counts, percentiles[i].share)).text);
    fprintf(stream, "  max %s\n\n", duration_text((nanos)counts->longest).text);
}

static double share_of(nanos part, const struct trace_totals *totals)
{
    return (double)part / (double)MAX(totals->elapsed, 1);
}

static void print_coverage(FILE *stream, const struct trace_totals *totals)
{
    const struct {
        const char *state;
        nanos time;
    } gaps[] = {
        {"backed off", totals->backed_off},
        {"interpreted", totals->interpreted},
        {"in a body with no exit that jitctl recognises", totals->without_exit},
        {"changing body", totals->elapsed - totals->watched - totals->backed_off -
                              totals->interpreted - totals->without_exit},
    };
    fprintf(stream, "Watched %s of %s", share_text(share_of(totals->watched, totals)).text,
            duration_text(totals->elapsed).text);
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        if (gaps[i].time > 0)
            fprintf(stream, "; %s for %s", gaps[i].state,
                    share_text(share_of(gaps[i].time, totals)).text);
    fputs(".\n", stream);
}

static void print_unseen(FILE *stream, const struct trace_totals *totals)
{
    const GPtrArray *inliners = totals->method->inliners;
    if (totals->untimed > 0)
        fprintf(stream, "%s call%s could not be timed, and may have been slow.\n",
                count_text(totals->untimed).text, text_plural(totals->untimed));
    if (totals->counts.lost > 0)
        fprintf(stream, "%s slow call%s came too fast to be listed; raise --latency.\n",
                count_text(totals->counts.lost).text, text_plural(totals->counts.lost));
    if (inliners->len > 0) {
        g_autofree char *names = names_text((char *const *)inliners->pdata, inliners->len);
        print_line(stream, "Not seen: the calls inlined into %s.", names);
    } else if (totals->counts.entered == 0 && totals->watched > 0) {
        fputs("No call entered its body. A short method may be inlined without any record of "
              "it; if so, trace its caller.\n",
              stream);
    }
}

void calls_print_totals(FILE *stream, const struct trace_totals *totals)
{
    const struct trace_counts *counts = &totals->counts;
    fputc('\n', stream);
    if (counts->timed == 0 && totals->with_gaps == 0) {
        print_line(stream, "%s: no call was timed, so whether any was slow is unknown.",
                   totals->method->name);
    } else if (counts->timed > 0) {
        print_line(stream, "%s: %s call%s timed, of which %s took %s or longer.",
                   totals->method->name, count_text(counts->timed).text, text_plural(counts->timed),
                   count_text(counts->slow - counts->slow_from_gaps).text,
                   duration_text(totals->threshold).text);
        print_histogram(stream, counts);
    }
    if (totals->with_gaps > 0)
        fprintf(stream,
                "For %s of the time only slow calls were timed, and %s more took %s or longer.\n",
                share_text(share_of(totals->with_gaps, totals)).text,
                count_text(counts->slow_from_gaps).text, duration_text(totals->threshold).text);
    print_coverage(stream, totals);
    print_unseen(stream, totals);
}

static json_t *histogram_json(const struct trace_counts *counts)
{
    json_t *rows = json_array();
    for (uint32_t row = 0; row < ROWS; row++)
        if (row_calls(counts, row) > 0)
            json_array_append_new(rows, json_pack("{so so sI}", "from_seconds",
                                                  json_seconds(row_start(row)), "to_seconds",
                                                  json_seconds(row_start(row + 1)), "calls",
                                                  (json_int_t)row_calls(counts, row)));
    return rows;
}

void calls_print_totals_json(FILE *stream, const struct trace_totals *totals)
{
    const struct trace_counts *counts = &totals->counts;
    json_t *inliners = json_array(), *latencies = json_object();
    for (guint i = 0; i < totals->method->inliners->len; i++)
        json_array_append_new(inliners, json_text(totals->method->inliners->pdata[i]));
    for (size_t i = 0; counts->timed > 0 && i < G_N_ELEMENTS(percentiles); i++)
        json_object_set_new(latencies, percentiles[i].name,
                            json_seconds(trace_percentile(counts, percentiles[i].share)));
    if (counts->timed > 0)
        json_object_set_new(latencies, "max", json_seconds((nanos)counts->longest));

    g_autoptr(json_t) object = json_pack(
        "{s{so sI sI sI sI so so so so so so so so}}", "summary", "method",
        json_text(totals->method->name), "timed", (json_int_t)counts->timed, "slow",
        (json_int_t)counts->slow, "lost", (json_int_t)counts->lost, "untimed",
        (json_int_t)totals->untimed, "elapsed_seconds", json_seconds(totals->elapsed),
        "watched_seconds", json_seconds(totals->watched), "backed_off_seconds",
        json_seconds(totals->backed_off), "interpreted_seconds", json_seconds(totals->interpreted),
        "not_compiled_because",
        json_text(*totals->obstacle.reason ? totals->obstacle.reason : NULL), "inlined_into",
        inliners, "latency_seconds", latencies, "histogram", histogram_json(counts));
    json_object_set_new(json_object_get(object, "summary"), "slow_only_seconds",
                        json_seconds(totals->with_gaps));
    json_print_line(stream, object);
}
