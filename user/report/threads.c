// SPDX-License-Identifier: MIT
#include "report/threads.h"

#include "base/text.h"

enum {
    NAMES_SHOWN = 6
};

/* Threads that are at the same place, for the same reason. */
struct group {
    GPtrArray *threads;
    nanos cpu;
    bool in_contention; /* one of them holds a lock that another thread wants, or wants one */
};

char *threads_frame_text(const struct frame *frame)
{
    g_autofree char *text =
        frame->native_method ? g_strdup_printf("%s(Native Method)", frame->name)
        : !frame->file       ? g_strdup_printf("%s(Unknown Source)", frame->name)
        : frame->line        ? g_strdup_printf("%s(%s:%u)", frame->name, frame->file, frame->line)
                             : g_strdup_printf("%s(%s)", frame->name, frame->file);
    return text_printable(text);
}

static void print_safely(FILE *out, const char *before, const char *text, const char *after)
{
    g_autofree char *safe = text_printable(text);
    fprintf(out, "%s%s%s", before, safe, after);
}

static void print_awaited(const struct dumped_wait *wait, FILE *out)
{
    static const char *const phrases[] = {
        [WAIT_MONITOR] = "for the monitor of ",
        [WAIT_LOCK] = "for a ",
        [WAIT_CLASS] = "for the initialisation of ",
        [WAIT_SIGNAL] = "on a ",
    };
    fputs(phrases[wait->kind], out);
    if (wait->mirrored)
        print_safely(out, "", wait->mirrored, ".class");
    else if (wait->class_name)
        print_safely(out, wait->kind == WAIT_MONITOR ? "a " : "", wait->class_name, "");
    else
        fputs(wait->kind == WAIT_CLASS ? "an unknown class" : "an unknown object", out);
}

static void print_wait(const struct dumped_wait *wait, FILE *out)
{
    if (wait->kind == WAIT_NONE || (wait->kind == WAIT_SIGNAL && !wait->class_name))
        return;
    if (wait->kind == WAIT_SIGNAL && wait->owner) {
        print_safely(out, "  waiting for \"", wait->owner->name, "\" to end\n");
        return;
    }
    fputs("  waiting ", out);
    print_awaited(wait, out);
    if (wait->owner)
        print_safely(out,
                     wait->kind == WAIT_CLASS ? ", run by \""
                     : wait->owner_reads      ? ", held for reading by \""
                                              : ", held by \"",
                     wait->owner->name, wait->owner->ended ? "\", which has ended" : "\"");
    else if (wait->kind != WAIT_SIGNAL)
        fputs(", owner unknown", out);
    fputc('\n', out);
}

static void print_carrying(const struct dumped_thread *thread, FILE *out)
{
    static const char *const reasons[] = {
        [PIN_MONITOR] = "by a monitor (synchronized or Object.wait)",
        [PIN_NATIVE_FRAME] = "by a native frame",
        [PIN_CLASS] = "by a class's initialisation",
        [PIN_SYSTEM_CALL] = "by a system call",
        [PIN_UNKNOWN] = "for an unknown reason",
    };
    if (thread->pin != PIN_NONE)
        fprintf(out, "  carrier pinned %s\n", reasons[thread->pin]);
}

static void print_activity(const struct dumped_thread *thread, FILE *out)
{
    print_wait(&thread->wait, out);
    print_carrying(thread, out);
    for (size_t i = 0; i < thread->stack->depth; i++) {
        g_autofree char *text = threads_frame_text(thread->stack->frames[i]);
        fprintf(out, "    at %s\n", text);
    }
    if (!thread->stack->whole)
        fputs(thread->stack->depth ? "    (its callers are unknown)\n" : "    (stack unknown)\n",
              out);
    else if (thread->stack->depth == 0)
        fputs("    (no Java frames)\n", out);
}

static double cpu_percent(const struct dump *dump, nanos cpu)
{
    return 100.0 * (double)cpu / (double)MAX(dump->window, 1);
}

static void print_name(const struct dump *dump, const struct dumped_thread *thread, FILE *out)
{
    print_safely(out, "\"", thread->name, "\"");
    if (thread->carrier)
        print_safely(out, " on \"", thread->carrier->name, "\"");
    if (cpu_percent(dump, thread->recent_cpu) >= 0.5)
        fprintf(out, " (%.0f%% CPU)", MIN(cpu_percent(dump, thread->recent_cpu), 100));
}

static void print_deadlocks(const struct dump *dump, FILE *out)
{
    for (guint i = 0; i < dump->deadlocks->len; i++) {
        const GPtrArray *cycle = dump->deadlocks->pdata[i];
        fprintf(out, "\nDEADLOCK of %u thread%s\n", cycle->len, text_plural(cycle->len));
        for (guint j = 0; j < cycle->len; j++) {
            const struct dumped_thread *thread = cycle->pdata[j];
            print_name(dump, thread, out);
            fprintf(out, ", %s\n", java_state_name(thread->state));
            print_activity(thread, out);
        }
    }
}

