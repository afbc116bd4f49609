// SPDX-License-Identifier: MIT
#include "isa/exit.h"

#include "isa/effect.h"

enum {
    QUIET_RUN = 12,        /* instructions; longer than any gap within a prologue or epilogue */
    SHORT_SEARCH = 400,    /* instructions, for a query that may stop early */
    LONG_SEARCH = 1 << 14, /* the longest unrolled stubs have a few thousand */
    MAX_RECIPE = 1024,
};

/* A branch that was not taken, and the length of the path up to it. */
struct fork {
    taddr pc;
    guint moves;
};

/* Depth first, falling through before branching. */
struct search {
    const struct exit_query *query;
    GArray *moves; /* of the present path */
    GArray *forks;
    GHashTable *seen;
    unsigned budget, quiet;
    struct exit_path best;
};

/* The moves that the kept registers and the stack depend on. */
static struct recipe *slice(const GArray *path, register_set keeps)
{
    g_autofree struct move *kept = g_new(struct move, MAX_RECIPE);
    size_t first = MAX_RECIPE;
    register_set needed = keeps;
    for (guint i = path->len; i-- > 0;) {
        struct move move = g_array_index(path, struct move, i);
        if (move.kind == MOVE_STORE)
            needed |= REGISTER_BIT(move.value);
        else if (!(needed >> move.value & 1))
            continue;
        else if (move.kind != MOVE_ADD && move.kind != MOVE_SUBTRACT)
            needed &= ~REGISTER_BIT(move.value);
        if (move.kind != MOVE_FORGET && move.kind != MOVE_SET)
            needed |= REGISTER_BIT(move.base);
        if (first == 0)
            return NULL;
        kept[--first] = move;
    }
    return recipe_new(kept + first, MAX_RECIPE - first, keeps);
}

static bool changes_frame(const struct recipe *recipe)
{
    for (uint32_t i = 0; i < recipe->count; i++) {
        struct move move = recipe->moves[i];
        bool chains = HAS_BACK_CHAIN && move.base == REGISTER_SP && move.offset == 0;
        if (move.kind == MOVE_STORE ? chains || LINK_REGISTERS & REGISTER_BIT(move.value)
                                    : move.value == REGISTER_SP)
            return true;
    }
    return false;
}

/* Direct jumps out are mostly error paths. Where a return is wanted, an indirect jump may be a
 * switch. 2 ends the search. */
static int merit(const struct exit_query *query, enum exit_kind kind)
{
    if (kind == EXIT_NONE)
        return -1;
    if (query->stop == STOP_WHEN_QUIET || kind == EXIT_RETURN || kind == EXIT_SETTLED)
        return 2;
    if (kind == EXIT_TAIL)
        return 0;
    return query->stop == STOP_IN_FRAME ? 2 : 1;
}

static void reach(struct search *search, enum exit_kind kind, taddr pc)
{
    const struct exit_query *query = search->query;
    if (merit(query, kind) <= merit(query, search->best.kind))
        return;
    register_set keeps =
        query->keeps | LINK_REGISTERS | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
    if (kind == EXIT_RETURN || kind == EXIT_JUMP)
        keeps |= REGISTER_BIT(REGISTER_PC);
    struct recipe *recipe = slice(search->moves, keeps);
    if (!recipe)
        return;
    g_free(search->best.recipe);
    search->best = (struct exit_path){kind, pc, changes_frame(recipe), recipe};
}

static bool settles(struct search *search, const struct effect *effect)
{
    const struct exit_query *query = search->query;
    if (query->stop == STOP_WHEN_KNOWN)
        return effect->control == CONTROL_CALL && query->is_settled(query->context, effect->next);
    if (query->stop != STOP_WHEN_QUIET)
        return query->stop == STOP_IN_FRAME && (effect->restores_fp || search->budget == 0);
    search->quiet = effect->uses_sp ? 0 : search->quiet + !effect->is_padding;
    return search->quiet > QUIET_RUN || search->budget == 0 ||
           (effect->control == CONTROL_CALL && query->is_settled(query->context, effect->next));
}

static bool is_inside(const struct exit_query *query, taddr pc)
{
    return pc >= query->start && pc < query->end;
}

/* Adds one instruction to the path. Returns where that goes on, or 0. */
static taddr advance(struct search *search, taddr pc, const struct effect *effect)
{
    if (settles(search, effect)) {
        reach(search, EXIT_SETTLED, pc);
        return 0;
    }
    g_array_append_vals(search->moves, effect->moves, (guint)effect->count);
    switch (effect->control) {
    case CONTROL_BRANCH:
        if (is_inside(search->query, effect->target))
            g_array_append_vals(search->forks, &(struct fork){effect->target, search->moves->len},
                                1);
        return effect->next;
    case CONTROL_JUMP:
        if (is_inside(search->query, effect->target))
            return effect->target;
        reach(search, EXIT_TAIL, pc);
        return 0;
    case CONTROL_RETURN:
        reach(search, EXIT_RETURN, pc);
        return 0;
    case CONTROL_UNKNOWN:
        reach(search, effect->sets_pc ? EXIT_JUMP : EXIT_DISPATCH, pc);
        return 0;
    case CONTROL_TRAP: /* a fatal error's code never gives back the stack that it takes */
        return 0;
    default:
        return effect->next;
    }
}

static void follow(struct search *search, taddr pc)
{
    const struct exit_query *query = search->query;
    struct effect effect;
    while (is_inside(query, pc) && search->budget > 0) {
        if (!g_hash_table_add(search->seen, GSIZE_TO_POINTER(pc))) {
            if (query->stop == STOP_WHEN_QUIET) /* prologues and epilogues have no loops */
                reach(search, EXIT_SETTLED, pc);
            return;
        }
        search->budget--;
        pc = effect_at(query->memory, pc, query->end, &effect) ? advance(search, pc, &effect) : 0;
    }
}

struct exit_path exit_find(const struct exit_query *query)
{
    g_autoptr(GArray) moves = g_array_sized_new(FALSE, FALSE, sizeof(struct move), 64);
    g_autoptr(GArray) forks = g_array_new(FALSE, FALSE, sizeof(struct fork));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool may_stop_early = query->stop == STOP_WHEN_QUIET || query->stop == STOP_IN_FRAME;
    struct search search = {query, moves, forks, seen,
                            .budget = may_stop_early ? SHORT_SEARCH : LONG_SEARCH};
    follow(&search, query->pc);
    while (forks->len > 0 && merit(query, search.best.kind) < 2) {
        struct fork fork = g_array_index(forks, struct fork, forks->len - 1);
        g_array_set_size(forks, forks->len - 1);
        g_array_set_size(moves, fork.moves);
        follow(&search, fork.pc);
    }
    return search.best;
}

bool follows_call(struct memory *memory, taddr pc)
{
    struct effect effect;
    for (taddr start = pc - SHORTEST_CALL; pc - start <= LONGEST_CALL; start--)
        if (effect_at(memory, start, pc, &effect) && effect.control == CONTROL_CALL &&
            effect.next == pc)
            return true;
    return false;
}

int64_t exit_frees(const struct exit_path *path)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < path->recipe->count; i++) {
        struct move move = path->recipe->moves[i];
        if (move.kind == MOVE_STORE || move.value != REGISTER_SP)
            continue;
        if (move.kind != MOVE_COPY || move.base != REGISTER_SP)
            return INT64_MAX;
        sum += move.offset;
    }
    return sum;
}
