// SPDX-License-Identifier: MIT
/* Printing a thread dump. Write errors are left in the stream. */
#pragma once

#include <stdio.h>

#include "observe/dumped.h"

/* For people: the deadlocks, then the threads in groups that do the same. */
void threads_print_text(const struct dump *dump, FILE *out);

void threads_print_json(const struct dump *dump, FILE *out);

/* As `jstack` prints it, for the programs that read that. */
void threads_print_jstack(const struct dump *dump, FILE *out);

/* "java.lang.Thread.run(Thread.java:840)", made printable. Free it with g_free. */
char *threads_frame_text(const struct frame *frame);
