// SPDX-License-Identifier: MIT
/* Puts off Ctrl-Z and the other terminal stop signals. Calls nest, from any thread. */
#pragma once

void suspend_defer(void);

/* After the last one, a stop signal that came meanwhile takes effect. */
void suspend_allow(void);
