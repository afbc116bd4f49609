// SPDX-License-Identifier: MIT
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

const struct write_rules write_rules[WRITE_KIND_COUNT] = {
    [WRITE_BLOCK] = {'b', ACTION_OFF, .in_code = true, .check = check_code},
    [WRITE_VALUE] = {'v', ACTION_OFF, .in_code = true, .check = check_code},
    [WRITE_ON_GUARD] = {'y', ACTION_OFF, .in_code = true, .check = check_guard},
    [WRITE_GATE] = {'g', ACTION_PROMOTE, .in_code = true, .repeats = true, .check = check_code},
    [WRITE_START] = {'s', ACTION_PROMOTE, .check = check_start},
};

enum write_state write_check_copy(const struct write *write, const uint8_t *bytes,
                                  enum body_state body)
{
    bool out = memcmp(bytes, write->old, write->size) == 0;
    bool in = memcmp(bytes, write->new, write->size) == 0;
    return write_rules[write->kind].check(body, out ? WRITE_OUT : in ? WRITE_IN : WRITE_FOREIGN);
}

enum write_state write_check(const struct write *write, struct memory *memory, enum body_state body)
{
    uint8_t bytes[MAX_WRITE_SIZE];
    return memory_read(memory, write->address, bytes, write->size)
               ? write_check_copy(write, bytes, body)
               : write_rules[write->kind].check(body, WRITE_UNREADABLE);
}
