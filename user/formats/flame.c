// SPDX-License-Identifier: MIT
/*
 * The data is described where it is read, in assets/flame_data.js.
 *
 * ## Flame graph
 *
 * One file, which loads nothing else. The root is at the top. Colours are tiers, paler for inlined
 * frames. A method that ran in several tiers has a stripe for each. The strip above the graph shows
 * the tiers over time.
 *
 * - Arrow keys move, Enter zooms in, Backspace zooms out, and Home resets.
 * - `C` copies a frame's name, and Shift+`C` its stack.
 * - `/` searches, ignoring case. Enter or `N` goes to the next match, with Shift to the previous.
 *   Escape clears.
 * - Text that no name holds is tried as a regular expression. Text in double quotes must be a whole
 *   name.
 * - For `wall`, a stack ends in its state, as in `[parked]`. For `alloc`, it ends in `[CLASS]`. For
 *   `lock`, it ends in `[CLASS]`, `[held by]` and the owner's stack.
 */
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/page.h"
#include "formats/tree.h"

static const char markup[] = {
#include "flame.html.inc"
};

static const char style[] = {
#include "flame.css.inc"
};

// clang-format off
static const char *const scripts[] = {
    (const char[]){
#include "flame_data.js.inc"
    },
    (const char[]){
#include "flame_boxes.js.inc"
    },
    (const char[]){
#include "flame_address.js.inc"
    },
    (const char[]){
#include "flame_search.js.inc"
    },
    (const char[]){
#include "flame_table.js.inc"
    },
    (const char[]){
#include "flame_draw.js.inc"
    },
    (const char[]){
#include "flame.js.inc"
    },
};
// clang-format on

static bool is_by_state(const struct profile *profile)
{
    return measures[profile->measure].has_states || measures[profile->measure].has_locks;
}

/* JavaScript's numbers would not hold the nanoseconds of a long profile. */
static int64_t scale_of(const struct profile *profile)
{
    return measure_is_time(profile->measure) ? MICROSECOND : 1;
}

static json_t *times_json(const struct totals *totals, const struct profile *profile)
{
    json_t *times = json_array();
    int64_t scale = scale_of(profile);
    for (enum java_state i = 0; is_by_state(profile) && i < JAVA_STATE_COUNT; i++)
        json_array_append_new(times, json_integer(totals->state_time[i] / scale));
    if (is_by_state(profile))
        return times;
    for (enum category i = 0; i <= CATEGORY_UNKNOWN; i++)
        json_array_append_new(times, json_integer(totals->category_time[i] / scale));
    json_array_append_new(times, totals_know_counters(totals)
                                     ? json_integer(totals->counter_time / scale)
                                     : json_null());
    return times;
}

static void write_overview(FILE *stream, const struct profile *profile)
{
    const struct measure_spec *measure = &measures[profile->measure];
    const struct totals *totals = &profile->totals;
    json_t *slices = json_array();
    for (guint i = 0; i < profile->slices->len; i++)
        json_array_append_new(
            slices, times_json(&g_array_index(profile->slices, struct totals, i), profile));
    g_autoptr(json_t) overview =
        json_pack("{sb ss ss ss so so so sI sI so sI}", "byState", is_by_state(profile), "unit",
                  measure->sample, "valueUnit", measure->unit, "whole",
                  measure_is_time(profile->measure) ? "sampled time" : measure->unit, "times",
                  times_json(totals, profile), "sliceSeconds", json_seconds(profile->slice_time),
                  "slices", slices, "startNanos",
                  (json_int_t)(profile->lacks_start ? 0 : clock_to_epoch(profile->start)), "nanos",
                  (json_int_t)(profile->end - profile->start), "lost",
                  profile->lacks_losses ? json_null() : json_integer((json_int_t)totals->lost),
                  "lostValue", (json_int_t)totals->lost_value);
    g_autofree char *text = json_compact(overview);
    fprintf(stream, "\"version\":%d,\"measure\":\"%s\",\n\"overview\":%s,\n", FORMAT_VERSION,
            measure->name, text);
}

