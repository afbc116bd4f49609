// SPDX-License-Identifier: MIT
/* Where calls leave a body. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/address.h"

/* An instruction before which the stack pointer is back where the body found it. Every call that
 * ends in the body passes exactly one. */
struct body_exit {
    taddr address;
    bool throws;
};

/* The exits (struct body_exit) of `size` bytes of code at `address`, in order. `frame_size` counts
 * the return address. */
GArray *isa_find_exits(const uint8_t *bytes, uint32_t size, taddr address, uint32_t frame_size);

/* How far into `size` bytes of code from a body's entry its probes of the stack end, or 0 if it has
 * none. A call that overflows the stack there passes no exit. The stack pointer has not yet moved.
 */
uint32_t isa_skip_stack_probes(const uint8_t *bytes, uint32_t size);

/* The function of the VM that the stub at `address` calls last, or 0. */
taddr isa_last_vm_call(const uint8_t *bytes, uint32_t size, taddr address);
