// SPDX-License-Identifier: MIT
/* Turns what the probe catches in one JVM into samples whose bytes add up to the VM's own count. */
#pragma once

#include "runtime/allocation.h"
#include "sources/source.h"

struct alloc_ledger;

/* Counts from now on. Borrows all that it is given. `bypass` is as in struct slow_path. */
struct alloc_ledger *alloc_ledger_new(struct source_host *host, struct allocation_reader *reader,
                                      struct alloc_jvm *shared, const char *bypass);
void alloc_ledger_free(struct alloc_ledger *ledger); /* or NULL */

void alloc_ledger_take(struct alloc_ledger *ledger, const struct raw_sample *raw);

/* Call it after each drain. It hands samples over every few seconds. */
void alloc_ledger_advance(struct alloc_ledger *ledger, nanos now);

/* Hands over all, and owns up to the bytes that no sample stands for. */
void alloc_ledger_settle(struct alloc_ledger *ledger, nanos now);
