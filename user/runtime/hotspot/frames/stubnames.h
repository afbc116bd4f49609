// SPDX-License-Identifier: MIT
/* The names of the routines that share a blob: array copies, ciphers, the call stub and so on. */
#pragma once

#include "runtime/hotspot/hotspot.h"

struct stub_names;

struct named_stub {
    taddr start, end;
    char *name;
};

/* `call_stub_return` is StubRoutines::_call_stub_return_address. Reads nothing yet. */
struct stub_names *stub_names_new(const struct hotspot *vm, struct field call_stub_return);
void stub_names_free(struct stub_names *names);

/* The routine that holds `pc`, or NULL. It holds until the next call. */
const struct named_stub *stub_names_find(struct stub_names *names, struct memory *memory, taddr pc);
