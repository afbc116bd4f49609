// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/landmarks.h"

#include "runtime/hotspot/frames/bytecodes.h"

enum {
    BYTES_PER_PLACE = 256, /* what a walker may spend on landmarks, by the size of its cache */
    MAX_COPIES = 4096,
    MAX_SCOPES_READ = 1 << 18, /* for one body */
    MAX_VISITS = 128,          /* blocks, in a search for neighbours */
};

struct builder {
    const struct walker *walker;
    const struct known_blob *blob;
    struct landmarks *result;
    GArray *marks;                 /* struct mark */
    uint16_t previous[MAX_SCOPES]; /* the copies of the record before, by depth */
    size_t scopes_read;
};

static struct block *block_of(const struct landmarks *landmarks, size_t index)
{
    return &g_array_index(landmarks->blocks, struct block, index);
}

static void landmarks_free(void *pointer)
{
    struct landmarks *landmarks = pointer;
    if (!landmarks)
        return;
    g_clear_pointer(&landmarks->blocks, g_array_unref);
    g_array_unref(landmarks->copies);
    g_array_unref(landmarks->all);
    g_free(landmarks->ends);
    g_free(landmarks);
}

GHashTable *landmarks_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, landmarks_free);
}

/* A method's entry has negative indexes. */
static uint16_t bci_of(struct scope scope)
{
    return (uint16_t)CLAMP(scope.bci, 0, BCI_RETURN - 1);
}

static bool is_copy(const GArray *copies, guint index, struct copy wanted)
{
    const struct copy *copy = &g_array_index(copies, struct copy, index);
    return copy->caller == wanted.caller && copy->bci == wanted.bci &&
           copy->method == wanted.method;
}

static uint16_t intern_copy(struct builder *builder, struct copy wanted)
{
    GArray *copies = builder->result->copies;
    uint16_t *found = &builder->previous[wanted.depth];
    if (is_copy(copies, *found, wanted))
        return *found;
    for (*found = wanted.caller + 1; *found < copies->len; ++*found)
        if (is_copy(copies, *found, wanted))
            return *found;
    g_array_append_val(copies, wanted);
    return *found;
}

static uint16_t add_landmark(struct landmarks *landmarks, struct landmark landmark)
{
    if (landmarks->all->len >= NO_INDEX)
        return NO_INDEX;
    g_array_append_val(landmarks->all, landmark);
    return (uint16_t)(landmarks->all->len - 1);
}

/* The block that starts at exactly that offset, or NO_BLOCK. */
static uint16_t block_from(const struct landmarks *landmarks, uint32_t offset)
{
    uint16_t index = blocks_at(landmarks->blocks, offset);
    return block_of(landmarks, index)->start == offset ? index : NO_BLOCK;
}

/* A safepoint has a value for each local variable. */
static bool is_note(const struct builder *builder, uint32_t index, const struct scope *scopes,
                    size_t count)
{
    const struct walker *walker = builder->walker;
    if (scope_table_has_locals(&builder->blob->scopes, walker->memory, index))
        return false;
    for (size_t i = 0; i < count; i++) {
        taddr constant =
            field_pointer(walker->memory, scopes[i].method, walker->lines.method_const);
        if (field_int(walker->memory, constant, walker->layout.max_locals))
            return true;
    }
    return false;
}

/* Until the relocations say otherwise, a call is taken for a trap or a slow path. */
static void add_record(struct builder *builder, uint32_t index, uint32_t offset)
{
    struct landmarks *result = builder->result;
    struct scope scopes[MAX_SCOPES];
    size_t count = scope_table_read(&builder->blob->scopes, builder->walker->memory, index, scopes);
    builder->scopes_read += count;
    if (count == 0)
        return;
    struct landmark landmark = {ROOT_COPY, bci_of(scopes[0]), LANDMARK_POLL};
    for (size_t i = count - 1; i-- > 0;)
        landmark.copy = intern_copy(builder, (struct copy){scopes[i].method, landmark.copy,
                                                           bci_of(scopes[i + 1]), count - 1 - i});

    uint16_t before = blocks_at(result->blocks, offset - 1), after = block_from(result, offset);
    if (is_note(builder, index, scopes, count))
        landmark.kind = LANDMARK_NOTE;
    else if (offset > 0 && block_of(result, before)->control == CONTROL_CALL)
        landmark.kind = LANDMARK_CHECK;
    result->has_notes |= landmark.kind == LANDMARK_NOTE;
    if (landmark.kind != LANDMARK_POLL)
        result->ends[before].last = add_landmark(result, landmark);
    else if (after != NO_BLOCK)
        result->ends[after].first = add_landmark(result, landmark);
}

