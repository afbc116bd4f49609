// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "report/threads.h"

#define ADDRESS "0x%016lx"

/* How the kernel's side and Java's are each put. */
struct wording {
    const char *heading, *state, *detail;
};

static struct wording wording_of(const struct dumped_thread *thread)
{
    const char *waiting = thread->timed ? "TIMED_WAITING" : "WAITING";
    if (thread->in_vm_wait)
        return (struct wording){thread->wait.kind == WAIT_CLASS ? "in Object.wait()"
                                                                : "waiting on condition",
                                "RUNNABLE", ""};
    switch (thread->state) {
    case JAVA_BLOCKED:
        return (struct wording){"waiting for monitor entry", "BLOCKED", " (on object monitor)"};
    case JAVA_PARKED:
        return (struct wording){"waiting on condition", waiting, " (parking)"};
    case JAVA_WAITING:
        return thread->wait.kind == WAIT_NONE
                   ? (struct wording){"runnable", "RUNNABLE", ""}
                   : (struct wording){"in Object.wait()", waiting, " (on object monitor)"};
    case JAVA_SLEEPING:
        return (struct wording){"waiting on condition", "TIMED_WAITING", " (sleeping)"};
    case JAVA_UNKNOWN:
        return (struct wording){"unknown state", "UNKNOWN", ""};
    default:
        return (struct wording){"runnable", "RUNNABLE", ""};
    }
}

/* A quotation mark would end the name for a parser. */
static char *name_of(const struct dumped_thread *thread)
{
    return g_strdelimit(text_printable(thread->name), "\"", '\'');
}

static char *class_of(const struct dumped_wait *wait)
{
    g_autofree char *text = g_strconcat(wait->class_name ?: "unknown",
                                        wait->mirrored ? " for " : NULL, wait->mirrored, NULL);
    return text_printable(text);
}

static void print_lock(FILE *out, const char *verb, const struct dumped_wait *wait)
{
    g_autofree char *class = class_of(wait);
    fprintf(out, "\t- %s<" ADDRESS "> (a %s)\n", verb, wait->object, class);
}

static void print_wait(const struct dumped_thread *thread, FILE *out)
{
    const struct dumped_wait *wait = &thread->wait;
    if (!wait->class_name)
        return;
    g_autofree char *class = class_of(wait);
    if (wait->kind == WAIT_CLASS)
        fprintf(out, "\t- waiting on the Class initialization monitor for %s\n", class);
    else if (wait->kind == WAIT_MONITOR)
        print_lock(out, "waiting to lock ", wait);
    else
        print_lock(out, thread->state == JAVA_PARKED ? "parking to wait for  " : "waiting on ",
                   wait);
}

/* `held` has a wait for each lock of this thread that others want. */
static void print_held(const GPtrArray *held, enum wait_kind kind, FILE *out)
{
    const char *title = kind == WAIT_LOCK ? "\n   Locked ownable synchronizers:\n" : "";
    for (guint i = 0; held && i < held->len; i++) {
        const struct dumped_wait *wait = held->pdata[i];
        if (wait->kind == kind) {
            fputs(title, out);
            title = "";
            print_lock(out, kind == WAIT_LOCK ? "" : "locked ", wait);
        }
    }
}

static void print_stack(const struct dumped_thread *thread, GHashTable *held, FILE *out)
{
    for (size_t i = 0; i < thread->stack->depth; i++) {
        g_autofree char *text = threads_frame_text(thread->stack->frames[i]);
        fprintf(out, "\tat %s\n", text);
        if (i == 0)
            print_wait(thread, out);
    }
    if (thread->stack->depth == 0)
        print_wait(thread, out);
    print_held(g_hash_table_lookup(held, thread), WAIT_MONITOR, out);
}

