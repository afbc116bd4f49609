// SPDX-License-Identifier: MIT
#include "formats/read/counts_line.h"

enum {
    NEAR = 256 /* bytes */
};

static double number_of(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    double number = 0;
    for (const char *at = text; at && *at; at++)
        number = *at == ',' ? number : number * 10 + (*at - '0');
    return number;
}

bool counts_line_parse(const char *text, size_t size, enum measure measure,
                       struct counts_line *line)
{
    g_autofree char *start = g_strndup(text, MIN(size, NEAR));
    g_autofree char *sum = measure == MEASURE_SAMPLES
                               ? g_strdup("")
                               : g_strdup_printf(", [^,;]+ \\Q%s\\E", measures[measure].sum);
    g_autofree char *pattern =
        g_strdup_printf("(\\d[\\d,]*) %ss?(?: in ([\\w.]+))?%s(?:;.* ([\\d,]+) lost)?",
                        measures[measure].sample, sum);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, start, 0, &match))
        return false;
    const int lost_group = 3;
    *line = (struct counts_line){number_of(match, 1), number_of(match, lost_group),
                                 g_match_info_get_match_count(match) > lost_group, 0};
    g_autofree char *duration = g_match_info_fetch(match, 2);
    if (duration && *duration && !duration_parse(duration, 0, &line->duration, NULL))
        line->duration = 0;
    return true;
}
