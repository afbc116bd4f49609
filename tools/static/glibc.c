// SPDX-License-Identifier: MIT
/*
 * Keeps the host's shared libraries out of the static program. Even a static glibc loads modules
 * for names and character sets. They bring a second C library with them, of another version.
 * The linker's --wrap sends the calls of each NAME to __wrap_NAME.
 */
#include <glib.h>
#include <langinfo.h>
#include <locale.h>
#include <nss.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__wrap___libc_dlopen_mode(const char *file, int mode);
void *__wrap_dlopen(const char *file, int mode);
__typeof__(getpwuid) __wrap_getpwuid, __real_getpwuid;
__typeof__(setlocale) __wrap_setlocale, __real_setlocale;

/* glibc has these services built in. The host's nsswitch.conf need not name them at all. */
__attribute__((constructor)) static void use_built_in_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("hosts", "files dns");
}

/* glibc's own way to its modules. */
void *__wrap___libc_dlopen_mode(G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int mode)
{
    return NULL;
}

/* For OpenSSL's providers, SQLite's extensions and elfutils' debuginfod, none of them needed. */
void *__wrap_dlopen(G_GNUC_UNUSED const char *file, G_GNUC_UNUSED int mode)
{
    return NULL;
}

/* The host's getent can load the host's modules, such as SSSD's. */
static struct passwd *ask_the_host(uid_t uid)
{
    g_autofree char *number = g_strdup_printf("%u", uid), *line = NULL;
    char *command[] = {"/usr/bin/getent", "passwd", number, NULL}, *environment[] = {NULL};
    if (!g_spawn_sync(NULL, command, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &line,
                      NULL, NULL, NULL))
        return NULL;
    FILE *stream = fmemopen(line, strlen(line), "r");
    if (!stream)
        return NULL;
    struct passwd *user = fgetpwent(stream);
    fclose(stream);
    return user;
}

struct passwd *__wrap_getpwuid(uid_t uid)
{
    return __real_getpwuid(uid) ?: ask_the_host(uid);
}

/* Any character set but UTF-8 and ASCII takes a module, without which GLib's messages are lost. */
char *__wrap_setlocale(int category, const char *locale)
{
    char *name = __real_setlocale(category, locale);
    if (!name || !locale || g_str_equal(nl_langinfo(CODESET), "UTF-8"))
        return name;
    return __real_setlocale(category, "C");
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
