// SPDX-License-Identifier: MIT
/*
 * Messages that follow each other are read as one, so each part is packed as soon as it is whole.
 *
 * ## OpenTelemetry
 *
 * Each period is one gzipped OTLP/HTTP request, by opentelemetry-proto 1.11. The tarball's program
 * uses HTTP/1.1. These are the attributes:
 *
 * - Of a JVM: `service.name`, `host.name`, `process.pid`, `process.runtime.name`,
 *   `process.runtime.version`, `container.id`, `k8s.pod.name`, `k8s.namespace.name`.
 * - Of a sample: `jitctl.tier`, `jitctl.state`, `jitctl.idle`, `jitctl.class`.
 * - Of a frame: `profile.frame.type`.
 */
#include "formats/otlp.h"

#include <sys/random.h>

#include "base/text.h"
#include "otlp.pb-c.h"

enum section {
    MAPPINGS,
    LOCATIONS,
    FUNCTIONS,
    LINKS,
    STRINGS,
    ATTRIBUTES,
    STACKS,
    TABLES
};

enum {
    MAX_MESSAGE = 300 /* characters of an answer */
};

struct otlp_request {
    GByteArray *body;
    GHashTable *indexes[TABLES]; /* GBytes -> its index */
    GArray *entries[TABLES];     /* ProtobufCBinaryData, borrowed from those keys */
    GHashTable *locations;       /* the frames of the profile in hand -> their indexes */
};

static void append(GByteArray *bytes, const ProtobufCMessage *message)
{
    guint start = bytes->len;
    g_byte_array_set_size(bytes, start + (guint)protobuf_c_message_get_packed_size(message));
    if (bytes->len > start)
        protobuf_c_message_pack(message, bytes->data + start);
}

static GBytes *pack(const ProtobufCMessage *message)
{
    GByteArray *bytes = g_byte_array_new();
    append(bytes, message);
    return g_byte_array_free_to_bytes(bytes);
}

/* Takes `entry`. Equal entries have one index. */
static int32_t index_of(struct otlp_request *request, enum section table, GBytes *entry)
{
    void *index;
    if (g_hash_table_lookup_extended(request->indexes[table], entry, NULL, &index)) {
        g_bytes_unref(entry);
        return GPOINTER_TO_INT(index);
    }
    guint next = request->entries[table]->len;
    ProtobufCBinaryData data = {g_bytes_get_size(entry),
                                (uint8_t *)g_bytes_get_data(entry, NULL) ?: (uint8_t *)""};
    g_array_append_val(request->entries[table], data);
    g_hash_table_insert(request->indexes[table], entry, GUINT_TO_POINTER(next));
    return (int32_t)next;
}

static int32_t string_index(struct otlp_request *request, const char *text)
{
    char *printable = text_printable(text ?: "");
    return index_of(request, STRINGS, g_bytes_new_take(printable, strlen(printable)));
}

struct otlp_request *otlp_request_new(void)
{
    struct otlp_request *request = g_new(struct otlp_request, 1);
    request->body = g_byte_array_new();
    request->locations = g_hash_table_new(NULL, NULL);

    /* Some readers insist on the lengths of a link's ids. */
    uint8_t zeros[16] = {0};
    Otlp__Link link = OTLP__LINK__INIT;
    link.trace_id = (ProtobufCBinaryData){16, zeros};
    link.span_id = (ProtobufCBinaryData){8, zeros};
    for (enum section i = 0; i < TABLES; i++) {
        request->indexes[i] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
        request->entries[i] = g_array_new(FALSE, FALSE, sizeof(ProtobufCBinaryData));
        index_of(request, i, i == LINKS ? pack(&link.base) : g_bytes_new(NULL, 0));
    }
    return request;
}

void otlp_request_free(struct otlp_request *request)
{
    if (!request)
        return;
    g_clear_pointer(&request->body, g_byte_array_unref);
    for (enum section i = 0; i < TABLES; i++) {
        g_hash_table_unref(request->indexes[i]);
        g_array_unref(request->entries[i]);
    }
    g_hash_table_unref(request->locations);
    g_free(request);
}

static Otlp__Value string_value(const char *text)
{
    Otlp__Value value = OTLP__VALUE__INIT;
    value.value_case = OTLP__VALUE__VALUE_STRING_VALUE;
    value.string_value = (char *)text;
    return value;
}

static int32_t attribute_index(struct otlp_request *request, const char *key, const char *text)
{
    g_autofree char *printable = text_printable(text);
    Otlp__Value value = string_value(printable);
    Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
    attribute.key_strindex = string_index(request, key);
    attribute.value = &value;
    return index_of(request, ATTRIBUTES, pack(&attribute.base));
}

