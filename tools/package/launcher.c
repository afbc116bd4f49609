// SPDX-License-Identifier: MIT
/*
 * The `jitctl` of the self-contained tarball. It is linked statically, and starts the real program
 * with the loader and libraries beside it. It sets no variable, so `record` passes none on.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOADER_ARGUMENTS = 5,
    PATH_SIZE = PATH_MAX + 32
};

int main(int argc, char **argv)
{
    char home[PATH_MAX];
    if (!realpath("/proc/self/exe", home)) {
        fputs("jitctl: cannot find its own directory; mount /proc\n", stderr);
        return EXIT_FAILURE;
    }
    *strrchr(home, '/') = '\0';

    /* A process takes the name of the file that it ran, so the loader is called jitctl too. */
    char loader[PATH_SIZE], program[PATH_SIZE];
    snprintf(loader, sizeof loader, "%s/lib/jitctl", home);
    snprintf(program, sizeof program, "%s/libexec/jitctl", home);
    char *start[LOADER_ARGUMENTS] = {loader, "--inhibit-cache", "--library-path", "$ORIGIN/../lib",
                                     program};

    char **arguments = calloc((size_t)argc + LOADER_ARGUMENTS + 1, sizeof *arguments);
    if (arguments) {
        memcpy(arguments, start, sizeof start);
        memcpy(arguments + LOADER_ARGUMENTS, argv + 1, (size_t)argc * sizeof *argv);
        execv(loader, arguments);
    }
    fprintf(stderr,
            "jitctl: cannot run %s: %s; unpack the whole tarball, and link to this file "
            "rather than copy it\n",
            loader, strerror(errno));
    free(arguments);
    return EXIT_FAILURE;
}
