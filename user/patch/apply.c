/*
 * Why a write from here is safe:
 *
 *  1. Every thread is stopped, and this thread holds them. Whatever is read here stays true until
 *     the write is done, and no thread fetches half an edit, nor an old instruction after it.
 *  2. The body is checked to be the one that was planned for, in memory that is still its own.
 *  3. Each edit's bytes are checked to be one of the two versions in the journal. If any is not,
 *     none of the body's is written. One that has yielded to a guard is passed over.
 *  4. Each edit, alone, turns one correct program into another: see isa/. It lies in one page, so
 *     it is written whole or not at all. So jitctl may die between any two.
 *  5. A request is worked out here, from the method of a body that is current, whose profile
 *     therefore cannot have been freed. One that opens a gate is an edit like any other.
 *
 * `memory` must hold nothing that was read before the stop.
 */
#include "patch/apply.h"

#include "isa/isa.h"
#include "runtime/sites.h"

/* The first was measured at about half of this. The second, a system call and a flush, is a guess.
 */
static const nanos time_per_write = 2 * MICROSECOND;
static const nanos time_per_flush = 6 * MICROSECOND;

struct writes {
    struct iovec *local, *remote;
    size_t count;
    struct request request;
};

static void writes_clear(struct writes *writes)
{
    g_free(writes->local);
    g_free(writes->remote);
}

static void writes_reserve(struct writes *writes, size_t count)
{
    writes->local = g_new(struct iovec, count);
    writes->remote = g_new(struct iovec, count);
}

static void writes_add(struct writes *writes, taddr address, const void *bytes, size_t size)
{
    writes->local[writes->count] = (struct iovec){(void *)bytes, size};
    writes->remote[writes->count++] = (struct iovec){GSIZE_TO_POINTER(address), size};
}

/* A body that no call enters any more is still restored, since threads may be in it. */
static bool is_same_body(enum body_state state, const struct change *change)
{
    return state == BODY_CURRENT || (state == BODY_REPLACED && change->action == ACTION_ON);
}

/* Off goes backwards and on forwards, so that a count never stands still before a live test of it.
 */
static void gather_edits(const uint8_t *code, struct change *change, struct writes *writes)
{
    const struct record *record = change->record;
    bool off = change->action == ACTION_OFF;
    writes_reserve(writes, record->count);
    for (unsigned i = 0; i < record->count; i++) {
        const struct edit *edit = &record->edits[off ? record->count - 1 - i : i];
        enum edit_state state = edit_state(edit, code);
        if (state == EDIT_FOREIGN) {
            change->foreign = true;
            change_refuse(change, "its bytes are not those in the journal");
            return;
        }
        bool is_gate = edit->kind == SITE_GATE;
        bool wanted = is_gate ? change->action == ACTION_PROMOTE : off;
        if (state == (wanted ? EDIT_IN : EDIT_OUT) || state == EDIT_YIELDED)
            continue;
        writes_add(writes, record->body.code + edit->offset, wanted ? edit->edited : edit->original,
                   edit->size);
        change->sites += !is_gate;
    }
}

static void gather_request(const struct runtime *runtime, struct memory *memory,
                           struct change *change, struct writes *writes)
{
    g_autoptr(GError) why = NULL;
    struct request *request = &writes->request;
    if (!runtime_request(runtime, memory, &change->body, request, &why)) {
        change_refuse(change, why->message);
        return;
    }
    writes_reserve(writes, request->count);
    for (size_t i = 0; i < request->count; i++)
        writes_add(writes, request->words[i].address, &request->words[i].value,
                   sizeof request->words[i].value);
}

/* Afterwards the change is still pending only if `writes` has something. */
static void verify(const struct runtime *runtime, struct memory *memory, struct change *change,
                   struct writes *writes)
{
    const struct body *body = change->record ? &change->record->body : &change->body;
    enum body_state state = runtime_body_state(runtime, memory, body);
    bool same = is_same_body(state, change);
    g_autofree uint8_t *code = memory_copy(memory, body->code, body->code_size);
    change->sites = 0;
    if (!code || state == BODY_UNKNOWN)
        change_refuse(change, unreadable_body);
    else if (!same)
        change->outcome = OUTCOME_GONE;
    else if (change->action == ACTION_PROMOTE && !change->record)
        gather_request(runtime, memory, change, writes);
    else
        gather_edits(code, change, writes);

    if (change->outcome == OUTCOME_PENDING && writes->count == 0)
        change->outcome = OUTCOME_NEEDLESS;
}

void apply_preview(const struct runtime *runtime, struct change *change)
{
    __attribute__((cleanup(writes_clear))) struct writes writes = {0};
    verify(runtime, runtime_memory(runtime), change, &writes);
}

bool apply_change(const struct runtime *runtime, const struct stop *stop, struct memory *memory,
                  nanos deadline, struct change *change)
{
    __attribute__((cleanup(writes_clear))) struct writes writes = {0};
    verify(runtime, memory, change, &writes);
    nanos each = isa_host->needs_flush ? time_per_flush : time_per_write;
    if (change->outcome != OUTCOME_PENDING || clock_now() + (nanos)writes.count * each > deadline)
        return true;
    if (!stop_write(stop, writes.local, writes.remote, writes.count))
        return false;
    change->outcome = OUTCOME_DONE;
    return true;
}
