// SPDX-License-Identifier: MIT
/*
 * A profile as JSON. It is written a stack at a time, since the whole can be very large.
 *
 * ## record and report
 *
 * - `format_version`: see [Profiles](formats.md#profiles).
 * - `measure`, `value`: the measure's `name` and `unit`, and the total in that unit.
 * - `samples`, `failed`, `cut`, `lost`: counts. The first includes the failed and the cut.
 * - `start`, `duration_seconds`: when, in seconds since the epoch, and how long.
 * - `cpu_seconds`, `seconds_by_tier`, `counter_seconds`, `lost_seconds`: CPU time.
 * - `seconds_by_state`, `idle_seconds`: for `wall`.
 * - `timeline`: up to 120 periods, each with `start`, the counts and the CPU times.
 * - `stacks`: each with `pid`, `count`, `value`, `cpu_seconds`, `tier`, `in_counter_site` and
 *   `frames`. `--threads` adds `thread`, `wall` adds `state` and `idle`, `alloc` adds `class`, and
 *   `lock` adds `class` and `owner`, a list of names.
 * - `frames`: each with `name`, `kind`, `tier`, `line` and `bci`. An inlined frame has the tier of
 *   the body that holds it.
 * - `kind`: `interpreted`, `compiled`, `inlined`, `java` (from a file that does not tell which),
 *   `stub`, `native`, `kernel`, `thread` or `mark`. A mark is a [frame](formats.md#frames) that is
 *   no code.
 */
#include <string.h>

#include "base/json.h"
#include "formats/formats.h"

