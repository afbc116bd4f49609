// SPDX-License-Identifier: MIT
#include "target/maps.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "target/container.h"

static void clear_mapping(void *mapping)
{
    g_free(((struct mapping *)mapping)->path);
}

/* A number, and past the one character that ends it. */
static uint64_t next_number(char **at, int base)
{
    uint64_t number = strtoull(*at, at, base);
    if (**at)
        ++*at;
    return number;
}

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_line(char *at, struct mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    mapping->start = next_number(&at, 16);
    mapping->end = next_number(&at, 16);
    if (strnlen(at, 5) < 5)
        return false;
    mapping->writable = at[1] == 'w';
    mapping->executable = at[2] == 'x';
    at += 5;
    mapping->offset = next_number(&at, 16);
    unsigned major_number = (unsigned)next_number(&at, 16);
    mapping->device = makedev(major_number, (unsigned)next_number(&at, 16));
    mapping->inode = next_number(&at, 10);
    at += strspn(at, " ");
    mapping->deleted = g_str_has_suffix(at, deleted);
    mapping->path = g_strndup(at, strlen(at) - (mapping->deleted ? strlen(deleted) : 0));
    return true;
}

GArray *maps_read(const struct target *target)
{
    g_autofree char *text = target_file(target, "maps");
    if (!text)
        return NULL;

    GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    g_array_set_clear_func(maps, clear_mapping);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        if (parse_line(line, &mapping))
            g_array_append_val(maps, mapping);
    }
    return maps;
}

static int compare_address(const void *key, const void *element)
{
    taddr address = *(const taddr *)key;
    const struct mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *maps_find(const GArray *maps, taddr address)
{
    if (maps->len == 0)
        return NULL;
    return bsearch(&address, maps->data, maps->len, sizeof(struct mapping), compare_address);
}

/* Looks before it opens, since a device can be mapped too. */
static int open_mapped(const struct target *target, const struct mapping *mapping)
{
    g_autofree char *link = g_strdup_printf("map_files/%lx-%lx", mapping->start, mapping->end);
    auto_close int handle = openat(target->proc, link, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int maps_open(const struct target *target, const struct mapping *mapping)
{
    int file = open_mapped(target, mapping);
    if (file >= 0 || mapping->deleted)
        return file;
    struct stat status;
    file = container_open_file(target, mapping->path);
    if (file >= 0 && fstat(file, &status) == 0 && status.st_ino == mapping->inode)
        return file;
    close_if_open(&file);
    return -1;
}
