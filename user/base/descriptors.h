// SPDX-License-Identifier: MIT
/* The limit on open files. Sampling takes one for each CPU, and tracing four. */
#pragma once

/* Raises the soft limit to the hard one. Call it once, before any thread has been started. */
void descriptors_raise_limit(void);

/* Puts it back, for a child that is about to run another program. Safe after a fork. */
void descriptors_restore_limit(void);
