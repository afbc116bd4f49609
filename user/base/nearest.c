// SPDX-License-Identifier: MIT
#include "base/nearest.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Only this many characters at the end of a text are compared. */
enum {
    MAX_COMPARED = 128
};

static const char *last_characters(const char *text)
{
    size_t length = strlen(text);
    return text + length - MIN(length, MAX_COMPARED);
}

static const char *without_package(const char *name)
{
    const char *method = strrchr(name, '.');
    const char *dot = method ? memrchr(name, '.', (size_t)(method - name)) : NULL;
    return dot ? dot + 1 : name;
}

/* Ignores the case of letters. Taking a few signs for one another does no harm here. */
static bool alike(char a, char b)
{
    return (a | 0x20) == (b | 0x20);
}

/*
 * The edits that turn `glob` into some end of `name`, or into any part of it if `anywhere`. Gives
 * up once they are sure to reach `bound`, which spares most names most of the work.
 */
static size_t edit_distance(const char *glob, const char *name, bool anywhere, size_t bound)
{
    size_t length = strlen(name), least = 0;
    uint8_t row[MAX_COMPARED + 1] = {0};
    for (; *glob && least < bound; glob++) {
        unsigned cost = *glob != '*';
        unsigned diagonal = row[0];
        unsigned left = row[0] += cost;
        least = left;
        for (size_t i = 1; i <= length; i++) {
            unsigned replace = diagonal + (cost && !alike(*glob, name[i - 1]));
            diagonal = row[i];
            left = MIN(replace, MIN(diagonal, left) + cost);
            row[i] = (uint8_t)left;
            least = MIN(least, left);
        }
    }
    return anywhere ? least : row[length];
}

static size_t distance_to(const char *glob, const char *name, size_t bound)
{
    /* A wrong package should not hide the right class. */
    if (!strchr(glob, '*')) {
        glob = without_package(glob);
        name = without_package(name);
    }
    bool may_be_a_class = !strchr(glob, '.');
    return edit_distance(last_characters(glob), last_characters(name), may_be_a_class, bound);
}

void nearest_consider(struct nearest *nearest, const char *glob, const char *name,
                      const char *suffix)
{
    bool full = nearest->count == NEAREST_COUNT;
    size_t bound = SIZE_MAX;
    if (full) {
        bool shorter = strlen(name) < strlen(nearest->best[NEAREST_COUNT - 1].name);
        bound = nearest->best[NEAREST_COUNT - 1].distance + shorter;
    }
    size_t distance = distance_to(glob, name, bound);
    if (distance >= bound)
        return;

    /* Of two that are equally near, the shorter has less that was not asked for. */
    g_autofree char *shown = g_strconcat(name, suffix, NULL);
    size_t place = 0;
    for (; place < nearest->count; place++) {
        const char *other = nearest->best[place].name;
        if (g_str_equal(shown, other))
            return;
        if (distance < nearest->best[place].distance ||
            (distance == nearest->best[place].distance && strlen(shown) < strlen(other)))
            break;
    }
    if (place == NEAREST_COUNT)
        return;

    if (full)
        g_free(nearest->best[--nearest->count].name);
    for (size_t i = nearest->count++; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    nearest->best[place].name = g_steal_pointer(&shown);
    nearest->best[place].distance = distance;
}

char *nearest_list(const struct nearest *nearest)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < nearest->count; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", nearest->best[i].name);
    return g_string_free(names, FALSE);
}

void nearest_clear(struct nearest *nearest)
{
    while (nearest->count > 0)
        g_free(nearest->best[--nearest->count].name);
}

/* Two letters that have changed places are one slip. */
static size_t slips(const char *a, const char *b)
{
    size_t length = strnlen(b, MAX_COMPARED), i = 0;
    uint8_t rows[3][MAX_COMPARED + 1] = {0};
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = (uint8_t)j;
    for (; a[i] && i < MAX_COMPARED; i++) {
        uint8_t *row = rows[(i + 1) % 3];
        const uint8_t *last = rows[i % 3], *earlier = rows[(i + 2) % 3];
        row[0] = (uint8_t)(i + 1);
        for (size_t j = 0; j < length; j++) {
            int least = MIN(MIN(row[j], last[j + 1]) + 1, last[j] + !alike(a[i], b[j]));
            if (i > 0 && j > 0 && alike(a[i], b[j - 1]) && alike(a[i - 1], b[j]))
                least = MIN(least, earlier[j - 1] + 1);
            row[j + 1] = (uint8_t)least;
        }
    }
    return rows[i % 3][length];
}

const char *nearest_word(const char *typed, const char *const *words)
{
    const char *best = NULL;
    size_t length = strlen(typed), least = MAX(length / 3, 1) + 1;
    for (; *words && length > 1; words++) {
        size_t distance = slips(typed, *words);
        if (length > 2 && g_ascii_strncasecmp(typed, *words, length) == 0)
            distance = MIN(distance, 1);
        if (distance < least) {
            least = distance;
            best = *words;
        }
    }
    return best;
}
