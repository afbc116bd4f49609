// SPDX-License-Identifier: MIT
/*
 * A block site is one store to a counter, and becomes a no-op if its flags are dead. It may lie on
 * a guard, whose jump then takes its place whether it is on or off.
 *
 * A value site hashes a value, compares it with a key of a table, may branch to a helper that adds
 * the key, and raises a count of that table. It is skipped from as early as this holds:
 *
 *  - each instruction touches only general registers, flags and the table, so none can fault;
 *  - each branch depends on what the table holds, and so is nothing to the program;
 *  - each register that it changes is left holding scratch: the table's address, or something that
 *    depends on its contents. No stack map names such a register, and no call takes it;
 *  - no such register or flag is read later.
 *
 * A gate tests whether the VM's switch for recompilation is shut, and if so skips the test of a
 * counter that asks for one. Its edit takes the other way, as the switch would for every body.
 */
#include "isa/x86_64/increments.h"

#include "isa/x86_64/encode.h"
#include "isa/x86_64/listing.h"

enum {
    MAX_SKIPPED = 48 /* instructions */
};

/* What is known at a point in a straight run of instructions. */
struct values {
    regset scratch;  /* with the flags */
    regset pointers; /* those of them that point into a table */
    regset known;
    taddr constants[GPR_COUNT];
};

struct search {
    const struct idioms *idioms;
    const struct listing *listing;
    enum site_kind kinds;
    struct sites *sites;
    struct values values;
    /* The instructions up to here that could be skipped, from one that refers to a table. */
    const struct line *run[MAX_SKIPPED];
    size_t run_length;
};

static const struct profile_area *area_at(const struct code *code, taddr address, size_t size)
{
    for (guint i = 0; i < code->areas->len; i++) {
        const struct profile_area *area = &g_array_index(code->areas, struct profile_area, i);
        if (address >= area->start && address < area->end && size <= area->end - address)
            return area;
    }
    return NULL;
}

static bool is_in(const struct code *code, taddr address, size_t size, enum site_kind kind)
{
    const struct profile_area *area = area_at(code, address, size);
    return area && area->kind == kind;
}

/* The address of the memory operand, less its index; 0 if that is not a constant. */
static taddr base_address(const struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    taddr address = (taddr)(int64_t)instruction->displacement;
    if (instruction->relative)
        return search->listing->code->address + line->offset + instruction->length + address;
    if (instruction->base == GPR_NONE)
        return address;
    return search->values.known & regset_of(instruction->base)
               ? search->values.constants[instruction->base] + address
               : 0;
}

static taddr exact_address(const struct search *search, const struct line *line)
{
    return line->instruction.index == GPR_NONE ? base_address(search, line) : 0;
}

/* An index is a hash of the table's own making, which keeps within it. */
static bool addresses_table(const struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    regset base = regset_of(instruction->base), index = regset_of(instruction->index);
    taddr address = base_address(search, line);
    if (index & ~search->values.scratch)
        return false;
    return address ? is_in(search->listing->code, address, 1, SITE_VALUE)
                   : search->values.pointers & base && instruction->displacement == 0;
}

static bool loads_constant(const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE && instruction->has_immediate &&
           !instruction->stores && instruction->width >= sizeof(uint32_t);
}

static taddr constant_of(const struct instruction *instruction)
{
    return instruction->width == sizeof(taddr) ? (taddr)instruction->immediate
                                               : (uint32_t)instruction->immediate;
}

static bool refers_to_table(const struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    if (loads_constant(instruction))
        return is_in(search->listing->code, constant_of(instruction), 1, SITE_VALUE);
    return (instruction->loads || instruction->stores || instruction->operation == OP_ADDRESS) &&
           addresses_table(search, line);
}

