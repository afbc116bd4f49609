// SPDX-License-Identifier: MIT
/*
 * How far a profile has come, by the VM's own rules and flags.
 *
 * A frozen profile cannot give a wrong result, since the optimiser guards every guess. But C2
 * decides what to inline by the counts of each method that it meets, and does not try again, so
 * slow code would stay after `restore`. Where an optimiser may yet run, a profile keeps its
 * counters if it:
 *
 * - is under 20% of the thresholds for tier 4 (1,000 calls). C2 ignores it, and takes each of its
 *   calls for cold;
 * - is under those thresholds (5,000 calls), counted from the last deoptimisation. A path that
 *   turns hot later would stay cold in it. At the thresholds, the VM would itself stop counting;
 * - has a cold call among over 15,000 calls of its method or of one that it inlines, from JDK 18.
 *   C2 there goes by a call's share, and the 5,000 counts after a deoptimisation could not outweigh
 *   the old ones;
 * - is cold, for `tune`. It may turn hot in a new way before a sample shows that;
 * - is of tier 2, which has no counts of calls or branches, and would never get any;
 * - would go off in part, since C2 weighs one count against another.
 *
 * A method with 1,000 calls that has no call, type check or loop, and whose branches have all gone
 * both ways, has nothing more to teach. A request for recompilation likewise needs a profile that
 * C2 believes, and does not cut short the profiling that follows a deoptimisation.
 */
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
