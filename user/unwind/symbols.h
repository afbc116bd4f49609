// SPDX-License-Identifier: MIT
/* The functions of an ELF file, by address. Only an index is kept; names are read when needed. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct symbols;

struct function {
    uint64_t start, end;
    char *name; /* demangled, without parameters; the caller's to free */
};

/* Reads `size` bytes at most from an offset in the file, and returns how many it got. */
typedef size_t (*file_reader)(const void *file, uint64_t offset, void *buffer, size_t size);

/* From the full symbol table, or else the dynamic one. Borrows `file`. */
struct symbols *symbols_read(Elf *elf, file_reader read, const void *file);
void symbols_free(struct symbols *symbols);

bool symbols_find(const struct symbols *symbols, uint64_t address, struct function *function);

/* A C++ or C name as people read it, cut at 1,024 bytes. Free it with g_free. */
char *symbol_demangle(const char *name);