static int32_t location_index(struct otlp_request *request, const struct frame *frame)
{
    int32_t index = GPOINTER_TO_INT(g_hash_table_lookup(request->locations, frame));
    if (index)
        return index;
    Otlp__Function function = OTLP__FUNCTION__INIT;
    function.name_strindex = string_index(request, frame->name);
    function.filename_strindex = string_index(request, frame->file);
    Otlp__Line line = OTLP__LINE__INIT, *lines = &line;
    line.function_index = index_of(request, FUNCTIONS, pack(&function.base));
    line.line = frame->line;

    const char *type = frame->kind == FRAME_KERNEL   ? "kernel"
                       : frame->kind == FRAME_NATIVE ? "native"
                                                     : "jvm";
    int32_t attribute = attribute_index(request, "profile.frame.type", type);
    Otlp__Location location = OTLP__LOCATION__INIT;
    location.n_lines = location.n_attribute_indices = 1;
    location.lines = &lines;
    location.attribute_indices = &attribute;
    index = index_of(request, LOCATIONS, pack(&location.base));
    g_hash_table_insert(request->locations, (void *)frame, GINT_TO_POINTER(index));
    return index;
}

static int32_t stack_index(struct otlp_request *request, const struct stack *leaf)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (const struct stack *at = leaf; at; at = at->caller) {
        int32_t index = location_index(request, at->frame);
        g_array_append_val(path, index);
    }
    Otlp__Stack stack = OTLP__STACK__INIT;
    stack.n_location_indices = path->len;
    stack.location_indices = (int32_t *)path->data;
    return index_of(request, STACKS, pack(&stack.base));
}

/* Aggregates may differ in what the protocol does not carry, and its samples should be distinct. */
struct sum {
    int32_t stack, count, attributes[4];
    int64_t value;
};

static guint sum_hash(gconstpointer sum)
{
    return (guint)((const struct sum *)sum)->stack;
}

static gboolean sum_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, offsetof(struct sum, value)) == 0;
}

static void add_to_sums(struct otlp_request *request, GHashTable *sums, enum measure measure,
                        const struct aggregate *aggregate)
{
    const char *const labels[][2] = {
        {"jitctl.tier", measure == MEASURE_CPU ? category_name(aggregate->category) : NULL},
        {"jitctl.state", measures[measure].has_states ? java_state_name(aggregate->state) : NULL},
        {"jitctl.idle", aggregate->idle ? "true" : NULL},
        {"jitctl.class", aggregate->class_name},
    };
    struct sum wanted = {.stack = stack_index(request, aggregate->stack)};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i][1])
            wanted.attributes[wanted.count++] =
                attribute_index(request, labels[i][0], labels[i][1]);
    struct sum *sum = g_hash_table_lookup(sums, &wanted);
    if (!sum)
        g_hash_table_add(sums, sum = g_memdup2(&wanted, sizeof wanted));
    sum->value += aggregate->value;
}

static void append_head(struct otlp_request *request, GByteArray *bytes,
                        const struct profile *profile)
{
    const struct measure_spec *measure = &measures[profile->measure];
    Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;
    type.type_strindex = string_index(request, measure->pprof_value);
    type.unit_strindex = string_index(
        request, g_str_equal(measure->unit, "seconds") ? "nanoseconds" : measure->unit);

    /* By its id a receiver knows a profile that was sent twice. */
    uint8_t id[16];
    Otlp__Profile head = OTLP__PROFILE__INIT;
    head.profile_id = (ProtobufCBinaryData){getentropy(id, sizeof id) == 0 ? sizeof id : 0, id};
    head.sample_type = head.period_type = &type;
    head.period = profile->totals.value / (int64_t)profile->totals.samples;
    head.time_unix_nano = (uint64_t)clock_to_epoch(profile->start);
    head.duration_nano = (uint64_t)(profile->end - profile->start);
    append(bytes, &head.base);
}

static GByteArray *pack_profile(struct otlp_request *request, const struct profile *profile)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(sum_hash, sum_equal, g_free, NULL);
    for (guint i = 0; i < profile->aggregates->len; i++)
        add_to_sums(request, sums, profile->measure, profile->aggregates->pdata[i]);
    g_hash_table_remove_all(request->locations);

    GByteArray *bytes = g_byte_array_new();
    append_head(request, bytes, profile);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sums);
    for (struct sum *sum; g_hash_table_iter_next(&iterator, (void **)&sum, NULL);) {
        Otlp__Sample sample = OTLP__SAMPLE__INIT, *samples = &sample;
        sample.stack_index = sum->stack;
        sample.n_attribute_indices = (size_t)sum->count;
        sample.attribute_indices = sum->attributes;
        sample.n_values = 1;
        sample.values = &sum->value;
        Otlp__Profile part = OTLP__PROFILE__INIT;
        part.n_samples = 1;
        part.samples = &samples;
        append(bytes, &part.base);
    }
    return bytes;
}

