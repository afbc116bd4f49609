// SPDX-License-Identifier: MIT
#include "unwind/library.h"

#include <pthread.h>

#include "base/cleanup.h"

enum {
    MAX_TABLES = 64 << 20, /* of call frame information, which libelf reads whole */
    MAX_IMAGE = 64 << 20,
    MAX_HEADERS = 4096,
};

struct library {
    uint64_t device, inode;
    size_t references;
    int fd;      /* or -1, with an image */
    char *image; /* laid out as the file is */
    size_t size;
    Elf *elf;
    Dwarf_CFI *cfi;
    struct symbols *symbols;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* elfutils has none of its own */
static GSList *shared;                                   /* those with a file */

static size_t read_part(const void *file, uint64_t offset, void *buffer, size_t size)
{
    const struct library *library = file;
    if (offset >= library->size)
        return 0;
    size = MIN(size, library->size - offset);
    if (library->image) {
        memcpy(buffer, library->image + offset, size);
        return size;
    }
    ssize_t got = pread(library->fd, buffer, size, (off_t)offset);
    return got > 0 ? (size_t)got : 0;
}

static bool open_file(struct library *library, const struct target *target,
                      const struct mapping *mapping)
{
    library->fd = maps_open(target, mapping);
    off_t size = library->fd < 0 ? 0 : lseek(library->fd, 0, SEEK_END);
    library->size = (size_t)MAX(size, 0);
    return library->fd >= 0;
}

static bool is_part(const struct mapping *part, const struct mapping *mapping)
{
    if (!mapping->inode)
        return part->start == mapping->start;
    return part->inode == mapping->inode && part->device == mapping->device && !part->writable &&
           part->offset < MAX_IMAGE && part->end - part->start <= MAX_IMAGE - part->offset;
}

/* The read-only segments have the call frame information. Only the vDSO has its sections too. */
static bool copy_image(struct library *library, struct memory *memory, const GArray *maps,
                       const struct mapping *mapping)
{
    const struct mapping *parts = (const struct mapping *)maps->data;
    for (guint i = 0; i < maps->len; i++)
        if (is_part(&parts[i], mapping))
            library->size = MAX(library->size, parts[i].offset + parts[i].end - parts[i].start);
    if (library->size < sizeof(Elf64_Ehdr) || library->size > MAX_IMAGE)
        return false;

    library->image = g_malloc0(library->size);
    for (guint i = 0; i < maps->len; i++)
        if (is_part(&parts[i], mapping))
            memory_read(memory, parts[i].start, library->image + parts[i].offset,
                        parts[i].end - parts[i].start);
    if (mapping->inode) {
        Elf64_Ehdr *header = (Elf64_Ehdr *)library->image;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
    return true;
}

/* libelf allocates by the counts and sizes that a file states. */
static bool has_sane_header(const struct library *library)
{
    Elf64_Ehdr header;
    return read_part(library, 0, &header, sizeof header) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_phnum < MAX_HEADERS && header.e_shnum < MAX_HEADERS &&
           (header.e_shnum > 0 || header.e_shoff == 0);
}

static bool has_sane_tables(const struct library *library)
{
    if (library->size <= MAX_TABLES)
        return true;
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(library->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(library->elf, names), &header) || header.sh_size > MAX_TABLES ||
        header.sh_flags & SHF_COMPRESSED)
        return false;
    bool found = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(library->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            !g_str_has_prefix(elf_strptr(library->elf, names, header.sh_name) ?: "", ".eh_frame"))
            continue;
        if (header.sh_size > MAX_TABLES)
            return false;
        found = true;
    }
    return found;
}

static bool parse(struct library *library)
{
    elf_version(EV_CURRENT);
    if (!has_sane_header(library))
        return false;
    library->elf = library->image ? elf_memory(library->image, library->size)
                                  : elf_begin(library->fd, ELF_C_READ, NULL);
    if (!library->elf)
        return false;
    library->cfi = has_sane_tables(library) ? dwarf_getcfi_elf(library->elf) : NULL;
    library->symbols = symbols_read(library->elf, read_part, library);
    return true;
}

static void destroy(struct library *library)
{
    shared = g_slist_remove(shared, library);
    symbols_free(library->symbols);
    if (library->cfi)
        dwarf_cfi_end(library->cfi);
    elf_end(library->elf);
    close_if_open(&library->fd);
    g_free(library->image);
    g_free(library);
}

static struct library *find_shared(const struct mapping *mapping)
{
    for (const GSList *link = shared; link; link = link->next) {
        struct library *library = link->data;
        if (library->device == mapping->device && library->inode == mapping->inode)
            return library;
    }
    return NULL;
}

static struct library *load(const struct target *target, struct memory *memory, const GArray *maps,
                            const struct mapping *mapping)
{
    struct library *library = g_new(struct library, 1);
    *library = (struct library){.device = mapping->device, .inode = mapping->inode, .fd = -1};
    bool has_file = mapping->inode && open_file(library, target, mapping);
    if ((!has_file && !copy_image(library, memory, maps, mapping)) || !parse(library)) {
        destroy(library);
        return NULL;
    }
    /* The open file keeps its inode from being reused. */
    if (has_file)
        shared = g_slist_prepend(shared, library);
    return library;
}

struct library *library_open(const struct target *target, struct memory *memory, const GArray *maps,
                             const struct mapping *mapping)
{
    pthread_mutex_lock(&lock);
    struct library *library = find_shared(mapping) ?: load(target, memory, maps, mapping);
    if (library)
        library->references++;
    pthread_mutex_unlock(&lock);
    return library;
}

void library_close(struct library *library)
{
    pthread_mutex_lock(&lock);
    if (library && --library->references == 0)
        destroy(library);
    pthread_mutex_unlock(&lock);
}

bool library_address(struct library *library, uint64_t offset, uint64_t *address)
{
    bool found = false;
    GElf_Phdr segment;
    pthread_mutex_lock(&lock);
    for (int i = 0; !found && gelf_getphdr(library->elf, i, &segment); i++) {
        found = segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz;
        *address = offset - segment.p_offset + segment.p_vaddr;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool library_function(struct library *library, uint64_t address, struct function *function)
{
    return symbols_find(library->symbols, address, function);
}

bool library_rule(struct library *library, uint64_t address, struct cfi_rule *rule)
{
    pthread_mutex_lock(&lock);
    bool found = cfi_rule_at(library->cfi, address, rule);
    pthread_mutex_unlock(&lock);
    return found;
}