static void print_thread(const struct dumped_thread *thread, GHashTable *held, FILE *out)
{
    g_autofree char *name = name_of(thread);
    struct wording wording = wording_of(thread);
    fprintf(out, "\"%s\" #%" G_GINT64_FORMAT " %s%sprio=%d os_prio=0 ", name, thread->ref.java_id,
            thread->ref.is_virtual ? "virtual " : "", thread->daemon ? "daemon " : "",
            thread->priority ?: 5);
    if (thread->cpu >= 0)
        fprintf(out, "cpu=%.2fms ", 1000 * to_seconds(thread->cpu));
    /* Analysers tell threads apart by `tid`. */
    fprintf(out, "tid=" ADDRESS " nid=0x%x %s\n   java.lang.Thread.State: %s%s\n",
            thread->ref.is_virtual ? (taddr)thread->ref.java_id : thread->ref.address,
            (unsigned)thread->ref.inner_tid, wording.heading, wording.state, wording.detail);
    if (thread->mounted)
        fprintf(out, "   Carrying virtual thread #%" G_GINT64_FORMAT "\n",
                thread->mounted->ref.java_id);
    print_stack(thread, held, out);
    print_held(g_hash_table_lookup(held, thread), WAIT_LOCK, out);
    fputc('\n', out);
}

/* By owner, the waits (struct dumped_wait) for its locks, one for each. */
static GHashTable *held_locks(const struct dump *dump)
{
    GHashTable *held = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++) {
        struct dumped_wait *wait = &((struct dumped_thread *)dump->threads->pdata[i])->wait;
        if (!wait->owner || !wait->object || wait->owner_reads ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(wait->object)))
            continue;
        if (!g_hash_table_contains(held, wait->owner))
            g_hash_table_insert(held, wait->owner, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(held, wait->owner), wait);
    }
    return held;
}

static void print_edge(const struct dumped_thread *thread, FILE *out)
{
    const struct dumped_wait *wait = &thread->wait;
    g_autofree char *name = name_of(thread), *owner = name_of(wait->owner), *class = class_of(wait);
    fprintf(out, "\"%s\":\n", name);
    if (wait->kind == WAIT_LOCK)
        fprintf(out, "  waiting for ownable synchronizer " ADDRESS ", (a %s),\n", wait->object,
                class);
    else if (wait->kind == WAIT_CLASS)
        fprintf(out, "  waiting on the Class initialization monitor for %s,\n", class);
    else
        fprintf(out, "  waiting %s monitor " ADDRESS " (object " ADDRESS ", a %s),\n",
                wait->kind == WAIT_MONITOR ? "to lock" : "on", wait->object, wait->object, class);
    fprintf(out, "  which is held by \"%s\"\n\n", owner);
}

static void print_deadlock(const GPtrArray *cycle, GHashTable *held, FILE *out)
{
    fputs("\nFound one Java-level deadlock:\n=============================\n", out);
    for (guint i = 0; i < cycle->len; i++)
        print_edge(cycle->pdata[i], out);
    fputs("Java stack information for the threads listed above:\n"
          "===================================================\n",
          out);
    for (guint i = 0; i < cycle->len; i++) {
        g_autofree char *name = name_of(cycle->pdata[i]);
        fprintf(out, "\"%s\":\n", name);
        print_stack(cycle->pdata[i], held, out);
    }
}

void threads_print_jstack(const struct dump *dump, FILE *out)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local(clock_to_epoch(dump->time) / SECOND);
    g_autofree char *date = g_date_time_format(time, "%F %T");
    g_autofree char *version = text_printable(dump->runtime->version);
    fprintf(out, "%s\nFull thread dump %s VM (%s):\n\n", date,
            g_str_equal(dump->runtime->vm, "hotspot") ? "OpenJDK 64-Bit Server" : "OpenJ9",
            version);

    g_autoptr(GHashTable) held = held_locks(dump);
    for (guint i = 0; i < dump->threads->len; i++)
        print_thread(dump->threads->pdata[i], held, out);
    guint count = dump->deadlocks->len;
    for (guint i = 0; i < count; i++)
        print_deadlock(dump->deadlocks->pdata[i], held, out);
    if (count)
        fprintf(out, "\nFound %u deadlock%s.\n\n", count, text_plural(count));
}
