// SPDX-License-Identifier: MIT
/* What only `trace` and OpenJ9's walker ask. Both are refused on IBM Z before they get here. */
#include "isa/exits.h"
#include "isa/frame.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

GArray *isa_find_exits(const uint8_t *bytes, uint32_t size, taddr address, uint32_t frame_size)
{
    g_assert_not_reached();
}

uint32_t isa_skip_stack_probes(const uint8_t *bytes, uint32_t size)
{
    g_assert_not_reached();
}

taddr isa_last_vm_call(const uint8_t *bytes, uint32_t size, taddr address)
{
    g_assert_not_reached();
}

bool frame_is_made(struct memory *memory, taddr start, taddr pc)
{
    g_assert_not_reached();
}

taddr frame_loop_poll(struct memory *memory, taddr start, taddr pc, taddr end)
{
    g_assert_not_reached();
}

GArray *frame_callees(struct memory *memory, taddr start, size_t size)
{
    g_assert_not_reached();
}
