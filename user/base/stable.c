// SPDX-License-Identifier: MIT
/*
 * ## Names of generated classes
 *
 * They lose the parts that change from run to run. Classes that differed only in those are merged.
 *
 * | In the JVM | In a profile |
 * |---|---|
 * | `Cart$$Lambda$14/0x0000000800c03000` | `Cart$$Lambda` |
 * | `LambdaForm$MH/0x0000000800c04400`, and any other hidden class | `LambdaForm$MH` |
 * | `jdk.proxy2.$Proxy17` | `jdk.proxy.$Proxy` |
 * | `GeneratedMethodAccessor41` | `GeneratedMethodAccessor` |
 * | `Cart$$EnhancerBySpringCGLIB$$1f2e3d4c` | `Cart$$EnhancerBySpringCGLIB` |
 *
 * The classes of Byte Buddy, Guice, Hibernate, Javassist and Mockito are treated likewise. As a
 * METHOD, such a name matches every class that is shown so. All formats but JSON write control
 * characters as escapes, such as `\n`.
 */
#include "base/stable.h"

#include <glib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* After `marker`, a run of at least `least` of `characters` that ends a part of the name differs
 * from run to run. It is dropped, with the marker's last `trim` bytes. */
static const struct rule {
    const char *marker;
    const char *characters;
    size_t least, trim;
} rules[] = {
    /* Hidden classes, and before JDK 15 anonymous ones. */
    {"+0x", HEX, 8, 3},
    {"/0x", HEX, 8, 3},
    {".0x", HEX, 8, 3},
    {"/", DIGITS, 1, 1},
    {".", DIGITS, 1, 1},

    {"$$Lambda$", DIGITS, 1, 1},
    {"$Proxy", DIGITS, 1, 0},
    {"jdk.proxy", DIGITS, 1, 0},
    {"jdk.MHProxy", DIGITS, 1, 0},
    {"GeneratedMethodAccessor", DIGITS, 1, 0},
    {"GeneratedConstructorAccessor", DIGITS, 1, 0},
    {"GeneratedSerializationConstructorAccessor", DIGITS, 1, 0},
    {"LambdaForm$MH", DIGITS, 1, 0},
    {"LambdaForm$DMH", DIGITS, 1, 0},
    {"LambdaForm$BMH", DIGITS, 1, 0},

    {"CGLIB$$", HEX, 1, 2},
    {"ByGuice$$", HEX, 1, 2},
    {"_$$_jvst", HEX "_", 1, 0},
    {"_$$_javassist_", DIGITS, 1, 1},
    {"$ByteBuddy$", ALPHANUMERIC, 1, 1},
    {"$HibernateProxy$", ALPHANUMERIC, 1, 1},
    {"$MockitoMock$", ALPHANUMERIC, 1, 1},
    {"$auxiliary$", ALPHANUMERIC, 1, 1},
};

static void apply(const struct rule *rule, char *name)
{
    for (char *at = name; (at = strstr(at, rule->marker));) {
        char *run = at + strlen(rule->marker);
        char *end = run + strspn(run, rule->characters);
        if ((size_t)(end - run) >= rule->least && strchr(".$/+;", *end)) {
            at = run - rule->trim;
            memmove(at, end, strlen(end) + 1);
        } else {
            at = run;
        }
    }
}

char *stable_name(const char *name)
{
    char *stable = g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        apply(&rules[i], stable);
    return stable;
}
