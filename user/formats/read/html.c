// SPDX-License-Identifier: MIT
/* The data in one of jitctl's flame graphs, which assets/flame_data.js describes. */
#include <string.h>

#include "formats/read/counts_line.h"
#include "formats/read/reader.h"
#include "formats/read/scanner.h"
#include "formats/tree.h"

#define DATA_TAG "<script type=\"application/json\">"
#define COUNTS_TAG "<section class=\"flame\">"
#define MAX_AMOUNT (INT64_C(1) << 50)

enum {
    NODE_SIZE = 3,
    LEAF_SIZE = 4,
    VERSION_1_THREAD = STYLE_MARK + 1
};

struct page {
    struct reader *reader;
    json_t *members;
    const json_t *overview, *names;
    GArray *nodes, *leaves, *categories;
    int64_t version, scale;
    GHashTable *frames; /* by name and style */
    GArray *chain;      /* the nodes from a leaf up */
};

static int64_t at(const GArray *integers, size_t index)
{
    return g_array_index(integers, int64_t, index);
}

static bool read_member(struct scanner *scanner, const char *key, void *context, GError **error)
{
    struct page *page = context;
    if (g_str_equal(key, "before"))
        return fail(error, "it is a page of `jitctl diff`; give the two profiles themselves");
    if (g_str_equal(key, "nodes") || g_str_equal(key, "leaves"))
        return scan_integers(scanner, *key == 'n' ? page->nodes : page->leaves, error);
    if (g_str_equal(key, "categories"))
        return scan_integers(scanner, page->categories, error);
    return scan_member(scanner, page->members, key, error) &&
           reader_check_version(member_integer(page->members, "version"), error);
}

static const struct frame *frame_of(struct page *page, size_t name, enum style style)
{
    void *key = GSIZE_TO_POINTER(name * STYLE_COUNT + style);
    const struct frame *frame = g_hash_table_lookup(page->frames, key);
    if (!frame) {
        struct frame model = style_model(style);
        model.name = json_string_value(json_array_get(page->names, name));
        model.lacks_bci = true;
        frame = reader_frame(page->reader, model);
        g_hash_table_insert(page->frames, key, (void *)frame);
    }
    return frame;
}

/* Node 0 is the root of all, and is not in the array. */
static bool find_chain(struct page *page, int64_t node)
{
    g_array_set_size(page->chain, 0);
    while (node > 0 && node <= page->nodes->len / NODE_SIZE && page->chain->len <= MAX_FRAMES) {
        int64_t first = (node - 1) * NODE_SIZE, back = at(page->nodes, (size_t)first);
        g_array_append_val(page->chain, first);
        node = back > 0 ? node - back : -1;
    }
    return node == 0;
}

/* A stack's first label is its state or its class. Any next one is followed by the lock's owner. */
static bool follow_chain(struct page *page, struct sample *sample)
{
    GPtrArray *frames = page->reader->path;
    size_t labels = 0;
    for (guint i = page->chain->len; i-- > 0;) {
        size_t first = (size_t)at(page->chain, i), name = (size_t)at(page->nodes, first + 1);
        int64_t style = at(page->nodes, first + 2);
        const char *text = json_string_value(json_array_get(page->names, name));
        if (!text || style >= STYLE_COUNT)
            return false;
        if (style == (page->version < 2 ? VERSION_1_THREAD : STYLE_THREAD))
            sample->thread_name = text;
        else if (style != STYLE_LABEL)
            g_ptr_array_add(frames, (void *)frame_of(page, name, (enum style)style));
        else if (labels++ > 0)
            frames = page->reader->owner;
        else if (measures[page->reader->profile->measure].has_states)
            sample->state = state_named(text);
        else
            sample->class_name = g_str_has_prefix(text, "unknown ") ? NULL : text;
    }
    return true;
}

/* The samples in counter sites are added apart from the rest. Only their time is in the page. */
static bool add_leaf(struct page *page, size_t index, bool sites_unknown, GError **error)
{
    const int64_t *leaf = &g_array_index(page->leaves, int64_t, index * LEAF_SIZE);
    int64_t count = leaf[1], value = leaf[2], in_sites = leaf[3], counted = 0;
    if (MAX(count, value) > MAX_AMOUNT || in_sites > value || !find_chain(page, leaf[0]))
        return fail(error, "the data of its flame graph is damaged");
    if (in_sites > 0 && count > 0)
        counted = (int64_t)((double)count * (double)in_sites / (double)value + 0.5);
    if (counted == 0 || counted == count)
        in_sites = counted ? value : 0;

    for (int part = 0; part < 2; part++) {
        struct sample sample = {.value = (part ? in_sites : value - in_sites) * page->scale,
                                .in_counter_site = part,
                                .sites_unknown = sites_unknown && !part};
        if (sample.value == 0)
            continue;
        if (!follow_chain(page, &sample))
            return fail(error, "the data of its flame graph is damaged");
        sample.category = index < page->categories->len
                              ? (enum category)MIN(at(page->categories, index), CATEGORY_UNKNOWN)
                              : reader_category(page->reader);
        if (!reader_add(page->reader, sample, part ? counted : count - counted, error))
            return false;
    }
    return true;
}

static int64_t amount(const struct page *page, const json_t *amounts, size_t index)
{
    int64_t value = json_integer_value(json_array_get(amounts, index));
    return CLAMP(value, 0, MAX_AMOUNT / page->scale / 16) * page->scale;
}

