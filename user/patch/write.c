// SPDX-License-Identifier: MIT
/*
 * The rules of each kind of write. They differ in what else may be found at the address.
 *
 * A gate (OpenJ9) is closed again when the answer comes or the wait for it ends, since a body whose
 * compilation fails would otherwise ask on every call.
 */
#include "patch/write.h"

/* Nothing but jitctl writes to these instructions, and threads may be in a replaced body. */
static enum write_state check_code(enum body_state body G_GNUC_UNUSED, enum write_state bytes)
{
    return bytes;
}

/* A guard is fired once and for good, and its jump passes the site by. */
static enum write_state check_guard(enum body_state body G_GNUC_UNUSED, enum write_state bytes)
{
    return bytes == WRITE_FOREIGN ? WRITE_MOOT : bytes;
}

/* The word is in the profile, which is freed with its class; only a current body vouches for that.
 * The VM sets it anew when profiling starts again. */
static enum write_state check_start(enum body_state body, enum write_state bytes)
{
    return body != BODY_CURRENT || bytes == WRITE_FOREIGN ? WRITE_MOOT : bytes;
}

/* The VM never changes these flags once it runs, so other bytes are somebody else's choice. Of two
 * marks, the VM may have set one again. */
static enum write_state check_setting(enum body_state body G_GNUC_UNUSED, enum write_state bytes)
{
    return bytes == WRITE_FOREIGN ? WRITE_MOOT : bytes;
}

/* The VM counts on between the plan and the stop. */
static enum write_state check_count(enum body_state body G_GNUC_UNUSED, enum write_state bytes)
{
    return bytes == WRITE_FOREIGN ? WRITE_OUT : bytes;
}

const struct write_rules write_rules[WRITE_KIND_COUNT] = {
    [WRITE_BLOCK] = {'b', ACTION_OFF, .in_code = true, .check = check_code},
    [WRITE_VALUE] = {'v', ACTION_OFF, .in_code = true, .check = check_code},
    [WRITE_ON_GUARD] = {'y', ACTION_OFF, .in_code = true, .check = check_guard},
    [WRITE_GATE] = {'g', ACTION_PROMOTE, .in_code = true, .repeats = true, .check = check_code},
    [WRITE_START] = {'s', ACTION_PROMOTE, .check = check_start},
    [WRITE_FLAG] = {'f', ACTION_REPAIR, .check = check_setting},
    [WRITE_MARK] = {'m', ACTION_REPAIR, .bits = true, .lasting = true, .check = check_setting},
    [WRITE_COUNT] = {'c', ACTION_REPAIR, .lasting = true, .check = check_count},
};

enum write_state write_check_copy(const struct write *write, const uint8_t *bytes,
                                  enum body_state body)
{
    const struct write_rules *rules = &write_rules[write->kind];
    uint8_t marks = *bytes & write->old[0];
    bytes = rules->bits ? &marks : bytes;
    bool out = memcmp(bytes, write->old, write->size) == 0;
    bool in = memcmp(bytes, write->new, write->size) == 0;
    return rules->check(body, in ? WRITE_IN : out ? WRITE_OUT : WRITE_FOREIGN);
}

enum write_state write_check(const struct write *write, struct memory *memory, enum body_state body)
{
    uint8_t bytes[MAX_WRITE_SIZE];
    return memory_read(memory, write->address, bytes, write->size)
               ? write_check_copy(write, bytes, body)
               : write_rules[write->kind].check(body, WRITE_UNREADABLE);
}

void write_bytes(const struct write *write, bool in, const uint8_t *now, uint8_t *bytes)
{
    memcpy(bytes, in ? write->new : write->old, write->size);
    if (write_rules[write->kind].bits)
        bytes[0] |= now[0] & ~write->old[0];
}
