// SPDX-License-Identifier: MIT
/*
 * ## The journal
 *
 * Version 2 is text, with all numbers in hexadecimal. It is replaced whole, by a rename, and is at
 * most 1 GB. Every released version is read, and a newer one is refused.
 *
 *     jitctl-journal 2
 *     body 7fea0c001010 21 7fea07400630 3 0 7fea0c0011c0 2a0
 *     b 0000001b 8bba eb1c
 *     v 0000006b 8b52 eb7f
 *     end 5f0c1a2e
 *
 * - `body`: the address of the VM's record, the compile id, the method's address, the tier, 1 for
 *   an OSR body, the code's address, and its size.
 * - `b`, `v`: an edit of a block or value site in that body: its offset in the code, the original
 *   bytes, and the edited bytes.
 * - `y`: likewise, a block site on a guard of OpenJ9. Other bytes there are the VM's jump, and are
 *   left alone.
 * - `g`: likewise, a request for recompilation on OpenJ9.
 * - `s`: a request for recompilation on HotSpot: the address of a word of the body's profile, its
 *   old bytes, and its new ones. Version 1 lacks it.
 * - `step`: a step of a repair: its name, the address of its flag or method, and a hash of that
 *   method's identity. `owe-discard` has instead the id of the last body that may stay. Version 1
 *   lacks it.
 * - `f`, `c`: in that step, a flag, or a count that is never put back: its address, its old bytes,
 *   and its new ones.
 * - `m`: likewise, the bits to clear in a byte of a method's marks, which are never put back.
 * - `end`: the CRC-32 of all that precedes this line.
 */
#include "patch/journal.h"

#include <zlib.h>

#include "isa/site.h"
#include "patch/step_rules.h"

struct entry *entry_new(const struct body *body, const GArray *writes)
{
    struct entry *entry =
        g_atomic_rc_box_alloc0(sizeof *entry + writes->len * sizeof(struct write));
    entry->body = *body;
    entry->count = writes->len;
    for (unsigned i = 0; i < entry->count; i++) {
        entry->writes[i] = g_array_index(writes, struct write, i);
        entry->sites += write_is_site(&entry->writes[i]);
    }
    return entry;
}

struct entry *entry_ref(struct entry *entry)
{
    return entry ? g_atomic_rc_box_acquire(entry) : NULL;
}

void entry_unref(struct entry *entry)
{
    if (entry)
        g_atomic_rc_box_release(entry);
}

enum body_state entry_state(const struct entry *entry, const struct runtime *runtime,
                            struct memory *memory)
{
    if (entry->step == STEP_NONE)
        return runtime_body_state(runtime, memory, &entry->body);
    return runtime_step_is_there(runtime, memory, entry->step, entry->body.address, entry->body.id)
               ? BODY_CURRENT
               : BODY_GONE;
}

GHashTable *journal_new(void)
{
    return g_hash_table_new_full(body_hash, body_equal, (GDestroyNotify)entry_unref, NULL);
}

/* A journal may have millions of writes, which is too many for printf. */
static char *put_hex(char *out, const uint8_t *bytes, size_t size)
{
    *out++ = ' ';
    for (size_t i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return out;
}

static void format_entry(GString *text, const struct entry *entry)
{
    const struct body *body = &entry->body;
    if (entry->step)
        g_string_append_printf(text, "step %s %lx %x\n", step_rules[entry->step].name,
                               body->address, body->id);
    else
        g_string_append_printf(text, "body %lx %x %lx %x %x %lx %x\n", body->address, body->id,
                               body->method, body->tier, body->osr, body->code, body->code_size);
    for (const struct write *write = entry->writes; write < entry->writes + entry->count; write++) {
        const struct write_rules *rules = &write_rules[write->kind];
        uint64_t where = GUINT64_TO_BE(write->address - (rules->in_code ? body->code : 0));
        size_t zeros = rules->in_code ? sizeof(uint32_t) : 0;
        char line[64] = {rules->letter};
        char *end = put_hex(line + 1, (const uint8_t *)&where + zeros, sizeof where - zeros);
        end = put_hex(put_hex(end, write->old, write->size), write->new, write->size);
        *end++ = '\n';
        g_string_append_len(text, line, end - line);
    }
}

static char *last_line_for(const char *text, size_t length)
{
    return g_strdup_printf("end %08lx\n", crc32_z(0, (const uint8_t *)text, length));
}

char *journal_format(GHashTable *journal)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "jitctl-journal %x\n", JOURNAL_VERSION);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, journal);
    for (void *entry; g_hash_table_iter_next(&iterator, &entry, NULL);)
        format_entry(text, entry);
    g_autofree char *last_line = last_line_for(text->str, text->len);
    return g_string_free(g_string_append(text, last_line), FALSE);
}

struct cursor {
    const char *at;
    bool ok; /* once false, it stays so */
};

static bool take(struct cursor *cursor, const char *word)
{
    bool found = cursor->ok && strncmp(cursor->at, word, strlen(word)) == 0;
    cursor->at += found ? strlen(word) : 0;
    return found;
}

static uint64_t take_number(struct cursor *cursor, uint64_t most)
{
    uint64_t number = 0;
    cursor->ok = take(cursor, " ") && g_ascii_isxdigit(*cursor->at);
    for (unsigned digits = 0; cursor->ok && digits < 16 && g_ascii_isxdigit(*cursor->at); digits++)
        number = number << 4 | (unsigned)g_ascii_xdigit_value(*cursor->at++);
    cursor->ok &= number <= most;
    return number;
}

