#include "diagnose/plain_name.h"
#include "unit.h"

static void assert_plain(void (*add)(struct buffer *, struct slice), const char *name, const char *wanted) {
    struct buffer plain = {0};
    add(&plain, slice_of(name));
    assert_string_equal(buffer_text(&plain), wanted);
    buffer_free(&plain);
}

UNIT_TEST(native_names_lose_what_differs_between_builds) {
    static const char *const cases[][2] = {
        {"shop::Cart::add(char const*, unsigned long) const &&", "shop::Cart::add"},
        {"long checked<long, 3u>(long, char const*)", "checked"},
        {"std::__ndk1::vector<int> const& shop::all<(2>1)>()", "shop::all"},
        {"(anonymous namespace)::Row* (anonymous namespace)::find(int) (.cold.1)", "find"},
        {"shop::label[abi:cxx11](int) [clone .isra.0]", "shop::label"},
        {"parse.part.0", "parse"},
        {"parse.llvm.123456", "parse"},
        {"shop::run(int)::$_12::operator()(int) const", "shop::run::lambda::operator()"},
        {"shop::run(int)::'lambda0'(int)::operator()(int) const", "shop::run::lambda::operator()"},
        {"shop::run(int)::{lambda(int)#2}::operator()(int) const", "shop::run::lambda::operator()"},
        {"bool shop::operator< <int>(Row<int>, Row<int>)", "shop::operator<"},
        {"shop::Row::operator->() const", "shop::Row::operator->"},
        {"shop::Row::operator bool() const", "shop::Row::operator cast"},
        {"shop::Row::operator unsigned long() const", "shop::Row::operator cast"},
        {"shop::Row::operator std::function<void ()> const&() const", "shop::Row::operator cast"},
        {"_ZZN4shop3runEvENK3$_0clIiEEDaT_", "shop::run::lambda::operator()"},
        {"operator new[](unsigned int)", "operator new"},
        {"non-virtual thunk to shop::Cart::~Cart()", "shop::Cart::~Cart"},
        {"shop::checkout::h0123456789abcdef", "shop::checkout"},
        {"<shop::Cart<T> as core::ops::Drop>::drop", "shop::Cart::drop"},
        {"Cart.total", "Cart.total"},
        {"broken<(", "broken"},
        {"<", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plain(add_plain_native_name, cases[i][0], cases[i][1]);
}

UNIT_TEST(java_names_lose_their_numbers) {
    static const char *const cases[][2] = {
        {"shop.Main2$12.lambda$onCreate$3", "shop.Main2$.lambda$onCreate"},
        {"shop.MainKt.run$lambda-7$lambda-2", "shop.MainKt.run$lambda$lambda"},
        {"shop.MainKt.run$lambda$7$lambda$2", "shop.MainKt.run$lambda$lambda"},
        {"shop.Cart.refund$e2", "shop.Cart.refund"},
        {"shop.CartKt.pay$add", "shop.CartKt.pay$add"},
        {"shop.Cart.pay$app_freeRelease", "shop.Cart.pay"},
        {"shop.Cart.pay$app_debug", "shop.Cart.pay"},
        {"shop.Cart.lambda$onRelease$0", "shop.Cart.lambda$onRelease"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_plain(add_plain_java_name, cases[i][0], cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(native_names_lose_what_differs_between_builds),
                                       cmocka_unit_test(java_names_lose_their_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
