// SPDX-License-Identifier: MIT
/*
 * The words of each step that changes a method. Each is aligned, and any subset of a step's words
 * is safe. Why:
 *
 * - Unbar clears the two not-C2-compilable bits, in one byte. Every method starts so. The VM
 *   changes that word by compare-and-swap, so a thread that was stopped after its load tries again.
 *   The counts must be past a cutoff and C1 not barred; an exclusion is anyway checked again at
 *   each compilation. The bits are never set again: with the counts cleared, that would pass for an
 *   exclusion.
 * - Unqueue clears the "queued" bit likewise, before JDK 21. No queue and no compiler may have the
 *   method. If one did, it would be compiled twice at worst.
 * - Forgive and recount write _nof_decompiles and _nof_overflow_recompiles. The VM adds to them
 *   without a lock, so a thread that was stopped half way only undoes the write.
 * - Reprofile writes the start counts, as the VM's own reset_start does.
 * - Reset zeroes a profile's counts and receiver rows. Tags, displacements and trap records stay.
 *   Threads update these without locks, and the collector clears rows, so a row with a class but no
 *   count, or the reverse, occurs anyway. JDK 8's compilers read each class twice while they copy a
 *   profile, so there no compiler thread may be inside the VM.
 */
#include "base/bytes.h"
#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/sites/sites.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/lines.h"
#include "runtime/hotspot/vm/methoddata.h"

enum {
    COUNTER = sizeof(uint32_t),
    TOTALS = 4 * COUNTER,
    CELL = sizeof(uint64_t),
    ACC_NATIVE = 0x100,
    HUGE_METHOD_LIMIT = 8000,

    /* In the byte of a method's marks. Only before JDK 21 is the first in that byte. */
    QUEUED = 1,
    NO_C2 = 2,
    NO_C1 = 4,
    NO_C2_LOOPS = 8,
};

struct method_layout {
    struct field access, vtable_index, intrinsic, invocations, loops;
    struct field owner, before_totals, data_size, decompiles, recompiles;
};

static const struct wanted_field wanted[] = {
    REQUIRED(method_layout, access, "Method::_access_flags"),
    REQUIRED(method_layout, vtable_index, "Method::_vtable_index"),
    REQUIRED(method_layout, intrinsic, "Method::_intrinsic_id"),
    REQUIRED(method_layout, invocations, "MethodCounters::_invocation_counter"),
    REQUIRED(method_layout, loops, "MethodCounters::_backedge_counter"),
    REQUIRED(method_layout, owner, "MethodData::_method"),
    REQUIRED(method_layout, before_totals, "MethodData::_arg_returned"),
    REQUIRED(method_layout, data_size, "MethodData::_data_size"),
    REQUIRED(method_layout, decompiles,
             "MethodData::_compiler_counters._nof_decompiles|MethodData::_nof_decompiles"),
    REQUIRED(method_layout, recompiles,
             "MethodData::_compiler_counters._nof_overflow_recompiles|"
             "MethodData::_nof_overflow_recompiles"),
};

struct subject {
    const struct hotspot *vm;
    struct memory *memory;
    struct method_layout layout;
    taddr method, data; /* `data` is 0 if it has no profile */
    enum repair_step step;
    struct step_plan *plan;
};

static uint32_t count_in(const struct subject *subject, struct field field)
{
    return subject->data ? memory_u32(subject->memory, subject->data + field.offset) : 0;
}

/* The VM compares it as 32 bits without a sign. */
static uint32_t cutoff(const struct subject *subject, const char *flag)
{
    return (uint32_t)hotspot_flag(subject->vm, subject->memory, flag, 4, -1);
}

static bool marks_are_access_flags(const struct subject *subject)
{
    return tables_constant(subject->vm->tables, "JVM_ACC_NOT_C2_OSR_COMPILABLE", 0) == NO_C2_LOOPS
                                                                                           << 24 &&
           tables_constant(subject->vm->tables, "JVM_ACC_QUEUED", 0) == QUEUED << 24;
}

/* From JDK 21 they are in a word that fills the gap between two exported fields, and has 16 bits in
 * use. Their bits are then one place lower in their byte. */
static bool find_marks(const struct subject *subject, taddr *byte, unsigned *shift)
{
    const struct method_layout *layout = &subject->layout;
    *shift = !marks_are_access_flags(subject);
    if (!*shift) {
        *byte = subject->method + layout->access.offset + bytes_with_bit(COUNTER, 24);
        return true;
    }
    uint64_t word = MAX(layout->access.offset, layout->vtable_index.offset) + COUNTER;
    *byte = subject->method + word + bytes_with_bit(COUNTER, 8);
    return hotspot_release(subject->vm) >= 21 && word + COUNTER == layout->intrinsic.offset &&
           memory_u32(subject->memory, subject->method + word) >> 16 == 0;
}

