// SPDX-License-Identifier: MIT
/*
 * An instruction on a way from one landmark to another is in each copy of a method that holds them
 * both, unless a loop leaves that copy and enters it again in between. A landmark on one side alone
 * proves nothing: it may lie on a branch that is never taken. The bytecodes between the two then
 * say whether a further method may have been inlined there.
 */
#include "runtime/hotspot/frames/position.h"

#include "runtime/hotspot/frames/bytecodes.h"
#include "runtime/hotspot/frames/landmarks.h"

/* Which landmarks end a way through the bytecodes. Each takes in those before it. */
enum stops {
    STOP_AT_CALLS,
    STOP_AT_POLLS,
    STOP_AT_INLINED, /* and an invoke, if either was inlined there */
};

struct inquiry {
    const struct walker *walker;
    const struct landmarks *landmarks;
    bool polls_each_loop; /* as C1's code does */
    uint16_t block;
    struct neighbours before, after;
};

bool position_is_recorded(const struct walker *walker, const struct known_blob *blob, taddr pc)
{
    uint32_t index = scope_table_find(&blob->scopes, walker->memory, pc);
    return index < blob->scopes.count && scope_table_pc(&blob->scopes, walker->memory, index) == pc;
}

static const struct copy *copy_of(const struct inquiry *inquiry, uint16_t index)
{
    return landmarks_copy(inquiry->landmarks, index);
}

static uint16_t common_copy(const struct inquiry *inquiry, uint16_t a, uint16_t b)
{
    while (a != b)
        if (a > b)
            a = copy_of(inquiry, a)->caller;
        else
            b = copy_of(inquiry, b)->caller;
    return a;
}

static bool holds(const struct inquiry *inquiry, uint16_t copy, struct landmark landmark)
{
    return common_copy(inquiry, copy, landmark.copy) == copy;
}

/* The bytecode of a copy that holds the landmark. */
static uint16_t bci_in(const struct inquiry *inquiry, uint16_t copy, struct landmark landmark)
{
    uint16_t bci = landmark.bci;
    for (uint16_t at = landmark.copy; at != copy; at = copy_of(inquiry, at)->caller)
        bci = copy_of(inquiry, at)->bci;
    return bci;
}

static void mark_stops(const struct inquiry *inquiry, uint16_t copy, enum stops stops,
                       uint8_t *marks, uint32_t size)
{
    for (guint i = 0; i < inquiry->landmarks->all->len; i++) {
        struct landmark landmark = landmarks_get(inquiry->landmarks, (uint16_t)i);
        if ((landmark.kind == LANDMARK_JAVA_CALL ||
             (landmark.kind == LANDMARK_POLL && stops >= STOP_AT_POLLS)) &&
            (landmark.copy == copy || (stops == STOP_AT_INLINED && holds(inquiry, copy, landmark))))
            marks[MIN(bci_in(inquiry, copy, landmark), size)] = true;
    }
}

/* The ways on from a landmark within a copy. */
static bool find_routes(const struct inquiry *inquiry, uint16_t copy, struct landmark from,
                        enum stops stops, struct routes *routes)
{
    const struct walker *walker = inquiry->walker;
    struct route_query query = {
        .from = bci_in(inquiry, copy, from),
        .has_returned = from.copy == copy && from.kind == LANDMARK_JAVA_CALL,
        .has_values = walker->has_values,
    };
    taddr start;
    method_bytecodes(&walker->lines, walker->memory, copy_of(inquiry, copy)->method, &start,
                     &query.size);
    g_autofree uint8_t *code = memory_copy(walker->memory, start, query.size);
    g_autofree uint8_t *marks = g_malloc0(query.size + 1);
    mark_stops(inquiry, copy, stops, marks, query.size);
    query.code = code;
    query.size = code ? query.size : 0;
    query.stops = marks;
    return routes_find(&query, routes);
}

/* Whether a loop around a copy's call can come back to it without a stop. */
static bool may_reenter(const struct inquiry *inquiry, uint16_t copy, enum stops stops)
{
    for (; copy != ROOT_COPY; copy = copy_of(inquiry, copy)->caller) {
        const struct copy *callee = copy_of(inquiry, copy);
        struct landmark call = {callee->caller, callee->bci, LANDMARK_CHECK};
        auto_routes struct routes routes = {0};
        if (!find_routes(inquiry, call.copy, call, stops, &routes) ||
            routes_to(&routes, call.bci) != ROUTE_NONE)
            return true;
    }
    return false;
}

/* Whether each way through the pc runs on within the copy, rather than to an earlier bytecode. */
static bool always_stays_in(const struct inquiry *inquiry, uint16_t copy)
{
    const struct neighbours *before = &inquiry->before, *after = &inquiry->after;
    if (before->is_partial || after->is_partial)
        return false;
    for (size_t i = 0; i < before->count; i++) {
        auto_routes struct routes routes = {0};
        if (!holds(inquiry, copy, before->found[i]) ||
            !find_routes(inquiry, copy, before->found[i], STOP_AT_CALLS, &routes))
            return false;
        for (size_t j = 0; j < after->count; j++)
            if (!holds(inquiry, copy, after->found[j]) ||
                routes_to(&routes, bci_in(inquiry, copy, after->found[j])) == ROUTE_NONE)
                return false;
    }
    return true;
}

