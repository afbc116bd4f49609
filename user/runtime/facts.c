// SPDX-License-Identifier: MIT
#include "runtime/facts.h"

/* Only what is known to be harmless is kept: switches, numbers and sizes. */
#define NUMBER "[0-9.]+[kKmMgGtT]?"
#define HARMLESS                                                                                   \
    "^((-XX:)?([+-]\\w+|\\w+=" NUMBER ")|-X(mx|ms|mn|ss)" NUMBER "|-Xshare:(on|off|auto))\\z"
#define NAME_OF_VALUE "^[\\w.-]+[=:](?<!^-XX:)|^-XX:\\w+\\+?="

char *facts_redact(const char *option)
{
    bool is_property = g_str_has_prefix(option, "-D");
    if (!is_property && g_regex_match_simple(HARMLESS, option, 0, 0))
        return g_strdup(option);

    g_autoptr(GRegex) regex = g_regex_new(NAME_OF_VALUE, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name =
        g_regex_match(regex, option, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
    return g_strconcat(name ?: "", "<redacted>", NULL);
}

char *facts_redact_all(const GPtrArray *options)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < options->len; i++) {
        g_autofree char *shown = facts_redact(options->pdata[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", shown);
    }
    return g_string_free(text, text->len == 0);
}

struct facts *runtime_facts(const struct runtime *runtime)
{
    struct facts *facts = g_new0(struct facts, 1);
    facts->pid = runtime->target->pid;
    facts->version = g_strdup(runtime->version);
    facts->tier_titles = runtime->ops->tiers.titles;
    facts->main = *runtime->main ? g_strdup(runtime->main) : NULL;
    facts->inner_pid = runtime->target->inner_pid;
    facts->started = clock_to_epoch(clock_now()) - target_age(runtime->target);

    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 64);
    runtime->ops->facts->read(runtime, cache, facts);
    facts->started = target_alive(runtime->target) ? facts->started : 0;
    return facts;
}