/* An exclusion or a failed compilation leaves the same marks, but not these counts. */
static bool plan_unbar(const struct subject *subject, GError **error)
{
    taddr byte;
    unsigned shift;
    if (!find_marks(subject, &byte, &shift))
        return fail(error, "its marks are not where they were expected");
    unsigned marks = memory_u8(subject->memory, byte), bars = (NO_C2 | NO_C2_LOOPS) >> shift;
    if (!(marks & bars))
        return true;
    bool past = count_in(subject, subject->layout.decompiles) >
                    cutoff(subject, "PerMethodRecompilationCutoff") ||
                count_in(subject, subject->layout.recompiles) >
                    cutoff(subject, "PerBytecodeRecompilationCutoff");
    if (!past || marks & NO_C1 >> shift)
        return fail(error, "it is not past the cutoff, so it was excluded or a compiler failed");
    plan_mark(subject->plan, byte, marks & bars);
    return true;
}

static bool plan_unqueue(const struct subject *subject, GError **error)
{
    taddr byte;
    unsigned shift;
    if (!find_marks(subject, &byte, &shift) || shift)
        return fail(error, "this JVM leaves no stale marks of that kind");
    unsigned marks = memory_u8(subject->memory, byte);
    if (marks & QUEUED)
        plan_mark(subject->plan, byte, QUEUED);
    return true;
}

static bool plan_forgive(const struct subject *subject, GError **error G_GNUC_UNUSED)
{
    if (subject->data) {
        plan_word(subject->plan, subject->data + subject->layout.decompiles.offset, COUNTER, 0);
        plan_word(subject->plan, subject->data + subject->layout.recompiles.offset, COUNTER, 0);
    }
    return true;
}

static bool plan_recount(const struct subject *subject, GError **error G_GNUC_UNUSED)
{
    if (subject->data)
        plan_word(subject->plan, subject->data + subject->layout.decompiles.offset, COUNTER,
                  count_in(subject, subject->layout.decompiles));
    return true;
}

/* Four words: the counts of calls and of loops, and where each stood when profiling last began.
 * They follow an exported field, with at most one word between. */
static bool find_totals(const struct subject *subject, taddr *totals, GError **error)
{
    uint64_t offset = subject->vm->sites->data_counter;
    uint64_t gap = offset - (subject->layout.before_totals.offset + CELL);
    *totals = subject->data + offset;
    return ((gap == 0 || gap == COUNTER) && offset + TOTALS < subject->layout.data_size.offset) ||
           fail(error, "its totals are not where they were expected");
}

/* As MethodData::reset_start. */
static bool plan_reprofile(const struct subject *subject, GError **error)
{
    taddr totals;
    if (!subject->data)
        return true;
    if (!find_totals(subject, &totals, error))
        return false;
    for (taddr i = 0; i < 2; i++)
        plan_word(subject->plan, totals + (2 + i) * COUNTER, COUNTER,
                  memory_u32(subject->memory, totals + i * COUNTER) >>
                      subject->vm->sites->count_shift);
    return true;
}

/* Below the count is its carry, and below that, before JDK 17, a state that stays. */
static void zero_counter(const struct subject *subject, taddr address)
{
    uint32_t state = (1U << (subject->vm->sites->count_shift - 1)) - 1;
    plan_word(subject->plan, address, COUNTER, memory_u32(subject->memory, address) & state);
}

static void zero_cells(const struct subject *subject, const struct method_data *data,
                       const struct record *record, uint32_t first, uint32_t end, uint32_t stride)
{
    for (uint32_t cell = first; cell < MIN(end, record->cells); cell += stride)
        plan_word(subject->plan, record_cell_address(data, record, cell), CELL, 0);
}

/* Only counts and receivers. The other cells steer the interpreter through the records. */
static void zero_record(const struct subject *subject, const struct method_data *data,
                        const struct record *record)
{
    switch (record->tag) {
    case TAG_COUNTER:
    case TAG_CALL_TYPE:
    case TAG_JUMP:
        zero_cells(subject, data, record, 0, 1, 1);
        break;
    case TAG_BRANCH:
        zero_cells(subject, data, record, 0, record->cells, 2);
        break;
    case TAG_MULTI_BRANCH:
        zero_cells(subject, data, record, 1, record->cells, 2);
        break;
    case TAG_RECEIVER_TYPE:
    case TAG_VIRTUAL_CALL:
    case TAG_VIRTUAL_CALL_TYPE:
        zero_cells(subject, data, record, 0, data->first_row + 2 * data->rows, 1);
        break;
    default:
        break;
    }
}

