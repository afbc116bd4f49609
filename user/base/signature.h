// SPDX-License-Identifier: MIT
/* A method's signature, as the JVM describes it or as Java source does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Types are written as in Java, without type arguments: "int", "java.lang.String[]". */
typedef struct signature {
    GPtrArray *parameters;
    char *result; /* NULL if it was left out */
} Signature;

/* Parses "(I[Ljava/lang/String;)V" or "(int count, String... names)". NULL if it is neither. */
struct signature *signature_parse(const char *text);
void signature_free(struct signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* A descriptor's parameters by their simple names, "(int, String[])"; NULL if it is none. */
char *signature_brief(const char *descriptor);

/* Whether the JVM's `descriptor` is one that `wanted` could stand for. */
bool signature_fits(const struct signature *wanted, const char *descriptor);

/* The JVM's own name for a class that is written as in Java: "java/util/Map", "[[I". */
char *signature_class_name(const char *type);

/* The reverse: "java.util.Map$Entry[]". NULL if it names no type. */
char *signature_class_type(const char *name);
