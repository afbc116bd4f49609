// SPDX-License-Identifier: MIT
#include "diagnose/rules.h"

enum {
    MAX_METHODS = 5,
    LEAST_SAMPLES = 20
};

static const double named_share = 0.01;

#define APPEND_SENTENCE(text, format)                                                              \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        g_string_append(text, (text)->len ? " " : "");                                             \
        g_string_append_vprintf(text, format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

void found(struct finding *finding, enum severity severity, double cost, const char *summary, ...)
{
    finding->outcome = RULE_FOUND;
    finding->severity = severity;
    finding->cost = cost;
    APPEND_SENTENCE(finding->summary, summary);
}

void ruled_out(struct finding *finding, const char *why, ...)
{
    finding->outcome = RULE_RULED_OUT;
    APPEND_SENTENCE(finding->summary, why);
}

void not_examined(struct finding *finding, const char *why, ...)
{
    finding->outcome = RULE_NOT_EXAMINED;
    APPEND_SENTENCE(finding->summary, why);
}

void add_evidence(struct finding *finding, const char *format, ...)
{
    APPEND_SENTENCE(finding->evidence, format);
}

void add_advice(struct finding *finding, const char *format, ...)
{
    APPEND_SENTENCE(finding->advice, format);
}

void advise_fix(const struct evidence *evidence, struct finding *finding, const char *what)
{
    /* It repairs what is only info if that is named. */
    bool named = finding->severity == SEVERITY_INFO;
    if (evidence->may_repair)
        add_advice(finding, "Without a restart, `jitctl fix %d%s%s` %s.", evidence->pid,
                   named ? " " : "", named ? finding->id : "", what);
}

char *where_text(const char *method, unsigned line, const char *call)
{
    GString *text = g_string_new(method ?: "code that could not be read");
    if (line)
        g_string_append_printf(text, ", line %u", line);
    if (call)
        g_string_append_printf(text, ", in a call of %s", call);
    return g_string_free(text, FALSE);
}

void add_method(struct finding *finding, const char *name)
{
    if (name && finding->methods->len < MAX_METHODS &&
        !g_ptr_array_find_with_equal_func(finding->methods, name, g_str_equal, NULL))
        g_ptr_array_add(finding->methods, g_strdup(name));
}

void add_methods(const struct evidence *evidence, struct finding *finding, method_cost *cost)
{
    nanos total;
    g_autoptr(GPtrArray) methods = methods_by_cost(evidence, cost, named_share, &total);
    for (guint i = 0; i < methods->len; i++)
        add_method(finding, ((struct hot_method *)methods->pdata[i])->name);
}

void add_figure(struct finding *finding, const char *key, double value)
{
    size_t next = 0;
    while (finding->figures[next].key)
        next++;
    g_assert(next < MAX_FIGURES - 1);
    finding->figures[next] = (struct figure){key, value};
}

bool has_samples(const struct evidence *evidence)
{
    return !evidence_idle(evidence) && evidence->samples.samples >= LEAST_SAMPLES;
}

bool lacks_samples(const struct evidence *evidence, struct finding *finding)
{
    if (has_samples(evidence))
        return false;
    not_examined(finding, !evidence->sampled        ? "CPU samples could not be taken"
                          : evidence_idle(evidence) ? "the JVM ran too little code"
                                                    : "too few CPU samples; watch for longer");
    return true;
}

bool lacks_callers(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return true;
    if (!evidence->has_callers)
        not_examined(finding, "the samples do not show who called what");
    return !evidence->has_callers;
}

enum severity grade(double value, double warning, double critical)
{
    return value >= critical  ? SEVERITY_CRITICAL
           : value >= warning ? SEVERITY_WARNING
                              : SEVERITY_INFO;
}

GPtrArray *methods_by_cost(const struct evidence *evidence, method_cost *cost, double share,
                           nanos *total)
{
    GPtrArray *methods = g_ptr_array_new();
    *total = 0;
    for (guint i = 0; i < evidence->methods->len; i++) {
        struct hot_method *method = &g_array_index(evidence->methods, struct hot_method, i);
        nanos time = cost(evidence, method);
        if (time == 0 || evidence_share(evidence, time) < share)
            continue;
        guint at = 0;
        while (at < methods->len && cost(evidence, methods->pdata[at]) >= time)
            at++;
        g_ptr_array_insert(methods, (gint)at, method);
        *total += time;
    }
    return methods;
}

nanos total_cost(const struct evidence *evidence, method_cost *cost)
{
    nanos total;
    g_ptr_array_unref(methods_by_cost(evidence, cost, 0, &total));
    return total;
}
