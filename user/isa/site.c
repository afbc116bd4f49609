// SPDX-License-Identifier: MIT
#include "isa/site.h"

void code_clear(struct code *code)
{
    g_free(code->bytes);
    g_free(code->pool);
    g_clear_pointer(&code->marks, g_array_unref);
    g_clear_pointer(&code->areas, g_array_unref);
    *code = (struct code){0};
}

const struct profile_area *code_area(const struct code *code, taddr base)
{
    for (guint i = 0; i < code->areas->len; i++) {
        const struct profile_area *area = &g_array_index(code->areas, struct profile_area, i);
        if (area->base == base)
            return area;
    }
    return NULL;
}

void sites_clear(struct sites *sites)
{
    g_clear_pointer(&sites->found, g_array_unref);
    *sites = (struct sites){0};
}