static void append_resource(struct otlp_request *request, const struct otlp_resource *resource,
                            Otlp__ScopeProfiles *profiles)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    Otlp__Value values[1 + OTLP_ATTRIBUTES] = {OTLP__VALUE__INIT};
    Otlp__KeyValue pairs[1 + OTLP_ATTRIBUTES], *attributes[1 + OTLP_ATTRIBUTES];
    const char *keys[1 + OTLP_ATTRIBUTES] = {"process.pid"};
    values[0].value_case = OTLP__VALUE__VALUE_INT_VALUE;
    values[0].int_value = resource->pid;
    size_t count = 1;
    for (size_t i = 0; i < OTLP_ATTRIBUTES; i++) {
        if (!resource->attributes[i][1])
            continue;
        g_ptr_array_add(texts, text_printable(resource->attributes[i][1]));
        keys[count] = resource->attributes[i][0];
        values[count++] = string_value(texts->pdata[texts->len - 1]);
    }
    for (size_t i = 0; i < count; i++) {
        otlp__key_value__init(attributes[i] = &pairs[i]);
        pairs[i].key = (char *)keys[i];
        pairs[i].value = &values[i];
    }
    Otlp__Resource process = OTLP__RESOURCE__INIT;
    process.n_attributes = count;
    process.attributes = attributes;
    Otlp__ResourceProfiles all = OTLP__RESOURCE_PROFILES__INIT, *only = &all;
    all.resource = &process;
    all.n_scope_profiles = 1;
    all.scope_profiles = &profiles;
    Otlp__Request part = OTLP__REQUEST__INIT;
    part.n_resource_profiles = 1;
    part.resource_profiles = &only;
    append(request->body, &part.base);
}

size_t otlp_request_add(struct otlp_request *request, const struct otlp_resource *resource,
                        struct profile *const profiles[MEASURE_COUNT])
{
    g_autoptr(GPtrArray) packed =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    ProtobufCBinaryData data[MEASURE_COUNT];
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        if (!profiles[i] || profiles[i]->totals.samples == 0)
            continue;
        GByteArray *bytes = pack_profile(request, profiles[i]);
        data[packed->len] = (ProtobufCBinaryData){bytes->len, bytes->data};
        g_ptr_array_add(packed, bytes);
    }
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = (char *)"jitctl";
    scope.version = (char *)JITCTL_VERSION;
    Otlp__ScopeProfiles scoped = OTLP__SCOPE_PROFILES__INIT;
    scoped.scope = &scope;
    scoped.n_profiles = packed->len;
    scoped.profiles = data;
    if (packed->len > 0)
        append_resource(request, resource, &scoped);
    return packed->len;
}

GBytes *otlp_request_pack(struct otlp_request *request)
{
    Otlp__Dictionary dictionary = OTLP__DICTIONARY__INIT;
#define TABLE(field, table)                                                                        \
    dictionary.n_##field = request->entries[table]->len,                                           \
    dictionary.field = (ProtobufCBinaryData *)request->entries[table]->data
    TABLE(mapping_table, MAPPINGS);
    TABLE(location_table, LOCATIONS);
    TABLE(function_table, FUNCTIONS);
    TABLE(link_table, LINKS);
    TABLE(string_table, STRINGS);
    TABLE(attribute_table, ATTRIBUTES);
    TABLE(stack_table, STACKS);
    g_autoptr(GByteArray) tables = g_byte_array_new();
    append(tables, &dictionary.base);

    Otlp__Request part = OTLP__REQUEST__INIT;
    part.dictionary = (ProtobufCBinaryData){tables->len, tables->data};
    append(request->body, &part.base);
    return g_byte_array_free_to_bytes(g_steal_pointer(&request->body));
}

static char *message_text(const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_autofree char *start = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), MAX_MESSAGE));
    return *start ? text_printable(start) : NULL;
}

struct otlp_answer otlp_answer_read(const void *body, size_t size, bool accepted)
{
    ProtobufCMessage *message = protobuf_c_message_unpack(
        accepted ? &otlp__response__descriptor : &otlp__status__descriptor, NULL, size, body);
    if (!message)
        return (struct otlp_answer){0};
    struct otlp_answer answer = {.understood = true};
    const Otlp__PartialSuccess *part =
        accepted ? ((Otlp__Response *)message)->partial_success : NULL;
    if (part) {
        answer.rejected = part->rejected_profiles;
        answer.message = message_text(part->error_message);
    } else if (!accepted) {
        answer.message = message_text(((Otlp__Status *)message)->message);
    }
    protobuf_c_message_free_unpacked(message, NULL);
    return answer;
}
