// SPDX-License-Identifier: MIT
/*
 * ## The system log
 *
 *     jitctl[5120]: uid=0 login_uid=1000 sudo_user=ops pid=4242 main=shop.jar action=off methods=1
 *
 * The line goes on with `sites=` and the methods' names. Without `/dev/log` it goes to standard
 * error, after `jitctl: audit:`. On a terminal there is one warning in its place. A dry run logs
 * nothing.
 */
#include "patch/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "patch/step.h"

/* Many methods share a line, so that a large batch does not meet the log's rate limit. */
enum {
    LINE_LENGTH = 1500,
    MAX_NAME = 400
};

/* The login id is the kernel's, and survives sudo. The name is only what sudo says. */
static char *describe_user(void)
{
    g_autofree char *login = file_read(AT_FDCWD, "/proc/self/loginuid", 32);
    GString *user = g_string_new(NULL);
    g_string_printf(user, "uid=%u", getuid());
    if (login && strtoul(login, NULL, 10) != UINT32_MAX)
        g_string_append_printf(user, " login_uid=%lu", strtoul(login, NULL, 10));
    if (g_getenv("SUDO_USER"))
        g_string_append_printf(user, " sudo_user=%.64s", g_getenv("SUDO_USER"));
    return g_string_free(user, FALSE);
}

/* syslog() does not say when nobody listens. It also serves a logger with a stream socket. */
static bool has_system_log(void)
{
    const struct sockaddr_un address = {AF_UNIX, _PATH_LOG};
    auto_close int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return connect(probe, (const struct sockaddr *)&address, sizeof address) == 0 ||
           errno == EPROTOTYPE;
}

/* Standard error is a container's log. A terminal is none, so there a word is enough. */
static void write_line(const char *text)
{
    static _Atomic bool warned;
    if (has_system_log()) {
        g_autofree char *printable = text_printable(text);
        openlog("jitctl", LOG_PID, LOG_USER);
        syslog(LOG_NOTICE, "%s", printable);
    } else if (!isatty(STDERR_FILENO)) {
        log_info("jitctl: audit: %s", text);
    } else if (!atomic_exchange(&warned, true)) {
        log_warning("no system logger listens at " _PATH_LOG ", so changes are not logged; "
                    "redirect standard error to keep their lines");
    }
}

struct line {
    GString *names;
    unsigned methods, sites;
};

static void log_action(const struct runtime *runtime, const char *action, const char *names)
{
    g_autofree char *user = describe_user();
    g_autofree char *text =
        g_strdup_printf("%s pid=%d main=%.*s action=%s:%s", user, runtime->target->pid, MAX_NAME,
                        runtime->main, action, names);
    write_line(text);
}

void audit_log_helper(const struct runtime *runtime)
{
    log_action(runtime, "load", " the helper library");
}

static void flush(const struct runtime *runtime, enum action action, enum repair_step step,
                  struct line *line)
{
    if (!line->methods)
        return;
    g_autofree char *what =
        step ? g_strdup_printf("%s step=%s", action == ACTION_ON ? "undo" : "repair",
                               step_rules[step].name)
             : g_strdup_printf("%s methods=%u sites=%u", action_name(action), line->methods,
                               line->sites);
    log_action(runtime, what, line->names->str);
    *line = (struct line){.names = g_string_truncate(line->names, 0)};
}

static void log_alike(const struct runtime *runtime, struct change *const *changes, size_t count,
                      enum action action, enum repair_step step)
{
    g_autoptr(GString) names = g_string_new(NULL);
    struct line line = {.names = names};
    for (size_t i = 0; i < count; i++) {
        if (changes[i]->action != action || changes[i]->step != step ||
            changes[i]->outcome != OUTCOME_DONE)
            continue;
        g_string_append_printf(names, " %.*s", MAX_NAME, changes[i]->method);
        line.methods++;
        line.sites += changes[i]->sites;
        if (names->len > LINE_LENGTH)
            flush(runtime, action, step, &line);
    }
    flush(runtime, action, step, &line);
}

void audit_log(const struct runtime *runtime, struct change *const *changes, size_t count)
{
    for (enum action action = 0; action < ACTION_COUNT; action++)
        for (enum repair_step step = 0; step < STEP_COUNT; step++)
            log_alike(runtime, changes, count, action, step);
}
