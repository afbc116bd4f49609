// SPDX-License-Identifier: MIT
/* The JFR format's numbers and strings, and the types that jitctl declares in each chunk. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "profile/state.h"

/* Big-endian. */
struct __attribute__((packed)) jfr_header {
    char magic[4];
    uint16_t major, minor;
    uint64_t size, pools_offset, metadata_offset;
    uint64_t start_nanos, duration, start_ticks, ticks_per_second;
    uint32_t flags;
};

enum jfr_header_flag {
    JFR_COMPRESSED_INTEGERS = 1,
    JFR_LAST_CHUNK = 2
};

/* In the event jitctl.Labels. */
enum jfr_label_flag {
    JFR_IN_COUNTER_SITE = 1,
    JFR_SITES_UNKNOWN = 2,
    JFR_IDLE = 4,
    JFR_FAILED = 8,

    /* Of the whole file, if it was made from sums. JFR cannot leave these out. */
    JFR_NO_TIMES = 16,
    JFR_NO_START = 32,
    JFR_NO_LOSSES = 64
};

extern const char *const jfr_state_names[JAVA_STATE_COUNT];

/* A type's id in the file, which must not change: the JDK's reader cannot read joined recordings
 * that disagree on one. A type's fields are written in the order of jfr_types.c. */
enum jfr_type {
    JFR_METADATA,
    JFR_CONSTANT_POOLS,

    JFR_BOOLEAN = 4,
    JFR_INT,
    JFR_LONG,
    JFR_STRING,

    /* Values of these are kept in the constant pools. */
    JFR_THREAD,
    JFR_THREAD_GROUP,
    JFR_THREAD_STATE,
    JFR_STACK_TRACE,
    JFR_FRAME_TYPE,
    JFR_METHOD,
    JFR_CLASS,
    JFR_CLASS_LOADER,
    JFR_PACKAGE,
    JFR_SYMBOL,

    JFR_STACK_FRAME,

    /* Annotations. */
    JFR_LABEL,
    JFR_CATEGORY,
    JFR_CONTENT_TYPE,
    JFR_TIMESTAMP,
    JFR_TIMESPAN,
    JFR_DATA_AMOUNT,
    JFR_UNSIGNED,

    /* Events. */
    JFR_CPU_TIME_SAMPLE,
    JFR_CPU_TIME_SAMPLES_LOST,
    JFR_EXECUTION_SAMPLE,
    JFR_METHOD_TRACE,
    JFR_JVM_INFORMATION,
    JFR_TLAB_CONFIGURATION,

    /* No field has these, but Pyroscope's parser demands them. */
    JFR_SHORT,
    JFR_FLOAT,

    /* More events. */
    JFR_WALL_CLOCK_SAMPLE,
    JFR_MONITOR_ENTER,
    JFR_THREAD_PARK,
    JFR_LABELS,
    JFR_ALLOCATION_SAMPLE,
    JFR_TYPE_COUNT,

    JFR_FIRST_POOLED = JFR_THREAD,
    JFR_LAST_POOLED = JFR_SYMBOL,
    JFR_FIRST_ANNOTATION = JFR_LABEL,
    JFR_FIRST_EVENT = JFR_CPU_TIME_SAMPLE,
};

/* An integer of any width, a boolean, or a key in a pool, where 0 is null. */
void jfr_put(GString *out, uint64_t value);

/* A string or NULL. It is made printable, since the jfr tool prints it as it is. */
void jfr_put_text(GString *out, const char *text);

/* Appends an event: its size, its type and `body`. */
void jfr_put_event(GString *out, enum jfr_type type, const GString *body);

/* Appends the event that declares all the types. A reader keeps the last chunk's types and
 * clock if `id` is the same, so recordings can be joined only if each has its own. */
void jfr_put_metadata(GString *out, uint64_t ticks, uint64_t id);