static struct totals slice_of(const struct page *page, const json_t *amounts)
{
    struct totals slice = {0};
    bool by_state = json_is_true(json_object_get(page->overview, "byState"));
    nanos *parts = by_state ? slice.state_time : slice.category_time;
    size_t count = by_state ? JAVA_STATE_COUNT : CATEGORY_COUNT + (page->version >= 2);
    for (size_t i = 0; i < count; i++) {
        parts[i] = amount(page, amounts, i);
        slice.value += parts[i];
    }
    slice.counter_time = amount(page, amounts, count);
    slice.sites_unknown_time = json_is_null(json_array_get(amounts, count)) ? slice.value : 0;
    const struct totals *all = &page->reader->profile->totals;
    double share = MIN((double)slice.value / (double)MAX(all->value, 1), 1);
    slice.samples = (uint64_t)(MIN(share * (double)all->samples, (double)MAX_AMOUNT) + 0.5);
    return slice;
}

/* Version 1 has the length and the losses only in a sentence. */
static void read_sentence(struct reader *reader, const char *bytes, size_t size)
{
    const char *start = memmem(bytes, size, COUNTS_TAG, strlen(COUNTS_TAG)) ?: bytes;
    struct counts_line line;
    if (!counts_line_parse(start, size - (size_t)(start - bytes), reader->profile->measure, &line))
        return;
    reader_set_period(reader, 0, line.duration);
    reader_add_lost_samples(reader, line.lost);
}

static void read_overview(struct page *page)
{
    const json_t *overview = page->overview, *slices = json_object_get(overview, "slices");
    if (page->version >= 2)
        reader_set_period(page->reader, member_integer(overview, "startNanos"),
                          member_integer(overview, "nanos"));
    if (json_is_integer(json_object_get(overview, "lost")))
        reader_add_lost(page->reader, member_integer(overview, "lost"),
                        member_integer(overview, "lostValue"));
    double seconds = member_number(overview, "sliceSeconds");
    nanos length = (nanos)(CLAMP(seconds, 0, 1e7) * (double)SECOND);
    for (size_t i = 0; i < MIN(json_array_size(slices), MAX_SLICES); i++) {
        struct totals slice = slice_of(page, json_array_get(slices, i));
        reader_add_slice(page->reader, (nanos)i * length, &slice);
    }
}

static bool read_leaves(struct page *page, GError **error)
{
    page->overview = json_object_get(page->members, "overview");
    page->names = json_object_get(page->members, "names");
    page->version = member_integer(page->members, "version");
    if (!page->overview || !page->names || page->leaves->len % LEAF_SIZE)
        return fail(error, "the data of its flame graph is damaged");
    bool of_calls = g_strcmp0(member_text(page->overview, "unit"), "call") == 0;
    const char *measure = member_text(page->members, "measure") ?: of_calls ? "call" : "cpu";
    if (!reader_set_measure(page->reader, measure, error))
        return false;
    page->scale = measure_is_time(page->reader->profile->measure) ? MICROSECOND : 1;

    const json_t *times = json_object_get(page->overview, "times");
    bool sites_unknown = json_is_null(json_array_get(times, json_array_size(times) - 1));
    for (size_t i = 0; i < page->leaves->len / LEAF_SIZE; i++)
        if (!add_leaf(page, i, sites_unknown, error))
            return false;
    return true;
}

/* A page has a graph for each measure, whose data starts by naming it. */
static const char *find_data(struct reader *reader, const char *bytes, const char *end)
{
    const char *chosen = NULL;
    g_autoptr(GRegex) regex = g_regex_new("\"measure\":\"(\\w+)\"", G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < MEASURE_COUNT &&
                       (bytes = memmem(bytes, (size_t)(end - bytes), DATA_TAG, strlen(DATA_TAG)));
         i++) {
        bytes += strlen(DATA_TAG);
        g_autofree char *start = g_strndup(bytes, (size_t)MIN(end - bytes, 64));
        g_auto(GStrv) parts = g_regex_split(regex, start, 0);
        const char *measure = parts[0] ? parts[1] : NULL;
        reader_note_measure(reader, measure);
        if (!chosen || (measure && g_strcmp0(measure, reader->options->event) == 0))
            chosen = bytes;
    }
    return chosen;
}

bool html_read(struct reader *reader, const char *bytes, size_t size, GError **error)
{
    const char *data = find_data(reader, bytes, bytes + size);
    if (!data)
        return fail(error, "it is a page, but cut short or no flame graph of jitctl's; have the "
                           "tool that made it write JFR, pprof or collapsed stacks");
    g_autoptr(json_t) members = json_object();
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GArray) leaves = g_array_copy(nodes), categories = g_array_copy(nodes);
    g_autoptr(GArray) chain = g_array_copy(nodes);
    struct page page = {
        reader,           members,       .nodes = nodes, .leaves = leaves, .categories = categories,
        .frames = frames, .chain = chain};
    struct scanner scanner = {bytes, data, bytes + size};
    if (!scan_object(&scanner, read_member, &page, error))
        return false;
    if (!memmem(scanner.at, (size_t)(scanner.end - scanner.at), "</html>", strlen("</html>")))
        return fail(error, "it is cut short: the page has no end");
    if (!read_leaves(&page, error))
        return false;
    if (page.version < 2)
        read_sentence(reader, bytes, size);
    read_overview(&page);
    return true;
}
