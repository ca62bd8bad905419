/* From a log to its bugs, in each of the three outputs; and each of its lines as a function's name. */
#include "api/decoder.h"
#include "base/scan.h"
#include "diagnose/plain_name.h"
#include "fuzz.h"
#include "group/groups.h"

static bool take_report(void *groups, struct report *report, struct unstack_error *error) {
    return groups_add(groups, report, (struct log_origin){.label = slice_of("crash.log")}, error);
}

static bool refuse_output(void *context, const char *bytes, size_t size, struct unstack_error *error) {
    (void)context, (void)bytes, (void)error;
    REQUIRE(size == 0);
    return true;
}

static void group_log(struct groups *groups, struct slice log) {
    struct unstack_error error;
    struct unstack_symbols *symbols = unstack_symbols_new();
    struct unstack_options options = {.size = sizeof options, .write = refuse_output, .context = groups};
    struct unstack_decoder *decoder = unstack_decoder_new(symbols, &options, &error);
    REQUIRE(decoder);
    decoder_divert(decoder, take_report);
    if (!unstack_decoder_feed(decoder, log.data, log.size, &error) || !unstack_decoder_finish(decoder, &error))
        REQUIRE(groups_add_bad_log(groups, (struct log_origin){0}, error.message, &error));
    unstack_decoder_free(decoder);
    unstack_symbols_free(symbols);
}

static void check_outputs(const struct groups *groups) {
    struct buffer table = {0}, json = {0}, page = {0};
    groups_print_table(groups, &table);
    REQUIRE(!slice_contains(buffer_slice(&table), "\x1b"));
    groups_print_json(groups, &json);
    fuzz_json(buffer_slice(&json));
    groups_print_page(groups, &page);
    REQUIRE(!slice_contains(buffer_slice(&page), "<script"));
    buffer_free(&table);
    buffer_free(&json);
    buffer_free(&page);
}

static void make_names_plain(struct slice lines) {
    struct buffer name = {0};
    while (lines.size) {
        struct slice line = scan_line(&lines);
        name.size = 0;
        add_plain_native_name(&name, line);
        add_plain_java_name(&name, line);
    }
    buffer_free(&name);
}

void fuzz_one(struct slice input) {
    struct groups groups;
    groups_init(&groups, 1 + input.size % 8, true);
    group_log(&groups, input);
    groups_sort(&groups);
    check_outputs(&groups);
    groups_free(&groups);
    make_names_plain(input);
}
