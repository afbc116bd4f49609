// SPDX-License-Identifier: MIT
#include "runtime/hotspot/sites/marks.h"

void marks_guess_form(G_GNUC_UNUSED const struct tables *tables, struct relocation_form *form)
{
    form->format_bits = 2;
    form->unit = 2;
}
