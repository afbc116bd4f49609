// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/tables.h"

#include "base/text.h"

enum {
    MAX_ROWS = 16384,
    MAX_NAME = 256,
    MAX_COLUMNS = 6
};

struct tables {
    GHashTable *fields;    /* name -> struct field */
    GHashTable *types;     /* name -> struct type */
    GHashTable *constants; /* name -> int64_t */
};

struct type {
    uint64_t size;
    bool is_signed;
};

/* One exported array. The VM also exports its stride and the offset of each column. */
struct source {
    const char *array, *row;
    void (*add)(struct tables *tables, struct memory *memory, char *name, const taddr *cells);
    const char *columns[MAX_COLUMNS]; /* the first is a name, which is NULL in the last row */
};

static char *string_cell(struct memory *memory, taddr cell)
{
    return memory_string(memory, memory_pointer(memory, cell), MAX_NAME);
}

/* JVMs share their names, which are most of a table. */
static void put(GHashTable *table, const char *name, const void *value, size_t size)
{
    g_hash_table_insert(table, text_intern(name), g_memdup2(value, size));
}

static void add_type(struct tables *tables, struct memory *memory, char *name, const taddr *cells)
{
    struct type type = {
        .size = memory_u64(memory, cells[1]),
        .is_signed = memory_u32(memory, cells[2]) && !memory_u32(memory, cells[3]),
    };
    put(tables->types, name, &type, sizeof type);
}

static struct type type_named(const struct tables *tables, const char *name)
{
    if (g_str_has_suffix(name, "*"))
        return (struct type){.size = sizeof(taddr)};
    for (const char *const *word = (const char *const[]){"const ", "volatile ", NULL}; *word;
         word++)
        if (g_str_has_prefix(name, *word))
            name += strlen(*word);
    const struct type *type = g_hash_table_lookup(tables->types, name);
    return type && type->size <= sizeof(uint64_t) ? *type : (struct type){0};
}

static void add_field(struct tables *tables, struct memory *memory, char *name, const taddr *cells)
{
    g_autofree char *member = string_cell(memory, cells[1]);
    g_autofree char *type_name = string_cell(memory, cells[2]);
    if (!member)
        return;
    struct type type = type_named(tables, type_name ?: "");
    bool is_static = memory_u32(memory, cells[3]);
    struct field field = {
        .exists = true,
        .size = (uint8_t)type.size,
        .is_signed = type.is_signed,
        .offset = memory_u64(memory, is_static ? cells[5] : cells[4]),
    };
    g_autofree char *full_name = g_strconcat(name, "::", member, NULL);
    put(tables->fields, full_name, &field, sizeof field);
}

static void add_constant(struct tables *tables, const char *name, int64_t value)
{
    put(tables->constants, name, &value, sizeof value);
}

static void add_int(struct tables *tables, struct memory *memory, char *name, const taddr *cells)
{
    add_constant(tables, name, memory_i32(memory, cells[1]));
}

static void add_long(struct tables *tables, struct memory *memory, char *name, const taddr *cells)
{
    add_constant(tables, name, (int64_t)memory_u64(memory, cells[1]));
}

/* Types come first, since fields refer to them. */
static const struct source sources[] = {
    {"Types", "Type", add_type, {"TypeName", "Size", "IsIntegerType", "IsUnsigned"}},
    {"Structs",
     "Struct",
     add_field,
     {"TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address"}},
    {"IntConstants", "IntConstant", add_int, {"Name", "Value"}},
    {"LongConstants", "LongConstant", add_long, {"Name", "Value"}},
};

static uint64_t exported_word(const struct exports *exports, struct memory *memory, char *name)
{
    uint64_t word = memory_u64(memory, exports_find(exports, memory, name));
    g_free(name);
    return word;
}

