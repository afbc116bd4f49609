// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/zgc.h"

enum {
    WORD = sizeof(taddr),
    GRANULE_SHIFT = 21,
    FIRST_COLOUR = 12, /* of the four that tell which relocations a reference has been through */
    REMEMBERED = 3 << 4,
    MAX_HEAP_SIZE = 1 << 16, /* of the ZHeap structure */
    MAX_PROBES = 4096,
    FROM_SHIFT = 46, /* an entry has a bit for being in use, the new offset, and the old index */
    PAGE_FROM_SHIFT = 42, /* JDK 11's has only the last two, or all bits set if it is empty */
    SMALL_ALIGNMENT_SHIFT = 3,
    MEDIUM_ALIGNMENT_SHIFT = 12,
};

/* JDK 21 to 23 have both kinds, and write the names of the one without generations with an X. */
static struct field field_of(const struct hotspot *vm, char letter, const char *name)
{
    g_autofree char *spelled = g_strdelimit(g_strdup(name), "@", letter);
    return tables_field(vm->tables, spelled);
}

/* The tables lack the generations. Each has pointers to the heap's page allocator and page table,
 * then its forwarding table, and before those its number. From JDK 25 that table covers only the
 * addresses that the heap has reserved. */
static void find_generations(struct zgc *zgc, const struct hotspot *vm, struct memory *memory,
                             taddr heap)
{
    taddr allocator = heap + tables_field(vm->tables, "ZHeap::_page_allocator").offset;
    taddr pages = heap + tables_field(vm->tables, "ZHeap::_page_table").offset;
    unsigned found = 0;
    for (taddr at = pages; at < heap + MAX_HEAP_SIZE && found < 2; at += WORD) {
        if (memory_pointer(memory, at) != allocator || memory_pointer(memory, at + WORD) != pages ||
            memory_u64(memory, at + 2 * WORD) - 1 > zgc->offset_mask >> GRANULE_SHIFT)
            continue;
        zgc->forwardings[memory_u8(memory, at - WORD) == ZGC_OLD] =
            memory_pointer(memory, at + 3 * WORD);
        found++;
    }
}

static void find_pages(struct zgc *zgc, const struct tables *tables, struct memory *memory,
                       taddr heap)
{
    taddr table = heap + tables_field(tables, "ZHeap::_pagetable").offset;
    uint64_t forwarding = tables_field(tables, "ZPage::_forwarding").offset;
    zgc->pages =
        field_pointer(memory, table, tables_field(tables, "ZAddressRangeMapForPageTable::_map"));
    zgc->offset_mask = (1UL << PAGE_FROM_SHIFT) - 1;
    zgc->page_type = tables_field(tables, "ZPage::_type").offset;
    zgc->start += tables_field(tables, "ZPage::_virtual").offset;
    zgc->length = forwarding + tables_field(tables, "ZForwardingTable::_size").offset;
    zgc->entries = forwarding + tables_field(tables, "ZForwardingTable::_table").offset;
}

void zgc_read(struct zgc *zgc, const struct hotspot *vm, struct memory *memory)
{
    *zgc = (struct zgc){.in_use = hotspot_flag(vm, memory, "UseZGC", 1, false)};
    if (!zgc->in_use)
        return;
    zgc->generational = tables_have(vm->tables, "ZGlobalsForVMStructs::_ZPointerLoadShift") &&
                        hotspot_flag(vm, memory, "ZGenerational", 1, true);
    char letter = !zgc->generational && tables_have(vm->tables, "XHeap") ? 'X' : 'Z';
#define FIELD(name) field_of(vm, letter, name)
    taddr globals = field_pointer(memory, 0, FIELD("@GlobalsForVMStructs::_instance_p"));
    zgc->mask =
        field_pointer(memory, globals,
                      zgc->generational ? FIELD("@GlobalsForVMStructs::_@PointerLoadGoodMask")
                                        : FIELD("@GlobalsForVMStructs::_@AddressWeakBadMask"));
    zgc->bad_colours = zgc->mask;
    if (zgc->generational)
        zgc->bad_colours =
            field_pointer(memory, globals, FIELD("@GlobalsForVMStructs::_@PointerLoadBadMask"));
    zgc->offset_mask = memory_u64(
        memory, field_pointer(memory, globals, FIELD("@GlobalsForVMStructs::_@AddressOffsetMask")));
    zgc->start = FIELD("@Forwarding::_virtual").offset + FIELD("@VirtualMemory::_start").offset;
    zgc->alignment_shift = FIELD("@Forwarding::_object_alignment_shift").offset;
    zgc->length = FIELD("@Forwarding::_entries").offset;
    zgc->entries = tables_type_size(vm->tables, letter == 'X' ? "XForwarding" : "ZForwarding");

    taddr heap = field_pointer(memory, 0, FIELD("Universe::_collectedHeap")) +
                 FIELD("@CollectedHeap::_heap").offset;
    struct field table = FIELD("@Heap::_forwarding_table");
    if (zgc->generational)
        find_generations(zgc, vm, memory, heap);
    else if (tables_have(vm->tables, "ZForwardingTable::_table"))
        find_pages(zgc, vm->tables, memory, heap);
    else if (table.exists)
        zgc->forwardings[ZGC_OLD] =
            field_pointer(memory, heap + table.offset, FIELD("@GranuleMapForForwarding::_map"));
#undef FIELD
}

