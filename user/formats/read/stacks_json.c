// SPDX-License-Identifier: MIT
/* The JSON of `record`, also after jq has indented it or sorted its keys. */
#include "formats/read/reader.h"
#include "formats/read/scanner.h"

/* A slice's numbers are only shown. This keeps their sums from overflowing. */
#define MAX_IN_SLICE (INT64_C(1) << 50)

struct parser {
    struct reader *reader;
    json_t *head;
    bool has_stacks;
};

static const struct frame *frame_of(struct reader *reader, const json_t *object)
{
    static const struct {
        const char *name;
        enum frame_kind kind;
        uint8_t tier;
    } kinds[] = {
        {"compiled", FRAME_JAVA, FRAME_TIER_COMPILED},
        {"inlined", FRAME_JAVA, FRAME_TIER_COMPILED},
        {"interpreted", FRAME_JAVA, 0},
        {"java", FRAME_JAVA, FRAME_TIER_UNKNOWN},
        {"stub", FRAME_STUB, 0},
        {"native", FRAME_NATIVE, 0},
        {"kernel", FRAME_KERNEL, 0},
        {"mark", FRAME_MARK, 0},
    };
    const char *name = member_text(object, "name"), *kind = member_text(object, "kind");
    int64_t tier = member_integer(object, "tier");
    for (size_t i = 0; name && kind && i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kind, kinds[i].name))
            return reader_frame(
                reader,
                (struct frame){
                    .name = name,
                    .kind = kinds[i].kind,
                    .tier = tier > 0 && tier <= CATEGORY_TIER4 ? (uint8_t)tier : kinds[i].tier,
                    .inlined = g_str_equal(kind, "inlined"),
                    .line = (uint32_t)member_integer(object, "line"),
                    .lacks_bci = !json_is_number(json_object_get(object, "bci")),
                    .bci = (uint32_t)member_integer(object, "bci"),
                });
    return NULL;
}

static bool push_frames(struct reader *reader, const json_t *stack)
{
    const json_t *frames = json_object_get(stack, "frames"),
                 *owner = json_object_get(stack, "owner");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *object = json_array_get(frames, i);
        if (g_strcmp0(member_text(object, "kind"), "thread") == 0)
            continue;
        const struct frame *frame = frame_of(reader, object);
        if (!frame)
            return false;
        g_ptr_array_add(reader->path, (void *)frame);
    }
    for (size_t i = 0; i < json_array_size(owner); i++) {
        struct frame model = {.name = json_string_value(json_array_get(owner, i)),
                              .tier = FRAME_TIER_UNKNOWN};
        if (!model.name)
            return false;
        g_ptr_array_add(reader->owner, (void *)reader_guess_frame(reader, model, false));
    }
    return json_is_array(frames);
}

/* Version 1 knew only CPU time. */
static double value_of(const json_t *object)
{
    return member_number(object, json_object_get(object, "value") ? "value" : "cpu_seconds");
}

static bool add_stack(struct scanner *scanner, G_GNUC_UNUSED const char *key, void *context,
                      GError **error)
{
    struct reader *reader = context;
    g_autoptr(json_t) stack = scan_value(scanner, error);
    if (!stack)
        return false;
    if (!json_is_number(json_object_get(stack, "count")) || !push_frames(reader, stack))
        return fail(error, "the stack before byte %td is not as `jitctl record` writes them",
                    scanner->at - scanner->start);
    const json_t *in_site = json_object_get(stack, "in_counter_site");
    struct sample sample = {
        .value = reader_value(reader, value_of(stack)),
        .pid = (pid_t)member_integer(stack, "pid"),
        .thread_name = member_text(stack, "thread"),
        .category = category_named(member_text(stack, "tier")),
        .in_counter_site = json_is_true(in_site),
        .sites_unknown = !json_is_boolean(in_site),
        .state = state_named(member_text(stack, "state")),
        .idle = json_is_true(json_object_get(stack, "idle")),
        .class_name = member_text(stack, "class"),
    };
    return reader_add(reader, sample, member_integer(stack, "count"), error);
}

