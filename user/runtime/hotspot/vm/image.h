// SPDX-License-Identifier: MIT
/*
 * A library's program headers usually follow its ELF header, so that their offset in the file is
 * also their distance in memory. Old versions of patchelf move them to a segment at the file's end,
 * as in conda-forge's JDK 9 and 10.
 */
#pragma once

#include <elf.h>

#include "target/target.h"

struct image {
    struct memory reader;
    struct memory *source;
    taddr base;
    Elf64_Ehdr header;
};

/* A reader for exports_open and functions_open, in which the header of the library at `base` gives
 * that distance. It lasts as long as `image`. */
struct memory *image_open(struct image *image, const struct target *target, struct memory *memory,
                          taddr base);
