// SPDX-License-Identifier: MIT
#include "sources/calls/trace_method.h"

#include "base/pattern.h"
#include "base/signature.h"
#include "runtime/inspect.h"
#include "sources/calls/probe.h"

enum {
    CACHE_PAGES = 1024,
    NAMES_SHOWN = 12
};

char *names_text(char *const *names, size_t count)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", names[i]);
    if (count > NAMES_SHOWN)
        g_string_append_printf(text, " and %zu more", count - NAMES_SHOWN);
    return g_string_free(text, FALSE);
}

/* Appends the struct method_ref of each match, and its name with its signature. */
static void find_matches(const struct runtime *runtime, struct memory *memory,
                         struct patterns *patterns, GArray *matches, GPtrArray *labels)
{
    g_autoptr(GArray) methods = runtime_methods(runtime, memory);
    for (guint i = 0; i < methods->len; i++) {
        taddr method = g_array_index(methods, taddr, i);
        g_autofree char *name = runtime_method_name(runtime, memory, method);
        g_autofree char *signature = runtime_method_signature(runtime, memory, method);
        if (!name || !signature || !patterns_match(patterns, name, signature))
            continue;
        struct method_ref ref = runtime_refer(runtime, memory, method);
        g_array_append_val(matches, ref);
        g_ptr_array_add(labels, g_strconcat(name, signature, NULL));
    }
}

/* Whether match `i` is not worth choosing beside match `other`: a bridge to it, or an uncompiled
 * copy in another class loader, which no pattern could tell from it. */
static bool shadowed(struct memory *memory, const GArray *matches, const GPtrArray *labels, guint i,
                     guint other)
{
    const struct method_ref *ref = &g_array_index(matches, struct method_ref, i);
    const struct method_ref *rival = &g_array_index(matches, struct method_ref, other);
    const char *label = labels->pdata[i];
    if (ref->holder == rival->holder)
        return ref->traits & METHOD_BRIDGE && !(rival->traits & METHOD_BRIDGE) &&
               strncmp(label, labels->pdata[other], strcspn(label, "(") + 1) == 0;
    return g_str_equal(label, labels->pdata[other]) && !memory_pointer(memory, ref->body_word) &&
           memory_pointer(memory, rival->body_word);
}

static void drop_shadowed(struct memory *memory, GArray *matches, GPtrArray *labels)
{
    enum {
        MOST_WEIGHED = 256
    };
    for (guint i = matches->len; matches->len <= MOST_WEIGHED && i-- > 0;) {
        for (guint other = 0; other < matches->len; other++) {
            if (shadowed(memory, matches, labels, i, other)) {
                g_array_remove_index(matches, i);
                g_ptr_array_remove_index(labels, i);
                break;
            }
        }
    }
}

static int by_text(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Descriptors make the list hard to read, so it has them only where nothing less will do. */
static char *choices_text(const GPtrArray *labels)
{
    g_autoptr(GPtrArray) briefs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < MIN(labels->len, NAMES_SHOWN); i++) {
        const char *label = labels->pdata[i], *descriptor = strrchr(label, '(');
        g_autofree char *parameters = descriptor ? signature_brief(descriptor) : NULL;
        g_autofree char *brief =
            parameters ? g_strdup_printf("%.*s%s", (int)(descriptor - label), label, parameters)
                       : NULL;
        if (!brief || g_ptr_array_find_with_equal_func(briefs, brief, g_str_equal, NULL))
            return names_text((char *const *)labels->pdata, labels->len);
        g_ptr_array_add(briefs, g_steal_pointer(&brief));
    }
    return names_text((char *const *)briefs->pdata, labels->len);
}

