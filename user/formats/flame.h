/* The flame graph. Write errors are left in the stream, for ferror. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Writes the graph of a finished profile with its controls, style and script, as one element of a
 * page that page_begin has started. */
void flame_write(FILE *stream, const struct profile *profile);
