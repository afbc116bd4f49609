// SPDX-License-Identifier: MIT
/* The time in code that is not optimised, divided by what explains it. */
#pragma once

#include "diagnose/rules.h"

/* Of the CPU time. Less than this is found in any JVM. */
static const double slow_notable = 0.10;

nanos slow_time(const struct evidence *evidence);
double slow_cpus(const struct evidence *evidence);
enum severity slow_severity(const struct evidence *evidence);

/* Adds its share and its methods. */
void describe_slow_code(const struct evidence *evidence, struct finding *finding);
void describe_progress(const struct evidence *evidence, struct finding *finding);

/* Slow code that the JVM's flags let it improve, and that no rule on single methods explains. */
nanos open_time(const struct evidence *evidence);
method_cost open_cost;

/* The part of that which ran far past any threshold while its compiler was idle. */
method_cost stranded_cost;

/* The compilers' time, but for the methods that a rule explains. */
nanos open_compile_time(const struct evidence *evidence);

/* Whether a debugger, an agent or another thread keeps the code from staying compiled. */
bool is_disturbed(const struct evidence *evidence);

bool is_compiling(const struct evidence *evidence);

/* Whether that much time would keep a fair part of a CPU busy, if the JVM got all that it asks for.
 * The code of a JVM with little to do stays cold, and that is no reason for its being slow. */
bool is_heavy(const struct evidence *evidence, nanos time);