static uint8_t take_bytes(struct cursor *cursor, uint8_t bytes[MAX_WRITE_SIZE])
{
    const char *start = cursor->at + 1;
    uint64_t number = take_number(cursor, UINT64_MAX);
    ptrdiff_t digits = cursor->at - start;
    cursor->ok &= digits % 2 == 0 && digits / 2 <= MAX_WRITE_SIZE;
    uint8_t size = cursor->ok ? (uint8_t)(digits / 2) : 0;
    for (unsigned i = size; i-- > 0; number >>= 8)
        bytes[i] = (uint8_t)number;
    return size;
}

static struct body take_body(struct cursor *cursor)
{
    struct body body = {.counted = true};
    body.address = take_number(cursor, INT64_MAX);
    body.id = (uint32_t)take_number(cursor, UINT32_MAX);
    body.method = take_number(cursor, INT64_MAX);
    body.tier = (uint8_t)take_number(cursor, TIER_TOP);
    body.osr = take_number(cursor, 1);
    body.code = take_number(cursor, INT64_MAX);
    body.code_size = (uint32_t)take_number(cursor, MAX_BODY_SIZE);
    cursor->ok = take(cursor, "\n");
    return body;
}

static struct body take_step(struct cursor *cursor, enum repair_step *step)
{
    for (*step = STEP_COUNT - 1; *step > STEP_NONE && !take(cursor, step_rules[*step].name);)
        --*step;
    cursor->ok &= *step != STEP_NONE;
    struct body subject = {.address = take_number(cursor, INT64_MAX)};
    subject.id = (uint32_t)take_number(cursor, UINT32_MAX);
    subject.method = step_is_flag(*step) ? 0 : subject.address;
    cursor->ok = take(cursor, "\n");
    return subject;
}

static bool suits(const struct write *write, enum repair_step step)
{
    const struct write_rules *rules = &write_rules[write->kind];
    return step ? write->kind == step_rules[step].kind && (!rules->bits || write->size == 1)
                : rules->made_by != ACTION_REPAIR;
}

static bool take_kind(struct cursor *cursor, uint8_t *kind)
{
    for (*kind = 0; cursor->ok && *kind < WRITE_KIND_COUNT; ++*kind)
        if (cursor->at[0] == write_rules[*kind].letter && cursor->at[1] == ' ')
            return cursor->at++;
    return false;
}

/* A body's writes follow each other without overlap, each within one page. */
static void take_writes(struct cursor *cursor, const struct body *body, enum repair_step step,
                        GArray *writes)
{
    taddr free_from = 0;
    for (struct write write = {0}; take_kind(cursor, &write.kind); write = (struct write){0}) {
        bool in_code = write_rules[write.kind].in_code;
        taddr end = in_code ? body->code + body->code_size : INT64_MAX;
        write.address = (in_code ? body->code : 0) + take_number(cursor, INT64_MAX);
        write.size = take_bytes(cursor, write.old);
        cursor->ok = take_bytes(cursor, write.new) == write.size && take(cursor, "\n") &&
                     suits(&write, step) && write.address >= free_from && write.address < end &&
                     write.size <= end - write.address &&
                     write.address % SMALLEST_PAGE + write.size <= SMALLEST_PAGE;
        free_from = write.address + write.size;
        g_array_append_val(writes, write);
    }
}

static bool take_all(struct cursor *cursor, const char *text, GHashTable *journal, GError **error)
{
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(struct write));
    for (bool is_step; (is_step = take(cursor, "step ")) || take(cursor, "body");) {
        enum repair_step step = STEP_NONE;
        struct body body = is_step ? take_step(cursor, &step) : take_body(cursor);
        take_writes(cursor, &body, step, g_array_set_size(writes, 0));
        struct entry *entry = entry_new(&body, writes);
        entry->step = step;
        g_hash_table_add(journal, entry);
    }
    size_t length = (size_t)(cursor->at - text);
    if (!cursor->ok || strncmp(cursor->at, "end ", 4) != 0)
        return fail(error, "is damaged at byte %zu", length);
    g_autofree char *last_line = last_line_for(text, length);
    return g_str_equal(cursor->at, last_line) || fail(error, "is damaged: its checksum is wrong");
}

static bool take_header(struct cursor *cursor, GError **error)
{
    if (!take(cursor, "jitctl-journal"))
        return fail(error, "is damaged: it does not start as a journal does");
    uint64_t version = take_number(cursor, UINT16_MAX);
    if (!take(cursor, "\n") || version == 0)
        return fail(error, "is damaged: it has no version");
    return version <= JOURNAL_VERSION ||
           fail(error, "has version %lu, which only a newer jitctl reads", version);
}

GHashTable *journal_parse(const char *text, GError **error)
{
    g_autoptr(GHashTable) journal = journal_new();
    struct cursor cursor = {text, true};
    return take_header(&cursor, error) && take_all(&cursor, text, journal, error)
               ? g_steal_pointer(&journal)
               : NULL;
}

GHashTable *journal_load(const struct store *store, GError **error)
{
    g_autofree char *text = NULL;
    if (!store_read(store, &text, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    GHashTable *journal = text ? journal_parse(text, &cause) : journal_new();
    if (cause)
        g_set_error(
            error, JITCTL_ERROR, ERROR_FAILED,
            "the journal %s %s, so the JVM is left as it is; to go on without it, and without "
            "undoing its edits, move it away",
            store_path(store), cause->message);
    return journal;
}

bool journal_save(GHashTable *journal, const struct store *store, GError **error)
{
    g_autofree char *text = g_hash_table_size(journal) ? journal_format(journal) : NULL;
    return store_write(store, text, error);
}
