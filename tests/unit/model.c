// SPDX-License-Identifier: MIT
#include "unit.h"

#include <glib/gstdio.h>

#include "model.h"
#include "patch/state.h"
#include "runtime/health.h"
#include "target/stop.h"

struct model model;

static bool (*real_read)(struct memory *memory, taddr address, void *buffer, size_t size);
static uint32_t last_id;

static taddr address_of(const void *pointer)
{
    return GPOINTER_TO_SIZE(pointer);
}

static struct slot *slot_at(taddr address)
{
    size_t index = (address - address_of(model.slots)) / sizeof(struct slot);
    assert_in_range(index, 0, SLOTS - 1);
    return &model.slots[index];
}

bool one_in(int count)
{
    return g_rand_int_range(model.random, 0, count) == 0;
}

struct slot *model_any_slot(void)
{
    return &model.slots[g_rand_int_range(model.random, 0, SLOTS)];
}

void model_compile(struct slot *slot, enum freezing freezing)
{
    for (size_t i = one_in(2) && slot->body.id ? SLOT_SIZE : 0; i < SLOT_SIZE; i++)
        slot->original[i] = (uint8_t)g_rand_int_range(model.random, 0, PATCHED);
    memcpy(slot->code, slot->original, SLOT_SIZE);
    slot->body =
        (struct body){address_of(slot), address_of(slot), address_of(slot->code), SLOT_SIZE,
                      ++last_id,        .tier = 3,        .counted = true,        .entrant = true};
    slot->state = BODY_CURRENT;
    slot->freezing = freezing;
    slot->optimised = false;
    memset(&slot->profile, 0, sizeof slot->profile);
}

/* Its method runs on, or is unloaded for another with the same marks. */
static void churn_method(struct slot *slot)
{
    if (slot->method.id == 0 || one_in(4)) {
        slot->method.id = ++last_id;
        slot->method.marks = BARS;
    }
    slot->method.vm_marks = (uint8_t)(g_rand_int(model.random) & ~(unsigned)BARS);
    slot->method.marks = (slot->method.marks & BARS) | slot->method.vm_marks;
    slot->method.discards++;
    model.compiler_in_the_way = model.restless && one_in(4);
}

void model_churn(void)
{
    struct slot *slot = model_any_slot();
    churn_method(model_any_slot());
    if (slot->state == BODY_GONE || one_in(3))
        model_compile(slot, (enum freezing)g_rand_int_range(model.random, 0, FREEZE_UNREAD + 1));
    else
        slot->state = slot->state == BODY_CURRENT ? BODY_REPLACED : BODY_GONE;
    slot->body.entrant = slot->state == BODY_CURRENT;
}

unsigned slot_sites_off(const struct slot *slot)
{
    unsigned count = 0;
    for (size_t i = 0; slot->state != BODY_GONE && i < SITES; i++)
        count += slot->code[i * 8] == PATCHED;
    return count;
}

static bool journal_has(const struct body *owner, taddr address)
{
    int failing_read = model.failing_read;
    g_autoptr(GHashTable) journal = state_read(&model.runtime, NULL);
    model.failing_read = failing_read;
    const struct entry *entry = g_hash_table_lookup(journal, owner);
    for (unsigned i = 0; entry && i < entry->count; i++)
        if (entry->writes[i].address == address)
            return true;
    return false;
}

static bool is_journalled(const struct slot *slot, taddr address)
{
    return journal_has(&slot->body, address);
}

static struct body owner_of(enum repair_step step, taddr method)
{
    if (step_is_flag(step))
        return (struct body){.address = address_of(&model.flag), .id = step};
    return (struct body){.address = method, .id = slot_at(method)->method.id * STEP_COUNT + step};
}

static bool step_is_journalled(enum repair_step step, const struct slot *slot, const void *word)
{
    struct body owner = owner_of(step, address_of(slot));
    return journal_has(&owner, address_of(word));
}

/* False unless the address is a step's. */
static bool check_step(taddr address)
{
    if (address == address_of(&model.flag)) {
        assert_true(step_is_journalled(STEP_COMPILE_HUGE, NULL, &model.flag));
        return true;
    }
    const struct slot *slot = slot_at(address);
    bool marks = address == address_of(&slot->method.marks);
    if (!marks && address != address_of(&slot->method.discards))
        return false;
    assert_true(
        step_is_journalled(marks ? STEP_UNBAR : STEP_FORGIVE, slot, GSIZE_TO_POINTER(address)));
    assert_true(marks || !model.compiler_in_the_way);
    return true;
}

