// SPDX-License-Identifier: MIT
/*
 * Lists of methods (taddr), and what discarding their code would take with it.
 *
 * A method is left alone if any body that would go:
 *
 * - is of a huge or barred method, which the JVM would not compile again;
 * - would take its method past half the cutoff, where C2 keeps traps for ever. Other discards are
 *   taken off the method's count again;
 * - inlined a call for a class that has since lost its share of that call's profile, or needs JVM
 *   TI on a JVM that uses virtual threads. These two count only where the discard cures nothing:
 *   for --exact, stack-traces, callers and cold code.
 */
#pragma once

#include "runtime/repair.h"

GArray *methods_new(void);
void methods_add(GArray *methods, taddr method); /* unless it is there */
bool methods_have(const GArray *methods, taddr method);

/* Adds the method of each body. */
void methods_add_bodies(GArray *methods, const GArray *bodies);

/* The same as a set, for the runtime. */
GHashTable *methods_set(const GArray *methods);

/* Those of the bodies that are in use, and are of these methods. */
GArray *bodies_of(const GArray *bodies, const GArray *methods);

/* Those that the VM would discard along with these methods' own. */
GArray *bodies_following(const struct runtime *runtime, struct memory *memory, const GArray *bodies,
                         const GArray *methods);

/* Those of the methods whose discard would leave all the `kept` bodies in use. */
GArray *methods_sparing(const struct runtime *runtime, struct memory *memory, const GArray *methods,
                        const GArray *kept);