static bool read_source(struct tables *tables, const struct source *source,
                        const struct exports *exports, struct memory *memory)
{
    taddr array = exported_word(exports, memory, g_strconcat("gHotSpotVM", source->array, NULL));
    uint64_t stride = exported_word(
        exports, memory, g_strconcat("gHotSpotVM", source->row, "EntryArrayStride", NULL));
    taddr cells[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < MAX_COLUMNS && source->columns[i]; i++) {
        char *name = g_strdup_printf("gHotSpotVM%sEntry%sOffset", source->row, source->columns[i]);
        cells[i] = array + exported_word(exports, memory, name);
    }

    for (size_t row = 0; array && stride && row < MAX_ROWS; row++) {
        g_autofree char *name = string_cell(memory, cells[0]);
        if (!name)
            return row > 0;
        source->add(tables, memory, name, cells);
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            cells[i] += stride;
    }
    return false;
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, text_release, g_free);
}

struct tables *tables_read(const struct exports *exports, struct memory *memory)
{
    struct tables *tables = g_new(struct tables, 1);
    *tables = (struct tables){new_table(), new_table(), new_table()};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (!read_source(tables, &sources[i], exports, memory)) {
            tables_free(tables);
            return NULL;
        }
    }
    return tables;
}

void tables_free(struct tables *tables)
{
    if (!tables)
        return;
    g_hash_table_unref(tables->fields);
    g_hash_table_unref(tables->types);
    g_hash_table_unref(tables->constants);
    g_free(tables);
}

void tables_add_field(struct tables *tables, const char *name, struct field field)
{
    put(tables->fields, name, &field, sizeof field);
}

static const void *first_of(GHashTable *table, const char *alternatives)
{
    if (!strchr(alternatives, '|'))
        return g_hash_table_lookup(table, alternatives);
    g_auto(GStrv) names = g_strsplit(alternatives, "|", -1);
    const void *found = NULL;
    for (char **name = names; *name && !found; name++)
        found = g_hash_table_lookup(table, *name);
    return found;
}

struct field tables_field(const struct tables *tables, const char *name)
{
    const struct field *field = first_of(tables->fields, name);
    return field ? *field : (struct field){0};
}

uint64_t tables_type_size(const struct tables *tables, const char *name)
{
    const struct type *type = first_of(tables->types, name);
    return type ? type->size : 0;
}

int64_t tables_constant(const struct tables *tables, const char *name, int64_t otherwise)
{
    const int64_t *value = first_of(tables->constants, name);
    return value ? *value : otherwise;
}

bool tables_have(const struct tables *tables, const char *name)
{
    return first_of(tables->fields, name) || first_of(tables->types, name) ||
           first_of(tables->constants, name);
}

static bool require(const struct tables *tables, const struct wanted_name *wanted, GError **error)
{
    if (tables_have(tables, wanted->name) ||
        (wanted->unless && tables_have(tables, wanted->unless)) ||
        (wanted->with && !tables_have(tables, wanted->with)))
        return true;
    g_autofree char *all = g_strjoin("|", wanted->name, wanted->unless, NULL);
    g_auto(GStrv) names = g_strsplit(all, "|", -1);
    g_autofree char *text = g_strjoinv(" and ", names);
    return fail(error, "its tables lack %s", text);
}

bool tables_require(const struct tables *tables, const struct wanted_name *names, GError **error)
{
    for (; names->name; names++)
        if (!require(tables, names, error))
            return false;
    return true;
}

bool tables_resolve(const struct tables *tables, const struct wanted_field *wanted, size_t count,
                    void *layout, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        struct field field = tables_field(tables, wanted[i].is.name);
        if (!field.exists && !require(tables, &wanted[i].is, error))
            return false;
        memcpy((char *)layout + wanted[i].member, &field, sizeof field);
    }
    return true;
}

int64_t field_int(struct memory *memory, taddr object, struct field field)
{
    if (!field.exists || field.size == 0)
        return 0;
    uint64_t value = memory_uint(memory, object + field.offset, field.size);
    uint64_t sign = field.is_signed ? UINT64_C(1) << (8 * field.size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}
