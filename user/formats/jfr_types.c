// SPDX-License-Identifier: MIT
/* Events have the fields that JDK 25 gives them, in its order, since some readers rely on that. */
#include "formats/jfr_types.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

/* The JDK's names, where it has one. */
const char *const jfr_state_names[JAVA_STATE_COUNT] = {
    [JAVA_UNKNOWN] = "STATE_UNKNOWN",
    [JAVA_RUNNING] = "STATE_RUNNABLE",
    [JAVA_RUNNABLE] = "STATE_WAITING_FOR_CPU",
    [JAVA_BLOCKED] = "STATE_BLOCKED_ON_MONITOR_ENTER",
    [JAVA_PARKED] = "STATE_PARKED",
    [JAVA_WAITING] = "STATE_IN_OBJECT_WAIT",
    [JAVA_SLEEPING] = "STATE_SLEEPING",
    [JAVA_IO] = "STATE_IN_IO",
    [JAVA_SAFEPOINT] = "STATE_AT_SAFEPOINT",
};

struct field_spec {
    const char *name;
    enum jfr_type type;
    const char *label;
    enum jfr_type content; /* an annotation that says what the number is, with its `unit` */
    const char *unit;
    bool is_unsigned, is_array;
};

enum {
    MAX_FIELDS = 9,
    MAX_CATEGORIES = 3
};

struct type_spec {
    const char *name;
    const char *label;
    const char *category[MAX_CATEGORIES];
    bool simple; /* readers show its one field in its place */
    bool is_content_type;
    struct field_spec fields[MAX_FIELDS];
};

#define FIELD(name_, type_, ...)                                                                   \
    {                                                                                              \
        .name = name_, .type = type_, .label = __VA_ARGS__                                         \
    }
#define START_TIME                                                                                 \
    FIELD("startTime", JFR_LONG, "Start Time", .content = JFR_TIMESTAMP, .unit = "TICKS")
#define STACK_TRACE FIELD("stackTrace", JFR_STACK_TRACE, "Stack Trace")
#define EVENT_THREAD FIELD("eventThread", JFR_THREAD, "Thread")
#define DURATION FIELD("duration", JFR_LONG, "Duration", .content = JFR_TIMESPAN, .unit = "TICKS")
#define BYTES .content = JFR_DATA_AMOUNT, .unit = "BYTES", .is_unsigned = true
#define VALUE FIELD("value", JFR_STRING, NULL)
#define JVM "Java Virtual Machine"

