#include "unit.h"

#include "base/arena.h"
#include "formats/bounds.h"
#include "formats/demangle.h"
#include "platform/os.h"

static void check(const char *name, const char *wanted) {
    struct buffer out = {0};
    buffer_add_text(&out, "> ");
    demangle(slice_of(name), &out);
    assert_slice(slice_from(buffer_slice(&out), 2), wanted ? wanted : name);
    buffer_free(&out);
}

UNIT_TEST(reads_cxx_and_leaves_the_rest) {
    check("_ZN4shop4Cart3addEPKcl", "shop::Cart::add(char const*, long)");
    check("i", NULL); /* a C function, not the type int */
    check("_Z", NULL);
    check("_Rubbish", NULL);
    check("", NULL);
}

#ifdef UNSTACK_LLVM_DEMANGLER
UNIT_TEST(reads_suffixes_and_the_names_of_current_clang) {
    check("_Z3fooi.cold", "foo(int) (.cold)");
    check("_ZL3fooi.llvm.123", "foo(int) (.llvm.123)");
    check("_Z1fITnDaLi1EEvv", "void f<1>()");
}

UNIT_TEST(reads_a_long_name) {
    struct arena arena = {0};
    check(arena_printf(&arena, "_Z3000f%02999dv", 0).data, arena_printf(&arena, "f%02999d()", 0).data);
    arena_free(&arena);
}

UNIT_TEST(gives_up_on_a_name_that_doubles_at_each_step) {
    struct buffer name = {0};
    buffer_add_text(&name, "_Z1f1a1bIS_S_E");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&name, "S0_IS%c_S%c_E", *last, *last);
    check(buffer_text(&name), NULL);
    buffer_free(&name);
}
#endif

static void *read_deep_names(void *unchanged) {
    static const size_t sizes[] = {636, MAX_MANGLED_BYTES - 8, 1000000};
    static const char *const openers[] = {"P", "J", "1aI", "F", "A_", "Z", "N", "Dp", "DTng", "M"};
    for (size_t i = 0; i < COUNT_OF(openers) * COUNT_OF(sizes); i++) {
        struct buffer name = {0}, out = {0};
        buffer_add_text(&name, "_Z1fI");
        while (name.size < sizes[i % COUNT_OF(sizes)])
            buffer_add_text(&name, openers[i / COUNT_OF(sizes)]);
        demangle(buffer_slice(&name), &out);
        *(bool *)unchanged &= slice_equal(buffer_slice(&out), buffer_slice(&name));
        buffer_free(&name);
        buffer_free(&out);
    }
    return NULL;
}

UNIT_TEST(survives_the_deepest_nesting_on_a_small_stack) {
    bool unchanged = true;
    assert_true(call_with_stack((size_t)512 * 1024, read_deep_names, &unchanged));
    assert_true(unchanged);
}

#ifdef UNSTACK_RUST_DEMANGLER
UNIT_TEST(reads_rust) {
    check("_ZN4shop4cart13Cart$LT$T$GT$3add17h0123456789abcdefE", "shop::cart::Cart<T>::add");
    check("_ZN4shop3add17h0123456789abcdefE.llvm.42", "shop::add");
    check("_RNvNtCs1234_4shop4cart3add", "shop::cart::add");
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_cxx_and_leaves_the_rest),
        cmocka_unit_test(survives_the_deepest_nesting_on_a_small_stack),
#ifdef UNSTACK_LLVM_DEMANGLER
        cmocka_unit_test(reads_a_long_name),
        cmocka_unit_test(reads_suffixes_and_the_names_of_current_clang),
        cmocka_unit_test(gives_up_on_a_name_that_doubles_at_each_step),
#endif
#ifdef UNSTACK_RUST_DEMANGLER
        cmocka_unit_test(reads_rust),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
