// SPDX-License-Identifier: MIT
#include "formats/read/scanner.h"

enum {
    MAX_VALUE = 32 << 20, /* bytes of text that become Jansson's values at once */
    MAX_MEMBERS = 64
};

static void skip_space(struct scanner *scanner)
{
    while (scanner->at < scanner->end && g_ascii_isspace(*scanner->at))
        scanner->at++;
}

static bool malformed(const struct scanner *scanner, GError **error)
{
    if (scanner->at == scanner->end)
        return fail(error, "it is cut short: its JSON has no end");
    return fail(error, "its JSON is damaged, or not that of `jitctl record`, at byte %td",
                scanner->at - scanner->start);
}

bool scan_char(struct scanner *scanner, char character)
{
    skip_space(scanner);
    bool found = scanner->at < scanner->end && *scanner->at == character;
    scanner->at += found;
    return found;
}

json_t *scan_value(struct scanner *scanner, GError **error)
{
    json_error_t where;
    size_t size = MIN((size_t)(scanner->end - scanner->at), MAX_VALUE);
    json_t *value = json_loadb(scanner->at, size, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &where);
    scanner->at += MIN((size_t)MAX(where.position, 0), size);
    if (!value)
        malformed(scanner, error);
    return value;
}

static bool scan_integer(struct scanner *scanner, G_GNUC_UNUSED const char *key, void *integers,
                         GError **error)
{
    skip_space(scanner);
    const char *start = scanner->at;
    int64_t value = 0;
    while (scanner->at < scanner->end && g_ascii_isdigit(*scanner->at) && value < INT64_MAX / 100)
        value = value * 10 + (*scanner->at++ - '0');
    g_array_append_val(integers, value);
    return scanner->at > start || malformed(scanner, error);
}

bool scan_integers(struct scanner *scanner, GArray *integers, GError **error)
{
    return scan_array(scanner, scan_integer, integers, error);
}

bool scan_array(struct scanner *scanner, scan_handler *handler, void *context, GError **error)
{
    if (!scan_char(scanner, '['))
        return malformed(scanner, error);
    if (scan_char(scanner, ']'))
        return true;
    do {
        if (!handler(scanner, NULL, context, error))
            return false;
    } while (scan_char(scanner, ','));
    return scan_char(scanner, ']') || malformed(scanner, error);
}

bool scan_object(struct scanner *scanner, scan_handler *handler, void *context, GError **error)
{
    if (!scan_char(scanner, '{'))
        return malformed(scanner, error);
    size_t members = 0;
    do {
        g_autoptr(json_t) key = scan_value(scanner, error);
        if (!key)
            return false;
        if (!json_is_string(key) || !scan_char(scanner, ':') || ++members > MAX_MEMBERS)
            return malformed(scanner, error);
        if (!handler(scanner, json_string_value(key), context, error))
            return false;
    } while (scan_char(scanner, ','));
    return scan_char(scanner, '}') || malformed(scanner, error);
}

bool scan_member(struct scanner *scanner, json_t *object, const char *key, GError **error)
{
    json_t *value = scan_value(scanner, error);
    if (value)
        json_object_set_new(object, key, value);
    return value != NULL;
}

const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

int64_t member_integer(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double real = json_real_value(value); /* some tools make 5.0 of 5 */
    return real > -1e18 && real < 1e18 && real != 0 ? (int64_t)real : json_integer_value(value);
}
