// SPDX-License-Identifier: MIT
/* What an nmethod's own tables say of its instructions: relocations, entries and implicit checks.
 */
#pragma once

#include "isa/site.h"
#include "runtime/hotspot/hotspot.h"

/* How the 16 bits of a relocation are shared out. */
struct relocation_form {
    unsigned type_bits, format_bits;
    unsigned unit; /* of the distance, in bytes */
};

struct marks_layout {
    struct field header_size, content_begin, content_offset, data_end;
    struct field relocation_size, mutable_data, mutable_data_size, immutable_data;
    struct field entry_point, entry_offset, osr_entry_point;
    struct field handlers, null_checks, end, pcs;
    struct field blob_size, data_offset, metadata, scopes_begin, scopes_offset;
    struct relocation_form relocation;
};

/* Sets the parts that depend on the ISA. A wrong guess puts marks where no such instruction is, and
 * the body is refused. */
void marks_guess_form(const struct tables *tables, struct relocation_form *form);

bool marks_layout_resolve(struct marks_layout *layout, const struct tables *tables, GError **error);

/* Where the body's constants begin. Its instructions follow them. */
taddr marks_content_start(const struct marks_layout *layout, struct memory *memory,
                          const struct body *body);

/* Appends a struct mark for each. False if a table is unreadable or does not fit the body. */
bool marks_read(const struct marks_layout *layout, struct memory *memory, const struct body *body,
                GArray *marks);

/* The nmethod's table of metadata (taddr), which has every method inlined into it; or NULL. */
GArray *marks_metadata(const struct marks_layout *layout, struct memory *memory,
                       const struct body *body);
