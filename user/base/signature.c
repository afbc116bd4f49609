// SPDX-License-Identifier: MIT
#include "base/signature.h"

static const char primitive_codes[] = "BCDFIJSZV";
static const char *const primitive_names[] = {"byte", "char",  "double",  "float", "int",
                                              "long", "short", "boolean", "void",  NULL};

static struct signature *signature_new(void)
{
    struct signature *signature = g_new0(struct signature, 1);
    signature->parameters = g_ptr_array_new_with_free_func(g_free);
    return signature;
}

void signature_free(struct signature *signature)
{
    if (!signature)
        return;
    g_ptr_array_unref(signature->parameters);
    g_free(signature->result);
    g_free(signature);
}

/* Nested classes are joined by dots too, since people write them either way. */
static char *finish_type(GString *type, size_t dimensions)
{
    while (dimensions-- > 0)
        g_string_append(type, "[]");
    return g_strdelimit(g_string_free(type, FALSE), "/$", '.');
}

/* Reads one type of a descriptor and moves past it; NULL if there is none. */
static char *next_coded_type(const char **at)
{
    size_t dimensions = strspn(*at, "[");
    const char *code = *at + dimensions;
    const char *primitive = *code ? strchr(primitive_codes, *code) : NULL;
    const char *end = *code == 'L' ? strchr(code, ';') : NULL;
    if (!primitive && !end)
        return NULL;
    *at = (primitive ? code : end) + 1;
    GString *type = primitive ? g_string_new(primitive_names[primitive - primitive_codes])
                              : g_string_new_len(code + 1, end - code - 1);
    return finish_type(type, dimensions);
}

static struct signature *parse_descriptor(const char *at)
{
    if (*at++ != '(')
        return NULL;
    g_autoptr(Signature) signature = signature_new();
    for (char *type; (type = next_coded_type(&at));)
        g_ptr_array_add(signature->parameters, type);
    if (*at++ != ')')
        return NULL;
    char *result = next_coded_type(&at);
    if (*at && *at != ' ')
        g_clear_pointer(&result, g_free);
    signature->result = result;
    return g_steal_pointer(&signature);
}

/* "final String[] names" has the type "String[]". NULL if there is no type. */
static char *declared_type(char *declaration)
{
    size_t dimensions = strstr(declaration, "...") != NULL;
    for (const char *at = declaration; *at; at++)
        dimensions += *at == '[';

    char *rest = NULL;
    for (char *word = strtok_r(declaration, " []", &rest); word;
         word = strtok_r(NULL, " []", &rest)) {
        const char *ellipsis = strstr(word, "...");
        if (*word != '@' && !g_str_equal(word, "final"))
            return finish_type(g_string_new_len(word, ellipsis ? ellipsis - word : -1), dimensions);
    }
    return NULL;
}

static struct signature *parse_declaration(const char *text)
{
    const char *end = strchr(text, ')');
    if (*text != '(' || !end)
        return NULL;

    g_autoptr(GString) erased = g_string_new(NULL);
    int depth = 0;
    for (const char *at = text + 1; at < end; at++) {
        depth += *at == '<';
        if (depth == 0)
            g_string_append_c(erased, *at);
        depth -= *at == '>';
    }

    g_autoptr(Signature) signature = signature_new();
    g_auto(GStrv) declarations = g_strsplit(g_strstrip(erased->str), ",", -1);
    for (char **declaration = declarations; *declaration; declaration++) {
        char *type = declared_type(*declaration);
        if (!type)
            return NULL;
        g_ptr_array_add(signature->parameters, type);
    }
    return depth == 0 ? g_steal_pointer(&signature) : NULL;
}

struct signature *signature_parse(const char *text)
{
    return parse_descriptor(text) ?: parse_declaration(text);
}

char *signature_brief(const char *descriptor)
{
    g_autoptr(Signature) signature = parse_descriptor(descriptor);
    if (!signature)
        return NULL;
    GString *text = g_string_new("(");
    for (guint i = 0; i < signature->parameters->len; i++) {
        const char *type = signature->parameters->pdata[i], *dot = strrchr(type, '.');
        g_string_append_printf(text, "%s%s", i ? ", " : "", dot && dot[1] ? dot + 1 : type);
    }
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

static bool type_fits(const char *wanted, const char *actual)
{
    size_t wanted_length = strcspn(wanted, "["), actual_length = strcspn(actual, "[");
    if (wanted_length == 1 && g_ascii_isupper(*wanted)) {
        /* A type variable is erased to some class. */
        g_autofree char *element = g_strndup(actual, actual_length);
        return !g_strv_contains(primitive_names, element) &&
               g_str_equal(wanted + 1, actual + actual_length);
    }
    if (!g_str_has_suffix(actual, wanted))
        return false;
    size_t omitted = strlen(actual) - strlen(wanted);
    return omitted == 0 || actual[omitted - 1] == '.';
}

bool signature_fits(const struct signature *wanted, const char *descriptor)
{
    g_autoptr(Signature) actual = parse_descriptor(descriptor);
    if (!actual || actual->parameters->len != wanted->parameters->len)
        return false;
    for (guint i = 0; i < actual->parameters->len; i++)
        if (!type_fits(wanted->parameters->pdata[i], actual->parameters->pdata[i]))
            return false;
    return !wanted->result || g_strcmp0(wanted->result, actual->result) == 0;
}

char *signature_class_name(const char *type)
{
    size_t length = strlen(type), dimensions = 0;
    for (; length > 2 && strncmp(type + length - 2, "[]", 2) == 0; length -= 2)
        dimensions++;
    g_autofree char *element = g_strdelimit(g_strndup(type, length), ".", '/');
    g_autofree char *brackets = g_strnfill(dimensions, '[');
    for (size_t i = 0; dimensions > 0 && primitive_names[i]; i++)
        if (g_str_equal(element, primitive_names[i]))
            return g_strdup_printf("%s%c", brackets, primitive_codes[i]);
    return dimensions > 0 ? g_strdup_printf("%sL%s;", brackets, element) : g_strdup(element);
}

char *signature_class_type(const char *name)
{
    size_t dimensions = strspn(name, "[");
    const char *code = name + dimensions;
    if (dimensions > 0 && (*code != 'L' || !g_str_has_suffix(code, ";")))
        return next_coded_type(&name);
    GString *type =
        dimensions > 0 ? g_string_new_len(code + 1, (gssize)strlen(code) - 2) : g_string_new(code);
    while (dimensions-- > 0)
        g_string_append(type, "[]");
    return g_strdelimit(g_string_free(type, FALSE), "/", '.');
}