static size_t name_index(GHashTable *indexes, json_t *names, const char *name)
{
    void *index;
    if (g_hash_table_lookup_extended(indexes, name, NULL, &index))
        return GPOINTER_TO_SIZE(index);
    g_hash_table_insert(indexes, (void *)name, GSIZE_TO_POINTER(json_array_size(names)));
    g_autofree char *printable = text_printable(name);
    json_array_append_new(names, json_text(printable));
    return json_array_size(names) - 1;
}

/* The numbers are printed directly: as Jansson values, millions of them would not fit in memory. */
static void write_nodes(FILE *stream, const GPtrArray *nodes)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) names = json_array();

    fputs("\"nodes\":[", stream);
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        fprintf(stream, "%s%u,%zu,%u", i > 0 ? "," : "",
                node->parent ? i - node->parent->index : i + 1,
                name_index(indexes, names, node->name), node->style);
    }
    g_autofree char *text = json_compact(names);
    fprintf(stream, "],\n\"names\":%s", text);
}

static void write_leaves(FILE *stream, const GPtrArray *nodes, const struct profile *profile,
                         bool before)
{
    int64_t scale = scale_of(profile);
    fprintf(stream, ",\n\"%s\":[", before ? "before" : "leaves");
    const char *comma = "";
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        uint64_t count = before ? node->count_before : node->count;
        int64_t value = (before ? node->value_before : node->value) / scale;
        if (count == 0)
            continue;
        fprintf(stream, "%s%u,%" PRIu64 ",%" PRId64 ",%" PRId64, comma, i + 1, count, MAX(value, 1),
                before ? 0 : node->counter_time / scale);
        comma = ",";
    }
    fputc(']', stream);
}

/* One for each leaf. Only `report` reads them. */
static void write_categories(FILE *stream, const GPtrArray *nodes)
{
    fputs(",\n\"categories\":[", stream);
    const char *comma = "";
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        if (node->count == 0)
            continue;
        fprintf(stream, "%s%u", comma, node->category);
        comma = ",";
    }
    fputc(']', stream);
}

static void write_counts(FILE *stream, const char *label, const struct profile *profile)
{
    g_autofree char *counts = summary_counts(profile);
    page_printf(stream, "<p class=\"muted\">%s%s</p>\n", label, counts);
    if (profile->totals.idle_time > 0)
        page_printf(stream,
                    "<p class=\"muted\">Left out: %s in which threads waited for work. --idle "
                    "draws it.</p>\n",
                    duration_text(profile->totals.idle_time).text);
}

static void write_graph(FILE *stream, const struct profile *before, const struct profile *after,
                        struct tree_shape shape)
{
    fputs("<section class=\"flame\">\n", stream);
    if (before)
        write_counts(stream, "Before: ", before);
    write_counts(stream, before ? "After: " : "", after);
    fprintf(stream, "<style>\n%s</style>\n%s<script type=\"application/json\">{", style, markup);
    write_overview(stream, after);
    g_autoptr(GPtrArray) nodes = tree_build_pair(before, after, shape);
    write_nodes(stream, nodes);
    write_leaves(stream, nodes, after, false);
    if (before)
        write_leaves(stream, nodes, before, true);
    else
        write_categories(stream, nodes);
    fputs("}</script>\n<script>\n(() => {\n\"use strict\";\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        fprintf(stream, "%s\n", scripts[i]);
    fputs("})();\n</script>\n</section>\n", stream);
}

void flame_write(FILE *stream, const struct profile *profile)
{
    write_graph(stream, NULL, profile,
                (struct tree_shape){style_of, .states = true, .owners = true});
}

/* Two runs differ in their tiers, and two tools in what they can tell of a frame. */
static enum style compared_style(const struct frame *frame)
{
    return frame->kind == FRAME_MARK ? STYLE_MARK : STYLE_NATIVE;
}

void flame_diff_write(FILE *stream, const struct profile *before, const struct profile *after)
{
    bool alike = before->measure == after->measure;
    write_graph(stream, before, after, (struct tree_shape){compared_style, .states = alike});
}

void html_write(FILE *stream, const struct profile *profile, const struct format_options *options)
{
    page_begin(stream, options->subject ?: "Profile");
    const struct profile *each;
    for (size_t i = 0; (each = format_profile(profile, options, i)); i++) {
        if (format_profile(profile, options, 1))
            page_printf(stream, "<h2>%s</h2>\n", measures[each->measure].name);
        flame_write(stream, each);
    }
    page_end(stream);
}
