// SPDX-License-Identifier: MIT
/* What each step of a repair is called, and which kind of write it makes. */
#pragma once

#include "patch/write.h"
#include "runtime/repair.h"

struct step_rules {
    const char *name; /* in the journal, the log and JSON */
    const char *done; /* for people: "profile emptied" */
    enum write_kind kind;
};

extern const struct step_rules step_rules[STEP_COUNT];

/* Whether it cannot be taken back. */
static inline bool step_lasts(enum repair_step step)
{
    return write_rules[step_rules[step].kind].lasting;
}