static struct landmark *landmark_at_end(const struct landmarks *landmarks, size_t block)
{
    uint16_t index = landmarks->ends[block].last;
    return index == NO_INDEX ? NULL : &g_array_index(landmarks->all, struct landmark, index);
}

static bool calls_the_vm(const struct landmarks *landmarks, size_t block)
{
    const struct landmark *landmark = landmark_at_end(landmarks, block);
    return block_of(landmarks, block)->control == CONTROL_CALL && landmark &&
           landmark->kind == LANDMARK_CHECK;
}

static bool is_fallen_into(const struct landmarks *landmarks, size_t block)
{
    return block > 0 && block_of(landmarks, block - 1)->falls_through;
}

/* Many calls of the VM never return, and what follows them is another trap's or any other code. */
static void classify_calls(struct builder *builder)
{
    struct landmarks *result = builder->result;
    for (guint i = 0; i < builder->marks->len; i++) {
        struct mark mark = g_array_index(builder->marks, struct mark, i);
        uint16_t block = mark.kind == MARK_JAVA_CALL ? blocks_at(result->blocks, mark.offset) : 0;
        if (mark.kind == MARK_JAVA_CALL && calls_the_vm(result, block))
            landmark_at_end(result, block)->kind = LANDMARK_JAVA_CALL;
    }
    for (guint i = 0; i < result->blocks->len; i++) {
        struct block *block = block_of(result, i);
        bool is_after_trap =
            i > 0 && calls_the_vm(result, i - 1) && block->jumper == NO_BLOCK && block->is_padding;
        if (calls_the_vm(result, i) || is_after_trap)
            block->falls_through = false;
    }
}

/*
 * A check fails into code of its own, which goes straight to a call of the VM. The record there is
 * the state at the check, whether or not that ever fails. Any other record beyond a branch may be
 * of a method that only the branch leads to.
 */
static uint16_t failure_at(const struct landmarks *landmarks, size_t block)
{
    if (block == NO_BLOCK || is_fallen_into(landmarks, block))
        return NO_INDEX;
    while (block_of(landmarks, block)->control == CONTROL_NEXT &&
           block_of(landmarks, block)->falls_through &&
           block_of(landmarks, block + 1)->jumper == NO_BLOCK)
        block++;
    return calls_the_vm(landmarks, block) ? landmarks->ends[block].last : NO_INDEX;
}

static void add_checks(struct builder *builder)
{
    struct landmarks *result = builder->result;
    for (guint i = 0; i < result->blocks->len; i++) {
        const struct block *block = block_of(result, i);
        if (block->control == CONTROL_BRANCH && block->target != NO_BLOCK &&
            block_of(result, block->target)->jumper == i && block->co_jumper == NO_BLOCK)
            result->ends[i].check = failure_at(result, block->target);
    }
    /* The mark of an access that may fault is followed by that of the code for when it does. */
    for (guint i = 0; i + 1 < builder->marks->len; i++) {
        const struct mark *mark = &g_array_index(builder->marks, struct mark, i);
        uint16_t block = mark->kind == MARK_MAY_FAULT ? block_from(result, mark->offset) : NO_BLOCK;
        if (block != NO_BLOCK && result->ends[block].first == NO_INDEX)
            result->ends[block].first = failure_at(result, block_from(result, mark[1].offset));
    }
}

