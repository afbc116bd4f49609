// SPDX-License-Identifier: MIT
/* The names that come nearest to what was typed, to offer when that matches none. */
#pragma once

#include <stddef.h>

enum {
    NEAREST_COUNT = 3
};

/* Starts zeroed. The names are in order, nearest first. */
struct nearest {
    size_t count;
    struct {
        char *name;
        size_t distance;
    } best[NEAREST_COUNT];
};

/* Considers `name`, to be shown with `suffix` after it. `glob` is the same in every call. */
void nearest_consider(struct nearest *nearest, const char *glob, const char *name,
                      const char *suffix);

/* "a, b, c". Free it with g_free. */
char *nearest_list(const struct nearest *nearest);

void nearest_clear(struct nearest *nearest);

/* The word of the list, up to a NULL, of which `typed` is a misspelling or the start; or NULL. */
const char *nearest_word(const char *typed, const char *const *words);
