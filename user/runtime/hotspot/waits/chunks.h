// SPDX-License-Identifier: MIT
/* What a virtual thread has in its StackChunks. These read through reader->heap. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* Appends its frames as struct frozen_head says. False if they cannot be read. */
bool chunks_copy(struct thread_reader *reader, const struct thread_ref *thread, GByteArray *copy);

/* Remembers the objects that it has locked without a monitor, for chunks_lock_owner. */
void chunks_note_locks(struct thread_reader *reader, taddr thread);

/* The unmounted thread that was noted to have locked the object, if it still has. */
struct thread_ref chunks_lock_owner(struct thread_reader *reader, taddr object);
