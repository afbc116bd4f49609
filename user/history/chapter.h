// SPDX-License-Identifier: MIT
/*
 * A chapter is some minutes of the history, whose samples share one dictionary of stacks. Each save
 * only adds to it, and it is dropped whole, so no stack needs a count of its users.
 * chapter.proto has the format.
 */
#pragma once

#include "profile/profile.h"

typedef struct chapter_writer ChapterWriter;

struct chapter_writer *chapter_writer_new(void);
void chapter_writer_free(struct chapter_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChapterWriter, chapter_writer_free)

GBytes *chapter_pack_samples(struct chapter_writer *writer, const struct profile *profile);

/* What the samples since the last call have added to the dictionary; NULL if nothing. */
GBytes *chapter_pack_dictionary(struct chapter_writer *writer);

/* Whether the dictionary takes as much memory as it may. */
bool chapter_is_full(const struct chapter_writer *writer);

typedef struct chapter_reader ChapterReader;

/* It borrows the profile, to which it adds one sample in `stride`, each for that many. */
struct chapter_reader *chapter_reader_new(struct profile *profile, unsigned stride);
void chapter_reader_free(struct chapter_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChapterReader, chapter_reader_free)

/* Give it the parts in order, and none after a damaged one, for which it returns false. */
bool chapter_read_dictionary(struct chapter_reader *reader, GBytes *part);

/* Whose samples those are. */
struct chapter_source {
    nanos instant;
    pid_t pid;
    const char *root; /* the aggregates' thread name, or NULL */
};

/* False, with nothing added, if they are damaged. */
bool chapter_read_samples(struct chapter_reader *reader, GBytes *samples,
                          const struct chapter_source *source);
