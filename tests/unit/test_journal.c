// SPDX-License-Identifier: MIT
#include "unit.h"

#include <zlib.h>

#include "patch/journal.h"

/* Every released version keeps its sample, and has to go on opening. */
static char *sample(unsigned version)
{
    g_autofree char *path = g_strdup_printf("tests/unit/samples/version-%u.journal", version);
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void every_version_opens_whole(void **state)
{
    (void)state;
    for (unsigned version = 1; version <= JOURNAL_VERSION; version++) {
        g_autofree char *text = sample(version);
        g_autoptr(GHashTable) journal = journal_parse(text, NULL);
        assert_non_null(journal);
        assert_int_equal(g_hash_table_size(journal), version == 1 ? 2 : 6);
        const struct entry *entry =
            g_hash_table_lookup(journal, &(struct body){.address = 0x7fea0c001010, .id = 0x21});
        assert_int_equal(entry->body.method, 0x7fea07400630);
        assert_int_equal(entry->body.code, 0x7fea0c0011c0);
        assert_int_equal(entry->body.code_size, 0x2a0);
        assert_int_equal(entry->body.tier, 3);
        assert_int_equal(entry->count, version == 1 ? 3 : 4);
        const struct write *code = &entry->writes[entry->count - 3];
        assert_int_equal(entry->sites, 3);
        assert_int_equal(entry->writes[0].kind, version == 1 ? WRITE_BLOCK : WRITE_START);
        assert_int_equal(entry->writes[0].address, version == 1 ? 0x7fea0c0011db : 0x7fea07400900);
        assert_int_equal(code[1].kind, WRITE_VALUE);
        assert_int_equal(code[2].address, entry->body.code + 0x161);
        assert_int_equal(code[2].size, 5);
        assert_memory_equal(code[2].old, "\xff\x86\x90\x01\x00", 5);
        assert_memory_equal(code[2].new, "\x66\x0f\x1f\x44\x00", 5);
    }
}

static void steps_are_read_and_written(void **state)
{
    (void)state;
    g_autofree char *text = sample(2);
    g_autoptr(GHashTable) first = journal_parse(text, NULL);
    g_autofree char *again = journal_format(first);
    g_autoptr(GHashTable) journal = journal_parse(again, NULL);
    const struct entry *reset =
        g_hash_table_lookup(journal, &(struct body){.address = 0x7fea07400630, .id = 0x9a3c77e1});
    assert_int_equal(reset->step, STEP_RESET);
    assert_int_equal(reset->body.method, 0x7fea07400630);
    assert_int_equal(reset->writes[0].address, 0x7fea07400a10);
    assert_memory_equal(reset->writes[0].old, "\x80\xc2\xa0\x07\xea\x7f\x00\x00", 8);
    const struct entry *flag =
        g_hash_table_lookup(journal, &(struct body){.address = 0x7fea1c400010, .id = 1});
    assert_int_equal(flag->step, STEP_COMPILE_HUGE);
    assert_int_equal(flag->body.method, 0);
    assert_int_equal(flag->writes[0].kind, WRITE_FLAG);
}

static struct entry *random_entry(GRand *random, uint32_t id)
{
    struct body body = {
        .address = g_rand_int(random), .id = id, .code = 1 << 20, .code_size = 4000};
    g_autoptr(GArray) writes = g_array_new(FALSE, TRUE, sizeof(struct write));
    g_array_set_size(writes, (unsigned)g_rand_int_range(random, 0, 50));
    for (taddr i = 0; i < writes->len; i++) {
        struct write *write = &g_array_index(writes, struct write, i);
        write->address = body.code + i * 64 + (taddr)g_rand_int_range(random, 0, 50);
        write->size = (uint8_t)g_rand_int_range(random, 1, MAX_WRITE_SIZE + 1);
        write->kind = (uint8_t)g_rand_int_range(random, 0, WRITE_FLAG);
        for (unsigned byte = 0; byte < write->size; byte++) {
            write->old[byte] = (uint8_t)g_rand_int(random);
            write->new[byte] = (uint8_t)g_rand_int(random);
        }
    }
    return entry_new(&body, writes);
}

static void what_is_written_is_read_back(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GHashTable) written = journal_new();
    for (uint32_t id = 0; id < 200; id++)
        g_hash_table_add(written, random_entry(random, id));
    g_autofree char *text = journal_format(written);
    g_autoptr(GHashTable) read = journal_parse(text, NULL);
    assert_int_equal(g_hash_table_size(read), 200);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, written);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, (void **)&entry, NULL);) {
        const struct entry *copy = g_hash_table_lookup(read, entry);
        assert_int_equal(copy->count, entry->count);
        for (unsigned i = 0; i < entry->count; i++)
            assert_memory_equal(&copy->writes[i], &entry->writes[i],
                                offsetof(struct write, new) + MAX_WRITE_SIZE);
    }
}

static void assert_refused(const char *text, const char *words)
{
    g_autoptr(GError) error = NULL;
    assert_null(journal_parse(text, &error));
    assert_non_null(strstr(error->message, words));
}

static void any_cut_or_changed_bit_is_noticed(void **state)
{
    (void)state;
    g_autofree char *text = sample(1);
    for (size_t at = 0; text[at]; at++) {
        g_autofree char *cut = g_strndup(text, at);
        assert_refused(cut, "damaged");
        for (unsigned bit = 0; bit < 8; bit++) {
            g_autofree char *flipped = g_strdup(text);
            flipped[at] = (char)(flipped[at] ^ 1 << bit);
            assert_refused(flipped, "");
        }
    }
}

static void unsound_edits_are_refused_despite_their_checksum(void **state)
{
    static const char *const unsound[] = {
        "b 000000ff 8bba eb1c\n",                             /* past the body's end */
        "b 0000007f 8bba eb1c\n",                             /* across a page */
        "b 00000010 8bba eb1c\nb 00000011 8bba eb1c\n",       /* overlapping */
        "b 00000010 8bba e91c00\n",                           /* two lengths */
        "b 00000010 8bba00000000000000 eb1c00000000000000\n", /* too long */
        "f 00000010 01 00\n",                                 /* a flag in a body */
        "step unbar a0 1\nc 000000a0 01 00\n",                /* not the step's kind */
        "step mend a0 1\n",                                   /* no such step */
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(unsound); i++) {
        g_autofree char *start =
            g_strconcat("jitctl-journal 1\nbody f00 1 a0 3 0 f80 100\n", unsound[i], NULL);
        g_autofree char *text =
            g_strdup_printf("%send %08lx\n", start, crc32_z(0, (uint8_t *)start, strlen(start)));
        assert_refused(text, "damaged at byte");
    }
    assert_refused("jitctl-journal ff\n", "newer jitctl");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_opens_whole),
        cmocka_unit_test(steps_are_read_and_written),
        cmocka_unit_test(what_is_written_is_read_back),
        cmocka_unit_test(any_cut_or_changed_bit_is_noticed),
        cmocka_unit_test(unsound_edits_are_refused_despite_their_checksum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
