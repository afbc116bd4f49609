// SPDX-License-Identifier: MIT
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/hints.h"
#include "isa/isa.h"
#include "patch/store.h"

enum {
    READING = PRIVILEGE_MEMORY | PRIVILEGE_FILES,
    SAMPLING = READING | PRIVILEGE_LIBRARIES | PRIVILEGE_LOAD | PRIVILEGE_EVENTS,
    CHANGING = READING | PRIVILEGE_HURRY | PRIVILEGE_JOURNAL | PRIVILEGE_FLUSH,
};

/* What each starts with. It drops more once its programs are loaded and its port is bound. */
static const struct {
    const struct command *command;
    unsigned privileges;
} commands[] = {
    {&check_command, SAMPLING | CHANGING},
    {&ps_command, READING},
    {&top_command, SAMPLING},
    {&threads_command, SAMPLING},
    {&record_command, SAMPLING | CHANGING | PRIVILEGE_ATTACH | PRIVILEGE_OUTPUT | PRIVILEGE_SIGNAL |
                          PRIVILEGE_INHERITED},
    {&report_command, PRIVILEGE_FILES | PRIVILEGE_OUTPUT},
    {&diff_command, PRIVILEGE_FILES | PRIVILEGE_OUTPUT},
    {&counters_command, READING | PRIVILEGE_LOAD},
    {&diagnose_command, SAMPLING | PRIVILEGE_OUTPUT},
    {&fix_command, SAMPLING | CHANGING | PRIVILEGE_ATTACH},
    {&trace_command, SAMPLING | PRIVILEGE_HURRY | PRIVILEGE_OUTPUT},
    {&status_command, READING},
    {&patch_command, CHANGING},
    {&restore_command, CHANGING | PRIVILEGE_ATTACH},
    {&promote_command, CHANGING},
    {&tune_command, SAMPLING | CHANGING},
    {&exporter_command, SAMPLING | CHANGING | PRIVILEGE_LISTEN | PRIVILEGE_PLACE},
};

static const char shared_notes[] =
    "Arguments:\n"
    "  PID: a process id, or a name that matches one JVM. That is a main class\n"
    "    (com.shop.Main or Main), a jar (its path, shop.jar or shop), a pod (POD,\n"
    "    pod/POD or NAMESPACE/POD), or four or more digits of a container's id. A JVM\n"
    "    that is embedded through JNI goes by its program's name. Where digits could be\n"
    "    either, write pid:N or container://ID.\n"
    "  METHOD: com.shop.Cart.total or Cart.total, with * as wildcard. It may have\n"
    "    slashes, :: or #, or a signature, or be a line of a stack trace.\n"
    "  TIME: 200us, 10ms, 1.5s or 2m. For -d, a bare number is seconds.\n\n"
    "Exit status:\n"
    "  0 if done, 1 if failed, 2 for wrong usage. A command's help gives any other.\n\n"
    "Environment:\n"
    "  JITCTL_STATE_DIR: where journals and locks are kept (/run/jitctl)\n"
    "  JITCTL_DEBUG: if set, print details, with the BPF verifier's log\n"
    "  JITCTL_SAMPLER=perf: sample CPU time without BPF\n"
    "  JITCTL_SWEEP=syscall: read counters without BPF\n"
    "  NO_COLOR: if not empty, use no colour\n"
    "  SSL_CERT_FILE: the certificate authorities for --otlp, in place of the host's\n"
    "    bundle. Those that are linked in /etc/ssl/certs count either way.\n";

static void print_help(FILE *out)
{
    fputs("Usage: jitctl COMMAND [OPTION...]\n"
          "       jitctl --help | --version\n\n"
          "Looks inside the JIT compiler of a running JVM, and acts on it.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].command->name, commands[i].command->summary);
    fprintf(out, "\n%s", shared_notes);
    fputs("\nOnly fix, patch, restore, promote, tune, record --exact and exporter --tune change a "
          "JVM.\n"
          "`jitctl COMMAND --help` gives a command's options, limits and examples.\n",
          out);
}

/* If it is still to be made, that depends on its parent. */
static bool owns_state_directory(void)
{
    g_autofree char *path = g_canonicalize_filename(store_directory(), NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    return (stat(path, &status) == 0 || stat(parent, &status) == 0) && status.st_uid == geteuid();
}

static unsigned needless_privileges(void)
{
    return (owns_state_directory() ? PRIVILEGE_JOURNAL : 0) |
           (isa_host->needs_flush ? 0 : PRIVILEGE_FLUSH);
}

static int refuse_command(const char *name)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        names[i] = commands[i].command->name;
    const char *meant = hint_command(name, names);
    g_autofree char *hint = meant ? g_strdup_printf(" did you mean `jitctl %s`?", meant) : NULL;
    log_error("'%s' is not a command;%s `jitctl --help` lists them", name, hint ?: "");
    return EXIT_USAGE;
}

static int run(const char *name, int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (!g_str_equal(name, commands[i].command->name))
            continue;
        privilege_keep(commands[i].privileges & ~needless_privileges());
        return commands[i].command->run(argc, argv);
    }
    return refuse_command(name);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "help") && argc > 2)
        return run(argv[2], 2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1]))
        print_help(stdout);
    else if (g_str_equal(argv[1], "--version"))
        puts("jitctl " JITCTL_VERSION);
    else
        return run(argv[1], argc - 1, argv + 1);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* Only the character set follows the user's locale: numbers and messages stay as documented. */
    setlocale(LC_CTYPE, "");
    descriptors_raise_limit();
    int status = dispatch(argc, argv);
    /* A reader that has left has seen enough. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS &&
        !file_reader_gone(STDOUT_FILENO)) {
        log_error("could not write the whole result to standard output: %s", g_strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