// clang-format off
static const struct type_spec types[JFR_TYPE_COUNT] = {
    [JFR_BOOLEAN] = {"boolean"},
    [JFR_SHORT] = {"short"},
    [JFR_INT] = {"int"},
    [JFR_LONG] = {"long"},
    [JFR_FLOAT] = {"float"},
    [JFR_STRING] = {"java.lang.String"},

    [JFR_THREAD] = {"java.lang.Thread", "Thread", .fields = {
        FIELD("osName", JFR_STRING, "OS Thread Name"),
        FIELD("osThreadId", JFR_LONG, "OS Thread Id"),
        FIELD("javaName", JFR_STRING, "Java Thread Name"),
        FIELD("javaThreadId", JFR_LONG, "Java Thread Id"),
        FIELD("group", JFR_THREAD_GROUP, "Java Thread Group"),
        FIELD("virtual", JFR_BOOLEAN, "Virtual Thread")}},
    [JFR_THREAD_GROUP] = {"jdk.types.ThreadGroup", "Thread Group", .fields = {
        FIELD("parent", JFR_THREAD_GROUP, "Parent"),
        FIELD("name", JFR_STRING, "Name")}},
    [JFR_THREAD_STATE] = {"jdk.types.ThreadState", "Java Thread State", .simple = true, .fields = {
        FIELD("name", JFR_STRING, "Name")}},
    [JFR_STACK_TRACE] = {"jdk.types.StackTrace", "Stacktrace", .fields = {
        FIELD("truncated", JFR_BOOLEAN, "Truncated"),
        FIELD("frames", JFR_STACK_FRAME, "Stack Frames", .is_array = true)}},
    [JFR_STACK_FRAME] = {"jdk.types.StackFrame", .fields = {
        FIELD("method", JFR_METHOD, "Java Method"),
        FIELD("lineNumber", JFR_INT, "Line Number"),
        FIELD("bytecodeIndex", JFR_INT, "Bytecode Index"),
        FIELD("type", JFR_FRAME_TYPE, "Frame Type")}},
    [JFR_FRAME_TYPE] = {"jdk.types.FrameType", "Frame type", .simple = true, .fields = {
        FIELD("description", JFR_STRING, "Description")}},
    [JFR_METHOD] = {"jdk.types.Method", "Java Method", .fields = {
        FIELD("type", JFR_CLASS, "Type"),
        FIELD("name", JFR_SYMBOL, "Name"),
        FIELD("descriptor", JFR_SYMBOL, "Descriptor"),
        FIELD("modifiers", JFR_INT, "Access Modifiers"),
        FIELD("hidden", JFR_BOOLEAN, "Hidden")}},
    [JFR_CLASS] = {"java.lang.Class", "Java Class", .fields = {
        FIELD("classLoader", JFR_CLASS_LOADER, "Class Loader"),
        FIELD("name", JFR_SYMBOL, "Name"),
        FIELD("package", JFR_PACKAGE, "Package"),
        FIELD("modifiers", JFR_INT, "Access Modifiers"),
        FIELD("hidden", JFR_BOOLEAN, "Hidden")}},
    [JFR_CLASS_LOADER] = {"jdk.types.ClassLoader", "Java Class Loader", .fields = {
        FIELD("type", JFR_CLASS, "Type"),
        FIELD("name", JFR_SYMBOL, "Name")}},
    [JFR_PACKAGE] = {"jdk.types.Package", "Package", .fields = {
        FIELD("name", JFR_SYMBOL, "Name")}},
    [JFR_SYMBOL] = {"jdk.types.Symbol", "Symbol", .simple = true, .fields = {
        FIELD("string", JFR_STRING, "String")}},

    [JFR_LABEL] = {"jdk.jfr.Label", .fields = {VALUE}},
    [JFR_CATEGORY] = {"jdk.jfr.Category", .fields = {
        FIELD("value", JFR_STRING, NULL, .is_array = true)}},
    [JFR_CONTENT_TYPE] = {"jdk.jfr.ContentType"},
    [JFR_TIMESTAMP] = {"jdk.jfr.Timestamp", .is_content_type = true, .fields = {VALUE}},
    [JFR_TIMESPAN] = {"jdk.jfr.Timespan", .is_content_type = true, .fields = {VALUE}},
    [JFR_DATA_AMOUNT] = {"jdk.jfr.DataAmount", .is_content_type = true, .fields = {VALUE}},
    [JFR_UNSIGNED] = {"jdk.jfr.Unsigned", .is_content_type = true},

    [JFR_CPU_TIME_SAMPLE] = {"jdk.CPUTimeSample", "CPU Time Sample", {JVM, "Profiling"}, .fields = {
        START_TIME,
        STACK_TRACE,
        EVENT_THREAD,
        FIELD("failed", JFR_BOOLEAN, "Failed"),
        FIELD("samplingPeriod", JFR_LONG, "CPU Time Sampling Period",
              .content = JFR_TIMESPAN, .unit = "TICKS", .is_unsigned = true),
        FIELD("biased", JFR_BOOLEAN, "Biased")}},
    [JFR_CPU_TIME_SAMPLES_LOST] = {"jdk.CPUTimeSamplesLost", "CPU Time Samples Lost",
                                   {JVM, "Profiling"}, .fields = {
        START_TIME,
        FIELD("lostSamples", JFR_INT, "Lost Samples"),
        EVENT_THREAD}},
    [JFR_EXECUTION_SAMPLE] = {"jdk.ExecutionSample", "Java Execution Sample",
                              {JVM, "Profiling"}, .fields = {
        START_TIME,
        FIELD("sampledThread", JFR_THREAD, "Thread"),
        STACK_TRACE,
        FIELD("state", JFR_THREAD_STATE, "Thread State")}},
    [JFR_METHOD_TRACE] = {"jdk.MethodTrace", "Method Trace", {JVM, "Method Tracing"}, .fields = {
        START_TIME,
        DURATION,
        EVENT_THREAD,
        STACK_TRACE,
        FIELD("method", JFR_METHOD, "Method")}},
    [JFR_JVM_INFORMATION] = {"jdk.JVMInformation", "JVM Information", {JVM}, .fields = {
        START_TIME,
        FIELD("jvmName", JFR_STRING, "JVM Name"),
        FIELD("jvmVersion", JFR_STRING, "JVM Version"),
        FIELD("jvmArguments", JFR_STRING, "JVM Command Line Arguments"),
        FIELD("jvmFlags", JFR_STRING, "JVM Settings File Arguments"),
        FIELD("javaArguments", JFR_STRING, "Java Application Arguments"),
        FIELD("jvmStartTime", JFR_LONG, "JVM Start Time",
              .content = JFR_TIMESTAMP, .unit = "MILLISECONDS_SINCE_EPOCH"),
        FIELD("pid", JFR_LONG, "Process Identifier")}},
    [JFR_TLAB_CONFIGURATION] = {"jdk.GCTLABConfiguration", "TLAB Configuration",
                                {JVM, "GC", "Configuration"}, .fields = {
        START_TIME,
        FIELD("usesTLABs", JFR_BOOLEAN, "TLABs Used"),
        FIELD("minTLABSize", JFR_LONG, "Minimum TLAB Size", BYTES),
        FIELD("tlabRefillWasteLimit", JFR_LONG, "TLAB Refill Waste Limit", BYTES)}},

    /* The JDK has no such event. This is async-profiler's. */
    [JFR_WALL_CLOCK_SAMPLE] = {"profiler.WallClockSample", "Wall Clock Sample",
                               {JVM, "Profiling"}, .fields = {
        START_TIME,
        FIELD("sampledThread", JFR_THREAD, "Thread"),
        STACK_TRACE,
        FIELD("state", JFR_THREAD_STATE, "Thread State"),
        FIELD("samples", JFR_INT, "Samples", .is_unsigned = true),
        FIELD("timeSpan", JFR_LONG, "Time Span", .content = JFR_TIMESPAN, .unit = "TICKS")}},
    [JFR_MONITOR_ENTER] = {"jdk.JavaMonitorEnter", "Java Monitor Blocked", {"Java Application"},
                           .fields = {
        START_TIME,
        DURATION,
        EVENT_THREAD,
        STACK_TRACE,
        FIELD("monitorClass", JFR_CLASS, "Monitor Class"),
        FIELD("previousOwner", JFR_THREAD, "Previous Monitor Owner"),
        FIELD("address", JFR_LONG, "Monitor Address", .is_unsigned = true)}},
    [JFR_THREAD_PARK] = {"jdk.ThreadPark", "Java Thread Park", {"Java Application"}, .fields = {
        START_TIME,
        DURATION,
        EVENT_THREAD,
        STACK_TRACE,
        FIELD("parkedClass", JFR_CLASS, "Class Parked On"),
        FIELD("timeout", JFR_LONG, "Park Timeout", .content = JFR_TIMESPAN, .unit = "NANOSECONDS"),
        FIELD("until", JFR_LONG, "Park Until",
              .content = JFR_TIMESTAMP, .unit = "MILLISECONDS_SINCE_EPOCH"),
        FIELD("address", JFR_LONG, "Address of Object Parked", .is_unsigned = true)}},

    [JFR_LABELS] = {"jitctl.Labels", "Labels of the Next Samples", {"jitctl"}, .fields = {
        START_TIME,
        FIELD("formatVersion", JFR_INT, "Format Version"),
        FIELD("measure", JFR_STRING, "Measure"),
        FIELD("tier", JFR_STRING, "Tier"),
        FIELD("pid", JFR_LONG, "Process Identifier"),
        FIELD("flags", JFR_INT, "Flags"),
        FIELD("samples", JFR_LONG, "Samples in Each Event"),
        FIELD("value", JFR_LONG, "Value of Each Event"),
        FIELD("ownerStack", JFR_STACK_TRACE, "Stack of the Owner")}},
    [JFR_ALLOCATION_SAMPLE] = {"jdk.ObjectAllocationSample", "Object Allocation Sample",
                               {"Java Application"}, .fields = {
        START_TIME,
        EVENT_THREAD,
        STACK_TRACE,
        FIELD("objectClass", JFR_CLASS, "Object Class"),
        FIELD("weight", JFR_LONG, "Sample Weight", .content = JFR_DATA_AMOUNT, .unit = "BYTES")}},
};
// clang-format on

