// SPDX-License-Identifier: MIT
#include "unit.h"

#include "runtime/discover.h"

#define ID "3f7d60744ad7ccb4750c837641f640250123456789abcdef0123456789abcdef"
#define OUTER_ID "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define UID "0f3c2a9e-71b4-4c55-9d0a-5b1e8c7d6f42"
#define SLICE_UID "0f3c2a9e_71b4_4c55_9d0a_5b1e8c7d6f42"
#define STATIC_UID "0f3c2a9e71b44c559d0a5b1e8c7d6f42"

static void cgroup_paths_give_the_container_and_pod(void **state)
{
    (void)state;
    static const struct {
        const char *cgroups, *id, *pod_uid;
    } cases[] = {
        {"4:cpu:/\n3:memory:/docker/" ID "\n0::/\n", ID, ""},
        {"0::/system.slice/docker-" ID ".scope\n", ID, ""},
        {"0::/machine.slice/libpod-" ID ".scope/container\n", ID, ""},
        {"0::/../" ID "\n", ID, ""},
        {"1:cpu:/kubepods/burstable/pod" UID "/" ID "\n", ID, UID},
        {"0::/kubepods/pod" STATIC_UID "/" ID "\n", ID, STATIC_UID},
        {"0::/kubepods.slice/kubepods-pod" SLICE_UID ".slice/crio-" ID ".scope\n", ID, UID},
        {"0::/system.slice/kubepods-pod" SLICE_UID ".slice:cri-containerd:" ID "\n", ID, UID},
        {"0::/docker/" OUTER_ID "/kubepods/pod" UID "/cri-containerd-" ID ".scope\n", ID, UID},
        {"0::/user.slice/user-1000.slice/session-2.scope\n", "", ""},
        {"0::/tripod" UID "/" ID "0\n", "", ""},
        {"", "", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *id = container_id_in(cases[i].cgroups);
        g_autofree char *pod_uid = container_pod_uid_in(cases[i].cgroups);
        assert_string_equal(id ?: "", cases[i].id);
        assert_string_equal(pod_uid ?: "", cases[i].pod_uid);
    }
}

static void expect_names(const struct jvm *jvm, const char *names, bool expected)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++)
        if (jvm_is_named(jvm, *name) != expected)
            fail_msg("'%s' should %sname it", *name, expected ? "" : "not ");
}

static void a_jvm_has_several_names(void **state)
{
    (void)state;
    struct jvm jvm = {.main = "shop/com.shop.Main"};
    expect_names(&jvm, "shop/com.shop.Main com.shop.Main Main", true);
    expect_names(&jvm, "shop main Mai ain shop.Main pod/ 3f7d", false);

    jvm.main = "/opt/shop-1.2.jar";
    expect_names(&jvm, "/opt/shop-1.2.jar shop-1.2.jar shop-1.2", true);
    expect_names(&jvm, "jar shop opt", false);

    jvm = (struct jvm){.container = {.id = ID, .pod = "cart-0", .namespace = "shop"}};
    expect_names(&jvm, "3f7d " ID " containerd://" ID " cart-0 shop/cart-0 pod/cart-0", true);
    expect_names(&jvm, "3f7 f7d6 " ID "0 shop/3f7d cart shop other/cart-0", false);
    assert_false(jvm_is_named(&(struct jvm){.main = ""}, ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cgroup_paths_give_the_container_and_pod),
        cmocka_unit_test(a_jvm_has_several_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
