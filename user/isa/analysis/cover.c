// SPDX-License-Identifier: MIT
/*
 * Covers the effects of each reference with regions, and gives each an edit.
 *
 * A reference is switched off whole or not at all. A count that stood still beside a live overflow
 * test could call the VM every time.
 */
#include "isa/analysis/cover.h"

#include "isa/analysis/region.h"

enum {
    MAX_HEADS = 12, /* tried at each end of a long stretch, such as a switch's */
    MAX_HOPS = 16,
    SHORTEST_BUMP = 6, /* bytes */
};

struct reference {
    int32_t last_effect; /* 0 if it has none */
    unsigned effects;
    enum site_kind kind;
    taddr stored; /* where its last store goes */
    bool overflows;
    int32_t exit; /* of a region that has all of it, or 0 */
};

struct search {
    const struct flow *flow;
    const struct role *roles;
    struct reference *references; /* by node */
    GArray *regions;
};

static void summarise_references(struct search *search)
{
    for (int32_t at = 0; at < search->flow->count; at++) {
        const struct role *role = &search->roles[at];
        const struct instruction *instruction = &search->flow->nodes[at].instruction;
        if (role->reference == NO_NODE)
            continue;
        struct reference *reference = &search->references[role->reference];
        if (role->reference == at)
            reference->kind = SITE_BLOCK;
        if (role->in_area && search->flow->machine->records_value(search->flow->nodes, at))
            reference->kind = SITE_VALUE;
        if (role->in_area && instruction->stores)
            reference->stored = role->address;
        if (role->effect) {
            reference->effects++;
            reference->last_effect = at;
            reference->overflows |= region_is_overflow(search->flow, search->roles, at);
        }
    }
}

static bool encode(const struct search *search, int32_t from, int32_t to, struct edit *edit)
{
    const struct flow *flow = search->flow;
    return flow->machine->encode_skip(flow->code, &flow->nodes[from], flow->nodes[to].offset, edit);
}

static bool can_edit(const struct search *search, const struct region *region)
{
    struct edit edit;
    return !search->flow->nodes[region->first].marks &&
           encode(search, region->first, region->exit, &edit);
}

/* The region that starts soonest after `from`, has the node `effect`, and has room for its edit. */
static bool cover_effect(const struct search *search, int32_t reference, int32_t from,
                         int32_t effect, struct region *region)
{
    int32_t last_effect = search->references[reference].last_effect;
    for (int32_t first = from; first <= effect; first++) {
        if (first == from + MAX_HEADS)
            first = MAX(first, effect - MAX_HEADS);
        if (region_find(search->flow, search->roles, reference, first, last_effect, region) &&
            region->end > effect && can_edit(search, region))
            return true;
    }
    return false;
}

static bool cover_reference(struct search *search, int32_t at)
{
    struct reference *reference = &search->references[at];
    guint before = search->regions->len;
    int32_t from = at + 1;
    for (int32_t effect = from; effect <= reference->last_effect; effect++) {
        if (effect < from || !search->roles[effect].effect || search->roles[effect].reference != at)
            continue;
        struct region region;
        if (!cover_effect(search, at, from, effect, &region)) {
            g_array_set_size(search->regions, before);
            return false;
        }
        g_array_append_val(search->regions, region);
        from = region.end;
    }

    struct region whole;
    if (region_find(search->flow, search->roles, at, at, reference->last_effect, &whole) &&
        whole.effects == reference->effects)
        reference->exit = whole.exit;
    return true;
}

/* While a class is being initialised, the VM covers each use of its static fields with a jump to a
 * stub that starts by loading the class. Later it takes the jump away, and the stub turns slow. */
static bool may_be_cover(const struct search *search, const struct node *jump)
{
    return jump->target != NO_NODE && search->flow->nodes[jump->target].marks & MARK_CONSTANT &&
           !role_is_reference(search->roles, jump->target);
}

/* Where control would get to from `at` with nothing done on the way, or NO_NODE. */
static int32_t next_hop(const struct search *search, int32_t at)
{
    const struct node *node = &search->flow->nodes[at];
    if (search->references[at].exit)
        return search->references[at].exit;
    bool only_jumps =
        node->instruction.control == CONTROL_JUMP && node->instruction.operation == OP_NOTHING;
    return only_jumps && !node->marks && !may_be_cover(search, node) ? node->target : NO_NODE;
}

