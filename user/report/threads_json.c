// SPDX-License-Identifier: MIT
/*
 * One line for each thread: a document of 100,000 of them would not fit in memory.
 *
 * ## threads
 *
 * `pid`, `time`, `cpu_window_seconds`, `stopped`, `all_virtual_listed`, `deadlocks` (lists of
 * names), and `threads`, each with:
 *
 * - `name`, `tid`, `id`, `virtual`, `daemon`. A virtual thread without a name is
 *   `VirtualThread[#ID]`.
 * - `state`, `timed`, `cpu_seconds`, `recent_cpu_seconds`, `carrier`, `pinned`.
 * - `stack`, `lines`, `stack_whole`.
 * - `waits_for`, a lock: `kind` (`monitor`, `lock` or `class`), `class`, `address`, `owner`,
 *   `owner_id`, `owner_ended`.
 * - `waits_on`, a condition, a latch or the like: `class`, `address`, `joins`.
 */
#include "base/json.h"
#include "report/threads.h"

static json_t *name_of(const struct dumped_thread *thread)
{
    return json_text(thread ? thread->name : NULL);
}

static json_t *id_of(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

static json_t *seconds_of(nanos time)
{
    return time < 0 ? json_null() : json_seconds(time);
}

static json_t *wait_json(const struct dumped_wait *wait)
{
    g_autofree char *address = wait->object ? g_strdup_printf("%#lx", wait->object) : NULL;
    json_t *value =
        json_pack("{s:o, s:s?}", "class", json_text(wait->class_name), "address", address);
    if (wait->mirrored)
        json_object_set_new(value, "of_class", json_text(wait->mirrored));
    if (wait->kind == WAIT_SIGNAL) {
        json_object_set_new(value, "joins", name_of(wait->owner));
        return value;
    }
    json_object_update_new(value,
                           json_pack("{s:s, s:o, s:o, s:b}", "kind", wait_kind_name(wait->kind),
                                     "owner", name_of(wait->owner), "owner_id",
                                     id_of(wait->owner ? wait->owner->ref.java_id : 0),
                                     "owner_ended", wait->owner && wait->owner->ended));
    return value;
}

static json_t *thread_json(const struct dumped_thread *thread)
{
    const struct dumped_wait *wait = &thread->wait;
    // clang-format off
    return json_pack("{s:o, s:o, s:o, s:b, s:b, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:s?}",
        "name", name_of(thread),
        "tid", id_of(thread->tid),
        "id", id_of(thread->ref.java_id),
        "virtual", thread->ref.is_virtual,
        "daemon", thread->daemon,
        "state", java_state_name(thread->state),
        "timed", thread->timed,
        "cpu_seconds", seconds_of(thread->cpu),
        "recent_cpu_seconds", seconds_of(thread->recent_cpu),
        "waits_for", wait_is_for_lock(wait->kind) ? wait_json(wait) : json_null(),
        "waits_on", wait->kind == WAIT_SIGNAL ? wait_json(wait) : json_null(),
        "carrier", name_of(thread->carrier),
        "pinned", pin_name(thread->pin));
    // clang-format on
}

static char *stack_text(const struct dumped_stack *stack)
{
    json_t *names = json_array(), *lines = json_array();
    for (size_t i = stack->depth; i-- > 0;) {
        json_array_append_new(names, json_text(stack->frames[i]->name));
        json_array_append_new(lines, id_of(stack->frames[i]->line));
    }
    g_autoptr(json_t) value =
        json_pack("{s:o, s:o, s:b}", "stack", names, "lines", lines, "stack_whole", stack->whole);
    return json_compact(value);
}

/* Prints an object without its closing brace, so that more members may follow. */
static void print_open(FILE *out, json_t *object)
{
    g_autofree char *text = json_compact(object);
    fwrite(text, 1, strlen(text) - 1, out);
    json_decref(object);
}

static json_t *deadlocks_json(const struct dump *dump)
{
    json_t *all = json_array();
    for (guint i = 0; i < dump->deadlocks->len; i++) {
        const GPtrArray *cycle = dump->deadlocks->pdata[i];
        json_t *names = json_array();
        for (guint j = 0; j < cycle->len; j++)
            json_array_append_new(names, name_of(cycle->pdata[j]));
        json_array_append_new(all, names);
    }
    return all;
}

void threads_print_json(const struct dump *dump, FILE *out)
{
    // clang-format off
    print_open(out, json_pack("{s:i, s:o, s:o, s:b, s:b, s:o}",
        "pid", dump->runtime->target->pid,
        "time", json_instant(dump->time),
        "cpu_window_seconds", json_seconds(dump->window),
        "stopped", dump->stopped,
        "all_virtual_listed", !dump->lacks_virtual,
        "deadlocks", dump->knows_locks ? deadlocks_json(dump) : json_null()));
    // clang-format on
    fputs(",\"threads\":[", out);
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        char *stack = g_hash_table_lookup(stacks, thread->stack);
        if (!stack)
            g_hash_table_insert(stacks, (void *)thread->stack, stack = stack_text(thread->stack));
        fputs(i ? ",\n" : "\n", out);
        print_open(out, thread_json(thread));
        fprintf(out, ",%s", stack + 1);
    }
    fputs("\n]}\n", out);
}