static bool check_choice(const char *pattern, const GArray *matches, GPtrArray *labels,
                         GError **error)
{
    g_ptr_array_sort(labels, by_text);
    const char *first = labels->pdata[0];
    if (matches->len > 1 && g_str_equal(first, labels->pdata[labels->len - 1]))
        return fail(error,
                    "%u class loaders each have %s, and not just one has it compiled; trace a "
                    "method that calls it",
                    matches->len, first);
    if (matches->len > 1) {
        g_autofree char *names = choices_text(labels);
        return fail(error, "'%s' matches %u methods; give one of them, in quotes: %s", pattern,
                    matches->len, names);
    }

    unsigned traits = g_array_index(matches, struct method_ref, 0).traits;
    if (traits & METHOD_NATIVE)
        return fail(error, "%s is native; trace a Java method that calls it", first);
    if (traits & METHOD_ABSTRACT)
        return fail(error, "%s is abstract; trace a method that implements it", first);
    return true;
}

bool trace_supports(const struct runtime *runtime, GError **error)
{
    if (!runtime->ops->trace)
        return fail(error,
                    "cannot time calls in JVM %d: trace does not support %s; `jitctl record %d` "
                    "shows where its time goes",
                    runtime->target->pid, runtime->vm, runtime->target->pid);
    return runtime_knows(runtime, PART_CALLS, error);
}

struct traced_method *traced_method_choose(const struct runtime *runtime, const char *pattern,
                                           GError **error)
{
    g_autoptr(Patterns) patterns = patterns_parse((char *[]){(char *)pattern, NULL}, error);
    if (!patterns || !probe_is_possible(error) || !trace_supports(runtime, error))
        return NULL;

    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(struct method_ref));
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    find_matches(runtime, cache, patterns, matches, labels);
    drop_shadowed(cache, matches, labels);
    if (!target_check_alive(runtime->target, error) ||
        !patterns_check(patterns, "loaded method", error) ||
        !check_choice(pattern, matches, labels, error))
        return NULL;

    const char *label = labels->pdata[0], *signature = strrchr(label, '(') ?: strchr(label, '\0');
    struct traced_method *method = g_new(struct traced_method, 1);
    *method = (struct traced_method){
        .runtime = runtime,
        .name = g_strndup(label, (size_t)(signature - label)),
        .signature = g_strdup(signature),
        .ref = g_array_index(matches, struct method_ref, 0),
        .inliners = g_ptr_array_new_with_free_func(g_free),
        .scanned = g_hash_table_new(body_hash, body_equal),
    };
    return method;
}

void traced_method_free(struct traced_method *method)
{
    if (!method)
        return;
    g_free(method->name);
    g_free(method->signature);
    g_ptr_array_unref(method->inliners);
    g_hash_table_destroy(method->scanned);
    g_free(method);
}

bool traced_method_refresh(struct traced_method *method)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(method->runtime), 64);
    taddr found = runtime_find_method(method->runtime, cache, method->ref.holder, method->name,
                                      method->signature);
    if (found)
        method->ref = runtime_refer(method->runtime, cache, found);
    return found != 0;
}

static void scan_body(struct traced_method *method, struct memory *memory, const struct body *body)
{
    if (!runtime_inlines(method->runtime, memory, body, method->ref.method))
        return;
    g_autofree char *name = runtime_method_name(method->runtime, memory, body->method);
    g_autofree char *descriptor = runtime_method_signature(method->runtime, memory, body->method);
    g_autofree char *parameters = descriptor ? signature_brief(descriptor) : NULL;
    g_autofree char *label = name ? g_strconcat(name, parameters, NULL) : NULL;
    if (label && !g_ptr_array_find_with_equal_func(method->inliners, label, g_str_equal, NULL))
        g_ptr_array_add(method->inliners, g_steal_pointer(&label));
}

void traced_method_scan(struct traced_method *method)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(method->runtime), 64);
    g_autoptr(GArray) bodies = runtime_bodies(method->runtime, cache);
    g_autoptr(GHashTable) earlier = method->scanned;
    method->scanned = g_hash_table_new_full(body_hash, body_equal, g_free, NULL);
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (!body->entrant)
            continue;
        if (!g_hash_table_contains(earlier, body))
            scan_body(method, cache, body);
        g_hash_table_add(method->scanned, g_memdup2(body, sizeof *body));
    }
}
