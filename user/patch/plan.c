// SPDX-License-Identifier: MIT
#include "patch/plan.h"

#include "patch/step.h"
#include "runtime/sites.h"

/* A copy is torn when the VM rewrites a call in the body just then, which is soon over. */
enum {
    READ_ATTEMPTS = 3
};

static const char foreign_edits[] = "it has edits that no journal explains";

/* Analysis must see the bytes that the compiler made. Counts the sites that are off. */
static bool undo_in_copy(const struct entry *known, struct code *code, unsigned *edits_in)
{
    *edits_in = 0;
    for (unsigned i = 0; known && i < known->count; i++) {
        const struct write *write = &known->writes[i];
        if (!write_rules[write->kind].in_code)
            continue;
        if (known->body.code_size != code->size)
            return false;
        uint8_t *bytes = code->bytes + (write->address - known->body.code);
        enum write_state state = write_check_copy(write, bytes, BODY_CURRENT);
        if (state == WRITE_FOREIGN)
            return false;
        *edits_in += write_is_site(write) && state == WRITE_IN;
        if (state == WRITE_IN)
            memcpy(bytes, write->old, write->size);
    }
    return true;
}

/* False if that has settled the change's outcome. */
static bool analyse(const struct runtime *runtime, struct change *change, const struct entry *known,
                    enum site_kind kinds, struct sites *sites, unsigned *edits_in)
{
    struct memory *memory = runtime_memory(runtime);
    for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        enum body_state state = runtime_body_state(runtime, memory, &change->body);
        if (state == BODY_UNKNOWN)
            change_refuse(change, unreadable_body);
        else if (state != BODY_CURRENT)
            change->outcome = OUTCOME_GONE;
        if (state != BODY_CURRENT)
            return false;
        auto_code struct code code = {0};
        if (!runtime_describe(runtime, memory, &change->body, &code))
            continue;
        bool explained = undo_in_copy(known, &code, edits_in);
        sites_clear(sites);
        if (!runtime_find_sites(runtime, &code, kinds, sites))
            continue;
        if (explained && !sites->silenced)
            return true;
        change->foreign = true;
        change_refuse(change, foreign_edits);
        return false;
    }
    change_refuse(change, "its code is not laid out as expected");
    return false;
}

static GArray *writes_for_sites(const struct body *body, const GArray *sites)
{
    G_STATIC_ASSERT((int)MAX_EDIT_SIZE <= (int)MAX_WRITE_SIZE);
    GArray *writes = g_array_sized_new(FALSE, FALSE, sizeof(struct write), sites->len);
    for (guint i = 0; i < sites->len; i++) {
        const struct edit *edit = &g_array_index(sites, struct site, i).edit;
        struct write write = {body->code + edit->offset, WRITE_BLOCK, .size = edit->size};
        if (edit->kind != SITE_BLOCK)
            write.kind = edit->kind == SITE_GATE ? WRITE_GATE : WRITE_VALUE;
        else if (edit->yields)
            write.kind = WRITE_ON_GUARD;
        memcpy(write.old, edit->original, edit->size);
        memcpy(write.new, edit->edited, edit->size);
        g_array_append_val(writes, write);
    }
    return writes;
}

/* A word that has the value already is no part of it. NULL if one cannot be read. */
static GArray *writes_for_request(struct memory *memory, const struct request *request)
{
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(struct write));
    for (size_t i = 0; i < request->count; i++) {
        struct write write = {request->words[i].address, WRITE_START, .size = sizeof(int32_t)};
        memcpy(write.new, &request->words[i].value, write.size);
        if (!memory_read(memory, write.address, write.old, write.size))
            return NULL;
        if (memcmp(write.old, write.new, write.size) != 0)
            g_array_append_val(writes, write);
    }
    return g_steal_pointer(&writes);
}