/* What the instruction leaves in its destination, if that is a constant; otherwise 0. */
static taddr result_of(const struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    if (loads_constant(instruction))
        return constant_of(instruction);
    if (instruction->operation == OP_ADD && instruction->has_immediate &&
        instruction->width == sizeof(taddr) &&
        search->values.known & regset_of(instruction->destination))
        return search->values.constants[instruction->destination] + (taddr)instruction->immediate;
    return instruction->operation == OP_ADDRESS ? exact_address(search, line) : 0;
}

static void follow(struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    struct values *values = &search->values, before = *values;
    bool refers = refers_to_table(search, line);
    bool foreign = instruction->loads && !refers;
    regset destination = regset_of(instruction->destination);
    taddr constant = result_of(search, line);
    values->scratch &= ~instruction->writes;
    values->pointers &= ~instruction->writes;
    values->known &= ~instruction->writes;
    if (instruction->control == CONTROL_CALL)
        *values = (struct values){0};
    if (!instruction->plain || foreign)
        return;

    if (refers || instruction->reads & before.scratch)
        values->scratch |= instruction->writes;
    bool moves_pointer = instruction->reads & before.pointers &&
                         (instruction->operation == OP_MOVE || instruction->operation == OP_ADD) &&
                         !(instruction->reads & ~before.scratch);
    if (!instruction->loads && (refers || moves_pointer))
        values->pointers |= destination;
    if (constant && destination) {
        values->known |= destination;
        values->constants[instruction->destination] = constant;
    }
}

static bool may_skip(const struct search *search, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    if (line->fixed || line->guarded || !instruction->plain)
        return false;
    if (instruction->control == CONTROL_BRANCH)
        return !(instruction->reads & ~search->values.scratch);
    return instruction->control == CONTROL_NEXT &&
           (!(instruction->loads || instruction->stores) || addresses_table(search, line));
}

static bool is_jump(const struct edit *edit)
{
    return edit->edited[0] == 0xeb || edit->edited[0] == 0xe9;
}

static bool add_site(struct search *search, enum site_kind kind, const struct line *first,
                     const struct line *last, uint32_t exit)
{
    struct site site = {.start = first->offset, .end = last->offset + last->instruction.length};
    struct node node = {.instruction = first->instruction, .offset = first->offset};
    if (first->fixed || !encode_skip(search->listing->code, &node, exit, &site.edit))
        return false;
    /* A guard's jump reads nothing that it covers, and must not be mistaken for the edit. */
    if (first->guarded && (kind != SITE_BLOCK || is_jump(&site.edit)))
        return false;
    site.edit.kind = kind;
    site.edit.yields = first->guarded;
    g_array_append_val(search->sites->found, site);
    return true;
}

static bool add_block(struct search *search, const struct line *line)
{
    const struct line *next = listing_next(search->listing, line);
    const struct instruction *instruction = &line->instruction;
    return next && instruction->plain && !(instruction->writes & ALL_GPRS) &&
           (!instruction->writes || listing_ignores(search->listing, next, instruction->writes)) &&
           add_site(search, SITE_BLOCK, line, line, next->offset);
}

/* The run ends in the store, and `values` are those after it. */
static bool add_value(struct search *search)
{
    size_t count = search->run_length;
    const struct line *last = search->run[count - 1], *exit = listing_next(search->listing, last);
    regset changed[MAX_SKIPPED + 1] = {0};
    for (size_t i = count; i-- > 0;)
        changed[i] = changed[i + 1] | search->run[i]->instruction.writes;
    for (size_t i = 0; exit && i < count; i++)
        if (!(changed[i] & ALL_GPRS & ~search->values.scratch) &&
            listing_ignores(search->listing, exit, changed[i]) &&
            add_site(search, SITE_VALUE, search->run[i], last, exit->offset))
            return true;
    return false;
}

