// SPDX-License-Identifier: MIT
/* What the readers of all formats share: frames, limits, the filter, and the profile so far. */
#pragma once

#include "formats/read/options.h"

#define READ_FORMATS "JFR, pprof, collapsed stacks, or its own JSON or HTML"

enum {
    MAX_NAME = 1 << 16, /* bytes */
    MAX_FRAMES = 1 << 16
};

typedef struct reader {
    const struct read_options *options;
    struct profile *profile; /* of CPU time, with no start and no losses, until told otherwise */
    GPtrArray *path;         /* the next sample's frames, the root first, with any marks */
    GPtrArray *owner;        /* those of its lock's owner */
    bool guesses_marks;      /* so a mark at the root need not be a process */
    bool timed;              /* each sample has a time, within the period that was set */

    struct reader_state *state;
} Reader;

typedef bool format_reader(struct reader *reader, const char *bytes, size_t size, GError **error);
format_reader collapsed_read, html_read, jfr_read, pprof_read, stacks_json_read;

struct reader *reader_new(const struct read_options *options, size_t size);
void reader_free(struct reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

/* For each measure that the file has. */
void reader_note_measure(struct reader *reader, const char *name);

/* Each fails if that is not what was asked for, or not what this jitctl knows. */
bool reader_set_measure(struct reader *reader, const char *name, GError **error);
bool reader_check_version(int64_t version, GError **error);

/* `start` is since the epoch. Either counts as unknown if it is 0 or makes no sense. */
void reader_set_period(struct reader *reader, nanos start, nanos duration);
nanos reader_instant(const struct reader *reader, nanos since_epoch);

/* `time` counts from the period's start. Call it after the last sample. */
void reader_add_slice(struct reader *reader, nanos time, const struct totals *slice);
void reader_add_lost(struct reader *reader, int64_t count, int64_t value);

/* Each is worth as much as the mean sample so far. */
void reader_add_lost_samples(struct reader *reader, double count);

/* A number of the measure's unit as a value, or -1 if it is out of range. */
int64_t reader_value(const struct reader *reader, double number);

/* These frames last as long as the reader. The second takes its kind from the look of its name,
 * unless that is known to be a Java method's, and spells a Java name with dots. */
const struct frame *reader_frame(struct reader *reader, struct frame model);
const struct frame *reader_guess_frame(struct reader *reader, struct frame model, bool is_java);

/* Such code is in brackets, as marks and threads are: "[libc.so.6]". */
bool is_code_without_symbol(const char *name);

/* False once the work is past its limit. The next reader_add then fails. */
bool reader_has_room(const struct reader *reader);

/* A table whose keys are a file's 64-bit ids. */
GHashTable *table_by_id(GDestroyNotify free_value);

/* What the frames in `path` tell of the category. */
enum category reader_category(const struct reader *reader);

/* Look-ups by name. They give the unknown one for NULL or any other name. */
enum category category_named(const char *name);
enum java_state state_named(const char *name);

/* Counts `count` samples with the stack in `path`, and empties that and `owner`. The value is that
 * of all, or 0 if the file gives none. The thread's name may be NULL. */
bool reader_add(struct reader *reader, struct sample sample, int64_t count, GError **error);

struct profile *reader_finish(struct reader *reader, GError **error);
