// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/cleanup.h"

char *file_read(int dir, const char *path, size_t limit)
{
    auto_close int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len <= limit) {
        char block[16384];
        ssize_t length = read(fd, block, sizeof block);
        if (length == 0)
            return g_string_free(g_steal_pointer(&text), FALSE);
        if (length > 0)
            g_string_append_len(text, block, length);
        else if (errno != EINTR)
            return NULL;
    }
    errno = EFBIG;
    return NULL;
}

const char *file_field(const char *text, const char *key)
{
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
        if (at == text || at[-1] == '\n') {
            at += strlen(key);
            return at + strspn(at, " \t");
        }
    }
    return NULL;
}

bool file_reader_gone(int fd)
{
    struct pollfd end = {.fd = fd};
    return poll(&end, 1, 0) > 0 && end.revents & (POLLERR | POLLHUP);
}
