// SPDX-License-Identifier: MIT
#include "runtime/hotspot/sites/marks.h"

/* The format grew with generational ZGC (21). */
void marks_guess_form(const struct tables *tables, struct relocation_form *form)
{
    form->format_bits = tables_field(tables, "ConstMethod::_flags._flags").exists ? 3 : 2;
    form->unit = 1;
}
