// SPDX-License-Identifier: MIT
/* JSON objects written as tables, for those with too many members for json_pack's format. */
#pragma once

#include "base/json.h"

struct json_member {
    const char *name;
    json_t *value; /* the object takes this reference */
};

static inline json_t *json_members(const struct json_member *members, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, members[i].name, members[i].value);
    return object;
}
