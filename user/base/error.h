// SPDX-License-Identifier: MIT
/* Errors are GErrors whose message is one line for the user: the cause, then the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define JITCTL_ERROR g_quark_from_static_string("jitctl")

enum error_code {
    ERROR_FAILED,
    ERROR_USAGE, /* the command line is wrong: exit status 2 */
    ERROR_GONE,  /* the target has exited */
    ERROR_BUSY,  /* the same call may succeed later */
};

/* These set *error, if error is not NULL, and yield false: `return fail(error, "...")`. */
#define fail_as(error, code, ...) (g_set_error(error, JITCTL_ERROR, code, __VA_ARGS__), false)
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)

static inline bool error_is(const GError *error, enum error_code code)
{
    return g_error_matches(error, JITCTL_ERROR, (int)code);
}
