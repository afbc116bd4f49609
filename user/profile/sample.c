// SPDX-License-Identifier: MIT
#include "profile/sample.h"

static const struct {
    const char *name, *title;
} categories[] = {
    [CATEGORY_INTERPRETER] = {"interpreter", "interpreter"},
    [CATEGORY_TIER1] = {"1", "tier 1"},
    [CATEGORY_TIER2] = {"2", "tier 2"},
    [CATEGORY_TIER3] = {"3", "tier 3"},
    [CATEGORY_TIER4] = {"4", "tier 4"},
    [CATEGORY_GC] = {"gc", "GC"},
    [CATEGORY_COMPILER] = {"compiler", "compiler"},
    [CATEGORY_NATIVE] = {"native", "native"},
    [CATEGORY_KERNEL] = {"kernel", "kernel"},
    [CATEGORY_UNKNOWN] = {"unknown", "unknown"},
};

const char *category_name(enum category category)
{
    return categories[category].name;
}

const char *category_title(enum category category)
{
    return categories[category].title;
}
