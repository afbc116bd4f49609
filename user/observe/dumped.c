// SPDX-License-Identifier: MIT
#include "observe/dumped.h"

static const char entry_name[] = "jdk.internal.vm.Continuation.enterSpecial";

static guint stack_hash(gconstpointer key)
{
    const struct dumped_stack *stack = key;
    guint hash = stack->whole;
    for (size_t i = 0; i < stack->depth; i++)
        hash = hash * 31 + g_direct_hash(stack->frames[i]);
    return hash;
}

static gboolean stack_equal(gconstpointer left, gconstpointer right)
{
    const struct dumped_stack *a = left, *b = right;
    return a->whole == b->whole && a->depth == b->depth &&
           memcmp(a->frames, b->frames, a->depth * sizeof(void *)) == 0;
}

static void stack_free(void *data)
{
    struct dumped_stack *stack = data;
    for (size_t i = 0; i < stack->depth; i++)
        frame_unref((void *)stack->frames[i]);
    g_free(stack);
}

struct dump *dump_new(const struct runtime *runtime)
{
    struct dump dump = {
        .runtime = runtime,
        .time = clock_now(),
        .threads = g_ptr_array_new_with_free_func(g_free),
        .deadlocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .ended = g_ptr_array_new_with_free_func(g_free),
        .stacks = g_hash_table_new_full(stack_hash, stack_equal, stack_free, NULL),
        .strings = g_string_chunk_new(4096),
    };
    return g_memdup2(&dump, sizeof dump);
}

void dump_free(struct dump *dump)
{
    if (!dump)
        return;
    g_ptr_array_unref(dump->threads);
    g_ptr_array_unref(dump->deadlocks);
    g_ptr_array_unref(dump->ended);
    g_hash_table_unref(dump->stacks);
    g_string_chunk_free(dump->strings);
    g_free(dump);
}

const struct dumped_stack *dump_stack(struct dump *dump, const struct frame *const *frames,
                                      size_t depth, bool whole)
{
    g_autofree struct dumped_stack *stack = g_malloc(sizeof *stack + depth * sizeof(void *));
    *stack = (struct dumped_stack){whole, depth};
    for (size_t i = 0; i < depth; i++)
        stack->frames[i] = frames[i];
    const struct dumped_stack *known = g_hash_table_lookup(dump->stacks, stack);
    if (known)
        return known;
    for (size_t i = 0; i < depth; i++)
        frame_ref(frames[i]);
    g_hash_table_add(dump->stacks, stack);
    return g_steal_pointer(&stack);
}

void dump_set_stack(struct dump *dump, struct dumped_thread *thread, const GPtrArray *frames,
                    bool whole)
{
    const struct frame *const *all = (const struct frame *const *)frames->pdata;
    size_t entry = 0;
    while (thread->mounted && entry < frames->len && !g_str_equal(all[entry]->name, entry_name))
        entry++;
    /* A virtual thread is the current one a little before it is entered, and after it has left. */
    bool is_entered = entry < frames->len;
    size_t own = !thread->mounted ? 0 : is_entered ? entry + 1 : whole ? 0 : entry;
    if (thread->mounted)
        thread->mounted->stack = dump_stack(dump, all, own ? entry : 0, is_entered);
    thread->stack = dump_stack(dump, own ? all + own : all, frames->len - own, whole);
}

int dumped_stack_find(const struct dumped_stack *stack, const char *name)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (g_str_equal(stack->frames[i]->name, name))
            return (int)i;
    return -1;
}

const char *pin_name(enum pin pin)
{
    static const char *const names[] = {NULL,    "monitor",     "native-frame",
                                        "class", "system-call", "unknown"};
    return names[pin];
}
