// SPDX-License-Identifier: MIT
#include "isa/x86_64/listing.h"

#include "target/memory.h"

enum {
    CALL_SIZE = 5,
    JUMP_SIZE = 5,
    SHORT_JUMP_SIZE = 2,
    LOAD_SIZE = 10, /* of a 64-bit constant */
    MAX_CASES = 1 << 16,
    MAX_LOOKAHEAD = 400,
};

/* What is known of each byte. */
enum {
    BYTE_STARTS = 1 << 0,
    BYTE_TAKEN = 1 << 1,
    BYTE_FIXED = 1 << 2,
    BYTE_ENTERED = 1 << 3,
    BYTE_GUARD = 1 << 4,
    BYTE_FAR_GUARD = 1 << 5,
};

struct decoding {
    const struct idioms *idioms;
    const struct code *code;
    uint8_t *bytes;
    GArray *lines, *todo;
    unsigned cases;
};

static void fix(struct decoding *decoding, uint32_t offset, uint32_t size)
{
    for (uint32_t at = offset; at < MIN(offset + size, decoding->code->size); at++)
        decoding->bytes[at] |= BYTE_FIXED;
}

static bool enter(struct decoding *decoding, uint64_t offset)
{
    if (offset >= decoding->code->size)
        return false;
    uint32_t start = (uint32_t)offset;
    if (!(decoding->bytes[start] & BYTE_ENTERED))
        g_array_append_val(decoding->todo, start);
    decoding->bytes[start] |= BYTE_ENTERED;
    return true;
}

static bool has_shape(const struct code *code, const struct line *line, const struct shape *shape)
{
    return line->instruction.length >= shape->size &&
           (code->address + line->offset) % shape->alignment == 0 &&
           memcmp(code->bytes + line->offset, shape->bytes, shape->size) == 0;
}

/* A field's offset gets 32 bits if it is filled in later, and a barrier may be dropped. A slow
 * thread may do either again, long after the first. */
static bool may_be_rewritten(const struct decoding *decoding, const struct line *line)
{
    const struct instruction *instruction = &line->instruction;
    for (const struct shape *barrier = decoding->idioms->barriers; barrier->size; barrier++)
        if (has_shape(decoding->code, line, barrier))
            return true;
    if (instruction->base == GPR_RSP)
        return instruction->locked;
    return instruction->wide && (instruction->base != GPR_NONE || instruction->index != GPR_NONE);
}

/* `jmp [table + index * 8]`, with the table's address in the instruction or loaded just before. */
static void enter_cases(struct decoding *decoding, const struct instruction *jump, taddr constant)
{
    const struct code *code = decoding->code;
    if (jump->index == GPR_NONE || jump->scale != sizeof(taddr) || !code->memory)
        return;
    taddr at = (jump->base == GPR_NONE ? 0 : constant) + (taddr)(int64_t)jump->displacement;
    while (decoding->cases++ < MAX_CASES &&
           enter(decoding, memory_pointer(code->memory, at) - code->address))
        at += sizeof(taddr);
}

static void claim(struct decoding *decoding, const struct line *line)
{
    for (uint32_t at = line->offset; at < line->offset + line->instruction.length; at++)
        decoding->bytes[at] |= decoding->bytes[at] & BYTE_TAKEN ? BYTE_FIXED : BYTE_TAKEN;
    decoding->bytes[line->offset] |= BYTE_STARTS;
    g_array_append_vals(decoding->lines, line, 1);
}

static bool decode_line(struct decoding *decoding, struct line *line)
{
    const struct idioms *idioms = decoding->idioms;
    const struct code *code = decoding->code;
    struct instruction *instruction = &line->instruction;
    if (!instruction_decode(code->bytes + line->offset, code->size - line->offset,
                            code->address + line->offset, instruction))
        return false;
    bool is_direct_call = instruction->control == CONTROL_CALL &&
                          instruction->length == CALL_SIZE && instruction->has_immediate;
    unsigned covered = is_direct_call ? idioms->covered_length(code, line->offset) : 0;
    if (covered)
        instruction->length = (uint8_t)MIN(covered, code->size - line->offset);
    if (covered || (is_direct_call && idioms->calls_stub(code, line->offset)) ||
        may_be_rewritten(decoding, line))
        fix(decoding, line->offset, idioms->rewrite_size);
    claim(decoding, line);
    return true;
}

static bool falls_through(const struct instruction *instruction)
{
    return instruction->control == CONTROL_NEXT || instruction->control == CONTROL_BRANCH ||
           instruction->control == CONTROL_CALL;
}

static bool decode_run(struct decoding *decoding, uint32_t offset)
{
    const struct code *code = decoding->code;
    taddr constant = 0;
    struct line line = {.offset = offset};
    while (line.offset < code->size && !(decoding->bytes[line.offset] & BYTE_STARTS) &&
           decode_line(decoding, &line)) {
        const struct instruction *instruction = &line.instruction;
        uint64_t target = (taddr)instruction->immediate - code->address;
        if (instruction->control == CONTROL_JUMP && target == line.offset)
            return false; /* the VM parks threads here while it rewrites the code */
        if (instruction->control == CONTROL_JUMP || instruction->control == CONTROL_BRANCH)
            enter(decoding, target);
        if (instruction->control == CONTROL_UNKNOWN)
            enter_cases(decoding, instruction, constant);
        if (!falls_through(instruction))
            break;
        if (instruction->length == LOAD_SIZE)
            constant = (taddr)instruction->immediate;
        line.offset += instruction->length;
    }
    return true;
}