/* Seven bits a byte, the lowest first; a ninth byte holds eight. */
void jfr_put(GString *out, uint64_t value)
{
    for (int i = 0; i < 8 && value >= 0x80; i++, value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

void jfr_put_text(GString *out, const char *text)
{
    const int null = 0, utf8 = 3;
    jfr_put(out, text ? utf8 : null);
    if (text) {
        g_autofree char *printable = text_printable(text);
        jfr_put(out, strlen(printable));
        g_string_append(out, printable);
    }
}

/* The size counts its own bytes. Every type's id takes one. */
void jfr_put_event(GString *out, enum jfr_type type, const GString *body)
{
    size_t rest = 1 + body->len, own = 1;
    while ((rest + own) >> (7 * own))
        own++;
    jfr_put(out, rest + own);
    jfr_put(out, type);
    g_string_append_len(out, body->str, (gssize)body->len);
}

/* The metadata is a tree of elements with attributes, whose texts are in a table before it. */
struct metadata {
    GString *tree;
    GPtrArray *texts;
};

static void put_text_index(struct metadata *metadata, const char *text)
{
    guint index = metadata->texts->len;
    if (!g_ptr_array_find_with_equal_func(metadata->texts, text, g_str_equal, &index))
        g_ptr_array_add(metadata->texts, g_strdup(text));
    jfr_put(metadata->tree, index);
}

/* Attributes whose value is NULL are left out. The element's children must follow. */
static void put_element(struct metadata *metadata, const char *name, size_t children,
                        const char *const attributes[][2], size_t count)
{
    size_t present = 0;
    for (size_t i = 0; i < count; i++)
        present += attributes[i][1] != NULL;
    put_text_index(metadata, name);
    jfr_put(metadata->tree, present);
    for (size_t i = 0; i < count; i++) {
        if (attributes[i][1]) {
            put_text_index(metadata, attributes[i][0]);
            put_text_index(metadata, attributes[i][1]);
        }
    }
    jfr_put(metadata->tree, children);
}

static void put_annotation(struct metadata *metadata, enum jfr_type type, const char *value)
{
    g_autofree char *id = g_strdup_printf("%u", type);
    const char *const attributes[][2] = {{"class", id}, {"value", value}};
    put_element(metadata, "annotation", 0, attributes, G_N_ELEMENTS(attributes));
}

static void put_category(struct metadata *metadata, const char *const *path)
{
    g_autofree char *id = g_strdup_printf("%u", JFR_CATEGORY);
    const char *const attributes[][2] = {
        {"class", id}, {"value-0", path[0]}, {"value-1", path[1]}, {"value-2", path[2]}};
    put_element(metadata, "annotation", 0, attributes, G_N_ELEMENTS(attributes));
}

static void put_field(struct metadata *metadata, const struct field_spec *field)
{
    g_autofree char *id = g_strdup_printf("%u", field->type);
    bool pooled = field->type >= JFR_FIRST_POOLED && field->type <= JFR_LAST_POOLED;
    const char *const attributes[][2] = {
        {"name", field->name},
        {"class", id},
        {"constantPool", pooled ? "true" : NULL},
        {"dimension", field->is_array ? "1" : NULL},
    };
    size_t children = !!field->label + !!field->content + field->is_unsigned;
    put_element(metadata, "field", children, attributes, G_N_ELEMENTS(attributes));
    if (field->label)
        put_annotation(metadata, JFR_LABEL, field->label);
    if (field->content)
        put_annotation(metadata, field->content, field->unit);
    if (field->is_unsigned)
        put_annotation(metadata, JFR_UNSIGNED, NULL);
}

static const char *super_type(enum jfr_type type)
{
    if (type >= JFR_FIRST_EVENT)
        return types[type].category[0] ? "jdk.jfr.Event" : NULL;
    return type >= JFR_FIRST_ANNOTATION ? "java.lang.annotation.Annotation" : NULL;
}

static void put_class(struct metadata *metadata, enum jfr_type type)
{
    const struct type_spec *spec = &types[type];
    size_t fields = 0;
    while (fields < MAX_FIELDS && spec->fields[fields].name)
        fields++;

    g_autofree char *id = g_strdup_printf("%u", type);
    const char *const attributes[][2] = {
        {"name", spec->name},
        {"id", id},
        {"superType", super_type(type)},
        {"simpleType", spec->simple ? "true" : NULL},
    };
    size_t children = fields + !!spec->label + !!spec->category[0] + spec->is_content_type;
    put_element(metadata, "class", children, attributes, G_N_ELEMENTS(attributes));
    for (size_t i = 0; i < fields; i++)
        put_field(metadata, &spec->fields[i]);
    if (spec->label)
        put_annotation(metadata, JFR_LABEL, spec->label);
    if (spec->category[0])
        put_category(metadata, spec->category);
    if (spec->is_content_type)
        put_annotation(metadata, JFR_CONTENT_TYPE, NULL);
}

static void put_root(struct metadata *metadata)
{
    put_element(metadata, "root", 2, NULL, 0);
    put_element(metadata, "metadata", JFR_TYPE_COUNT - JFR_BOOLEAN, NULL, 0);
    for (enum jfr_type type = JFR_BOOLEAN; type < JFR_TYPE_COUNT; type++)
        put_class(metadata, type);

    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *offset = g_strdup_printf("%" G_GINT64_FORMAT, g_date_time_get_utc_offset(now) /
                                                                       G_TIME_SPAN_MILLISECOND);
    const char *const region[][2] = {{"locale", "en_US"}, {"gmtOffset", offset}};
    put_element(metadata, "region", 0, region, G_N_ELEMENTS(region));
}

void jfr_put_metadata(GString *out, uint64_t ticks, uint64_t id)
{
    g_autoptr(GString) tree = g_string_new(NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    put_root(&(struct metadata){tree, texts});

    g_autoptr(GString) body = g_string_new(NULL);
    const int duration = 0;
    jfr_put(body, ticks);
    jfr_put(body, duration);
    jfr_put(body, id);
    jfr_put(body, texts->len);
    for (guint i = 0; i < texts->len; i++)
        jfr_put_text(body, texts->pdata[i]);
    g_string_append_len(body, tree->str, (gssize)tree->len);
    jfr_put_event(out, JFR_METADATA, body);
}