/* One jump does for a chain of sites and jumps, as far as the instruction has room to say. */
static struct edit edit_for(const struct search *search, const struct region *region)
{
    struct edit best = {0};
    int32_t exit = region->exit;
    for (unsigned hops = 0; hops < MAX_HOPS && exit != NO_NODE; hops++) {
        struct edit edit;
        if (encode(search, region->first, exit, &edit))
            best = edit;
        exit = next_hop(search, exit);
    }
    return best;
}

static int32_t reference_of(const struct search *search, const struct region *region)
{
    int32_t at = region->first;
    while (!search->roles[at].effect)
        at++;
    return search->roles[at].reference;
}

static void list_sites(const struct search *search, GArray *found)
{
    const struct node *nodes = search->flow->nodes;
    uint32_t covered = 0;
    for (guint i = 0; i < search->regions->len; i++) {
        const struct region *region = &g_array_index(search->regions, struct region, i);
        int32_t at = reference_of(search, region);
        const struct reference *reference = &search->references[at];
        const struct node *last = &nodes[region->end - 1];
        struct site site = {
            .start = MIN(MAX(nodes[at].offset, covered), nodes[region->first].offset),
            .end = last->offset + last->instruction.length,
            .counter = reference->overflows ? reference->stored : 0,
            .edit = edit_for(search, region),
        };
        site.edit.kind = reference->kind;
        covered = site.end;
        g_array_append_val(found, site);
    }
}

static int by_first_node(const void *a, const void *b)
{
    return ((const struct region *)a)->first - ((const struct region *)b)->first;
}

/* The compiler pads with no-ops, so other bytes after a jump were reachable once. */
static bool jumps_over_code(const struct flow *flow, const struct node *node)
{
    struct node skipped = {.offset = node->offset + node->instruction.length};
    return node->instruction.control == CONTROL_JUMP && skipped.offset < node[1].offset &&
           !(flow->machine->decode(flow->code, &skipped) && is_no_op(&skipped.instruction));
}

/*
 * Whether a reference that has no effect lost it to an edit. The compiler leaves a few such too,
 * but no jump over dead bytes follows them, and a no-op does only to align a call.
 */
static bool is_silenced(const struct search *search, int32_t at)
{
    const struct node *nodes = search->flow->nodes;
    int32_t last = search->flow->count - 1;
    if (at + 3 <= last && is_no_op(&nodes[at + 1].instruction))
        return nodes[at + 1].instruction.length >= SHORTEST_BUMP &&
               nodes[at + 2].instruction.control != CONTROL_CALL &&
               nodes[at + 3].instruction.control != CONTROL_CALL;
    for (at++; at < last && !role_is_reference(search->roles, at); at++) {
        if (nodes[at].instruction.control == CONTROL_JUMP)
            return jumps_over_code(search->flow, &nodes[at]);
        if (nodes[at].instruction.operation == OP_OTHER || nodes[at].instruction.stores)
            break;
    }
    return false;
}

static void search_references(struct search *search, enum site_kind kinds, struct sites *sites)
{
    for (int32_t at = 0; at < search->flow->count; at++) {
        if (!role_is_reference(search->roles, at))
            continue;
        /* The relocated ones are counted already, as refused until they are met here. */
        if (search->flow->nodes[at].marks & MARK_CONSTANT)
            sites->refused--;
        else
            sites->references++;

        const struct reference *reference = &search->references[at];
        if (!reference->effects)
            sites->silenced += is_silenced(search, at);
        else if (reference->kind & kinds && !cover_reference(search, at))
            sites->refused++;
    }
}

static unsigned relocated_references(const struct machine *machine, const struct code *code)
{
    unsigned count = 0;
    for (guint i = 0; i < code->marks->len; i++) {
        struct mark mark = g_array_index(code->marks, struct mark, i);
        count +=
            mark.kind == MARK_CONSTANT && code_area(code, machine->constant_at(code, mark.offset));
    }
    return count;
}

bool cover_sites(const struct machine *machine, const struct code *code, enum site_kind kinds,
                 struct sites *sites)
{
    *sites = (struct sites){.found = g_array_new(FALSE, FALSE, sizeof(struct site))};
    sites->references = sites->refused = relocated_references(machine, code);

    auto_flow struct flow flow = {0};
    if (!flow_decode(&flow, machine, code))
        return false;
    flow_find_liveness(&flow);

    g_autofree struct role *roles = roles_find(&flow);
    g_autofree struct reference *references = g_new0(struct reference, flow.count);
    g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    struct search search = {&flow, roles, references, regions};
    summarise_references(&search);
    search_references(&search, kinds, sites);
    g_array_sort(regions, by_first_node);
    list_sites(&search, sites->found);
    return true;
}
