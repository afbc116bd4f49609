// SPDX-License-Identifier: MIT
/* The ways through a method's bytecodes, and whether an invoke lies on them. */
#include "unit.h"

#include "runtime/hotspot/frames/bytecodes.h"

// clang-format off
static const uint8_t method[] = {
    0x1a, 0x99, 0, 10,           /*  0: iload_0, ifeq 11 */
    0xb8, 0, 0, 0xa7, 0, 8,      /*  4: invokestatic, goto 15 */
    0xbf,                        /* 10: athrow, which nothing leads to */
    0xdd, 0xcb, 0, 0,            /* 11: HotSpot's aload_0 and getfield in one */
    0xe4, 0, 0, 0, 17,           /* 15: its lookupswitch, by default to 32 */
    0, 0, 0, 1, 0, 0, 0, 7, 0, 0, 0, 26, /* and for 7 to 41 */
    0xc4, 0x84, 0, 1, 0, 1,      /* 32: wide iinc */
    0xb1, 0, 0,                  /* 38: return */
    0xe3, 0, 0, 0xbf,            /* 41: its invoke of a final method, athrow */
};
// clang-format on

static enum route route(uint32_t from, uint32_t to, uint32_t stop, bool has_returned)
{
    uint8_t stops[sizeof method + 1] = {0};
    stops[MIN(stop, sizeof method)] = true;
    auto_routes struct routes routes = {0};
    assert_true(routes_find(
        &(struct route_query){method, sizeof method, stops, from, has_returned, false}, &routes));
    return routes_to(&routes, to);
}

static void one_way_with_an_invoke_is_enough(void **state G_GNUC_UNUSED)
{
    assert_int_equal(route(0, 12, BCI_RETURN, false), ROUTE_PLAIN);
    assert_int_equal(route(0, 4, BCI_RETURN, false), ROUTE_PLAIN);
    assert_int_equal(route(0, 15, BCI_RETURN, false), ROUTE_INVOKE);
    assert_int_equal(route(0, 10, BCI_RETURN, false), ROUTE_NONE);
    assert_int_equal(route(0, 0, BCI_RETURN, false), ROUTE_NONE);
    assert_int_equal(route(11, 44, BCI_RETURN, false), ROUTE_INVOKE);
    assert_int_equal(route(11, BCI_RETURN, BCI_RETURN, false), ROUTE_PLAIN);
}

static void a_real_call_is_not_on_the_way(void **state G_GNUC_UNUSED)
{
    assert_int_equal(route(0, BCI_RETURN, 4, false), ROUTE_PLAIN);
    assert_int_equal(route(4, BCI_RETURN, 4, true), ROUTE_PLAIN);
    assert_int_equal(route(4, BCI_RETURN, 4, false), ROUTE_INVOKE);
    assert_int_equal(route(0, BCI_RETURN, 15, false), ROUTE_NONE);
}

static void what_is_cut_short_or_unknown_fails(void **state G_GNUC_UNUSED)
{
    static const uint8_t stops[sizeof method], breakpoint[] = {0xca, 0xb1};
    for (uint32_t size = 0; size < sizeof method; size++) {
        g_autofree uint8_t *code = g_memdup2(method, size);
        auto_routes struct routes routes = {0};
        assert_false(
            routes_find(&(struct route_query){code, size, stops, 0, false, false}, &routes));
    }
    auto_routes struct routes routes = {0};
    assert_false(
        routes_find(&(struct route_query){breakpoint, 2, stops, 0, false, false}, &routes));
}

static void value_objects_move_the_vms_own_up(void **state G_GNUC_UNUSED)
{
    /* Its getfield and putfield of a value, invoke of a final method, and return of a finaliser. */
    static const uint8_t code[] = {204, 0, 0, 213, 0, 0, 229, 0, 0, 234}, stops[sizeof code];
    auto_routes struct routes routes = {0};
    assert_true(
        routes_find(&(struct route_query){code, sizeof code, stops, .has_values = true}, &routes));
    assert_int_equal(routes_to(&routes, 6), ROUTE_PLAIN);
    assert_int_equal(routes_to(&routes, BCI_RETURN), ROUTE_INVOKE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_way_with_an_invoke_is_enough),
        cmocka_unit_test(a_real_call_is_not_on_the_way),
        cmocka_unit_test(what_is_cut_short_or_unknown_fails),
        cmocka_unit_test(value_objects_move_the_vms_own_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