/* What the VM resolves late starts an aligned word. This holds where decoding has lost its way. */
static void fix_doubtful_words(struct decoding *decoding)
{
    const struct code *code = decoding->code;
    uint32_t word = decoding->idioms->rewrite_size;
    for (uint32_t at = (uint32_t)(-code->address % word); at < code->size; at += word)
        if (!(decoding->bytes[at] & BYTE_TAKEN) || decoding->idioms->calls_stub(code, at))
            fix(decoding, at, word);
}

static int by_offset(const void *a, const void *b)
{
    return (int)((const struct line *)a)->offset - (int)((const struct line *)b)->offset;
}

/* The jump of a guard that starts anywhere else would leave a mixture of its bytes and an edit's.
 */
static bool is_fixed(const struct line *line, const uint8_t *bytes)
{
    uint32_t start = line->offset, end = start + line->instruction.length;
    for (uint32_t at = start - MIN(start, JUMP_SIZE - 1); at < end; at++) {
        unsigned reaches = at + SHORT_JUMP_SIZE > start ? BYTE_GUARD : BYTE_FAR_GUARD;
        if ((at >= start && bytes[at] & BYTE_FIXED) || (at != start && bytes[at] & reaches))
            return true;
    }
    return false;
}

static void put_in_order(struct listing *listing, const uint8_t *bytes)
{
    g_array_sort(listing->lines, by_offset);
    memset(listing->by_start, -1, listing->code->size * sizeof *listing->by_start);
    for (guint i = 0; i < listing->lines->len; i++) {
        struct line *line = &g_array_index(listing->lines, struct line, i);
        listing->by_start[line->offset] = (int32_t)i;
        line->entered = bytes[line->offset] & BYTE_ENTERED;
        line->guarded = bytes[line->offset] & BYTE_GUARD;
        line->fixed = is_fixed(line, bytes);
    }
}

bool listing_decode(struct listing *listing, const struct idioms *idioms, const struct code *code)
{
    *listing = (struct listing){code, g_array_new(FALSE, FALSE, sizeof(struct line)),
                                g_new(int32_t, code->size + 1UL)};
    g_autofree uint8_t *bytes = g_malloc0(code->size + 1UL);
    g_autoptr(GArray) todo = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct decoding decoding = {idioms, code, bytes, listing->lines, todo, 0};
    for (guint i = 0; i < code->marks->len; i++) {
        struct mark mark = g_array_index(code->marks, struct mark, i);
        if (mark.kind == MARK_ENTRY)
            enter(&decoding, mark.offset);
        else if (mark.kind == MARK_GUARD && mark.offset < code->size)
            bytes[mark.offset] |= BYTE_GUARD | BYTE_FAR_GUARD;
        else if (mark.kind == MARK_NEAR_GUARD && mark.offset < code->size)
            bytes[mark.offset] |= BYTE_GUARD;
        else
            fix(&decoding, mark.offset, 1);
    }
    for (guint i = 0; i < todo->len; i++)
        if (!decode_run(&decoding, g_array_index(todo, uint32_t, i)))
            return false;
    fix_doubtful_words(&decoding);
    put_in_order(listing, bytes);
    return true;
}

void listing_clear(struct listing *listing)
{
    g_clear_pointer(&listing->lines, g_array_unref);
    g_clear_pointer(&listing->by_start, g_free);
}

static const struct line *listing_at(const struct listing *listing, uint64_t offset)
{
    return offset < listing->code->size && listing->by_start[offset] >= 0
               ? &g_array_index(listing->lines, struct line, listing->by_start[offset])
               : NULL;
}

const struct line *listing_next(const struct listing *listing, const struct line *line)
{
    return listing_at(listing, line->offset + line->instruction.length);
}

const struct line *listing_target(const struct listing *listing, const struct line *line)
{
    return listing_at(listing, (taddr)line->instruction.immediate - listing->code->address);
}

struct path {
    const struct line *line;
    regset open; /* not yet written on it */
};

static bool was_followed(const struct path *paths, size_t count, struct path path)
{
    for (size_t i = 0; i < count; i++)
        if (paths[i].line == path.line && !(path.open & ~paths[i].open))
            return true;
    return false;
}

bool listing_ignores(const struct listing *listing, const struct line *line, regset registers)
{
    struct path paths[MAX_LOOKAHEAD + 2] = {{line, registers}};
    for (size_t i = 0, count = 1; i < count; i++) {
        if (!paths[i].line || count > MAX_LOOKAHEAD)
            return false;
        const struct instruction *instruction = &paths[i].line->instruction;
        enum control control = instruction->control;
        regset kept = instruction->operation == OP_SELECT ? instruction->writes : 0;
        if ((instruction->reads | kept) & paths[i].open || control == CONTROL_UNKNOWN)
            return false;
        /* A write to part of a register counts: the compiler clears the rest first if it matters.
         */
        regset open = paths[i].open & ~(instruction->kills | (instruction->writes & ALL_GPRS));
        struct path next = {listing_next(listing, paths[i].line), open};
        struct path target = {listing_target(listing, paths[i].line), open};
        if (open && (control == CONTROL_NEXT || control == CONTROL_BRANCH) &&
            !was_followed(paths, count, next))
            paths[count++] = next;
        if (open && (control == CONTROL_JUMP || control == CONTROL_BRANCH) &&
            !was_followed(paths, count, target))
            paths[count++] = target;
    }
    return true;
}
