// SPDX-License-Identifier: MIT
/* `auto_close int fd = open(...)` closes the descriptor at the end of its scope. */
#pragma once

#include <dirent.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static inline void close_if_open(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#define auto_close __attribute__((cleanup(close_if_open)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