static bool reads_counter_before_branching(const struct search *search, const struct line *line)
{
    const struct search fresh = {.listing = search->listing};
    for (unsigned i = 0; line && line->instruction.control == CONTROL_NEXT && i < MAX_SKIPPED;
         i++) {
        taddr address =
            line->instruction.loads ? exact_address(&fresh, line) : result_of(&fresh, line);
        if (!line->instruction.stores &&
            is_in(search->listing->code, address, sizeof(uint32_t), SITE_BLOCK))
            return true;
        if (line->instruction.stores)
            break;
        line = listing_next(search->listing, line);
    }
    return false;
}

static void add_gate(struct search *search, const struct line *compare)
{
    enum {
        IF_EQUAL = 4,
        IF_UNEQUAL = 5
    };
    const struct code *code = search->listing->code;
    const struct instruction *instruction = &compare->instruction;
    const struct line *branch = listing_next(search->listing, compare);
    if (instruction->operation != OP_COMPARE || !instruction->loads ||
        instruction->width != sizeof(int32_t) ||
        (int32_t)instruction->immediate != search->idioms->gates_shut ||
        !is_in(code, exact_address(search, compare), sizeof(int32_t), SITE_GATE) || !branch ||
        branch->entered || branch->instruction.control != CONTROL_BRANCH)
        return;
    const uint8_t *bytes = code->bytes + branch->offset;
    unsigned condition = (bytes[0] == 0x0f ? bytes[1] : bytes[0]) & 0xf;
    const struct line *open = condition == IF_EQUAL     ? listing_next(search->listing, branch)
                              : condition == IF_UNEQUAL ? listing_target(search->listing, branch)
                                                        : NULL;
    if (reads_counter_before_branching(search, open))
        add_site(search, SITE_GATE, branch, branch, open->offset);
}

/* The compiler's own no-ops end in zeros; an edit's keeps the end of the counter's address. */
static bool is_silenced(const struct code *code, const struct line *line)
{
    static const uint8_t no_op[] = {0x66, 0x0f, 0x1f, 0x44, 0x00};
    const uint8_t *bytes = code->bytes + line->offset;
    return !line->fixed && line->instruction.length == sizeof no_op + 1 &&
           memcmp(bytes, no_op, sizeof no_op) == 0 && bytes[sizeof no_op] != 0;
}

static void visit(struct search *search, const struct line *line)
{
    const struct code *code = search->listing->code;
    const struct instruction *instruction = &line->instruction;
    bool block = instruction->stores &&
                 is_in(code, exact_address(search, line), instruction->width, SITE_BLOCK);
    bool value = instruction->stores && addresses_table(search, line);
    if (search->kinds & SITE_GATE)
        add_gate(search, line);
    if (!may_skip(search, line) || search->run_length == MAX_SKIPPED)
        search->run_length = 0;
    else if (search->run_length > 0 || refers_to_table(search, line))
        search->run[search->run_length++] = line;
    follow(search, line);

    bool silenced = is_silenced(code, line);
    search->sites->references += block || value || silenced;
    search->sites->silenced += silenced;
    if (block && search->kinds & SITE_BLOCK)
        search->sites->refused += !add_block(search, line);
    if (value && search->kinds & SITE_VALUE)
        search->sites->refused += search->run_length == 0 || !add_value(search);
    if (value)
        search->run_length = 0;
}

bool increments_find(const struct idioms *idioms, const struct code *code, enum site_kind kinds,
                     struct sites *sites)
{
    *sites = (struct sites){.found = g_array_new(FALSE, FALSE, sizeof(struct site))};
    auto_listing struct listing listing = {0};
    if (!listing_decode(&listing, idioms, code))
        return false;

    struct search search = {.idioms = idioms, .listing = &listing, .kinds = kinds, .sites = sites};
    uint32_t end = 0;
    for (guint i = 0; i < listing.lines->len; i++) {
        const struct line *line = &g_array_index(listing.lines, struct line, i);
        if (line->entered || line->offset != end) {
            search.values = (struct values){0};
            search.run_length = 0;
        }
        visit(&search, line);
        end = line->offset + line->instruction.length;
    }
    return true;
}
