// SPDX-License-Identifier: MIT
/* The data is described where it is read, in assets/flame.js. */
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

static const char script[] = {
#include "flame.js.inc"
};

static bool is_by_state(const struct profile *profile)
{
    return measures[profile->measure].has_states || measures[profile->measure].has_locks;
}

static json_t *times_json(const struct totals *totals, bool by_state)
{
    json_t *times = json_array();
    for (enum java_state i = 0; by_state && i < JAVA_STATE_COUNT; i++)
        json_array_append_new(times, json_integer(totals->state_time[i] / MICROSECOND));
    if (by_state)
        return times;
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        json_array_append_new(times, json_integer(totals->category_time[i] / MICROSECOND));
    json_array_append_new(times, totals_know_counters(totals)
                                     ? json_integer(totals->counter_time / MICROSECOND)
                                     : json_null());
    return times;
}

static void write_overview(FILE *stream, const struct profile *profile)
{
    json_t *slices = json_array();
    for (guint i = 0; i < profile->slices->len; i++)
        json_array_append_new(slices, times_json(&g_array_index(profile->slices, struct totals, i),
                                                 is_by_state(profile)));
    g_autoptr(json_t) overview =
        json_pack("{sb ss so so so}", "byState", is_by_state(profile), "unit",
                  measures[profile->measure].sample, "times",
                  times_json(&profile->totals, is_by_state(profile)), "sliceSeconds",
                  json_seconds(profile->slice_time), "slices", slices);
    g_autofree char *text = json_compact(overview);
    fprintf(stream, "\"overview\":%s,\n", text);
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
static void write_tree(FILE *stream, const GPtrArray *nodes)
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

    fputs("],\n\"leaves\":[", stream);
    const char *comma = "";
    for (guint i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        if (node->count == 0)
            continue;
        fprintf(stream, "%s%u,%" PRIu64 ",%" PRId64 ",%" PRId64, comma, i + 1, node->count,
                MAX(node->value / MICROSECOND, 1), node->counter_time / MICROSECOND);
        comma = ",";
    }
    g_autofree char *text = json_compact(names);
    fprintf(stream, "],\n\"names\":%s", text);
}

void flame_write(FILE *stream, const struct profile *profile)
{
    g_autofree char *counts = summary_counts(profile);
    page_printf(stream, "<section class=\"flame\">\n<p class=\"muted\">%s</p>\n", counts);
    if (profile->totals.idle_time > 0)
        page_printf(stream,
                    "<p class=\"muted\">Left out: %s in which threads waited for work. --idle "
                    "draws it.</p>\n",
                    duration_text(profile->totals.idle_time).text);
    fprintf(stream, "<style>\n%s</style>\n%s<script type=\"application/json\">{", style, markup);
    write_overview(stream, profile);
    g_autoptr(GPtrArray) nodes =
        tree_build(profile, (struct tree_shape){style_of, .states = true, .owners = true});
    write_tree(stream, nodes);
    fprintf(stream, "}</script>\n<script>\n%s</script>\n</section>\n", script);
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
