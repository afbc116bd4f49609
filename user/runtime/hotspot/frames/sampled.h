// SPDX-License-Identifier: MIT
/* Which of the VM's threads a sample is of. These implement frame_ops. */
#pragma once

#include "runtime/hotspot/frames/walker.h"

GArray *sampled_thread_ids(struct walker *walker);
void sampled_thread(struct walker *walker, const struct thread_query *query,
                    struct vm_thread *thread);
void sampled_thread_state(struct walker *walker, struct stack_copy *stack,
                          const struct sample_copy *copies, struct thread_state *state);
const struct frame *sampled_compilation(struct walker *walker, pid_t inner_tid,
                                        struct stack_copy *stack, const struct cursor *caller,
                                        taddr end);