static bool plan_reset(const struct subject *subject, GError **error)
{
    const struct hotspot *vm = subject->vm;
    g_auto(MethodData) data = {0};
    taddr totals;
    if (!subject->data)
        return true;
    if (!method_data_read(vm, subject->memory, subject->method, subject->data, &data))
        return fail(error, "its profile is not laid out as expected");
    if (!find_totals(subject, &totals, error))
        return false;

    taddr counters = field_pointer(subject->memory, subject->method, vm->layout.method_counters);
    if (counters) {
        zero_counter(subject, counters + subject->layout.invocations.offset);
        zero_counter(subject, counters + subject->layout.loops.offset);
    }
    for (taddr i = 0; i < 2; i++) {
        zero_counter(subject, totals + i * COUNTER);
        plan_word(subject->plan, totals + (2 + i) * COUNTER, COUNTER, 0);
    }
    for (guint i = 0; i < data.records->len; i++)
        zero_record(subject, &data, &g_array_index(data.records, struct record, i));
    return true;
}

static bool is_optimised(const struct subject *subject, taddr blob)
{
    struct body body;
    return blob && blob_as_body(subject->vm, subject->memory, blob, &body) &&
           body.method == subject->method && body.tier == TIER_C2;
}

static bool would_be_compiled(const struct subject *subject, bool optimised)
{
    struct line_layout lines;
    taddr byte, start;
    uint32_t size;
    unsigned shift;
    if (!find_marks(subject, &byte, &shift) ||
        !line_layout_resolve(&lines, subject->vm->tables, NULL) ||
        !method_bytecodes(&lines, subject->memory, subject->method, &start, &size))
        return false;
    return !(memory_u8(subject->memory, byte) &
             (optimised ? NO_C2 | NO_C2_LOOPS : NO_C1) >> shift) &&
           (size <= HUGE_METHOD_LIMIT ||
            !hotspot_flag(subject->vm, subject->memory, "DontCompileHugeMethods", 1, true));
}

/* The VM counts each optimised body that goes, whoever asked for that. */
static bool plan_discard(const struct subject *subject, GError **error)
{
    const struct hotspot *vm = subject->vm;
    if (field_u16(subject->memory, subject->method, subject->layout.access) & ACC_NATIVE)
        return fail(error, "it is native");
    g_autoptr(GArray) loops = codecache_osr_bodies(vm, subject->memory, subject->method);
    uint64_t bodies = is_optimised(
        subject, field_pointer(subject->memory, subject->method, vm->layout.method_code));
    for (guint i = 0; i < loops->len; i++)
        bodies += is_optimised(subject, g_array_index(loops, taddr, i));
    if (subject->step != STEP_DEMOTE && !would_be_compiled(subject, bodies > 0))
        return fail(error, "the JVM would not compile it again");
    return bodies == 0 || subject->step == STEP_DEMOTE ||
           count_in(subject, subject->layout.decompiles) + bodies <=
               cutoff(subject, "PerMethodRecompilationCutoff") / 2 ||
           fail(error, "one more discard would take it too near the recompilation cutoff");
}

bool repairs_check(const struct hotspot *vm, GError **error)
{
    struct method_layout layout;
    return tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &layout, error) &&
           identity_check(vm, error);
}

bool method_plan(const struct hotspot *vm, struct memory *memory, enum repair_step step,
                 taddr method, struct step_plan *plan, GError **error)
{
    static bool (*const planners[STEP_COUNT])(const struct subject *, GError **) = {
        [STEP_UNBAR] = plan_unbar,         [STEP_UNQUEUE] = plan_unqueue,
        [STEP_FORGIVE] = plan_forgive,     [STEP_RESET] = plan_reset,
        [STEP_REPROFILE] = plan_reprofile, [STEP_DISCARD] = plan_discard,
        [STEP_DEMOTE] = plan_discard,      [STEP_FOLLOW] = plan_discard,
        [STEP_RECOUNT] = plan_recount,
    };
    struct subject subject = {vm, memory, .method = method, .step = step, .plan = plan};
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &subject.layout, error) ||
        !identity_check(vm, error))
        return false;
    plan->address = method;
    plan->id = method_identity(vm, memory, step, method);
    if (!plan->id)
        return fail_as(error, ERROR_GONE, "it has been unloaded or redefined");
    subject.data = field_pointer(memory, method, vm->layout.method_data);
    if (subject.data && field_pointer(memory, subject.data, subject.layout.owner) != method)
        return fail(error, "its profile is not laid out as expected");
    if (!planners[step](&subject, error))
        return false;

    /* The words are those of this identity only if it held while they were read. */
    return plan->id == method_identity(vm, runtime_memory(&vm->runtime), step, method) ||
           fail_as(error, ERROR_GONE, "it changed while it was read");
}
