// SPDX-License-Identifier: MIT
#include "unit.h"

#include "base/stable.h"
#include "profile/profile.h"

static void generated_names_are_stable(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"a.B$$Lambda$12/1234567.run", "a.B$$Lambda.run"},
        {"a.B$$Lambda$12.run", "a.B$$Lambda.run"},
        {"a.B$$Lambda$12+0x00007f1234000a08.run", "a.B$$Lambda.run"},
        {"a.B$$Lambda$12.0x0000000800c01000.run", "a.B$$Lambda.run"},
        {"a.B$$Lambda/0x000000000f040210.run", "a.B$$Lambda.run"},
        {"java.lang.invoke.LambdaForm$MH+0x0000000800c01000.invoke",
         "java.lang.invoke.LambdaForm$MH.invoke"},
        {"jdk.proxy2.$Proxy17.get", "jdk.proxy.$Proxy.get"},
        {"com.sun.proxy.$Proxy0", "com.sun.proxy.$Proxy"},
        {"sun.reflect.GeneratedMethodAccessor41.invoke",
         "sun.reflect.GeneratedMethodAccessor.invoke"},
        {"a.B$$EnhancerBySpringCGLIB$$1f2e3d4c.get", "a.B$$EnhancerBySpringCGLIB.get"},
        {"a.B$HibernateProxy$Xy12AbCd.get", "a.B$HibernateProxy.get"},
        {"a.B.lambda$main$0", NULL},
        {"a.B$1.run", NULL},
        {"a.B$Proxy2Factory.make", NULL},
        {"org.h2.Sha256.round16", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = stable_name(cases[i][0]);
        assert_string_equal(name, cases[i][1] ?: cases[i][0]);
    }
}

static const struct frame *method(const char *name, uint32_t line)
{
    return frame_intern(&(struct frame){.name = name, .line = line});
}

static void equal_frames_are_one(G_GNUC_UNUSED void **state)
{
    const struct frame *frames[] = {method("A$$Lambda$1.run", 1), method("A$$Lambda$2.run", 1),
                                    method("A$$Lambda$1.run", 2)};
    assert_ptr_equal(frames[0], frames[1]);
    assert_ptr_not_equal(frames[0], frames[2]);
    assert_ptr_equal(frames[0]->name, frames[2]->name);
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
        frame_unref((void *)frames[i]);
}

static char *path_of(const struct stack *stack)
{
    GString *path = g_string_new(NULL);
    for (; stack; stack = stack->caller)
        g_string_append(path, stack->frame->name);
    return g_string_free(path, FALSE);
}

static void add_random_sample(struct profile *profile, GHashTable *model, GRand *random, nanos time)
{
    const struct frame *frames[6];
    struct sample sample = {
        .time = time, .value = MILLISECOND, .thread_name = "", .frames = frames};
    sample.depth = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(frames) + 1);
    sample.failed = g_rand_int_range(random, 0, 10) == 0;
    sample.cut = !sample.failed && g_rand_int_range(random, 0, 10) == 0;

    GString *path = g_string_new(NULL);
    for (size_t i = 0; i < sample.depth; i++) {
        frames[i] = method((char[]){(char)g_rand_int_range(random, 'a', 'd'), 0}, 0);
        g_string_append(path, frames[i]->name);
    }
    g_string_append(path, sample.failed ? "[failed]" : "");
    g_string_append(path, sample.cut ? "[cut]" : "");
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(model, path->str));
    g_hash_table_replace(model, g_string_free(path, FALSE), GSIZE_TO_POINTER(count + 1));

    profile_add(profile, &sample);
    for (size_t i = 0; i < sample.depth; i++)
        frame_unref((void *)frames[i]);
}

static void profile_agrees_with_a_naive_model(G_GNUC_UNUSED void **state)
{
    const nanos samples = 20000, gap = 50 * MILLISECOND;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) model = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Profile) profile = profile_new(MEASURE_CPU, SECOND, false);
    for (nanos i = 0; i < samples; i++)
        add_random_sample(profile, model, random, SECOND + i * gap);

    assert_int_equal(profile->aggregates->len, g_hash_table_size(model));
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        g_autofree char *path = path_of(aggregate->stack);
        assert_int_equal(aggregate->count, GPOINTER_TO_SIZE(g_hash_table_lookup(model, path)));
    }

    assert_in_range(profile->slices->len, MAX_SLICES / 2, MAX_SLICES);
    nanos per_slice = profile->slice_time / gap;
    for (guint i = 0; i < profile->slices->len; i++)
        assert_int_equal(g_array_index(profile->slices, struct totals, i).samples,
                         MIN(per_slice, samples - i * per_slice));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_names_are_stable),
        cmocka_unit_test(equal_frames_are_one),
        cmocka_unit_test(profile_agrees_with_a_naive_model),
    };
    return cmocka_run_group_tests_name("profile", tests, NULL, NULL);
}
