// SPDX-License-Identifier: MIT
#include "sources/calls/trace_obstacle.h"

enum extent {
    FOR_NOW,
    FOR_GOOD,
    FOR_ALL_METHODS
};

G_GNUC_PRINTF(2, 3)
static struct obstacle obstacle(enum extent extent, const char *format, ...)
{
    struct obstacle made = {.lasting = extent != FOR_NOW, .bars_all = extent == FOR_ALL_METHODS};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.reason, sizeof made.reason, format, arguments);
    va_end(arguments);
    return made;
}

/* The VM marks a method only when it is hot, and for one compiler at a time. */
static struct obstacle marked(const struct health *health, const struct method_limits *limits)
{
    bool baseline_may = !limits->no_baseline && health->baseline.thread_count > 0;
    bool optimiser_may = !limits->no_optimiser && health->top_tier == TIER_TOP;
    const char *hint = limits->may_be_excluded ? ", perhaps by one of its compiler commands" : "";
    if (!baseline_may && !optimiser_may)
        return obstacle(FOR_GOOD, "the JVM has marked it as not compilable%s", hint);
    if (limits->no_baseline)
        return obstacle(FOR_NOW, "the JVM has marked it as not compilable in its lower tiers%s",
                        hint);
    return (struct obstacle){0};
}

struct obstacle obstacle_of(const struct method_ref *method, const struct health *health,
                            const struct method_limits *limits)
{
    if (health->top_tier == TIER_INTERPRETER)
        return obstacle(FOR_ALL_METHODS, "the JVM runs with %s, and compiles nothing",
                        health->capped_by);
    if (limits->size_limit && limits->bytecode_size > limits->size_limit)
        return obstacle(FOR_GOOD,
                        "it is a huge method, with %u bytes of bytecode where the JVM compiles "
                        "none over %u",
                        limits->bytecode_size, limits->size_limit);
    if (health->compiler_off)
        return obstacle(FOR_GOOD, "the JVM has switched its compiler off%s",
                        health->code.has_filled ? ", as its code cache was full" : "");
    if (method->traits & METHOD_DEBUGGED)
        return obstacle(FOR_NOW, "a debugger has a breakpoint in it");
    if (limits->no_baseline || limits->no_optimiser)
        return marked(health, limits);
    if (limits->request_lost)
        return obstacle(FOR_NOW, "the JVM takes it for queued, but no compiler has it");
    if (health->code.has_filled)
        return obstacle(FOR_NOW, "the JVM's code cache has been full, and may be still");
    return (struct obstacle){0};
}
