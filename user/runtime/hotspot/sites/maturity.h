// SPDX-License-Identifier: MIT
/* How far a profile has come, by the VM's own rules. docs/safety.md says why that matters. */
#pragma once

#include "runtime/hotspot/hotspot.h"
#include "runtime/sites.h"

struct profile_counts {
    int64_t calls, loops;
};

/* Whether the thresholds for tier 4 are beyond any count. */
bool maturity_unreachable(const struct hotspot *vm, struct memory *memory);

/* Whether the optimiser would believe a profile with these counts. It takes any other for none. */
bool maturity_believed(const struct hotspot *vm, struct memory *memory,
                       struct profile_counts counts);

/* Whether the VM, with an empty queue, would end the profiling here and optimise. */
bool maturity_ripe(const struct hotspot *vm, struct memory *memory, struct profile_counts counts);

/* Whether more counts could teach the optimiser nothing that it would act on for good: the method
 * has no call, type check or loop, and each branch has gone both ways. */
bool maturity_complete(const struct hotspot *vm, struct memory *memory, taddr method, taddr address,
                       struct profile_counts counts);

/* Whether this VM inlines by a call's share of all that was ever counted, as from JDK 18 on. */
bool maturity_goes_by_share(const struct hotspot *vm);

/* Whether, on such a VM, a call that is cold in this profile would still look cold after it had
 * turned hot and the VM had profiled anew. True also if the profile cannot be read. */
bool maturity_drowns_change(const struct hotspot *vm, struct memory *memory, taddr method,
                            taddr address, int64_t calls);
