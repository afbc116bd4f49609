// SPDX-License-Identifier: MIT
/* Each test of a rule spoils the evidence of a healthy JVM in one way, and expects what follows. */
#pragma once

#include "unit.h"

#include "diagnose/diagnosis.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define ENTRY(name) cmocka_unit_test_setup_teardown(name, healthy, tear_down)

static const nanos total = 10 * SECOND; /* of CPU time: two CPUs of eight, for five seconds */

enum {
    DUMPS = 50
};

extern struct evidence *evidence;
extern struct diagnosis *diagnosis; /* the last that `expect` made */

int healthy(void **state);
int tear_down(void **state);

/* Percentages are of the CPU time. */
nanos spend(enum category category, int percent);
struct hot_method *hot(const char *name, int tier, int percent);
void add_spot(GArray *spots, const char *method, double amount, bool at_branch);
void add_work(enum work_kind kind, const char *method, int percent);
void keep_compiling(void);

/* `expected` lists "id:severity" in order. Returns the first finding. */
const struct finding *expect(const char *expected);
void says(const GString *text, const char *part);
bool examined(const char *id);
