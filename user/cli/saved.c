// SPDX-License-Identifier: MIT
#include "cli/saved.h"

#include <sys/stat.h>

#include "base/log.h"
#include "profile/merge.h"

void saved_options_clear(struct saved_options *options)
{
    g_clear_pointer(&options->event, g_free);
    filter_options_clear(&options->filter);
}

/* That is what collapsed stacks look like for a period in which the JVM was idle. */
static bool is_empty(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

static bool add_files(struct merger *merger, char *const *paths, struct read_options *options,
                      GError **error)
{
    for (size_t i = 0, added = 0; paths[i]; i++) {
        if (is_empty(paths[i]) && (added > 0 || paths[i + 1])) {
            log_warning("%s is empty, and is left out", paths[i]);
            continue;
        }
        struct profile *profile = profile_load(paths[i], options, error);
        if (!profile)
            return false;
        if (!options->event && profile->measure != MEASURE_SAMPLES)
            options->event = measures[profile->measure].name;
        if (!merger_add(merger, profile, error)) {
            g_prefix_error(error, "cannot add %s: ", paths[i]);
            return false;
        }
        added++;
    }
    return true;
}

bool saved_check_event(const char *event, GError **error)
{
    enum measure measure;
    return !event || (measure_named(event, &measure) && measure != MEASURE_SAMPLES) ||
           fail_as(error, ERROR_USAGE, "--event: '%s' is not cpu, wall, lock, alloc or call",
                   event);
}

static void mention_others(measure_set held, const char *chosen)
{
    g_autoptr(GString) others = g_string_new(NULL);
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (held & MEASURE_BIT(i) && i != MEASURE_SAMPLES && !g_str_equal(measures[i].name, chosen))
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", measures[i].name);
    if (others->len > 0)
        log_info("Reading the %s events; -e chooses others: %s", chosen, others->str);
}

struct profile *saved_load(char *const *paths, struct read_options reading,
                           const struct filter_options *filtering, GError **error)
{
    bool asked = reading.event != NULL;
    measure_set held = 0;
    g_autoptr(Filter) filter =
        saved_check_event(reading.event, error) ? filter_new(filtering, error) : NULL;
    g_autoptr(Merger) merger = merger_new();
    reading.filter = filter;
    reading.held = &held;
    if (!filter || !add_files(merger, paths, &reading, error))
        return NULL;
    if (!asked)
        mention_others(held, reading.event ?: "cpu");
    filter_log(filter);
    return merger_finish(merger);
}