static void check_edit(taddr address, const uint8_t *bytes)
{
    const struct slot *slot = slot_at(address);
    bool in_code = address >= slot->body.code, off = in_code && *bytes == PATCHED;
    assert_true(is_journalled(slot, address));
    assert_true(slot->state == BODY_CURRENT || (slot->state == BODY_REPLACED && in_code && !off));
    assert_false(off && slot->freezing == FREEZE_NOT_YET);
}

void model_check_journal(void)
{
    assert_true(model.flag || step_is_journalled(STEP_COMPILE_HUGE, NULL, &model.flag));
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++) {
        assert_int_equal(slot->method.marks & ~BARS, slot->method.vm_marks);
        for (size_t i = 0; slot->state != BODY_GONE && i < SITES; i++)
            assert_true(slot->code[i * 8] != PATCHED ||
                        is_journalled(slot, address_of(&slot->code[i * 8])));
        if (slot->state == BODY_CURRENT && slot->profile.start)
            assert_true(is_journalled(slot, address_of(&slot->profile.start)));
    }
}

void model_check_restored(void)
{
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++) {
        if (slot->state != BODY_GONE)
            assert_memory_equal(slot->code, slot->original, SLOT_SIZE);
        assert_true(slot->state != BODY_CURRENT || slot->profile.start == 0);
    }
    assert_int_equal(model.flag, 1);
    g_autoptr(GHashTable) journal = state_read(&model.runtime, NULL);
    assert_int_equal(g_hash_table_size(journal), 0);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(clock_now) __wrap_clock_now;
__typeof__(clock_sleep) __wrap_clock_sleep;
__typeof__(target_cpu_time) __wrap_target_cpu_time;
__typeof__(stop_possible) __wrap_stop_possible;
__typeof__(stop_run) __wrap_stop_run;
__typeof__(stop_write) __wrap_stop_write;
__typeof__(thread_cpu_time) __wrap_thread_cpu_time;
void __wrap_audit_log(void);

nanos __wrap_clock_now(void)
{
    return model.now;
}

void __wrap_clock_sleep(nanos time)
{
    model.now += time;
}

nanos __wrap_target_cpu_time(const struct target *target G_GNUC_UNUSED)
{
    return model.now;
}

nanos __wrap_thread_cpu_time(void)
{
    return 0;
}

void __wrap_audit_log(void)
{
}

bool __wrap_stop_possible(const struct target *target G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

bool __wrap_stop_run(const struct target *target G_GNUC_UNUSED, const struct stop_request *request,
                     struct stop_report *report, GError **error)
{
    *report = (struct stop_report){MILLISECOND, model.stop_takes, 1};
    model.stops++;
    model.longest_stop = MAX(model.longest_stop, request->max_pause);
    while (model.restless && one_in(2))
        model_churn();
    if (request->max_pause < model.stop_takes || (model.restless && one_in(4)))
        return fail_as(error, ERROR_BUSY, "the threads did not stop");
    request->work(NULL, model.now + request->max_pause, request->context);
    return true;
}

bool __wrap_stop_write(const struct stop *stop G_GNUC_UNUSED, const struct iovec *local,
                       const struct iovec *remote, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (model.restless && one_in(40))
            return false;
        if (!check_step(address_of(remote[i].iov_base)))
            check_edit(address_of(remote[i].iov_base), local[i].iov_base);
        memcpy(remote[i].iov_base, local[i].iov_base, local[i].iov_len);
        model.writes++;
    }
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* As a page that cannot be read at all: the target itself does not notice. */
static bool read_unless_failing(struct memory *memory, taddr address, void *buffer, size_t size)
{
    return (model.failing_read == 0 || --model.failing_read > 0) &&
           real_read(memory, address, buffer, size);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

static GArray *bodies(const struct runtime *runtime, struct memory *memory)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct body));
    for (size_t i = 0; i < SLOTS; i++)
        if (model.slots[i].state != BODY_GONE)
            g_array_append_val(found, model.slots[i].body);
    return found;
}

static enum body_state body_state(const struct runtime *runtime, struct memory *memory,
                                  const struct body *body)
{
    const struct slot *slot = slot_at(body->address);
    return memory_u32(memory, address_of(&slot->body.id)) == body->id ? slot->state : BODY_GONE;
}

static char *method_name(const struct runtime *runtime, struct memory *memory, taddr method)
{
    return g_strdup("Model.method");
}

static bool may_patch(const struct runtime *runtime, struct memory *memory, GError **error)
{
    return true;
}

static enum freezing freezing(const struct runtime *runtime, struct memory *memory,
                              const struct body *body)
{
    return slot_at(body->address)->freezing;
}

