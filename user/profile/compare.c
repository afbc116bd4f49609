// SPDX-License-Identifier: MIT
#include "profile/compare.h"

#include <math.h>

#include "profile/code_owner.h"

static const double noise_deviations = 3;

struct sums {
    int64_t value[2]; /* before and after */
};

struct side {
    int64_t value;
    uint64_t count;
};

static bool has_waits(const struct profile *profile)
{
    return measures[profile->measure].has_states || measures[profile->measure].has_locks;
}

static bool enters_interrupt(const char *name)
{
    static const char *const entries[] = {"asm_sysvec_", "asm_common_interrupt", "el0t_64_irq",
                                          "el1h_64_irq"};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        if (g_str_has_prefix(name, entries[i]))
            return true;
    return false;
}

/* Interrupts come with the machine's other work and fall on all code alike. */
static const struct stack *interrupted(const struct stack *stack)
{
    for (const struct stack *at = stack; at->caller; at = at->caller)
        if (enters_interrupt(at->frame->name))
            stack = at->caller;
    return stack;
}

/* All waits end in the same few functions, so there it is the application's method that counts. */
static const char *own_method(const struct stack *stack, bool waits)
{
    if (waits)
        return stack_own_method(stack)->name;
    stack = interrupted(stack);
    while (stack->frame->kind == FRAME_MARK && stack->caller)
        stack = stack->caller;
    return stack->frame->name;
}

static struct side add_up(GHashTable *methods, const struct profile *profile, int index, bool waits)
{
    struct side side = {0};
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        if (aggregate->idle)
            continue;
        const char *name = own_method(aggregate->stack, waits);
        struct sums *sums = g_hash_table_lookup(methods, name);
        if (!sums) {
            sums = g_new0(struct sums, 1);
            g_hash_table_insert(methods, (void *)name, sums);
        }
        sums->value[index] += aggregate->value;
        side.value += aggregate->value;
        side.count += aggregate->count;
    }
    return side;
}

/* From the standard error of a difference between two proportions. */
static double noise_of(const struct change *change, const struct side sides[2])
{
    double first = (double)MAX(sides[0].count, 1), second = (double)MAX(sides[1].count, 1);
    double both = (change->before * first + change->after * second) / (first + second);
    return noise_deviations * sqrt(MAX(both * (1 - both), 0) * (1 / first + 1 / second));
}

static int by_change(gconstpointer left, gconstpointer right)
{
    const struct change *a = left, *b = right;
    double first = fabs(a->after - a->before), second = fabs(b->after - b->before);
    return (first < second) - (first > second) ?: strcmp(a->method, b->method);
}

GArray *profiles_compare(const struct profile *before, const struct profile *after)
{
    g_autoptr(GHashTable) methods = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool waits = has_waits(before) || has_waits(after);
    struct side sides[2];
    sides[0] = add_up(methods, before, 0, waits);
    sides[1] = add_up(methods, after, 1, waits);

    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, methods);
    for (void *name, *pointer; g_hash_table_iter_next(&iterator, &name, &pointer);) {
        const struct sums *sums = pointer;
        struct change change = {
            .method = name,
            .before = (double)sums->value[0] / (double)MAX(sides[0].value, 1),
            .after = (double)sums->value[1] / (double)MAX(sides[1].value, 1),
        };
        change.noise = noise_of(&change, sides);
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, by_change);
    return changes;
}
