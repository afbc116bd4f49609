// SPDX-License-Identifier: MIT
/* The repairs. Each has a file, and a line in the table in fix.c. */
#pragma once

#include "diagnose/evidence.h"
#include "fix/repairer.h"

struct treatment {
    const char *action;       /* a clause: "let the JVM compile huge methods" */
    GArray *methods;          /* taddr: those that it is for */
    GArray *others;           /* whose code had to go with theirs */
    enum repair_step lasting; /* the flag that does the same from the start, if any */
    bool admits;              /* it lets a compiler at methods that were kept from it */
    bool prevents;            /* the fault is yet to come, so it has no cost */
    char *passed_over;        /* a clause on a method of the finding that it is not for, or NULL */
};

struct repair {
    const char *finding;
    bool of_flags; /* the fault is in the JVM's flags, so it is one however little it costs now */

    /* Fills in the treatment, and makes it. Fails with a clause. */
    bool (*make)(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error);

    /* The CPU time that the fault takes, before and after. */
    nanos (*cost)(const struct evidence *evidence, const struct treatment *treatment);
    const char *symptom; /* of that time: "interpreted" */

    /* NULL, or called after each look that still finds the cost. */
    void (*go_on)(struct repairer *repairer);
};

extern const struct repair huge_method_repair, not_compilable_repair, deopt_storm_repair;
extern const struct repair stale_profile_repair, tier_capped_repair, code_cache_repair;

/* The time of the treatment's methods in code that is not optimised, and in leaving code that is.
 */
nanos treatment_slow_time(const struct evidence *evidence, const struct treatment *treatment);

/* Whether samples fell in any of its methods; true if it names none. */
bool treatment_ran(const struct evidence *evidence, const struct treatment *treatment);

/* Its methods and the others. */
GArray *treatment_all(const struct treatment *treatment);

/* Whether a method's cost is worth a repair of its own. */
bool is_worth_it(const struct evidence *evidence, nanos cost);
