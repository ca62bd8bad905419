/* DEX files and archives of them: the reader as frames use it, `unstack dex list` and `unstack dex show`. */
#include "disassembly/inspector.h"
#include "formats/dex/nesting.h"
#include "fuzz.h"
#include "in_place.h"
#include "tools/common/cli.h"

enum { MAX_METHODS = 48, TEXT_BYTES = 256 << 10 };

struct survey {
    struct dex_inspector *inspector;
    size_t methods;
    struct buffer name; /* of the last one */
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    return seed % 8 ? mutate_in_place(data, size, 0, size, seed / 8) : LLVMFuzzerMutate(data, size, most);
}

/* One pass over the line table answers as a look-up for each pc does. */
static void check_lines(const struct dex_code *code) {
    struct unstack_error error;
    struct dex_lines lines = dex_lines_of(code);
    int64_t in_turn, alone;
    enum dex_pc_kind kind;
    for (uint32_t pc = 0; pc < 16 && dex_lines_advance(&lines, pc, &in_turn, &error); pc += 3) {
        REQUIRE(dex_line_at(code, pc, &alone, &error) && alone == in_turn);
        REQUIRE(!dex_pc_kind(code, pc, &kind, &error) || (kind == DEX_PC_PAST_END) == (pc >= dex_code_units(code)));
    }
}

static void check_place(struct dex_set *set, const struct dex_method *method, struct arena *arena) {
    struct unstack_error error;
    struct dex_methods found = {.arena = arena};
    uint32_t offset = method->code.offset;
    dex_methods_at(set, method->entry, offset, &found, &error);
    for (size_t i = 0; i < found.list.count; i++) {
        const struct dex_code *code = &found.list.items[i].code;
        REQUIRE(code->offset <= offset);
        fuzz_touch(code->instructions);
    }
}

static bool visit_method(void *context, const struct dex_visit *visit) {
    struct survey *survey = context;
    struct arena arena = {0};
    struct dex_methods found = {.arena = &arena, .wants_bodiless = true};
    if (survey->methods++ >= MAX_METHODS)
        return true;
    survey->name.size = 0;
    buffer_add(&survey->name, visit->name);
    dex_methods_named(&survey->inspector->set, visit->name, &found, &survey->inspector->error);
    if (found.list.count) {
        check_lines(&found.list.items[0].code);
        check_place(&survey->inspector->set, found.list.items, &arena);
    }
    arena_free(&arena);
    struct dex_target target = {.name = visit->name,
                                .mark = {.kind = survey->methods % 3, .number = (int64_t)survey->methods / 3}};
    dex_show_target(survey->inspector, &target);
    survey->inspector->line.size = 0;
    return true;
}

static bool visit_class(void *context, const struct dex_visit *visit) {
    struct survey *survey = context;
    struct dex_nesting nesting;
    dex_nesting_of(visit->dex, &visit->definition, &nesting, &survey->inspector->error);
    return dex_each_method(survey->inspector, visit, visit_method, survey);
}

static bool read_all(struct dex_inspector *inspector, const void *request) {
    (void)request;
    struct survey survey = {.inspector = inspector};
    struct slice id;
    inspector->bytes_left = TEXT_BYTES;
    if (dex_set_map_id(&inspector->set, &id, &inspector->error))
        fuzz_touch(id);
    dex_each_class(inspector, visit_class, &survey);
    dex_show_target(inspector,
                    &(struct dex_target){.name = buffer_slice(&survey.name), .descriptor = slice_of("(IJ)")});
    dex_fail_unknown(inspector, slice_of("shop.Cart.ad"));
    buffer_free(&survey.name);
    inspector->line.size = 0;
    dex_list_matching(inspector, "*.a*");
    bool is_listed = dex_list_matching(inspector, NULL);
    for (size_t i = 0; i < inspector->out.size; i++)
        REQUIRE((uint8_t)inspector->out.data[i] >= ' ' || inspector->out.data[i] == '\n' ||
                inspector->out.data[i] == '\t');
    return is_listed;
}

void fuzz_one(struct slice input) {
    dex_inspect(fuzz_file("app", input), &console, read_all, NULL);
}
