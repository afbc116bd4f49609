// SPDX-License-Identifier: MIT
/*
 * ## top
 *
 * `time`, and `jvms`, each with the keys below. Every share is of the JVM's time, from 0 to 1.
 *
 * - `pid`, `vm`, `version`, `main`, `exited`, `duration_seconds`, `cores`, `samples`, `lost`.
 * - `shares`: by tier.
 * - `baseline_queue`, `optimiser_queue`, `compilations_per_second`, `code_cache_bytes`,
 *   `code_cache_free_bytes`, `trouble`, [`heap`](#heap).
 * - `methods`: `method`, `signature`, `share`, `inlined_code_share`, `tier`, `inlined`, `counters`,
 *   `invocations_per_second`, `loops_per_second`.
 * - `other`: `name`, `share`, and `callers` with `method` and `share`.
 * - `threads`, with `--threads`: `name`, `tid`, `state`, `cores`, `method`, `lock`, `owner`,
 *   `deadlocked`.
 */
#include "top/snapshot.h"

#include "report/members.h"
#include "report/memory_use.h"

static void clear_row(void *element)
{
    struct top_row *row = element;
    g_free(row->name);
    g_free(row->signature);
    g_free(row->caller);
}

static void clear_thread(void *element)
{
    struct top_thread *thread = element;
    g_free(thread->name);
    g_free(thread->method);
    g_free(thread->lock);
    g_free(thread->owner);
}

GArray *top_threads_new(void)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct top_thread));
    g_array_set_clear_func(threads, clear_thread);
    return threads;
}

static void clear_jvm(void *element)
{
    struct top_jvm *jvm = element;
    g_free(jvm->version);
    g_free(jvm->main);
    g_array_unref(jvm->rows);
    g_clear_pointer(&jvm->threads, g_array_unref);
}

struct top_snapshot *top_snapshot_new(nanos time)
{
    struct top_snapshot *snapshot = g_new(struct top_snapshot, 1);
    *snapshot = (struct top_snapshot){time, g_array_new(FALSE, FALSE, sizeof(struct top_jvm))};
    g_array_set_clear_func(snapshot->jvms, clear_jvm);
    return snapshot;
}

void top_snapshot_free(struct top_snapshot *snapshot)
{
    if (!snapshot)
        return;
    g_array_unref(snapshot->jvms);
    g_free(snapshot);
}

struct top_jvm *top_snapshot_add(struct top_snapshot *snapshot, pid_t pid)
{
    struct top_jvm jvm = {.pid = pid, .rows = g_array_new(FALSE, FALSE, sizeof(struct top_row))};
    g_array_set_clear_func(jvm.rows, clear_row);
    g_array_append_val(snapshot->jvms, jvm);
    return &g_array_index(snapshot->jvms, struct top_jvm, snapshot->jvms->len - 1);
}

struct top_jvm *top_snapshot_find(const struct top_snapshot *snapshot, pid_t pid)
{
    for (guint i = 0; i < snapshot->jvms->len; i++)
        if (g_array_index(snapshot->jvms, struct top_jvm, i).pid == pid)
            return &g_array_index(snapshot->jvms, struct top_jvm, i);
    return NULL;
}

static json_t *known_integer(int64_t value)
{
    return value < 0 ? json_null() : json_integer(value);
}

/* Rows that differ only in their caller become one. */
static void add_other(json_t *by_name, const struct top_jvm *jvm, const struct top_row *row)
{
    json_t *sum = json_object_get(by_name, row->name);
    if (!sum) {
        sum = json_pack("{so sf s[]}", "name", json_text(row->name), "share", 0.0, "callers");
        json_object_set_new(by_name, row->name, sum);
    }
    double share = top_share(jvm, row->cpu_time);
    json_t *total = json_object_get(sum, "share");
    json_real_set(total, json_real_value(total) + share);
    if (row->caller)
        json_array_append_new(json_object_get(sum, "callers"),
                              json_pack("{so so}", "method", json_text(row->caller), "share",
                                        json_rounded(share, 4)));
}

static json_t *method_json(const struct top_jvm *jvm, const struct top_row *row)
{
    static const char *const states[] = {
        [COUNTERS_NONE] = "none",
        [COUNTERS_ON] = "on",
        [COUNTERS_PATCHED] = "patched",
    };
    const struct json_member members[] = {
        {"method", json_text(row->name)},
        {"signature", json_text(row->signature)},
        {"share", json_rounded(top_share(jvm, row->cpu_time), 4)},
        {"inlined_code_share", json_rounded(top_share(jvm, row->vague_time), 4)},
        {"tier", json_integer(row->tier)},
        {"inlined", json_boolean(row->inlined)},
        {"counters", json_string(states[row->counters])},
        {"invocations_per_second", json_rounded(row->call_rate, 1)},
        {"loops_per_second", json_rounded(row->loop_rate, 1)},
    };
    return json_members(members, G_N_ELEMENTS(members));
}

