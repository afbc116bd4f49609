// SPDX-License-Identifier: MIT
/*
 *   header      version, four bytes, size of the structures, size of the strings, structure count
 *   structure   name, parent, size, field count, constant count; then its fields and constants
 *   field       name, type, offset
 *   constant    name, 64-bit value
 *   string      16-bit length, bytes
 *
 * All else is 32 bits wide, and a name is an offset into the strings.
 */
#include "runtime/openj9/vm/blob.h"

enum {
    BLOB_VERSION = 1,
    MAX_AREA = 16 << 20,
    FIELD_SIZE = 12,
    CONSTANT_SIZE = 12,
};

struct header {
    uint32_t version, machine, structures_size, strings_size, count;
};

struct structure {
    uint32_t name, parent, size, fields, constants;
};

struct j9_blob {
    struct header header;
    uint8_t *bytes;         /* the structures, then the strings */
    GHashTable *structures; /* name -> its place in `bytes` */
};

static const char *string_at(const struct j9_blob *blob, uint32_t offset, uint16_t *length)
{
    const uint8_t *strings = blob->bytes + blob->header.structures_size;
    if (offset + sizeof *length > blob->header.strings_size)
        return NULL;
    memcpy(length, strings + offset, sizeof *length);
    return offset + sizeof *length + *length <= blob->header.strings_size
               ? (const char *)strings + offset + sizeof *length
               : NULL;
}

static bool index_structures(struct j9_blob *blob)
{
    uint64_t at = 0;
    for (uint32_t i = 0; i < blob->header.count; i++) {
        struct structure structure;
        uint16_t length;
        if (at + sizeof structure > blob->header.structures_size)
            return false;
        memcpy(&structure, blob->bytes + at, sizeof structure);
        const char *name = string_at(blob, structure.name, &length);
        if (!name)
            return false;
        g_hash_table_insert(blob->structures, g_strndup(name, MIN(length, UINT8_MAX)),
                            blob->bytes + at);
        at += sizeof structure + (uint64_t)structure.fields * FIELD_SIZE +
              (uint64_t)structure.constants * CONSTANT_SIZE;
    }
    return at <= blob->header.structures_size;
}

struct j9_blob *j9_blob_read(struct memory *memory, taddr address)
{
    struct header header;
    if (!memory_read(memory, address, &header, sizeof header) || header.version != BLOB_VERSION ||
        header.structures_size > MAX_AREA || header.strings_size > MAX_AREA)
        return NULL;

    g_autoptr(J9Blob) blob = g_new(struct j9_blob, 1);
    *blob = (struct j9_blob){
        .header = header,
        .bytes = memory_copy(memory, address + sizeof header,
                             (size_t)header.structures_size + header.strings_size),
        .structures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return blob->bytes && index_structures(blob) ? g_steal_pointer(&blob) : NULL;
}

void j9_blob_free(struct j9_blob *blob)
{
    if (!blob)
        return;
    g_hash_table_unref(blob->structures);
    g_free(blob->bytes);
    g_free(blob);
}

bool j9_blob_find(const struct j9_blob *blob, const char *name, uint32_t *value)
{
    const char *dot = strchr(name, '.');
    g_autofree char *type = g_strndup(name, strcspn(name, "."));
    const uint8_t *at = g_hash_table_lookup(blob->structures, type);
    struct structure structure;
    if (!at)
        return false;
    memcpy(&structure, at, sizeof structure);
    if (!dot) {
        *value = structure.size;
        return true;
    }

    for (size_t i = 0; i < structure.fields; i++) {
        struct {
            uint32_t name, type, offset;
        } field;
        uint16_t length;
        memcpy(&field, at + sizeof structure + i * FIELD_SIZE, sizeof field);
        const char *text = string_at(blob, field.name, &length);
        if (text && length == strlen(dot + 1) && memcmp(text, dot + 1, length) == 0) {
            *value = field.offset;
            return true;
        }
    }
    return false;
}