static guint doing_hash(gconstpointer key)
{
    const struct dumped_thread *thread = key;
    return g_direct_hash(thread->stack) * 31 + g_direct_hash(thread->wait.owner);
}

/* A dump keeps each class's name once. */
static gboolean does_the_same(gconstpointer left, gconstpointer right)
{
    const struct dumped_thread *a = left, *b = right;
    return a->stack == b->stack && a->state == b->state && a->pin == b->pin &&
           a->ref.is_virtual == b->ref.is_virtual && !a->mounted == !b->mounted &&
           a->wait.kind == b->wait.kind && a->wait.class_name == b->wait.class_name &&
           a->wait.mirrored == b->wait.mirrored && a->wait.owner == b->wait.owner;
}

static void group_free(void *group)
{
    g_ptr_array_unref(((struct group *)group)->threads);
    g_free(group);
}

static GHashTable *lock_owners(const struct dump *dump)
{
    GHashTable *owners = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        if (wait_is_for_lock(thread->wait.kind) && thread->wait.owner)
            g_hash_table_add(owners, thread->wait.owner);
    }
    return owners;
}

static GPtrArray *groups_of(const struct dump *dump)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_doing = g_hash_table_new(doing_hash, does_the_same);
    g_autoptr(GHashTable) owners = lock_owners(dump);
    for (guint i = 0; i < dump->threads->len; i++) {
        struct dumped_thread *thread = dump->threads->pdata[i];
        if (thread->deadlocked)
            continue;
        struct group *group = g_hash_table_lookup(by_doing, thread);
        if (!group) {
            group = g_new0(struct group, 1);
            group->threads = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_doing, thread, group);
        }
        g_ptr_array_add(group->threads, thread);
        group->cpu += MAX((thread->carrier ?: thread)->recent_cpu, 0);
        group->in_contention |= wait_is_for_lock(thread->wait.kind) || thread->pin != PIN_NONE ||
                                g_hash_table_contains(owners, thread);
    }
    return groups;
}

/* Contention comes first, then work, then the idle; and last what has no Java frame. */
static int rank_of(const struct group *group)
{
    const struct dumped_thread *thread = group->threads->pdata[0];
    if (group->in_contention)
        return 0;
    if (thread->mounted || (thread->stack->whole && thread->stack->depth == 0))
        return 3;
    return thread->state == JAVA_RUNNING ? 1 : 2;
}

#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

static int compare_groups(gconstpointer left, gconstpointer right)
{
    const struct group *a = *(void *const *)left, *b = *(void *const *)right;
    return rank_of(a) - rank_of(b) ?: DESCENDING(a->threads->len, b->threads->len) ?: DESCENDING(a->cpu, b->cpu);
}

static int compare_by_cpu(gconstpointer left, gconstpointer right)
{
    const struct dumped_thread *a = *(void *const *)left, *b = *(void *const *)right;
    return DESCENDING(a->recent_cpu, b->recent_cpu);
}

static void print_group(const struct dump *dump, const struct group *group, FILE *out)
{
    g_ptr_array_sort(group->threads, compare_by_cpu);
    const struct dumped_thread *first = group->threads->pdata[0];
    guint count = group->threads->len;
    const char *kind = first->ref.is_virtual ? "virtual " : first->mounted ? "carrier " : "";
    fprintf(out, "\n%u %sthread%s, %s: ", count, kind, text_plural(count),
            java_state_name(first->state));
    for (guint i = 0; i < MIN(count, NAMES_SHOWN); i++) {
        fputs(i ? ", " : "", out);
        print_name(dump, group->threads->pdata[i], out);
    }
    if (count > NAMES_SHOWN)
        fprintf(out, " and %u more", count - NAMES_SHOWN);
    fputc('\n', out);
    print_activity(first, out);
}

static void print_heading(const struct dump *dump, FILE *out)
{
    guint states[JAVA_STATE_COUNT] = {0}, virtuals = 0;
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        states[thread->state]++;
        virtuals += thread->ref.is_virtual;
    }
    fprintf(out, "JVM %d", dump->runtime->target->pid);
    print_safely(out, " (", dump->runtime->main ?: "unknown", ")");
    fprintf(out, "%s: %u threads", dump->stopped ? ", stopped" : "", dump->threads->len);
    if (virtuals)
        fprintf(out, ", %u of them virtual", virtuals);
    const char *separator = "\n";
    for (enum java_state state = 0; state < JAVA_STATE_COUNT; state++) {
        if (states[state]) {
            fprintf(out, "%s%u %s", separator, states[state], java_state_name(state));
            separator = ", ";
        }
    }
    fprintf(out, ". CPU use is over %s.", duration_text(dump->window).text);
    fputs(dump->knows_locks && dump->deadlocks->len == 0 ? " No deadlock was found.\n" : "\n", out);
}

void threads_print_text(const struct dump *dump, FILE *out)
{
    print_heading(dump, out);
    print_deadlocks(dump, out);
    g_autoptr(GPtrArray) groups = groups_of(dump);
    g_ptr_array_sort(groups, compare_groups);
    for (guint i = 0; i < groups->len; i++)
        print_group(dump, groups->pdata[i], out);
}
