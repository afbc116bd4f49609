// SPDX-License-Identifier: MIT
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* Damages one word in `odds`, or none if that is 0. */
static inline void damage_words(GRand *random, void *bytes, size_t size, int odds)
{
    size_t words = size / sizeof(uint64_t);
    for (size_t at = odds ? (size_t)g_rand_int_range(random, 0, odds) : words; at < words;
         at += (size_t)g_rand_int_range(random, 1, 2 * odds)) {
        uint64_t word, other, dice = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
        memcpy(&word, (uint64_t *)bytes + at, sizeof word);
        memcpy(&other, (uint64_t *)bytes + (dice >> 32) % words, sizeof other);
        const uint64_t choices[] = {
            0,        UINT64_MAX, INT32_MAX, dice,  word + 8,
            word - 1, word - 16,  other,     other, word ^ 1UL << (dice >> 58)};
        memcpy((uint64_t *)bytes + at, &choices[dice % G_N_ELEMENTS(choices)], sizeof word);
    }
}