static int greatest_share_first(const void *a, const void *b)
{
    double left = json_real_value(json_object_get(a, "share"));
    double right = json_real_value(json_object_get(b, "share"));
    return (left < right) - (left > right);
}

static json_t *others_json(const struct top_jvm *jvm, size_t limit)
{
    g_autoptr(json_t) by_name = json_object();
    for (size_t i = 0; i < MIN(limit, jvm->rows->len); i++)
        if (!g_array_index(jvm->rows, struct top_row, i).method)
            add_other(by_name, jvm, &g_array_index(jvm->rows, struct top_row, i));

    g_autoptr(GList) sums = NULL;
    for (void *at = json_object_iter(by_name); at; at = json_object_iter_next(by_name, at))
        sums = g_list_insert_sorted(sums, json_object_iter_value(at), greatest_share_first);
    json_t *others = json_array();
    for (const GList *item = sums; item; item = item->next) {
        double share = json_real_value(json_object_get(item->data, "share"));
        json_object_set_new(item->data, "share", json_rounded(share, 4));
        json_array_append(others, item->data);
    }
    return others;
}

static json_t *threads_json(const GArray *threads, size_t limit)
{
    json_t *all = json_array();
    for (size_t i = 0; i < MIN(limit, threads->len); i++) {
        const struct top_thread *thread = &g_array_index(threads, struct top_thread, i);
        const struct json_member members[] = {
            {"name", json_text(thread->name)},     {"tid", json_integer(thread->tid)},
            {"state", json_text(thread->state)},   {"cores", json_rounded(thread->cores, 3)},
            {"method", json_text(thread->method)}, {"lock", json_text(thread->lock)},
            {"owner", json_text(thread->owner)},   {"deadlocked", json_boolean(thread->deadlocked)},
        };
        json_array_append_new(all, json_members(members, G_N_ELEMENTS(members)));
    }
    return all;
}

static json_t *jvm_json(const struct top_jvm *jvm, size_t limit)
{
    json_t *shares = json_object(), *methods = json_array();
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        json_object_set_new(shares, category_name(category),
                            json_rounded(top_share(jvm, jvm->by_category[category]), 4));
    for (size_t i = 0; i < MIN(limit, jvm->rows->len); i++) {
        const struct top_row *row = &g_array_index(jvm->rows, struct top_row, i);
        if (row->method)
            json_array_append_new(methods, method_json(jvm, row));
    }
    const struct json_member members[] = {
        {"pid", json_integer(jvm->pid)},
        {"vm", json_text(jvm->vm)},
        {"version", json_text(jvm->version)},
        {"main", json_text(jvm->main)},
        {"exited", json_boolean(jvm->exited)},
        {"duration_seconds", json_seconds(jvm->duration)},
        {"cores", json_rounded(jvm->cores, 3)},
        {"samples", json_integer((json_int_t)jvm->samples)},
        {"lost", json_integer((json_int_t)jvm->lost)},
        {"shares", shares},
        {"baseline_queue", known_integer(jvm->baseline_queue)},
        {"optimiser_queue", known_integer(jvm->optimiser_queue)},
        {"compilations_per_second", json_rounded(jvm->compile_rate, 1)},
        {"code_cache_bytes", known_integer(jvm->code.capacity)},
        {"code_cache_free_bytes", known_integer(jvm->code.free)},
        {"heap", memory_use_json(&jvm->memory)},
        {"trouble", json_text(jvm->trouble[0] ? jvm->trouble : NULL)},
        {"methods", methods},
        {"other", others_json(jvm, limit)},
    };
    json_t *object = json_members(members, G_N_ELEMENTS(members));
    if (jvm->threads)
        json_object_set_new(object, "threads", threads_json(jvm->threads, limit));
    return object;
}

json_t *top_snapshot_json(const struct top_snapshot *snapshot, size_t limit)
{
    json_t *jvms = json_array();
    for (guint i = 0; i < snapshot->jvms->len; i++)
        json_array_append_new(jvms,
                              jvm_json(&g_array_index(snapshot->jvms, struct top_jvm, i), limit));
    return json_pack("{so so}", "time", json_instant(snapshot->time), "jvms", jvms);
}
