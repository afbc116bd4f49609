// SPDX-License-Identifier: MIT
/*
 * The tables in which HotSpot describes its own structures, copied once. Look names up when
 * opening, not on a hot path. A name is written as in the VM's source: "nmethod::_method". Where
 * releases differ, "A::_x|B::_y" takes the first that exists.
 *
 * A layout is chosen by which fields exist, not by the version. Only writing, and a few facts that
 * no table shows, go by the release.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "target/exports.h"

/* A member of a structure, or a static variable, whose offset is then its address. */
struct field {
    bool exists;
    uint8_t size; /* of an integer or a pointer; 0 if the VM does not say */
    bool is_signed;
    uint64_t offset;
};

struct tables;

/* NULL if the library exports no tables, or has not filled them yet. */
struct tables *tables_read(const struct exports *exports, struct memory *memory);
void tables_free(struct tables *tables);

/* For one that the VM has, and does not list. */
void tables_add_field(struct tables *tables, const char *name, struct field field);

struct field tables_field(const struct tables *tables, const char *name);

/* 0 if the VM has no such type. */
uint64_t tables_type_size(const struct tables *tables, const char *name);

int64_t tables_constant(const struct tables *tables, const char *name, int64_t otherwise);

/* Whether there is such a field, type or constant. */
bool tables_have(const struct tables *tables, const char *name);

/* Nothing is simply optional. What not every release has is excused by the name that stands in its
 * place, or is needed only together with another. */
struct wanted_name {
    const char *name;
    const char *unless, *with;
};

/* Fails with a clause that names the first that is missing. The last of the list has no name. */
bool tables_require(const struct tables *tables, const struct wanted_name *names, GError **error);

/* A row in a module's list of the fields it needs: the member of its layout that gets each. */
struct wanted_field {
    size_t member;
    struct wanted_name is;
};

// clang-format off
#define WANTED(layout, member, ...) {offsetof(struct layout, member), {.name = __VA_ARGS__}}
#define REQUIRED(layout, member, name) WANTED(layout, member, name)
#define UNLESS(layout, member, name, other) WANTED(layout, member, name, .unless = (other))
#define WITH(layout, member, name, other) WANTED(layout, member, name, .with = (other))
// clang-format on

/* Fills the struct field members of `layout`. Fails, naming it, if a needed field is missing. */
bool tables_resolve(const struct tables *tables, const struct wanted_field *wanted, size_t count,
                    void *layout, GError **error);

/* The integer or pointer in a field of `object` (0 for a static), sign-extended if its type is
 * signed. 0 if the field does not exist or cannot be read. */
int64_t field_int(struct memory *memory, taddr object, struct field field);

static inline taddr field_pointer(struct memory *memory, taddr object, struct field field)
{
    return field.exists ? memory_pointer(memory, object + field.offset) : 0;
}

/* The part of an integer field that has its `size` least significant bytes, for one whose width
 * differs by release. If the VM does not say how wide it is, it is taken to have that size. */
static inline struct field field_low(struct field field, uint8_t size)
{
    field.offset += bytes_low(field.size, size);
    field.size = size;
    return field;
}

static inline uint16_t field_u16(struct memory *memory, taddr object, struct field field)
{
    return memory_u16(memory, object + field_low(field, sizeof(uint16_t)).offset);
}
