// SPDX-License-Identifier: MIT
/* A target's memory, maps and exports, with this very process as the target. */
#include "unit.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/bytes.h"
#include "base/cleanup.h"
#include "target/exports.h"
#include "target/maps.h"
#include "target/sched.h"

#define PAGE ((size_t)getpagesize())

enum {
    PAGES = 16,
    HOLE = 5, /* the page that cannot be read */
};

static struct target *self;
static uint8_t *area;

static taddr address_of(const void *pointer)
{
    return GPOINTER_TO_SIZE(pointer);
}

static int set_up(void **state)
{
    (void)state;
    self = target_open(getpid(), NULL);
    area = mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return !self || area == MAP_FAILED || mprotect(area + HOLE * PAGE, PAGE, PROT_NONE);
}

static int tear_down(void **state)
{
    (void)state;
    target_close(self);
    return munmap(area, PAGES * PAGE);
}

static void fill_area(GRand *random)
{
    for (size_t i = 0; i < PAGES * PAGE; i++)
        if (i / PAGE != HOLE)
            area[i] = (uint8_t)g_rand_int(random);
}

static void integers_are_read_at_their_own_width(void **state)
{
    (void)state;
    static const struct {
        uint8_t byte, next;
        uint16_t half;
        int32_t word;
    } fields = {0x81, 0x02, 0x8304, -5};
    assert_int_equal(memory_u8(&self->memory, address_of(&fields.byte)), fields.byte);
    assert_int_equal(memory_u16(&self->memory, address_of(&fields.half)), fields.half);
    assert_int_equal(memory_i32(&self->memory, address_of(&fields.word)), fields.word);
}

static void parts_of_an_integer_are_found(void **state)
{
    (void)state;
    uint32_t word = 0;
    const uint8_t *bytes = (const uint8_t *)&word;
    bytes_store(&word, sizeof word, 0x1122334455667788);
    assert_int_equal(word, 0x55667788);
    assert_int_equal(bytes_load(bytes + bytes_low(sizeof word, 2), 2), 0x7788);
    assert_int_equal(bytes[bytes_with_bit(sizeof word, 8)], 0x77);
    assert_int_equal(bytes[bytes_with_bit(sizeof word, 24)], 0x55);
}

static void a_cache_reads_what_is_there(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(MemoryCache) cache = memory_cache_new(&self->memory, 3);
    for (int round = 0; round < 10000; round++) {
        if (round % 1000 == 0) {
            fill_area(random);
            memory_cache_flush(cache);
        }
        size_t size = g_rand_int_range(random, 1, round % 2 ? 64 : 2 * PAGE);
        size_t start = g_rand_int(random) % (PAGES * PAGE - size);
        bool readable = start + size <= HOLE * PAGE || start >= (HOLE + 1) * PAGE;
        g_autofree void *copy = memory_copy(cache, address_of(area + start), size);
        assert_int_equal(copy != NULL, readable);
        if (copy)
            assert_memory_equal(copy, area + start, size);
    }
    assert_int_equal(memory_u64(cache, 0), 0);
    assert_int_equal(memory_u64(cache, UINT64_MAX - 3), 0);
}

static void a_cache_is_as_old_as_its_last_flush(void **state)
{
    (void)state;
    g_autoptr(MemoryCache) cache = memory_cache_new(&self->memory, 1);
    area[0] = 1;
    assert_int_equal(memory_u8(cache, address_of(area)), 1);
    area[0] = 2;
    assert_int_equal(memory_u8(cache, address_of(area)), 1);
    memory_cache_flush(cache);
    assert_int_equal(memory_u8(cache, address_of(area)), 2);
}

static void a_string_may_end_where_memory_does(void **state)
{
    (void)state;
    uint8_t *end = area + HOLE * PAGE;
    for (size_t length = 0; length < 600; length++) {
        uint8_t *start = end - length - 1;
        memset(start, 'x', length + 1);
        assert_null(memory_string(&self->memory, address_of(start), 1000));
        end[-1] = '\0';
        g_autofree char *whole = memory_string(&self->memory, address_of(start), 1000);
        g_autofree char *cut = memory_string(&self->memory, address_of(start), 300);
        assert_string_equal(whole, (char *)start);
        assert_int_equal(strlen(cut), MIN(length, 300));
    }
}

static void maps_describe_a_deleted_file(void **state)
{
    (void)state;
    g_autofree char *path = NULL;
    auto_close int fd = g_file_open_tmp("jitctl two  words XXXXXX", &path, NULL);
    struct stat status;
    assert_return_code(fstat(fd, &status), 0);
    uint8_t *bytes = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 3 * PAGE);
    unlink(path);

    g_autoptr(GArray) maps = maps_read(self);
    const struct mapping *mapping = maps_find(maps, address_of(bytes));
    munmap(bytes, 2 * PAGE);
    assert_non_null(mapping);
    assert_string_equal(mapping->path, path);
    assert_int_equal(mapping->start, address_of(bytes));
    assert_int_equal(mapping->end, address_of(bytes) + 2 * PAGE);
    assert_int_equal(mapping->offset, 3 * PAGE);
    assert_int_equal(mapping->inode, status.st_ino);
    assert_true(mapping->deleted && mapping->writable && !mapping->executable);
}

