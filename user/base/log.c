// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <stdio.h>

#include "base/text.h"

G_GNUC_PRINTF(2, 0)
static void emit(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *line = text_printable(message);
    fprintf(stderr, "%s%s\n", prefix, line);
}

#define EMIT(prefix)                                                                               \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        emit(prefix, format, arguments);                                                           \
        va_end(arguments);                                                                         \
    } while (0)

void log_info(const char *format, ...)
{
    EMIT("");
}

void log_warning(const char *format, ...)
{
    EMIT("jitctl: warning: ");
}

void log_error(const char *format, ...)
{
    EMIT("jitctl: ");
}

void log_debug(const char *format, ...)
{
    if (g_getenv("JITCTL_DEBUG"))
        EMIT("jitctl: debug: ");
}
