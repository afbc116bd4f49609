// SPDX-License-Identifier: MIT
/*
 * The only code that writes to a JVM. Why that is safe:
 *
 * 1. Every thread is stopped, and this thread holds them. Whatever is read here stays true until
 *    the write is done, and no thread fetches half an edit, nor an old instruction after it.
 *    target/stop.c says why that holds on each ISA.
 * 2. The body, flag or method is checked to be the one that was planned for, in memory that is
 *    still its own. For a body, that is its heap block, compile id, method, tier, size and state.
 *    To be switched off, it must also be the one that its method runs now.
 * 3. Each write passes its kind's check (write.c): its bytes are one of the two versions in the
 *    journal, or it is moot and is passed over. If any fails, none of the body's is made. The
 *    journal was saved first, or nothing is written.
 * 4. Each write, alone, turns one correct program into another. It lies in one page, so it is made
 *    whole or not at all. So jitctl may die between any two.
 *    - For an edit, isa/analysis/region.h proves that the site may be skipped. The edit is a jump
 *      or a no-op within one instruction that the VM never rewrites or decodes. The other
 *      instructions stay whole, so a thread that is stopped anywhere in the site, even under a
 *      signal handler, finishes it correctly in both directions.
 *    - For a step of a repair, see flags.c and method.c in runtime/hotspot/repair/.
 *
 * A body that cannot be read is neither written nor forgotten. A page that the JVM is mapping anew
 * can fail one read and allow the next.
 *
 * `memory` must hold nothing that was read before the stop.
 */
#include "patch/apply.h"

#include "isa/isa.h"

/* The first was measured at about half of this. The second, a system call and a flush, is a guess.
 */
static const nanos time_per_write = 2 * MICROSECOND;
static const nanos time_per_flush = 6 * MICROSECOND;

struct copies {
    struct iovec *local, *remote;
    uint8_t (*bytes)[MAX_WRITE_SIZE];
    size_t count;
};

static void copies_clear(struct copies *copies)
{
    g_free(copies->local);
    g_free(copies->remote);
    g_free(copies->bytes);
}

/* A body that no call enters any more is still restored, since threads may be in it. */
static bool is_same_body(enum body_state state, const struct change *change)
{
    return state == BODY_CURRENT || (state == BODY_REPLACED && change->action == ACTION_ON);
}

/* Off goes backwards and on forwards, so that a count never stands still before a live test of it.
 */
static void gather(struct memory *memory, enum body_state body, struct change *change,
                   struct copies *copies)
{
    const struct entry *entry = change->entry;
    copies->local = g_new(struct iovec, entry->count);
    copies->remote = g_new(struct iovec, entry->count);
    copies->bytes = g_malloc_n(entry->count, sizeof *copies->bytes);
    for (unsigned i = 0; i < entry->count; i++) {
        const struct write *write =
            &entry->writes[change->action == ACTION_OFF ? entry->count - 1 - i : i];
        const struct write_rules *rules = &write_rules[write->kind];
        if (rules->lasting && change->action == ACTION_ON)
            continue;
        uint8_t now[MAX_WRITE_SIZE];
        enum write_state state = memory_read(memory, write->address, now, write->size)
                                     ? write_check_copy(write, now, body)
                                     : rules->check(body, WRITE_UNREADABLE);
        if (state == WRITE_FOREIGN || state == WRITE_UNREADABLE) {
            change->foreign = state == WRITE_FOREIGN;
            change_refuse(change, change->foreign ? "its bytes are not those in the journal"
                                                  : unreadable_body);
            return;
        }
        bool wanted = rules->made_by == change->action;
        if (wanted && state == WRITE_MOOT && !write_is_site(write)) {
            change_refuse(change, "the JVM has changed it meanwhile");
            return;
        }
        if (state != (wanted ? WRITE_OUT : WRITE_IN) || (change->withdraws && write_is_site(write)))
            continue;
        uint8_t *bytes = copies->bytes[copies->count];
        write_bytes(write, wanted, now, bytes);
        copies->local[copies->count] = (struct iovec){bytes, write->size};
        copies->remote[copies->count++] =
            (struct iovec){GSIZE_TO_POINTER(write->address), write->size};
        change->sites += write_is_site(write);
    }
}

/* Afterwards the change is still pending only if `copies` has something. */
static void verify(const struct runtime *runtime, struct memory *memory, struct change *change,
                   struct copies *copies)
{
    enum body_state state = entry_state(change->entry, runtime, memory);
    bool same = is_same_body(state, change);
    change->sites = 0;
    if (state == BODY_UNKNOWN)
        change_refuse(change, unreadable_body);
    else if (!same)
        change->outcome = OUTCOME_GONE;
    else
        gather(memory, state, change, copies);

    if (change->outcome == OUTCOME_PENDING && copies->count == 0)
        change->outcome = OUTCOME_NEEDLESS;
}

void apply_preview(const struct runtime *runtime, struct change *change)
{
    __attribute__((cleanup(copies_clear))) struct copies copies = {0};
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 4);
    verify(runtime, cache, change, &copies);
}

bool apply_change(const struct runtime *runtime, const struct stop *stop, struct memory *memory,
                  nanos deadline, struct change *change)
{
    __attribute__((cleanup(copies_clear))) struct copies copies = {0};
    verify(runtime, memory, change, &copies);
    enum step_moment moment =
        change->outcome == OUTCOME_PENDING && change->action == ACTION_REPAIR
            ? runtime_step_moment(runtime, memory, change->step, change->body.method)
            : MOMENT_NOW;
    if (moment != MOMENT_NOW)
        change->outcome = moment == MOMENT_LATER ? OUTCOME_EARLY : OUTCOME_GONE;
    nanos each = isa_host->needs_flush ? time_per_flush : time_per_write;
    if (change->outcome != OUTCOME_PENDING || clock_now() + (nanos)copies.count * each > deadline)
        return true;
    if (!stop_write(stop, copies.local, copies.remote, copies.count))
        return false;
    change->outcome = OUTCOME_DONE;
    return true;
}