static bool describe(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct code *code)
{
    *code =
        (struct code){body->code, SLOT_SIZE, .bytes = memory_copy(memory, body->code, SLOT_SIZE)};
    return code->bytes;
}

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    *sites = (struct sites){g_array_new(FALSE, FALSE, sizeof(struct site)), .references = SITES};
    for (uint32_t at = 0; at < SITES * 8; at += 8) {
        struct site site = {at, at + 8, address_of(&slot_at(code->address)->profile.calls),
                            .edit = {at, 2, at ? SITE_VALUE : SITE_BLOCK, .edited = {PATCHED, 6}}};
        memcpy(site.edit.original, code->bytes + at, site.edit.size);
        sites->silenced += code->bytes[at] == PATCHED;
        if (site.edit.kind & kinds)
            g_array_append_val(sites->found, site);
    }
    return true;
}

static bool counters(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct counter_words *words)
{
    const struct slot *slot = slot_at(body->address);
    *words = (struct counter_words){address_of(&slot->profile.calls),
                                    address_of(&slot->profile.loops), .promotable = true};
    return true;
}

static bool request(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    struct request *request, GError **error)
{
    taddr start = address_of(&slot_at(body->address)->profile.start);
    *request = (struct request){.count = 1, .words = {{start, -1000}}};
    return true;
}

static bool optimised(const struct runtime *runtime, struct memory *memory, const struct body *body)
{
    return slot_at(body->address)->optimised;
}

static struct health_reader *open_health(const struct runtime *runtime)
{
    return g_memdup2(&(struct health_reader){.runtime = runtime}, sizeof(struct health_reader));
}

static void close_health(struct health_reader *reader)
{
    g_free(reader);
}

static void read_health(struct health_reader *reader, struct health *health)
{
    *health = (struct health){.time = model.now, .code.free = HEALTH_UNKNOWN};
    g_strlcpy(health->capped_by, model.no_room ? "a flag" : "", sizeof health->capped_by);
}

static bool may_repair(const struct runtime *runtime, GError **error)
{
    return true;
}

static bool plan_step(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                      taddr method, struct step_plan *plan, GError **error)
{
    struct body owner = owner_of(step, method);
    struct data_word word = {owner.address, .size = 1};
    if (step == STEP_UNBAR)
        word = (struct data_word){address_of(&slot_at(method)->method.marks), 1, .bits = BARS};
    else if (step == STEP_FORGIVE)
        word = (struct data_word){address_of(&slot_at(method)->method.discards), .size = 4};
    *plan = (struct step_plan){owner.address, owner.id, g_array_append_val(plan->words, word)};
    return true;
}

static bool is_there(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                     taddr address, uint32_t id)
{
    return owner_of(step, address).id == id;
}

static enum step_moment moment(const struct runtime *runtime, struct memory *memory,
                               enum repair_step step, taddr method)
{
    return step == STEP_FORGIVE && model.compiler_in_the_way ? MOMENT_LATER : MOMENT_NOW;
}

static const char *option(enum repair_step step)
{
    return "-XX:+Model";
}

static const struct runtime_ops ops = {
    .repair = &(const struct repair_ops){.may_repair = may_repair,
                                         .plan = plan_step,
                                         .is_there = is_there,
                                         .moment = moment,
                                         .option = option},
    .bodies = bodies,
    .body_state = body_state,
    .method_name = method_name,
    .sites = &(const struct site_ops){.may_patch = may_patch,
                                      .freezing = freezing,
                                      .describe = describe,
                                      .find_sites = find_sites,
                                      .counters = counters,
                                      .request = request,
                                      .optimised = optimised},
    .health =
        &(const struct health_ops){.open = open_health, .close = close_health, .read = read_health},
};

void model_start(unsigned seed)
{
    g_autofree char *directory = g_mkdtemp(g_strdup("/dev/shm/jitctl-model-XXXXXX"));
    g_setenv("JITCTL_STATE_DIR", directory, TRUE);
    g_setenv("JITCTL_SWEEP", "syscall", TRUE);
    model = (struct model){
        .runtime = {.ops = &ops, .target = target_open(getpid(), NULL), .main = "Model"},
        .random = g_rand_new_with_seed(seed),
        .now = SECOND,
        .flag = 1,
    };
    real_read = model.runtime.target->memory.read;
    model.runtime.target->memory.read = read_unless_failing;
    for (size_t i = 0; i < SLOTS; i++) {
        model_compile(&model.slots[i], (enum freezing)(i % (FREEZE_UNREAD + 1)));
        churn_method(&model.slots[i]);
    }
}

void model_end(void)
{
    const char *directory = g_getenv("JITCTL_STATE_DIR");
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    g_rmdir(directory);
    target_close(model.runtime.target);
    g_rand_free(model.random);
}
