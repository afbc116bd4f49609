// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/image.h"

#include "target/maps.h"

static bool read_image(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct image *image = (struct image *)memory;
    if (address != image->base || size > sizeof image->header)
        return memory_read(image->source, address, buffer, size);
    memcpy(buffer, &image->header, size);
    return true;
}

/* Where that offset of the library's file is mapped, or 0. Two segments may share a page of the
 * file, and the first then has zeros where the second begins. */
static taddr address_of(const GArray *maps, taddr base, uint64_t offset)
{
    const struct mapping *first = maps_find(maps, base);
    for (guint i = maps->len; first && i-- > 0;) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        if (mapping->start >= base && mapping->inode == first->inode &&
            mapping->device == first->device &&
            offset - mapping->offset < mapping->end - mapping->start)
            return mapping->start + (offset - mapping->offset);
    }
    return 0;
}

struct memory *image_open(struct image *image, const struct target *target, struct memory *memory,
                          taddr base)
{
    *image = (struct image){.reader = {read_image}, .source = memory, .base = base};
    if (!memory_read(memory, base, &image->header, sizeof image->header) ||
        image->header.e_phoff == sizeof image->header)
        return memory;
    g_autoptr(GArray) maps = maps_read(target);
    taddr headers = maps ? address_of(maps, base, image->header.e_phoff) : 0;
    if (!headers)
        return memory;
    image->header.e_phoff = headers - base;
    return &image->reader;
}
