// SPDX-License-Identifier: MIT
#include "runtime/hotspot/sites/marks.h"

/* JDK 11 counts bytes and has no format. JDK 17 counts instructions, and its format grew with
 * generational ZGC (21). */
void marks_guess_form(const struct tables *tables, struct relocation_form *form)
{
    if (tables_field(tables, "Universe::_narrow_oop._base").exists) {
        form->format_bits = 0;
        form->unit = 1;
    } else {
        form->format_bits = tables_field(tables, "ConstMethod::_flags._flags").exists ? 2 : 1;
        form->unit = 4;
    }
}