/* The first mark is that of the entry. */
static void add_entry(struct builder *builder)
{
    const struct walker *walker = builder->walker;
    struct landmarks *result = builder->result;
    int64_t bci =
        field_int(walker->memory, builder->blob->address, walker->vm->layout.nmethod_entry_bci);
    uint16_t block = block_from(result, g_array_index(builder->marks, struct mark, 0).offset);
    if (block != NO_BLOCK && result->ends[block].first == NO_INDEX)
        result->ends[block].first = add_landmark(
            result, (struct landmark){ROOT_COPY, (uint16_t)MAX(bci, 0), LANDMARK_ENTRY});
}

/* The offsets of the records, in their order, and then the other known starts of instructions. */
static GArray *known_starts(const struct builder *builder)
{
    const struct scope_table *table = &builder->blob->scopes;
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < table->count; i++) {
        uint32_t offset =
            (uint32_t)(scope_table_pc(table, builder->walker->memory, i) - table->code);
        g_array_append_val(starts, offset);
    }
    for (guint i = 0; i < builder->marks->len; i++) {
        struct mark mark = g_array_index(builder->marks, struct mark, i);
        if (mark.kind == MARK_ENTRY || mark.kind == MARK_MAY_FAULT)
            g_array_append_val(starts, mark.offset);
    }
    return starts;
}

static bool build(struct builder *builder)
{
    const struct known_blob *blob = builder->blob;
    struct memory *memory = builder->walker->memory;
    struct landmarks *result = builder->result;
    if (blob->scopes.count >= NO_INDEX ||
        !marks_read(&builder->walker->marks, memory, &blob->body, builder->marks))
        return false;
    g_autoptr(GArray) starts = known_starts(builder);
    if (!(result->blocks = blocks_find(memory, blob->code, blob->stubs, starts)))
        return false;

    result->ends = g_new(struct block_ends, result->blocks->len);
    memset(result->ends, UINT8_MAX, result->blocks->len * sizeof *result->ends);
    g_array_append_vals(result->copies, &(struct copy){blob->body.method, NO_INDEX, 0, 0}, 1);
    for (uint32_t i = 0; i < blob->scopes.count; i++) {
        if (g_array_index(starts, uint32_t, i) <= blob->stubs - blob->code)
            add_record(builder, i, g_array_index(starts, uint32_t, i));
        if (result->copies->len > MAX_COPIES || builder->scopes_read > MAX_SCOPES_READ)
            return false;
    }
    classify_calls(builder);
    add_checks(builder);
    add_entry(builder);
    return true;
}

static struct landmarks *landmarks_new(const struct walker *walker, const struct known_blob *blob)
{
    struct landmarks *result = g_new0(struct landmarks, 1);
    result->copies = g_array_new(FALSE, FALSE, sizeof(struct copy));
    result->all = g_array_new(FALSE, FALSE, sizeof(struct landmark));
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    if (build(&(struct builder){walker, blob, result, .marks = marks}))
        return result;
    landmarks_free(result);
    return NULL;
}

static size_t size_of(const struct landmarks *landmarks)
{
    return landmarks->blocks->len * (sizeof(struct block) + sizeof(struct block_ends)) +
           landmarks->copies->len * sizeof(struct copy) +
           landmarks->all->len * sizeof(struct landmark);
}

const struct landmarks *landmarks_of(struct walker *walker, const struct known_blob *blob)
{
    void *known;
    if (g_hash_table_lookup_extended(walker->landmarks, blob, NULL, &known))
        return known;
    if (walker->landmark_bytes > walker->options.cache_size * BYTES_PER_PLACE) {
        g_hash_table_remove_all(walker->landmarks);
        walker->landmark_bytes = 0;
    }
    struct landmarks *landmarks = landmarks_new(walker, blob);
    g_hash_table_insert(walker->landmarks, (void *)blob, landmarks);
    walker->landmark_bytes += BYTES_PER_PLACE + (landmarks ? size_of(landmarks) : 0);
    return landmarks;
}

