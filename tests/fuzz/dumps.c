// SPDX-License-Identifier: MIT
/*
 * Usage: dumps PID SEED ROUNDS
 *
 * Dumps a JVM's threads through a reader that damages its memory, and prints each dump in every
 * format. That must take bounded work. Prints what it reached, as JSON.
 */
#include <stdio.h>
#include <stdlib.h>

#include "damage.h"
#include "observe/waits.h"
#include "report/threads.h"

enum {
    MAX_READS = 2000000 /* for one dump */
};

static struct memory sound;
static GRand *dice;
static int odds;
static uint64_t reads;

static bool damaged_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    g_assert(++reads < MAX_READS);
    if (!sound.read(memory, address, buffer, size) || g_rand_int_range(dice, 0, odds) == 0)
        return false;
    damage_words(dice, buffer, size, odds);
    return true;
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), NULL);
    FILE *nowhere = fopen("/dev/null", "we");
    g_assert(runtime && nowhere);
    dice = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    sound = *runtime_memory(runtime);

    size_t whole = 0, broken = 0, deadlocks = 0;
    for (uint64_t round = strtoull(argv[3], NULL, 10); round-- > 0;) {
        struct wait_log log = {.dumper = dumper_open(runtime, NULL)};
        odds = 64 << round % 8;
        reads = 0;
        runtime_memory(runtime)->read = damaged_read;
        wait_log_dump(&log, runtime, 0, SECOND);
        *runtime_memory(runtime) = sound;
        threads_print_text(log.dump, nowhere);
        threads_print_json(log.dump, nowhere);
        threads_print_jstack(log.dump, nowhere);
        for (guint i = 0; i < log.dump->threads->len; i++) {
            const struct dumped_thread *thread = log.dump->threads->pdata[i];
            ++*(thread->stack->whole ? &whole : &broken);
        }
        deadlocks += log.dump->deadlocks->len;
        waits_free(wait_log_sum(&log));
        wait_log_clear(&log);
    }
    printf("{\"whole\": %zu, \"broken\": %zu, \"deadlocks\": %zu}\n", whole, broken, deadlocks);
    g_rand_free(dice);
    return fclose(nowhere);
}
