// SPDX-License-Identifier: MIT
/* Turns what an observer has seen into evidence. */
#pragma once

#include "diagnose/evidence.h"
#include "observe/observer.h"

/* For the window that ends at the last poll. It reads the JVM to name methods, in a few ms. */
struct evidence *gather_evidence(struct observer *observer);

/* The same for the end of that window: the fewest slices and thread dumps that cover `length`. */
struct evidence *gather_recent_evidence(struct observer *observer, nanos length);

/* Its parts. */

/* As the flame graph names it. NULL if its class has gone. */
char *gather_name(struct observer *observer, taddr method);

/* Fills in the evidence's methods and spots from the whole window's locations. */
void gather_methods(struct observer *observer, Locations *locations,
                    const struct census_totals *census, struct evidence *evidence);

/* Likewise its calls and throws. */
void gather_links(struct observer *observer, Locations *locations, struct evidence *evidence);

void gather_work(const struct observer *observer, struct evidence *evidence);

/* Adds the methods and classes with most bytes in a profile of allocations. */
void gather_allocations(const struct profile *profile, struct evidence *evidence);

/* For a VM that notes calls. `calls` are all the struct call_link, the costliest first. */
void gather_noted_calls(struct observer *observer, Locations *locations, const GArray *calls,
                        struct evidence *evidence);
