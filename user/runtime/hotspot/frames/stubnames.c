// SPDX-License-Identifier: MIT
/*
 * The VM keeps a list of StubCodeDesc, which its tables do not lead to and a stripped library has
 * no symbol for. The list's head is linked next to the variables of StubRoutines, so it is looked
 * for there: it is the word that leads to a list with the call stub in it.
 */
#include "runtime/hotspot/frames/stubnames.h"

#include "runtime/hotspot/vm/codecache.h"

enum {
    SEARCH_RANGE = 16 << 10,
    MAX_STUBS = 4096,
    MAX_NAME = 128
};

struct stub_names {
    const struct hotspot *vm;
    struct field call_stub_return;
    bool searched;
    taddr head_address, head;
    GArray *stubs; /* struct named_stub */
};

struct descriptor {
    taddr next, name, start, end;
};

static void clear_stub(void *stub)
{
    g_free(((struct named_stub *)stub)->name);
}

struct stub_names *stub_names_new(const struct hotspot *vm, struct field call_stub_return)
{
    struct stub_names *names = g_new0(struct stub_names, 1);
    names->vm = vm;
    names->call_stub_return = call_stub_return;
    names->stubs = g_array_new(FALSE, FALSE, sizeof(struct named_stub));
    g_array_set_clear_func(names->stubs, clear_stub);
    return names;
}

void stub_names_free(struct stub_names *names)
{
    if (!names)
        return;
    g_array_unref(names->stubs);
    g_free(names);
}

/* Next, group, name, begin and end. JDK 8 has an index before the last two. */
static bool read_descriptor(const struct stub_names *names, struct memory *memory, taddr address,
                            struct descriptor *descriptor)
{
    taddr words[6];
    if (address % sizeof(taddr) || !memory_read(memory, address, words, sizeof words))
        return false;
    size_t begin = names->vm->layout.heap.exists ? 4 : 3;
    *descriptor = (struct descriptor){words[0], words[2], words[begin], words[begin + 1]};
    return codecache_heap_at(names->vm, descriptor->start);
}

/* The length of the list at `address`, or 0 if it lacks the stub that holds `pc`. */
static unsigned length_with(const struct stub_names *names, struct memory *memory, taddr address,
                            taddr pc)
{
    bool found = false;
    unsigned length = 0;
    for (struct descriptor stub;
         length < MAX_STUBS && read_descriptor(names, memory, address, &stub);
         address = stub.next, length++)
        found |= pc >= stub.start && pc < stub.end;
    return found ? length : 0;
}

static void find_head(struct stub_names *names, struct memory *memory)
{
    taddr pc = field_pointer(memory, 0, names->call_stub_return);
    /* From JDK 26 the VM has many more variables for its stubs. */
    unsigned range = hotspot_release(names->vm) < 26 ? SEARCH_RANGE : 2 * SEARCH_RANGE;
    taddr first = names->call_stub_return.offset - range;
    unsigned longest = 0;
    for (unsigned offset = 0; offset < 2 * range && longest < MAX_STUBS; offset += sizeof(taddr)) {
        taddr word = memory_pointer(memory, first + offset);
        bool may_be_head = word > UINT16_MAX && !codecache_heap_at(names->vm, word);
        unsigned length = may_be_head ? length_with(names, memory, word, pc) : 0;
        if (length > longest) {
            longest = length;
            names->head_address = first + offset;
        }
    }
    names->searched = true;
}

/* JDK 26 and 27 each wrap the name in words of their own, which say nothing more. */
static char *read_name(struct memory *memory, taddr address)
{
    static const struct {
        const char *before, *after;
    } wraps[] = {{"Stub Generator ", "_stub"}, {"", "_stub (stub gen)"}};
    g_autofree char *name = memory_string(memory, address, MAX_NAME);
    for (size_t i = 0; name && i < G_N_ELEMENTS(wraps); i++) {
        const char *rest =
            g_str_has_prefix(name, wraps[i].before) ? name + strlen(wraps[i].before) : "";
        if (g_str_has_suffix(rest, wraps[i].after))
            return g_strndup(rest, strlen(rest) - strlen(wraps[i].after));
    }
    return g_steal_pointer(&name);
}

static void read_list(struct stub_names *names, struct memory *memory)
{
    g_array_set_size(names->stubs, 0);
    struct descriptor stub = {.next = names->head};
    for (unsigned i = 0; i < MAX_STUBS && read_descriptor(names, memory, stub.next, &stub); i++) {
        struct named_stub named = {stub.start, stub.end, read_name(memory, stub.name)};
        if (named.name)
            g_array_append_val(names->stubs, named);
    }
}

const struct named_stub *stub_names_find(struct stub_names *names, struct memory *memory, taddr pc)
{
    if (!names->searched)
        find_head(names, memory);
    taddr head = memory_pointer(memory, names->head_address);
    if (head && head != names->head) {
        names->head = head;
        read_list(names, memory);
    }

    /* Some routines lie within others. */
    const struct named_stub *best = NULL;
    for (guint i = 0; i < names->stubs->len; i++) {
        const struct named_stub *stub = &g_array_index(names->stubs, struct named_stub, i);
        if (pc >= stub->start && pc < stub->end && (!best || stub->start > best->start))
            best = stub;
    }
    return best;
}
