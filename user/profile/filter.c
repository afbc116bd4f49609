// SPDX-License-Identifier: MIT
#include "profile/filter.h"

#include "base/log.h"
#include "base/nearest.h"
#include "base/pattern.h"

enum verdict {
    JUDGED = 1,
    INCLUDED = 2,
    EXCLUDED = 4
};

enum {
    MAX_REMEMBERED = 1 << 18 /* frames, or threads */
};

struct thread_pattern {
    char *glob;
    bool matched;
    struct nearest nearest;
};

struct filter {
    struct patterns *include, *exclude; /* NULL if there are none */
    GArray *thread_patterns;
    GHashTable *frames, *threads; /* to their verdicts */
    uint64_t seen, kept;
};

void filter_options_clear(struct filter_options *options)
{
    g_clear_pointer(&options->include, g_strfreev);
    g_clear_pointer(&options->exclude, g_strfreev);
    g_clear_pointer(&options->threads, g_strfreev);
}

static void clear_thread_pattern(void *pointer)
{
    struct thread_pattern *pattern = pointer;
    g_free(pattern->glob);
    nearest_clear(&pattern->nearest);
}

struct filter *filter_new(const struct filter_options *options, GError **error)
{
    g_autoptr(Filter) filter = g_new0(struct filter, 1);
    filter->frames = g_hash_table_new_full(NULL, NULL, frame_unref, NULL);
    filter->threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    filter->thread_patterns = g_array_new(FALSE, FALSE, sizeof(struct thread_pattern));
    g_array_set_clear_func(filter->thread_patterns, clear_thread_pattern);
    for (char **glob = options->threads; glob && *glob; glob++)
        g_array_append_vals(filter->thread_patterns,
                            &(struct thread_pattern){.glob = g_utf8_make_valid(*glob, -1)}, 1);
    if ((options->include && !(filter->include = patterns_parse(options->include, error))) ||
        (options->exclude && !(filter->exclude = patterns_parse(options->exclude, error))))
        return NULL;
    return g_steal_pointer(&filter);
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    patterns_free(filter->include);
    patterns_free(filter->exclude);
    g_array_unref(filter->thread_patterns);
    g_hash_table_unref(filter->frames);
    g_hash_table_unref(filter->threads);
    g_free(filter);
}

bool filter_needs_threads(const struct filter *filter)
{
    return filter->thread_patterns->len > 0;
}

static void remember(GHashTable *table, void *key, unsigned verdict)
{
    if (g_hash_table_size(table) >= MAX_REMEMBERED)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, key, GUINT_TO_POINTER(verdict));
}

static unsigned judge_frame(struct filter *filter, const struct frame *frame)
{
    unsigned verdict = GPOINTER_TO_UINT(g_hash_table_lookup(filter->frames, frame));
    if (verdict)
        return verdict;
    verdict = JUDGED;
    if (filter->include && patterns_match(filter->include, frame->name, frame->signature))
        verdict |= INCLUDED;
    if (filter->exclude && patterns_match(filter->exclude, frame->name, frame->signature))
        verdict |= EXCLUDED;
    remember(filter->frames, (void *)frame_ref(frame), verdict);
    return verdict;
}

static bool keeps_stack(struct filter *filter, const struct sample *sample)
{
    unsigned verdict = filter->include ? 0 : INCLUDED;
    for (size_t i = 0; (filter->include || filter->exclude) && i < sample->depth; i++)
        verdict |= judge_frame(filter, sample->frames[i]);
    return verdict & INCLUDED && !(verdict & EXCLUDED);
}

/* The name may be given as a flame graph shows it, in brackets. */
static bool keeps_thread(struct filter *filter, const char *name)
{
    unsigned verdict = GPOINTER_TO_UINT(g_hash_table_lookup(filter->threads, name));
    if (verdict)
        return verdict & INCLUDED;
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *shown = g_strconcat("[", valid, "]", NULL);
    for (guint i = 0; i < filter->thread_patterns->len; i++) {
        struct thread_pattern *pattern =
            &g_array_index(filter->thread_patterns, struct thread_pattern, i);
        if (g_pattern_match_simple(pattern->glob, valid) ||
            g_pattern_match_simple(pattern->glob, shown)) {
            verdict = INCLUDED;
            pattern->matched = true;
        } else if (!pattern->matched) {
            nearest_consider(&pattern->nearest, pattern->glob, valid, "");
        }
    }
    remember(filter->threads, g_strdup(name), verdict | JUDGED);
    return verdict & INCLUDED;
}

bool filter_keeps(struct filter *filter, const struct sample *sample, uint64_t count)
{
    bool of_thread = !filter_needs_threads(filter) || keeps_thread(filter, sample->thread_name);
    bool kept = keeps_stack(filter, sample) && of_thread;
    filter->seen += count;
    filter->kept += kept ? count : 0;
    return kept;
}

static void warn_if_unmatched(const struct patterns *patterns, const char *option)
{
    g_autoptr(GError) error = NULL;
    if (patterns && !patterns_check(patterns, "sampled method", &error))
        log_warning("%s: %s", option, error->message);
}

void filter_log(const struct filter *filter)
{
    if (filter->seen == 0 || !(filter->include || filter->exclude || filter_needs_threads(filter)))
        return;
    warn_if_unmatched(filter->include, "--include");
    warn_if_unmatched(filter->exclude, "--exclude");
    for (guint i = 0; i < filter->thread_patterns->len; i++) {
        const struct thread_pattern *pattern =
            &g_array_index(filter->thread_patterns, struct thread_pattern, i);
        g_autofree char *names = nearest_list(&pattern->nearest);
        if (!pattern->matched)
            log_warning("--thread: no sampled thread matches '%s'; nearest: %s", pattern->glob,
                        names);
    }
    log_info("The filter kept %s of %s samples (%s); shares are of those.",
             count_text(filter->kept).text, count_text(filter->seen).text,
             share_text((double)filter->kept / (double)filter->seen).text);
}
