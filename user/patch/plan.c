#include "patch/plan.h"

#include "patch/state.h"
#include "runtime/sites.h"

/* A copy is torn when the VM rewrites a call in the body just then, which is soon over. */
enum {
    READ_ATTEMPTS = 3
};

static const char foreign_edits[] = "it has edits that no journal explains";

/* Analysis must see the bytes that the compiler made. Counts the sites that are off. */
static bool undo_in_copy(const struct record *known, struct code *code, unsigned *edits_in)
{
    *edits_in = 0;
    for (unsigned i = 0; known && i < known->count; i++) {
        const struct edit *edit = &known->edits[i];
        if (known->body.code_size != code->size || edit_state(edit, code->bytes) == EDIT_FOREIGN)
            return false;
        *edits_in += edit->kind != SITE_GATE && edit_state(edit, code->bytes) == EDIT_IN;
        if (edit_state(edit, code->bytes) == EDIT_IN)
            memcpy(code->bytes + edit->offset, edit->original, edit->size);
    }
    return true;
}

/* False if that has settled the change's outcome. */
static bool analyse(const struct runtime *runtime, struct change *change,
                    const struct record *known, enum site_kind kinds, struct sites *sites,
                    unsigned *edits_in)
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

/* An edit that the journal has stays as it is, since it may be in. */
static struct record *merge(const struct body *body, const struct record *known,
                            const GArray *found)
{
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(struct edit));
    const struct edit *old = known ? known->edits : NULL, *end = known ? old + known->count : NULL;
    for (guint i = 0; i < found->len; i++) {
        const struct edit *edit = &g_array_index(found, struct site, i).edit;
        for (; old != end && old->offset + old->size <= edit->offset; old++)
            g_array_append_val(edits, *old);
        if (old == end || edit->offset + edit->size <= old->offset)
            g_array_append_val(edits, *edit);
    }
    for (; old != end; old++)
        g_array_append_val(edits, *old);
    return record_new(body, (struct edit *)edits->data, edits->len);
}

/* The optimiser weighs one count against another, so those that it will read go off together. */
static void plan_off(const struct runtime *runtime, struct change *change,
                     const struct record *known, enum site_kind kinds)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 8);
    enum freezing freezing = runtime_freezing(runtime, cache, &change->body);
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
    change->record = merge(&change->body, known, sites.found);
    if (change->record->sites == edits_in)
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
                      const struct record *known)
{
    auto_sites struct sites gates = {0};
    unsigned edits_in = 0;
    if (!analyse(runtime, change, known, SITE_GATE, &gates, &edits_in))
        return;
    if (gates.found->len != 1)
        change_refuse(change, "its code has no way to ask for recompilation");
    else
        change->record = merge(&change->body, known, gates.found);
}

/* A request goes beside the counters, so the body's own code has to confirm where those are. */
static void plan_promotion(const struct runtime *runtime, struct change *change,
                           const struct record *known)
{
    struct memory *memory = runtime_memory(runtime);
    auto_sites struct sites sites = {0};
    unsigned edits_in = 0;
    if (!analyse(runtime, change, known, SITE_BLOCK, &sites, &edits_in))
        return;

    g_autoptr(GError) why = NULL;
    struct request request;
    struct counter_words words;
    if (edits_in)
        change_refuse(change, "its counters are off; restore it first");
    else if (!runtime_request(runtime, memory, &change->body, &request, &why))
        change_refuse(change, why->message);
    else if (request.by_gate)
        plan_gate(runtime, change, known);
    else if (!runtime_counters(runtime, memory, &change->body, &words) ||
             !bumps(&sites, change->body.osr ? words.loops : words.invocations))
        change_refuse(change, "its code does not confirm where its counters are");
}

/* Counters that have gone off since a request have ended it, and stay off. */
void plan_change(const struct runtime *runtime, struct change *change, struct record *known,
                 enum site_kind kinds)
{
    if (change->action == ACTION_OFF)
        plan_off(runtime, change, known, kinds);
    else if (change->action == ACTION_PROMOTE)
        plan_promotion(runtime, change, known);
    else if (known && !(change->gate_only && record_edits_in(known, runtime)))
        change->record = record_ref(known);
    else
        change->outcome = OUTCOME_NEEDLESS;
}