static bool has_poll_in(const struct inquiry *inquiry, const struct neighbours *side, uint16_t copy)
{
    for (size_t i = 0; i < side->count; i++)
        if (side->found[i].kind == LANDMARK_POLL && holds(inquiry, copy, side->found[i]))
            return true;
    return false;
}

/* Whether the copy's landmarks after the pc are all at later bytecodes than those before it. */
static bool advances_in(const struct inquiry *inquiry, uint16_t copy)
{
    int32_t last_before = -1;
    for (size_t i = 0; i < inquiry->before.count; i++)
        if (holds(inquiry, copy, inquiry->before.found[i]))
            last_before = MAX(last_before, bci_in(inquiry, copy, inquiry->before.found[i]));
    for (size_t i = 0; i < inquiry->after.count; i++)
        if (holds(inquiry, copy, inquiry->after.found[i]) &&
            bci_in(inquiry, copy, inquiry->after.found[i]) <= last_before)
            return false;
    return true;
}

/*
 * C2 takes the poll out of a loop that counts, or runs an innermost one many times between two
 * polls. It also unrolls short loops entirely, so that they show only in the bytecodes.
 */
static bool is_certain(const struct inquiry *inquiry, uint16_t copy)
{
    if (inquiry->polls_each_loop || advances_in(inquiry, copy))
        return true;
    if (!landmarks_spin(inquiry->landmarks, inquiry->block))
        return !may_reenter(inquiry, copy, STOP_AT_INLINED) || always_stays_in(inquiry, copy);
    bool has_loop =
        has_poll_in(inquiry, &inquiry->before, copy) || has_poll_in(inquiry, &inquiry->after, copy);
    return !may_reenter(inquiry, copy, has_loop ? STOP_AT_POLLS : STOP_AT_CALLS) ||
           always_stays_in(inquiry, copy);
}

/* The innermost copy that some way through the pc stays in. Where ways disagree, what they share.
 */
static uint16_t certain_copy(const struct inquiry *inquiry)
{
    uint16_t best = ROOT_COPY, limit = NO_INDEX;
    for (size_t i = 0; i < inquiry->before.count; i++) {
        for (size_t j = 0; j < inquiry->after.count; j++) {
            uint16_t copy =
                common_copy(inquiry, inquiry->before.found[i].copy, inquiry->after.found[j].copy);
            uint16_t common = common_copy(inquiry, best, copy);
            if (common == best)
                best = copy;
            else if (common != copy)
                limit = MIN(limit, common);
        }
    }
    best = MIN(best, limit);
    while (best != ROOT_COPY && !is_certain(inquiry, best))
        best = copy_of(inquiry, best)->caller;
    return best;
}

/* Whether the code between two landmarks of one copy is all that copy's own. */
static bool is_plain(const struct routes *routes, struct landmark from, struct landmark to)
{
    enum route route = routes_to(routes, to.bci);
    bool is_one_bytecode = from.bci == to.bci && from.kind != LANDMARK_JAVA_CALL;
    bool ends_at_call = is_one_bytecode && to.kind == LANDMARK_JAVA_CALL;
    return route == ROUTE_PLAIN || ends_at_call || (route == ROUTE_NONE && is_one_bytecode);
}

/* The bytecode that names the pc's line, if the pc is in the copy's own code. Otherwise -1. */
static int32_t own_bci(const struct inquiry *inquiry, uint16_t copy)
{
    const struct neighbours *before = &inquiry->before, *after = &inquiry->after;
    for (size_t i = 0; i < before->count; i++) {
        struct landmark from = before->found[i];
        auto_routes struct routes routes = {0};
        enum stops stops = inquiry->polls_each_loop ? STOP_AT_POLLS : STOP_AT_CALLS;
        if (from.copy != copy || !find_routes(inquiry, copy, from, stops, &routes))
            continue;
        for (size_t j = 0; j < after->count; j++) {
            struct landmark to = after->found[j];
            if (to.copy == copy && is_plain(&routes, from, to))
                return after->count == 1 && to.bci != BCI_RETURN ? to.bci : from.bci;
        }
    }
    return -1;
}

static void take_landmark(const struct landmarks *landmarks, struct landmark landmark,
                          struct position *position)
{
    position->count = 0;
    uint16_t at = landmark.copy, bci = landmark.bci;
    do {
        const struct copy *copy = landmarks_copy(landmarks, at);
        position->scopes[position->count++] = (struct scope){copy->method, bci};
        bci = copy->bci;
        at = copy->caller;
    } while (at != NO_INDEX);
}

