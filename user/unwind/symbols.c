// SPDX-License-Identifier: MIT
#include "unwind/symbols.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MAX_NAME = 1024,
    MAX_SYMBOLS = 1 << 21,
    BATCH = 1024,
};

struct entry {
    uint64_t address;
    uint32_t size, name;
};

struct symbols {
    GArray *entries; /* by address */
    uint64_t names;  /* the offset of their string table */
    file_reader read;
    const void *file;
};

static bool find_table(Elf *elf, GElf_Word type, GElf_Shdr *table, GElf_Shdr *names)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, table) && table->sh_type == type)
            return gelf_getshdr(elf_getscn(elf, table->sh_link), names);
    return false;
}

static void add_batch(GArray *entries, const Elf64_Sym *batch, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct entry entry = {batch[i].st_value, (uint32_t)batch[i].st_size, batch[i].st_name};
        if (ELF64_ST_TYPE(batch[i].st_info) == STT_FUNC && batch[i].st_shndx != SHN_UNDEF &&
            entry.size > 0)
            g_array_append_val(entries, entry);
    }
}

static int by_address(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

/* libelf would hold the whole table and all the names in memory, several megabytes for a JVM. */
struct symbols *symbols_read(Elf *elf, file_reader read, const void *file)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    *symbols = (struct symbols){g_array_new(FALSE, FALSE, sizeof(struct entry)), 0, read, file};
    GElf_Shdr table, names;
    if (!find_table(elf, SHT_SYMTAB, &table, &names) &&
        !find_table(elf, SHT_DYNSYM, &table, &names))
        return symbols;

    symbols->names = names.sh_offset;
    g_autofree Elf64_Sym *batch = g_new(Elf64_Sym, BATCH);
    size_t total = MIN(table.sh_size / sizeof *batch, MAX_SYMBOLS);
    for (size_t done = 0; done < total; done += BATCH) {
        size_t size = read(file, table.sh_offset + done * sizeof *batch, batch,
                           MIN(BATCH, total - done) * sizeof *batch);
        add_batch(symbols->entries, batch, size / sizeof *batch);
    }
    g_array_sort(symbols->entries, by_address);
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->entries);
    g_free(symbols);
}

bool symbols_find(const struct symbols *symbols, uint64_t address, struct function *function)
{
    const struct entry *entries = (const struct entry *)symbols->entries->data;
    size_t low = 0, high = symbols->entries->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entries[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct entry *entry = low > 0 ? &entries[low - 1] : NULL;
    char name[MAX_NAME + 1] = "";
    if (!entry || address - entry->address >= entry->size ||
        !symbols->read(symbols->file, symbols->names + entry->name, name, MAX_NAME) || !*name)
        return false;
    *function =
        (struct function){entry->address, entry->address + entry->size, symbol_demangle(name)};
    return true;
}

struct demangling {
    GString *text;
    jmp_buf full;
};

/* A short name can expand without bound. This form of the demangler holds no resources, so it can
 * be left midway. */
static void append_part(const char *part, size_t length, void *context)
{
    struct demangling *demangling = context;
    g_string_append_len(demangling->text, part, (gssize)length);
    if (demangling->text->len >= MAX_NAME)
        longjmp(demangling->full, 1);
}

static bool demangle_into(const char *name, GString *text)
{
    struct demangling demangling = {.text = text};
    if (setjmp(demangling.full))
        return true;
    return cplus_demangle_v3_callback(name, DMGL_ANSI, append_part, &demangling);
}

char *symbol_demangle(const char *name)
{
    /* What follows is a version, or marks a part or a copy that the compiler made. */
    g_autofree char *plain = g_strndup(name, MIN(strcspn(name, "@."), MAX_NAME));
    g_autoptr(GString) text = g_string_new(NULL);
    if (!g_str_has_prefix(plain, "_Z"))
        return g_strndup(name, MIN(strcspn(name, "@"), MAX_NAME));
    return demangle_into(plain, text) ? g_strndup(text->str, MAX_NAME) : g_steal_pointer(&plain);
}