static void each_mapping_is_found_by_its_ends(void **state)
{
    (void)state;
    g_autoptr(GArray) maps = maps_read(self);
    for (guint i = 0; i < maps->len; i++) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        assert_ptr_equal(maps_find(maps, mapping->start), mapping);
        assert_ptr_equal(maps_find(maps, mapping->end - 1), mapping);
        assert_ptr_not_equal(maps_find(maps, mapping->end), mapping);
    }
    assert_null(maps_find(maps, 0));
    assert_string_equal(maps_find(maps, getauxval(AT_SYSINFO_EHDR))->path, "[vdso]");
}

static void expect_exports(const struct exports *exports, void *library, const char *const *names)
{
    for (; *names; names++) {
        assert_non_null(dlsym(library, *names));
        assert_int_equal(exports_find(exports, &self->memory, *names),
                         address_of(dlsym(library, *names)));
        g_autofree char *longer = g_strconcat(*names, "q", NULL);
        assert_int_equal(exports_find(exports, &self->memory, longer), 0);
    }
}

static void exports_agree_with_the_loader(void **state)
{
    (void)state;
    void *library = dlopen("libglib-2.0.so.0", RTLD_LAZY | RTLD_NOLOAD);
    Dl_info info;
    assert_true(dladdr(dlsym(library, "g_free"), &info));
    struct exports exports;
    assert_true(exports_open(&exports, &self->memory, address_of(info.dli_fbase)));
    expect_exports(&exports, library,
                   (const char *[]){"g_free", "g_strdup", "g_strdupv", "glib_major_version", NULL});
    assert_int_equal(exports_find(&exports, &self->memory, "malloc"), 0); /* only imported */
    assert_false(exports_open(&exports, &self->memory, address_of(info.dli_fbase) + PAGE));
    dlclose(library);
}

/* The vDSO's dynamic section is not relocated, as under musl. It has the old hash table on every
 * ISA, and on some the new one too. */
static void both_hash_styles_work(void **state)
{
    (void)state;
    const char *const x86[] = {"__vdso_clock_gettime", "__vdso_getcpu", "__vdso_time", NULL};
    const char *const arm[] = {"__kernel_clock_gettime", "__kernel_gettimeofday", NULL};
    void *library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD)
                        ?: dlopen("linux-vdso64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const char *const *names = dlsym(library, *x86) ? x86 : arm;
    struct exports exports;
    assert_true(exports_open(&exports, &self->memory, getauxval(AT_SYSINFO_EHDR)));
    assert_true(exports.sysv_hash && (exports.gnu_hash || names == arm));
    expect_exports(&exports, library, names);
    exports.gnu_hash = 0;
    expect_exports(&exports, library, names);
}

static void a_target_is_gone_before_it_is_reaped(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    g_autoptr(Target) target = target_open(child, NULL);
    bool was_alive = target && target_alive(target);
    kill(child, SIGKILL);
    assert_true(was_alive);

    siginfo_t info;
    waitid(P_PID, child, &info, WEXITED | WNOWAIT);
    assert_false(target_alive(target));
    waitpid(child, NULL, 0);
    g_autoptr(GError) error = NULL;
    assert_false(target_check_alive(target, &error));
    assert_true(error_is(error, ERROR_GONE));
    assert_int_equal(target_cpu_time(target), -1);
    assert_null(target_threads(target));
}

/* /proc/uptime has the idle time of all CPUs, without that in which they await I/O. */
static void idle_time_is_that_of_the_allowed_cpus(void **state)
{
    (void)state;
    cpu_set_t allowed, one;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents("/proc/uptime", &text, NULL, NULL));
    double uptime = g_ascii_strtod(text, NULL), idle = g_ascii_strtod(strchr(text, ' '), NULL);
    nanos all = sched_idle_time(self), sum = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &allowed) && sched_setaffinity(0, sizeof one, &one) == 0)
            sum += sched_idle_time(self);
    }
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    assert_in_range(sum, all, sched_idle_time(self));
    assert_true(to_seconds(all) <= (uptime + 60) * CPU_COUNT(&allowed));
    if (CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_CONF))
        assert_true(to_seconds(all) >= idle - 1);
}

/* On a quiet machine, some of these children get a CPU at once and so have a wait of 0. */
static void waits_are_known_however_short(void **state)
{
    (void)state;
    bool kept = access("/proc/self/schedstat", F_OK) == 0;
    for (int i = 0; i < 100; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(pause());
        g_autoptr(Target) target = target_open(child, NULL);
        struct sched sched = {.runnable = true};
        while (target && sched.runnable && sched_read(target, child, &sched))
            clock_sleep(MILLISECOND / 10);
        bool found = target && sched_read(target, child, &sched);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        assert_true(found);
        assert_int_equal(sched.wait_known, kept);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_read_at_their_own_width),
        cmocka_unit_test(parts_of_an_integer_are_found),
        cmocka_unit_test(a_cache_reads_what_is_there),
        cmocka_unit_test(a_cache_is_as_old_as_its_last_flush),
        cmocka_unit_test(a_string_may_end_where_memory_does),
        cmocka_unit_test(maps_describe_a_deleted_file),
        cmocka_unit_test(each_mapping_is_found_by_its_ends),
        cmocka_unit_test(exports_agree_with_the_loader),
        cmocka_unit_test(both_hash_styles_work),
        cmocka_unit_test(idle_time_is_that_of_the_allowed_cpus),
        cmocka_unit_test(waits_are_known_however_short),
        cmocka_unit_test(a_target_is_gone_before_it_is_reaped),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