/* Thomas Wang's, by which the VM places a table's entries. */
static uint32_t hash(uint32_t key)
{
    key = ~key + (key << 15);
    key ^= key >> 12;
    key *= 5;
    key ^= key >> 4;
    key *= 2057;
    return key ^ key >> 16;
}

static taddr forwarding_of(const struct zgc *zgc, struct memory *memory, int generation,
                           taddr object)
{
    taddr array = zgc->forwardings[generation];
    uint64_t granule = (object & zgc->offset_mask) >> GRANULE_SHIFT;
    return array ? memory_pointer(memory, array + granule * WORD) : 0;
}

/* An object without an entry has yet to be moved. */
static taddr forwarded(const struct zgc *zgc, struct memory *memory, int generation, taddr object)
{
    taddr forwarding = forwarding_of(zgc, memory, generation, object);
    if (!forwarding)
        return object;
    uint64_t index = ((object & zgc->offset_mask) - memory_u64(memory, forwarding + zgc->start)) >>
                     memory_u8(memory, forwarding + zgc->alignment_shift) % 64;
    uint64_t mask = memory_u64(memory, forwarding + zgc->length) - 1;
    for (uint64_t i = 0; i < MAX_PROBES; i++) {
        uint64_t slot = (hash((uint32_t)index) + i) & mask;
        uint64_t entry = memory_u64(memory, forwarding + zgc->entries + slot * WORD);
        if (!(entry & 1))
            return object;
        if (entry >> FROM_SHIFT == index)
            return (object & ~zgc->offset_mask) | (entry >> 1 & zgc->offset_mask);
    }
    return 0;
}

/* The lowest bit of a granule's word says whether its page is being emptied. */
static taddr forwarded_by_page(const struct zgc *zgc, struct memory *memory, taddr object)
{
    uint64_t offset = object & zgc->offset_mask;
    uint64_t word = memory_u64(memory, zgc->pages + (offset >> GRANULE_SHIFT) * WORD);
    if (!(word & 1))
        return object;
    taddr page = word - 1, table = memory_pointer(memory, page + zgc->entries);
    uint64_t index =
        (offset - memory_u64(memory, page + zgc->start)) >>
        (memory_u8(memory, page + zgc->page_type) ? MEDIUM_ALIGNMENT_SHIFT : SMALL_ALIGNMENT_SHIFT);
    uint64_t mask = memory_u64(memory, page + zgc->length) - 1;
    for (uint64_t i = 0; i < MAX_PROBES; i++) {
        uint64_t entry = memory_u64(memory, table + ((hash((uint32_t)index) + i) & mask) * WORD);
        if (entry == UINT64_MAX)
            return object;
        if (entry >> PAGE_FROM_SHIFT == index)
            return (object & ~zgc->offset_mask) | (entry & zgc->offset_mask);
        if (!entry) /* the table has been freed */
            break;
    }
    return 0;
}

/* One of the four bits is set, or on some ISAs one is clear. Of its number, the low bit flips with
 * each relocation of the young generation and the high bit with each of the old. */
static unsigned colour_of(uint64_t reference, unsigned *shift)
{
    unsigned bits = reference >> FIRST_COLOUR & 0xf;
    bool inverted = __builtin_popcount(bits) == 3;
    unsigned colour = (unsigned)__builtin_ctz((inverted ? ~bits : bits) | 8);
    *shift = FIRST_COLOUR + (inverted ? 4 : colour + 1);
    return colour;
}

static taddr generational_object(const struct zgc *zgc, struct memory *memory, uint64_t reference)
{
    unsigned shift, unused;
    unsigned stale =
        colour_of(reference, &shift) ^ colour_of(memory_u64(memory, zgc->mask), &unused);
    taddr object = reference >> shift;
    if (!object || !stale)
        return object;
    bool is_young = stale == 1 || (stale == 3 && (reference & REMEMBERED) != REMEMBERED &&
                                   forwarding_of(zgc, memory, ZGC_YOUNG, object));
    return forwarded(zgc, memory, is_young ? ZGC_YOUNG : ZGC_OLD, object);
}

taddr zgc_object(const struct zgc *zgc, struct memory *memory, uint64_t reference)
{
    if (zgc->generational)
        return generational_object(zgc, memory, reference);
    if (!reference || !zgc->offset_mask)
        return reference;
    /* The heap is mapped once for each colour. Keep to the first, so that addresses compare. */
    taddr object = (reference & zgc->offset_mask) | (zgc->offset_mask + 1);
    if (!(reference & memory_u64(memory, zgc->mask)))
        return object;
    return zgc->pages ? forwarded_by_page(zgc, memory, object)
                      : forwarded(zgc, memory, ZGC_OLD, object);
}

bool zgc_may_be(const struct zgc *zgc, struct memory *memory, uint64_t reference, taddr object)
{
    if (!zgc->generational)
        return zgc_object(zgc, memory, reference) == object;
    taddr young = forwarded(zgc, memory, ZGC_YOUNG, reference);
    return reference == object || young == object ||
           forwarded(zgc, memory, ZGC_OLD, reference) == object ||
           forwarded(zgc, memory, ZGC_OLD, young) == object;
}
