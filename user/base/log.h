// SPDX-License-Identifier: MIT
/* Messages for the user: one line each on standard error, made printable. Thread-safe. */
#pragma once

#include <glib.h>

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* For developers: shown only when JITCTL_DEBUG is set. */
void log_debug(const char *format, ...) G_GNUC_PRINTF(1, 2);
