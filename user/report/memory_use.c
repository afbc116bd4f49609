// SPDX-License-Identifier: MIT
/*
 * ## heap
 *
 * In `diagnose` and `top`. With `-XX:-UsePerfData`, most are unknown.
 *
 * - `used_bytes`, `capacity_bytes`, `max_bytes`: as jstat has them. Some collectors update the
 *   first only when they run.
 * - `live_bytes`: what the last collection left, with old garbage that it did not look at.
 * - `allocated_bytes_per_second`, `allocating_threads`: the latter has the top five, with `name`
 *   and `bytes_per_second`. A thread's last moments are missed.
 * - `collections`, `pause_seconds`: during the watch. ZGC and Shenandoah count pauses or phases.
 * - `total_collections`, `total_pause_seconds`: since the JVM's start.
 * - `last_cause`: of a collection, in the VM's words.
 * - `metaspace_bytes`, `loaded_classes`: the former as of the last collection, so it is unknown
 *   before the first.
 * - `resident_bytes`: of the process. ZGC without generations counts its heap three times.
 * - `cgroup_used_bytes`, `cgroup_limit_bytes`: of its cgroup or the one above with the least room,
 *   without files' pages. They are `null` if there is no limit.
 */
#include "report/memory_use.h"

#include "base/table.h"
#include "base/text.h"
#include "report/members.h"

static json_t *known(int64_t value)
{
    return value < 0 ? json_null() : json_integer(value);
}

static json_t *known_seconds(nanos time)
{
    return time < 0 ? json_null() : json_seconds(time);
}

json_t *memory_use_json(const struct memory_use *use)
{
    json_t *threads = json_array();
    for (const struct allocator *thread = use->allocators; thread->rate > 0; thread++)
        json_array_append_new(threads, json_pack("{so sI}", "name", json_text(thread->name),
                                                 "bytes_per_second", (json_int_t)thread->rate));
    const struct json_member members[] = {
        {"used_bytes", known(use->heap.used)},
        {"capacity_bytes", known(use->heap.capacity)},
        {"max_bytes", known(use->heap.limit)},
        {"live_bytes", known(use->heap.live)},
        {"allocated_bytes_per_second", known(use->allocation_rate)},
        {"allocating_threads", threads},
        {"collections", known(use->recent_collections)},
        {"pause_seconds", known_seconds(use->recent_pause_time)},
        {"total_collections", known(use->collections)},
        {"total_pause_seconds", known_seconds(use->pause_time)},
        {"last_cause", json_text(use->heap.cause[0] ? use->heap.cause : NULL)},
        {"metaspace_bytes", known(use->heap.metaspace)},
        {"loaded_classes", known(use->heap.classes)},
        {"resident_bytes", known(use->process.resident)},
        {"cgroup_used_bytes", known(use->process.held)},
        {"cgroup_limit_bytes", known(use->process.limit)},
    };
    return json_members(members, G_N_ELEMENTS(members));
}

static void add_bytes(GString *text, const char *before, int64_t bytes, const char *after)
{
    if (bytes >= 0)
        g_string_append_printf(text, "%s%s%s", before, bytes_text((uint64_t)bytes).text, after);
}

char *memory_use_text(const struct memory_use *use)
{
    GString *text = g_string_new(NULL);
    if (use->heap.used >= 0) {
        add_bytes(text, " Heap: ", use->heap.used, " used");
        add_bytes(text, " of ", use->heap.capacity, "");
        add_bytes(text, " (at most ", use->heap.limit, ")");
        add_bytes(text, ", ", use->heap.live, " after the last collection");
        g_string_append_c(text, '.');
    }
    add_bytes(text, " Allocation: ", use->allocation_rate, "/s");
    if (use->allocation_rate > 0 && use->allocators[0].rate > 0)
        g_string_append_printf(
            text, ", %.0f%% by \"%s\"",
            100 * MIN((double)use->allocators[0].rate / (double)use->allocation_rate, 1),
            use->allocators[0].name);
    g_string_append(text, use->allocation_rate >= 0 ? "." : "");
    if (use->recent_collections > 0)
        g_string_append_printf(text, " %ld collection%s paused it for %s.", use->recent_collections,
                               text_plural((size_t)use->recent_collections),
                               duration_text(use->recent_pause_time).text);
    add_bytes(text, " Metaspace: ", use->heap.metaspace, "");
    if (use->heap.metaspace >= 0)
        g_string_append_printf(
            text, ", %s classes.",
            use->heap.classes < 0 ? "?" : count_text((uint64_t)use->heap.classes).text);
    add_bytes(text, " Resident: ", use->process.resident, use->process.limit < 0 ? "." : ";");
    add_bytes(text, " its cgroup holds ", use->process.held, "");
    add_bytes(text, " of ", use->process.limit, ".");
    return g_strchug(g_string_free(text, FALSE));
}
