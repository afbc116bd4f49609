// SPDX-License-Identifier: MIT
#include "patch/step.h"

#include "base/bytes.h"

static struct change *change_for(const struct runtime *runtime, enum action action,
                                 enum repair_step step, const struct body *subject)
{
    g_autofree char *name =
        step_is_flag(step) ? g_strdup(runtime_step_option(runtime, step))
                           : runtime_method_name(runtime, runtime_memory(runtime), subject->method);
    struct change *change = change_new(action, subject, name, NULL);
    change->step = step;
    return change;
}

struct change *step_change(const struct runtime *runtime, enum repair_step step, taddr method)
{
    return change_for(runtime, ACTION_REPAIR, step, &(struct body){.method = method});
}

struct change *step_undo(const struct runtime *runtime, const struct entry *entry)
{
    return change_for(runtime, ACTION_ON, entry->step, &entry->body);
}

static int by_address(const void *a, const void *b)
{
    const struct write *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

/* NULL if a word cannot be read. A flag that has the value is left out, or the journal would lose
 * its old one. A count may have moved by the time of the stop. */
static GArray *writes_for(struct memory *memory, enum repair_step step, const GArray *words)
{
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(struct write));
    for (guint i = 0; i < words->len; i++) {
        const struct data_word *word = &g_array_index(words, struct data_word, i);
        struct write write = {word->address, step_rules[step].kind, .size = word->size};
        bytes_store(write.new, write.size, word->value);
        if (write_rules[write.kind].bits)
            write.old[0] = word->bits;
        else if (write.address % write.size ||
                 !memory_read(memory, write.address, write.old, write.size))
            return NULL;
        if (step_lasts(step) || memcmp(write.old, write.new, write.size) != 0)
            g_array_append_val(writes, write);
    }
    g_array_sort(writes, by_address);
    return g_steal_pointer(&writes);
}

void step_plan(const struct runtime *runtime, struct change *change)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 64);
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(struct data_word));
    g_autoptr(GError) why = NULL;
    struct step_plan plan = {.words = words};
    if (!runtime_plan_step(runtime, cache, change->step, change->body.method, &plan, &why)) {
        change_refuse(change, why->message);
        change->outcome = error_is(why, ERROR_GONE) ? OUTCOME_GONE : OUTCOME_REFUSED;
        return;
    }
    change->body.address = plan.address;
    change->body.id = plan.id;
    g_autoptr(GArray) writes = writes_for(cache, change->step, words);
    if (!writes) {
        change_refuse(change, unreadable_body);
    } else if (writes->len == 0 && !step_discards(change->step) && change->step != STEP_RECLAIM &&
               change->step != STEP_OWE_DISCARD) {
        change->outcome = OUTCOME_NEEDLESS;
    } else {
        change->entry = entry_new(&change->body, writes);
        change->entry->step = change->step;
    }
}

bool step_is_in(const struct runtime *runtime, const struct entry *entry)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 16);
    if (entry_state(entry, runtime, cache) != BODY_CURRENT)
        return false;
    bool in = step_lasts(entry->step);
    for (unsigned i = 0; i < entry->count; i++)
        in = in || write_check(&entry->writes[i], cache, BODY_CURRENT) == WRITE_IN;
    return in;
}
