// SPDX-License-Identifier: MIT
#include "formats/outname.h"

bool outname_has(const char *pattern, char letter)
{
    for (const char *at = pattern; at && *at; at++)
        if (*at == '%' && at[1] && *++at == letter)
            return true;
    return false;
}

bool outname_varies(const char *pattern)
{
    return outname_has(pattern, 'p') || outname_has(pattern, 't');
}

char *outname_fill(const char *pattern, pid_t pid, nanos instant)
{
    if (!outname_varies(pattern))
        return g_strdup(pattern);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(clock_to_epoch(instant) / SECOND);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%d-%H%M%S");
    GString *name = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        bool is_code = *at == '%' && at[1] && strchr("pt%", at[1]);
        at += is_code;
        if (is_code && *at == 'p')
            g_string_append_printf(name, "%d", pid);
        else if (is_code && *at == 't')
            g_string_append(name, stamp);
        else
            g_string_append_c(name, *at);
    }
    return g_string_free(name, FALSE);
}