struct search {
    const struct landmarks *landmarks;
    struct neighbours *result;
    size_t count;
    uint16_t blocks[MAX_VISITS];
};

static void add_neighbour(struct neighbours *result, struct landmark landmark)
{
    for (size_t i = 0; i < result->count; i++)
        if (result->found[i].copy == landmark.copy && result->found[i].bci == landmark.bci &&
            result->found[i].kind == landmark.kind)
            return;
    if (result->count < MAX_NEIGHBOURS)
        result->found[result->count++] = landmark;
    else
        result->is_partial = true;
}

/* Whether the search ends at this index, which may be NO_INDEX. */
static bool meets(struct search *search, uint16_t index)
{
    if (index == NO_INDEX || landmarks_get(search->landmarks, index).kind == LANDMARK_NOTE)
        return false;
    add_neighbour(search->result, landmarks_get(search->landmarks, index));
    return true;
}

static bool meets_end(struct search *search, uint16_t block)
{
    const struct block_ends *ends = &search->landmarks->ends[block];
    return meets(search, ends->check) || meets(search, ends->last);
}

static void visit(struct search *search, uint16_t block)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->blocks[i] == block)
            return;
    if (search->count < MAX_VISITS)
        search->blocks[search->count++] = block;
    else
        search->result->is_partial = true;
}

void landmarks_before(const struct landmarks *landmarks, uint16_t block, struct neighbours *result)
{
    *result = (struct neighbours){0};
    struct search search = {landmarks, result, 1, {block}};
    for (size_t i = 0; i < search.count; i++) {
        block = search.blocks[i];
        if (meets(&search, landmarks->ends[block].first))
            continue;
        uint16_t from = block_of(landmarks, block)->jumper;
        if (!is_fallen_into(landmarks, block))
            result->is_partial |= from == NO_BLOCK;
        else if (!meets_end(&search, block - 1))
            visit(&search, block - 1);
        for (; from != NO_BLOCK; from = block_of(landmarks, from)->co_jumper)
            if (!meets_end(&search, from))
                visit(&search, from);
    }
}

void landmarks_after(const struct landmarks *landmarks, uint16_t block, struct neighbours *result)
{
    *result = (struct neighbours){0};
    struct search search = {landmarks, result, 1, {block}};
    for (size_t i = 0; i < search.count; i++) {
        block = search.blocks[i];
        const struct block *from = block_of(landmarks, block);
        result->pops |= from->pops;
        if (meets_end(&search, block))
            continue;
        if (from->control == CONTROL_RETURN)
            add_neighbour(result, (struct landmark){ROOT_COPY, BCI_RETURN, LANDMARK_CHECK});
        result->is_partial |= from->control == CONTROL_UNKNOWN;
        if (from->falls_through && !meets(&search, landmarks->ends[block + 1].first))
            visit(&search, block + 1);
        if (from->target != NO_BLOCK && !meets(&search, landmarks->ends[from->target].first))
            visit(&search, from->target);
    }
}

static bool is_kind(const struct landmarks *landmarks, uint16_t index, enum landmark_kind kind)
{
    return index != NO_INDEX && landmarks_get(landmarks, index).kind == kind;
}

bool landmarks_spin(const struct landmarks *landmarks, uint16_t block)
{
    struct neighbours state = {0};
    struct search search = {landmarks, &state, 1, {block}};
    for (size_t i = 0; i < search.count; i++) {
        uint16_t at = search.blocks[i];
        const struct block *from = block_of(landmarks, at);
        if (is_kind(landmarks, landmarks->ends[at].first, LANDMARK_POLL) ||
            is_kind(landmarks, landmarks->ends[at].last, LANDMARK_JAVA_CALL))
            continue;
        if (from->target == block || (from->falls_through && at + 1 == block) ||
            from->control == CONTROL_UNKNOWN)
            return true;
        if (from->falls_through)
            visit(&search, at + 1);
        if (from->target != NO_BLOCK && landmarks->ends[at].check == NO_INDEX)
            visit(&search, from->target);
    }
    return state.is_partial;
}
