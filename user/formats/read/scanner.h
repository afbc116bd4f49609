// SPDX-License-Identifier: MIT
/* JSON a piece at a time, since the whole as Jansson's values may not fit in memory. */
#pragma once

#include "base/json.h"

struct scanner {
    const char *start, *at, *end;
};

/* Takes this character if it is the next but for white space. */
bool scan_char(struct scanner *scanner, char character);

/* Each takes the next value, or fails with an error that says where. */
json_t *scan_value(struct scanner *scanner, GError **error);
bool scan_integers(struct scanner *scanner, GArray *integers, GError **error); /* int64_t, >= 0 */

/* Each calls back with the scanner at a value, which is to be taken. `key` is NULL in an array. */
typedef bool scan_handler(struct scanner *scanner, const char *key, void *context, GError **error);
bool scan_object(struct scanner *scanner, scan_handler *handler, void *context, GError **error);
bool scan_array(struct scanner *scanner, scan_handler *handler, void *context, GError **error);

/* Takes the next value and makes it a member of `object`. */
bool scan_member(struct scanner *scanner, json_t *object, const char *key, GError **error);

/* A member's value, or NULL or 0 if it is missing or of another type. */
const char *member_text(const json_t *object, const char *key);
double member_number(const json_t *object, const char *key);
int64_t member_integer(const json_t *object, const char *key);