/* A write that the journal has stays as it is, since it may be in. Frees `found`. */
static struct entry *merge(const struct body *body, const struct entry *known, GArray *found)
{
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(struct write));
    const struct write *old = known ? known->writes : NULL,
                       *end = known ? old + known->count : NULL;
    for (guint i = 0; i < found->len; i++) {
        const struct write *write = &g_array_index(found, struct write, i);
        for (; old != end && old->address + old->size <= write->address; old++)
            g_array_append_val(writes, *old);
        /* The VM has set that word anew, or it would not have been found to need the write. */
        if (old != end && old->address == write->address && old->kind == WRITE_START)
            old++;
        if (old == end || write->address + write->size <= old->address)
            g_array_append_val(writes, *write);
    }
    for (; old != end; old++)
        g_array_append_val(writes, *old);
    g_array_unref(found);
    return entry_new(body, writes);
}

/* The optimiser weighs one count against another, so those that it will read go off together. */
static void plan_off(const struct runtime *runtime, struct change *change,
                     const struct entry *known, enum site_kind kinds, enum freezing freezing)
{
    if (freezing == FREEZE_NOT_YET && !known) {
        change->outcome = OUTCOME_EARLY;
        return;
    }
    auto_sites struct sites sites = {0};
    unsigned edits_in = 0;
    bool analysed = analyse(runtime, change, known, kinds, &sites, &edits_in);
    change->references = sites.references;
    change->refused_sites = analysed ? sites.refused : sites.references - sites.silenced;
    if (!analysed)
        return;
    change->entry = merge(&change->body, known, writes_for_sites(&change->body, sites.found));
    if (change->entry->sites == edits_in)
        change->outcome = OUTCOME_NEEDLESS;
    else if (freezing == FREEZE_NOT_YET ||
             (freezing != FREEZE_UNREAD && (kinds != SITE_ANY || sites.refused)))
        change->outcome = OUTCOME_EARLY;
}

static bool bumps(const struct sites *sites, taddr counter)
{
    for (guint i = 0; i < sites->found->len; i++)
        if (g_array_index(sites->found, struct site, i).counter == counter)
            return true;
    return false;
}

static void plan_gate(const struct runtime *runtime, struct change *change,
                      const struct entry *known)
{
    auto_sites struct sites gates = {0};
    unsigned edits_in = 0;
    if (!analyse(runtime, change, known, SITE_GATE, &gates, &edits_in))
        return;
    if (gates.found->len != 1)
        change_refuse(change, "its code has no way to ask for recompilation");
    else
        change->entry = merge(&change->body, known, writes_for_sites(&change->body, gates.found));
}

/* A request goes beside the counters, so the body's own code has to confirm where those are. */
static void plan_promotion(const struct runtime *runtime, struct change *change,
                           const struct entry *known)
{
    struct memory *memory = runtime_memory(runtime);
    auto_sites struct sites sites = {0};
    unsigned edits_in = 0;
    if (!analyse(runtime, change, known, SITE_BLOCK, &sites, &edits_in))
        return;

    g_autoptr(GError) why = NULL;
    struct request request;
    struct counter_words words;
    GArray *writes;
    if (edits_in)
        change_refuse(change, "its counters are off; restore it first");
    else if (!runtime_request(runtime, memory, &change->body, &request, &why))
        change_refuse(change, why->message);
    else if (request.by_gate)
        plan_gate(runtime, change, known);
    else if (!runtime_counters(runtime, memory, &change->body, &words) ||
             !bumps(&sites, change->body.osr ? words.loops : words.invocations))
        change_refuse(change, "its code does not confirm where its counters are");
    else if (!(writes = writes_for_request(memory, &request)))
        change_refuse(change, unreadable_body);
    else
        change->entry = merge(&change->body, known, writes);
}

void plan_change(const struct runtime *runtime, struct change *change, struct entry *known,
                 enum site_kind kinds)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 8);
    if (change->action == ACTION_OFF)
        plan_off(runtime, change, known, kinds, runtime_freezing(runtime, cache, &change->body));
    else if (change->action == ACTION_PROMOTE)
        plan_promotion(runtime, change, known);
    else if (change->action == ACTION_REPAIR)
        step_plan(runtime, change);
    else if (known)
        change->entry = entry_ref(known);
    else
        change->outcome = OUTCOME_NEEDLESS;
}

void plan_survey(const struct runtime *runtime, struct change *change, const struct entry *known)
{
    plan_off(runtime, change, known, SITE_ANY, FREEZE_UNREAD);
}
