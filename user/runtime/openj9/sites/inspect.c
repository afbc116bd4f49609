// SPDX-License-Identifier: MIT
/* OpenJ9's profile belongs to a body, not to a method: this reads that of the current one. */
#include "runtime/inspect.h"

#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/jprofile.h"
#include "runtime/openj9/vm/methods.h"

enum {
    BYTECODE_AASTORE = 83,
    BYTECODE_CHECKCAST = 192,
    BYTECODE_INSTANCEOF = 193,
};

static GArray *terms_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct term));
}

static void read_invocations(struct memory *memory, const struct jprofile *profile,
                             struct total *total)
{
    struct block_count count;
    g_autoptr(GArray) terms = terms_new();
    if (!jprofile_block(memory, profile, (uint32_t)profile->entry_block, &count, terms))
        return;
    total->value = count.value;
    const struct term *term = (const struct term *)terms->data;
    if (terms->len > TOTAL_WORDS || term[terms->len - 1].subtracted)
        return;
    for (guint i = 0; i < terms->len; i++)
        total->words[i] = (struct count_word){term[i].count.word, 0, (uint32_t)term[i].count.value};
}

static void read_totals(const struct runtime *runtime, struct memory *memory,
                        struct method_totals *totals, size_t count)
{
    const struct openj9 *vm = openj9_of(runtime);
    for (struct method_totals *one = totals; one < totals + count; one++) {
        struct body body;
        struct jprofile profile;
        *one = (struct method_totals){.method = one->method};
        if (!j9_current_body(vm, memory, one->method, &body))
            continue;
        one->tier = body.tier;
        if (!jprofile_read(vm, memory, &body, &profile))
            continue;
        one->counting = COUNTING_ALL;
        read_invocations(memory, &profile, &one->invocations);
    }
}

struct reading {
    const struct openj9 *vm;
    struct memory *memory;
    struct j9_method method;
    struct method_profile *profile;
};

static struct profile_point *add_point(const struct reading *reading, enum point_kind kind,
                                       const char *operation, int32_t bci)
{
    struct profile_point *point = profile_add_point(reading->profile, kind);
    point->operation = operation;
    point->bci = j9_method_bci(reading->memory, &reading->method, bci);
    point->line = j9_method_line(reading->memory, &reading->method, (uint32_t)bci);
    return point;
}

static bool is_own(const struct reading *reading, struct j9_position position)
{
    return position.caller < 0 && (uint32_t)position.bci < reading->method.length;
}

static struct count followed(const struct reading *reading, uint64_t value, taddr word)
{
    if (word)
        g_array_append_val(reading->profile->words, word);
    return (struct count){value, word};
}

/* The first two blocks are the flow graph's start and end. */
static void add_blocks(const struct reading *reading, const struct jprofile *profile)
{
    for (uint32_t i = 2; i < profile->block_count; i++) {
        struct block_count count;
        g_autoptr(GArray) terms = terms_new();
        if (!jprofile_block(reading->memory, profile, i, &count, terms) ||
            !is_own(reading, count.position))
            continue;
        struct profile_point *point = add_point(reading, POINT_BLOCK, "block", count.position.bci);
        for (guint j = 0; j < terms->len; j++)
            point->other =
                followed(reading, count.value, g_array_index(terms, struct term, j).count.word);
        if (terms->len > 1) {
            point->other.word = 0;
            point->terms = g_steal_pointer(&terms);
        }
    }
}

static void add_table(const struct reading *reading, const struct value_table *table)
{
    uint8_t bytecode =
        memory_u8(reading->memory, reading->method.bytecodes + (uint32_t)table->position.bci);
    const char *check = bytecode == BYTECODE_CHECKCAST    ? "cast"
                        : bytecode == BYTECODE_INSTANCEOF ? "instanceof"
                        : bytecode == BYTECODE_AASTORE    ? "array store"
                                                          : NULL;
    struct profile_point *point = add_point(reading, check ? POINT_TYPE_CHECK : POINT_CALL,
                                            check ?: "call", table->position.bci);
    point->dynamic = !check;
    point->full = table->full;
    for (unsigned i = 0; i < VALUE_SLOTS; i++) {
        struct count count =
            followed(reading, table->counts[i], table->counters + i * sizeof(uint32_t));
        if (i == table->other) {
            point->other = count;
        } else if (count.value) {
            struct outcome outcome = {
                .count = count,
                .type = j9_class_name(reading->vm, reading->memory, table->keys[i])};
            g_array_append_val(point->outcomes, outcome);
        }
    }
}

static int by_bci(const void *a, const void *b)
{
    return ((const struct profile_point *)a)->bci - ((const struct profile_point *)b)->bci;
}

static void read_profile(const struct runtime *runtime, struct memory *memory,
                         struct method_profile *result)
{
    const struct openj9 *vm = openj9_of(runtime);
    struct reading reading = {.vm = vm, .memory = memory, .profile = result};
    struct body body;
    struct jprofile profile;
    if (!j9_current_body(vm, memory, result->totals.method, &body) ||
        jprofile_kind(vm, memory, &body) == JPROFILE_NONE)
        return;
    g_autoptr(GArray) tables =
        jprofile_read(vm, memory, &body, &profile) ? jprofile_tables(vm, memory, &profile) : NULL;
    result->state = PROFILE_UNKNOWN;
    if (!tables || !j9_method_read(vm, memory, body.method, &reading.method))
        return;

    result->state = PROFILE_READ;
    add_blocks(&reading, &profile);
    for (guint i = 0; i < tables->len; i++) {
        const struct value_table *table = &g_array_index(tables, struct value_table, i);
        if (table->of_classes && is_own(&reading, table->position))
            add_table(&reading, table);
    }
    g_array_sort(result->points, by_bci);
}

const struct inspect_ops openj9_inspect_ops = {
    .methods = openj9_methods,
    .totals = read_totals,
    .profile = read_profile,
};
