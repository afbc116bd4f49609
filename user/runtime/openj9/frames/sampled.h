// SPDX-License-Identifier: MIT
/* Which of the VM's threads a sample is of, and where that stood. These implement frame_ops. */
#pragma once

#include "runtime/openj9/frames/walker.h"

GArray *j9_sampled_thread_ids(struct walker *walker);
void j9_sampled_thread(struct walker *walker, const struct thread_query *query,
                       struct vm_thread *thread);
void j9_sampled_side_stack(struct walker *walker, const struct stack_copy *stack);
void j9_sampled_thread_state(struct walker *walker, struct stack_copy *stack,
                             const struct sample_copy *copies, struct thread_state *state);
