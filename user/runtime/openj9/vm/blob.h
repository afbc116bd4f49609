// SPDX-License-Identifier: MIT
/* The description of its own structures that OpenJ9 keeps in memory for its dump reader. */
#pragma once

#include "target/memory.h"

typedef struct j9_blob J9Blob;

/* NULL unless all of it is sound. */
struct j9_blob *j9_blob_read(struct memory *memory, taddr address);
void j9_blob_free(struct j9_blob *blob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(J9Blob, j9_blob_free)

/* The size of "J9Method" or the offset of "J9Method.extra". False if it has no such thing. */
bool j9_blob_find(const struct j9_blob *blob, const char *name, uint32_t *value);