/* The one bytecode of the copy at which all the neighbours are, or -1. */
static int32_t only_bci(const struct inquiry *inquiry, uint16_t copy)
{
    const struct neighbours *sides[] = {&inquiry->before, &inquiry->after};
    int32_t only = -1;
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            struct landmark landmark = sides[side]->found[i];
            if (!holds(inquiry, copy, landmark) ||
                (only >= 0 && only != bci_in(inquiry, copy, landmark)))
                return -1;
            only = bci_in(inquiry, copy, landmark);
        }
    }
    return inquiry->before.count && inquiry->after.count ? only : -1;
}

static void infer(struct inquiry *inquiry, struct position *position)
{
    landmarks_before(inquiry->landmarks, inquiry->block, &inquiry->before);
    landmarks_after(inquiry->landmarks, inquiry->block, &inquiry->after);
    uint16_t copy = certain_copy(inquiry);
    int32_t bci = own_bci(inquiry, copy);
    position->is_vague = bci < 0;
    if (bci < 0)
        bci = only_bci(inquiry, copy);
    position->lacks_bci = bci < 0;
    take_landmark(inquiry->landmarks,
                  (struct landmark){copy, (uint16_t)MAX(bci, 0), LANDMARK_CHECK}, position);
}

/* The record of the very instruction at the offset, or NO_INDEX. A note speaks for its block. */
static uint16_t landmark_at(const struct landmarks *landmarks, uint16_t index, uint32_t offset)
{
    const struct block *block = &g_array_index(landmarks->blocks, struct block, index);
    const struct block_ends *ends = &landmarks->ends[index];
    if (offset < block->start + block->first_length && ends->first != NO_INDEX)
        return ends->first;
    bool is_last =
        index + 1U < landmarks->blocks->len && offset + block->last_length >= block[1].start;
    return is_last || landmarks->has_notes ? ends->last : NO_INDEX;
}

static void find_instruction(struct inquiry inquiry, uint32_t offset, struct position *position)
{
    inquiry.block = blocks_at(inquiry.landmarks->blocks, offset);
    uint16_t own = landmark_at(inquiry.landmarks, inquiry.block, offset);
    position->is_vague = position->lacks_bci = false;
    if (own != NO_INDEX)
        take_landmark(inquiry.landmarks, landmarks_get(inquiry.landmarks, own), position);
    else
        infer(&inquiry, position);
}

/* Leaves what holds for both: the innermost copy that they share. */
static void widen(struct position *position, const struct position *other)
{
    size_t at = position->count - 1, other_at = other->count - 1;
    for (; at > 0 && other_at > 0; at--, other_at--)
        if (position->scopes[at].bci != other->scopes[other_at].bci ||
            position->scopes[at - 1].method != other->scopes[other_at - 1].method)
            break;
    position->is_vague |= other->is_vague || at > 0 || other_at > 0;
    position->lacks_bci |=
        position->is_vague &&
        (other->lacks_bci || position->scopes[at].bci != other->scopes[other_at].bci);
    position->count -= at;
    memmove(position->scopes, position->scopes + at, position->count * sizeof *position->scopes);
}

/* Where a jump may have led to the pc, the pc's own instruction stands for that jump. */
static void find_last_run(struct inquiry inquiry, uint32_t offset, struct position *position)
{
    enum arrival arrival = blocks_arrival(inquiry.landmarks->blocks, offset);
    find_instruction(inquiry, offset - (arrival == ARRIVAL_IN_ORDER), position);
    if (arrival == ARRIVAL_EITHER) {
        struct position before;
        find_instruction(inquiry, offset - 1, &before);
        widen(position, &before);
    }
}

void position_find(struct walker *walker, const struct known_blob *blob, taddr pc,
                   enum pc_kind kind, const struct exit_path *exit, struct position *position)
{
    bool in_epilogue = exit->kind == EXIT_RETURN && exit_frees(exit) < blob->frame_size;
    position->is_vague = position->lacks_bci = false;
    position->count = 0;
    if (kind == PC_RETURN && position_is_recorded(walker, blob, pc))
        position->count =
            scope_table_read(&blob->scopes, walker->memory,
                             scope_table_find(&blob->scopes, walker->memory, pc), position->scopes);
    if (position->count > 0)
        return;

    position->scopes[position->count++] = (struct scope){blob->body.method, 0};
    if (blob->body.tier == 0 || pc < blob->frame_complete)
        return;
    position->lacks_bci = true;
    if (pc >= blob->stubs || in_epilogue)
        return;
    const struct landmarks *landmarks = landmarks_of(walker, blob);
    position->is_vague = !landmarks;
    if (!landmarks)
        return;

    struct inquiry inquiry = {walker, landmarks, .polls_each_loop = blob->body.tier < TIER_C2};
    uint32_t offset = (uint32_t)(pc - blob->code);
    if (kind == PC_TIMED)
        find_last_run(inquiry, offset, position);
    else
        find_instruction(inquiry, offset - (kind == PC_RETURN), position);
}
