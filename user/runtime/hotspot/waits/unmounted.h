// SPDX-License-Identifier: MIT
/* Virtual threads that have no carrier, and so are wholly in the heap. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* These implement thread_ops. */
GArray *unmounted_list(struct thread_reader *reader, unsigned most, bool *lacks);
bool unmounted_status(struct thread_reader *reader, const struct thread_ref *thread,
                      struct thread_status *status);
bool unmounted_frames(struct thread_reader *reader, const struct thread_ref *thread,
                      GByteArray *copy);