static bool read_member(struct scanner *scanner, const char *key, void *context, GError **error)
{
    struct parser *parser = context;
    if (g_str_equal(key, "stacks")) {
        parser->has_stacks = true;
        const json_t *measure = json_object_get(parser->head, "measure");
        return reader_set_measure(parser->reader, measure ? member_text(measure, "name") : "cpu",
                                  error) &&
               scan_array(scanner, add_stack, parser->reader, error);
    }
    if (g_str_equal(key, "measure") && parser->has_stacks)
        return fail(error, "its \"measure\" must come before its \"stacks\"");
    return scan_member(scanner, parser->head, key, error) &&
           reader_check_version(member_integer(parser->head, "format_version"), error);
}

static int64_t amount(const struct reader *reader, double number)
{
    int64_t value = reader_value(reader, number);
    return CLAMP(value, 0, MAX_IN_SLICE);
}

static uint64_t count_in(const json_t *object, const char *key)
{
    int64_t count = member_integer(object, key);
    return (uint64_t)CLAMP(count, 0, MAX_IN_SLICE);
}

static struct totals slice_of(const struct reader *reader, const json_t *object)
{
    struct totals slice = {
        .samples = count_in(object, "samples"),
        .failed = count_in(object, "failed"),
        .cut = count_in(object, "cut"),
        .lost = count_in(object, "lost"),
        .value = amount(reader, value_of(object)),
        .lost_value = amount(reader, member_number(object, "lost_seconds")),
        .counter_time = amount(reader, member_number(object, "counter_seconds")),
        .idle_time = amount(reader, member_number(object, "idle_seconds")),
    };
    if (!json_is_number(json_object_get(object, "counter_seconds")))
        slice.sites_unknown_time = slice.value;
    const json_t *tiers = json_object_get(object, "seconds_by_tier");
    for (enum category i = 0; i <= CATEGORY_UNKNOWN; i++)
        slice.category_time[i] = amount(reader, member_number(tiers, category_name(i)));
    const json_t *states = json_object_get(object, "seconds_by_state");
    for (enum java_state i = 0; i < JAVA_STATE_COUNT; i++)
        slice.state_time[i] = amount(reader, member_number(states, java_state_name(i)));
    if (!tiers)
        slice.category_time[CATEGORY_UNKNOWN] = slice.value;
    if (!states)
        slice.state_time[JAVA_UNKNOWN] = slice.value;
    return slice;
}

static nanos nanos_of(double seconds)
{
    return seconds > 0 && seconds < 9e9 ? (nanos)(seconds * (double)SECOND) : 0;
}

static void read_head(struct reader *reader, const json_t *head)
{
    double start = member_number(head, "start");
    reader_set_period(reader, nanos_of(start), nanos_of(member_number(head, "duration_seconds")));
    if (json_is_number(json_object_get(head, "lost")))
        reader_add_lost(reader, member_integer(head, "lost"),
                        reader_value(reader, member_number(head, "lost_seconds")));
    const json_t *timeline = json_object_get(head, "timeline");
    const double rounding = 0.001;
    for (size_t i = 0; start > 0 && i < MIN(json_array_size(timeline), MAX_SLICES); i++) {
        const json_t *object = json_array_get(timeline, i);
        struct totals slice = slice_of(reader, object);
        reader_add_slice(reader, nanos_of(member_number(object, "start") - start + rounding),
                         &slice);
    }
}

bool stacks_json_read(struct reader *reader, const char *bytes, size_t size, GError **error)
{
    g_autoptr(json_t) head = json_object();
    struct parser parser = {reader, head, false};
    struct scanner scanner = {bytes, bytes, bytes + size};
    if (!scan_object(&scanner, read_member, &parser, error))
        return false;
    if (!parser.has_stacks)
        return fail(error, "it is JSON, but not that of `jitctl record`: it has no \"stacks\"");
    if (scan_char(&scanner, '\0') || scanner.at < scanner.end)
        return fail(error, "more follows its JSON, at byte %td; give each profile as a file",
                    scanner.at - bytes);
    read_head(reader, head);
    return true;
}