static json_t *integer_if(bool known, json_int_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *value_json(enum measure measure, int64_t value)
{
    return measure_is_time(measure) ? json_seconds(value) : json_integer(value);
}

static void add_tiers(json_t *object, const struct totals *totals)
{
    json_t *by_tier = json_object();
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        json_object_set_new(by_tier, category_name(i), json_seconds(totals->category_time[i]));
    if (totals->category_time[CATEGORY_UNKNOWN] > 0)
        json_object_set_new(by_tier, "unknown",
                            json_seconds(totals->category_time[CATEGORY_UNKNOWN]));
    json_object_set_new(object, "cpu_seconds", json_seconds(totals->value));
    json_object_set_new(object, "counter_seconds",
                        totals_know_counters(totals) ? json_seconds(totals->counter_time)
                                                     : json_null());
    json_object_set_new(object, "seconds_by_tier", by_tier);
}

static void add_states(json_t *object, const struct totals *totals)
{
    json_t *by_state = json_object();
    for (enum java_state i = 0; i < JAVA_STATE_COUNT; i++)
        json_object_set_new(by_state, java_state_name(i), json_seconds(totals->state_time[i]));
    json_object_set_new(object, "seconds_by_state", by_state);
    json_object_set_new(object, "idle_seconds", json_seconds(totals->idle_time));
}

static json_t *totals_json(const struct totals *totals, const struct profile *profile)
{
    enum measure measure = profile->measure;
    bool knows_lost_time = !profile->lacks_losses && measure_is_time(measure);
    json_t *object = json_pack("{sI so sI sI so so}", "samples", (json_int_t)totals->samples,
                               "lost", integer_if(!profile->lacks_losses, (json_int_t)totals->lost),
                               "failed", (json_int_t)totals->failed, "cut", (json_int_t)totals->cut,
                               "value", value_json(measure, totals->value), "lost_seconds",
                               knows_lost_time ? json_seconds(totals->lost_value) : json_null());
    if (measures[measure].has_states)
        add_states(object, totals);
    if (measure == MEASURE_CPU)
        add_tiers(object, totals);
    return object;
}

static json_t *head_json(const struct profile *profile)
{
    json_t *timeline = json_array();
    for (guint i = 0; !profile->lacks_start && i < profile->slices->len; i++) {
        json_t *slice = totals_json(&g_array_index(profile->slices, struct totals, i), profile);
        json_object_set_new(slice, "start", json_instant(profile->start + i * profile->slice_time));
        json_array_append_new(timeline, slice);
    }
    json_t *head = json_pack("{si}", "format_version", FORMAT_VERSION);
    json_object_update_new(head, totals_json(&profile->totals, profile));
    const struct measure_spec *measure = &measures[profile->measure];
    json_object_set_new(head, "measure",
                        json_pack("{ss ss}", "name", measure->name, "unit", measure->unit));
    json_object_set_new(head, "start",
                        profile->lacks_start ? json_null() : json_instant(profile->start));
    json_object_set_new(head, "duration_seconds",
                        profile->end > profile->start ? json_seconds(profile->end - profile->start)
                                                      : json_null());
    json_object_set_new(head, "timeline", timeline);
    return head;
}

static const char *frame_text(GHashTable *cache, const struct frame *frame)
{
    char *text = g_hash_table_lookup(cache, frame);
    if (!text) {
        bool java = frame->kind == FRAME_JAVA;
        g_autoptr(json_t) object = json_pack(
            "{so ss so so so}", "name", json_text(frame->name), "kind", frame_kind_name(frame),
            "tier", integer_if(java && frame->tier <= CATEGORY_TIER4, frame->tier), "line",
            integer_if(frame->line, frame->line), "bci",
            integer_if(java && !frame->lacks_bci, frame->bci));
        text = json_compact(object);
        g_hash_table_insert(cache, (void *)frame, text);
    }
    return text;
}

/* Writes an object with one more member, an array that is left open. */
static void open_array(FILE *stream, const json_t *object, const char *key)
{
    g_autofree char *text = json_compact(object);
    fprintf(stream, "%.*s,\"%s\":[", (int)strlen(text) - 1, text, key);
}

static void write_thread_root(FILE *stream, const char *thread)
{
    g_autofree char *name = g_strconcat("[", thread, "]", NULL);
    g_autoptr(json_t) root = json_pack("{so ss sn sn sn}", "name", json_text(name), "kind",
                                       "thread", "tier", "line", "bci");
    g_autofree char *text = json_compact(root);
    fprintf(stream, "%s,", text);
}

json_t *stack_names_json(const struct stack *stack)
{
    json_t *names = stack ? json_array() : json_null();
    for (; stack; stack = stack->caller)
        json_array_insert_new(names, 0, json_text(stack->frame->name));
    return names;
}

static json_t *aggregate_json(const struct aggregate *aggregate, enum measure measure)
{
    json_t *object = json_pack("{sI so}", "count", (json_int_t)aggregate->count, "value",
                               value_json(measure, aggregate->value));
    if (measure == MEASURE_CPU) {
        json_object_set_new(object, "cpu_seconds", json_seconds(aggregate->value));
        json_object_set_new(object, "tier", json_string(category_name(aggregate->category)));
        json_object_set_new(object, "in_counter_site",
                            aggregate->sites_unknown ? json_null()
                                                     : json_boolean(aggregate->in_counter_site));
    }
    if (measures[measure].has_states) {
        json_object_set_new(object, "state", json_string(java_state_name(aggregate->state)));
        json_object_set_new(object, "idle", json_boolean(aggregate->idle));
    }
    if (measures[measure].has_locks || measures[measure].in_bytes)
        json_object_set_new(object, "class", json_text(aggregate->class_name));
    if (measures[measure].has_locks)
        json_object_set_new(object, "owner", stack_names_json(aggregate->owner));
    return object;
}

static void write_aggregate(FILE *stream, GHashTable *cache, const struct aggregate *aggregate,
                            enum measure measure)
{
    g_autoptr(json_t) object = aggregate_json(aggregate, measure);
    if (aggregate->thread_name)
        json_object_set_new(object, "thread", json_text(aggregate->thread_name));
    json_object_set_new(object, "pid", integer_if(aggregate->pid, aggregate->pid));
    open_array(stream, object, "frames");
    if (origin_root(aggregate->origin))
        fprintf(stream, "%s,", frame_text(cache, origin_root(aggregate->origin)));
    if (aggregate->thread_name)
        write_thread_root(stream, aggregate->thread_name);

    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_frames(aggregate->stack, frames);
    for (guint i = 0; i < frames->len; i++) {
        fputs(frame_text(cache, frames->pdata[i]), stream);
        fputs(i + 1 < frames->len ? "," : "]}", stream);
    }
}

void stacks_json_write(FILE *stream, const struct profile *profile,
                       G_GNUC_UNUSED const struct format_options *options)
{
    g_autoptr(GHashTable) cache = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(json_t) head = head_json(profile);
    open_array(stream, head, "stacks");
    for (guint i = 0; i < profile->aggregates->len; i++) {
        fputs(i > 0 ? ",\n" : "\n", stream);
        write_aggregate(stream, cache, profile->aggregates->pdata[i], profile->measure);
    }
    fputs("\n]}\n", stream);
}
