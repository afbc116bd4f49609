// SPDX-License-Identifier: MIT
#include "isa/decoder.h"

#include <glib.h>
#include <pthread.h>

enum {
    CACHE_BITS = 12
};

struct cached_instruction {
    uint64_t bits;
    struct instruction instruction; /* without a length if the slot is empty */
};

/* It also covers tables that Capstone makes lazily. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct instruction decoder_look_up(struct decoder *decoder, uint64_t bits)
{
    pthread_mutex_lock(&lock);
    if (!decoder->cache)
        decoder->cache = g_new0(struct cached_instruction, 1 << CACHE_BITS);
    struct cached_instruction *slot =
        &decoder->cache[bits * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
    if (slot->bits != bits || !slot->instruction.length)
        *slot = (struct cached_instruction){bits, decoder->decode(bits)};
    struct instruction instruction = slot->instruction;
    pthread_mutex_unlock(&lock);
    return instruction;
}

const cs_insn *decoder_ask_capstone(struct decoder *decoder, const void *bytes, size_t size)
{
    if (!decoder->decoded && cs_open(decoder->arch, decoder->mode, &decoder->handle) == CS_ERR_OK) {
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->decoded = cs_malloc(decoder->handle);
    }
    const uint8_t *code = bytes;
    uint64_t address = 0;
    if (decoder->decoded &&
        cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->decoded))
        return decoder->decoded;
    return NULL;
}

const void *decoder_find_form(const char *mnemonic, const void *rows, size_t count, size_t size)
{
    char spaced[CS_MNEMONIC_SIZE + 2];
    g_snprintf(spaced, sizeof spaced, " %s ", mnemonic);
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * size;
        if (strstr(*(const char *const *)row, spaced))
            return row;
    }
    return NULL;
}
