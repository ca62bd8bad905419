#include "resolve/symbol_names.h"

#include "base/scan.h"
#include "formats/demangle.h"

static bool is_in_identifier(char byte) {
    return is_letter(byte) || is_digit(byte) || byte == '_' || byte == '$';
}

static bool is_between_identifiers(char byte) {
    return !is_in_identifier(byte);
}

/*
 * Demanglers differ in blanks, brackets and the spelling of lambdas and standard types, but keep the identifiers.
 * The first word of the program's own is telling enough beside an address that matches to the byte.
 */
static bool shares_telling_word(struct slice printed, struct slice demangled) {
    static const char *const common[] = {"void",     "int",   "bool", "long", "char",
                                         "unsigned", "const", "std",  "auto", NULL};
    struct slice name = slice_before(slice_before(printed, "("), "<"), word = NO_SLICE;
    while (scan_while(&name, is_between_identifiers), name.size) {
        struct slice next = scan_while(&name, is_in_identifier);
        word = slice_any(next, slice_is, common) ? word : next;
    }
    return slice_search(demangled, word) != NOT_FOUND;
}

/* A mangled name holds most words as they are, which spares demangling it, and it alone holds Rust's hash. */
static bool may_be_demangled_from(struct slice printed, struct slice mangled, struct buffer *scratch) {
    if (shares_telling_word(printed, mangled))
        return true;
    scratch->size = 0;
    demangle(mangled, scratch);
    return shares_telling_word(printed, buffer_slice(scratch));
}

struct start_test {
    struct slice name;
    uint64_t start, slack; /* how far after `start` the symbol may lie */
    bool saw_any, agrees;
    struct buffer demangled;
};

static bool test_start(void *context, const struct binary_symbol *symbol) {
    struct start_test *test = context;
    test->saw_any = true;
    if (symbol->address - test->start + 1 > test->slack + 1)
        return true;
    /* The HarmonyOS kernel drops a name's first byte, and long names are cut. */
    if (slice_search(symbol->name, slice_before(test->name, ".")) <= 1) {
        test->agrees = true;
    } else if (!slice_starts(test->name, "_Z")) {
        test->agrees = may_be_demangled_from(test->name, symbol->name, &test->demangled);
    }
    return !test->agrees;
}

enum answer symbol_starts_at(struct binary *binary, struct slice name, uint64_t start, uint64_t address_within,
                             struct arena *arena) {
    /* A return address less one loses another byte with the Thumb bit. */
    struct start_test test = {.name = name, .start = start, .slack = binary_info(binary)->abi == ABI_ARM ? 2 : 1};
    struct unstack_error error; /* damage is told by the look-up */
    /* Old unwinders name the nearest exported function, which may have ended well before the address. */
    const uint64_t places[] = {address_within, start + 1};
    for (size_t i = 0; i < COUNT_OF(places) && !test.agrees; i++)
        if (!binary_symbols_at(binary, places[i], test_start, &test, &error))
            arena->failed |= error.code == UNSTACK_NO_MEMORY;
    arena->failed |= test.demangled.failed;
    buffer_free(&test.demangled);
    return test.agrees ? ANSWER_YES : test.saw_any ? ANSWER_NO : ANSWER_UNKNOWN;
}

static bool needs_symbol(const struct frame *frame) {
    enum address_kind kind = frame->printed.kind;
    return frame->printed.symbol.size && (kind == ADDRESS_ABSOLUTE || kind == ADDRESS_FROM_SYMBOL);
}

struct collection {
    struct named_symbols *named;
    struct arena *arena;
    bool has_demangled_names;
    struct buffer demangled;
};

static bool collect(void *context, const struct binary_symbol *symbol) {
    struct collection *collection = context;
    symbol_list *list = table_get(&collection->named->lists, symbol->name);
    if (!list && collection->has_demangled_names) {
        collection->demangled.size = 0;
        demangle(symbol->name, &collection->demangled);
        list = table_get(&collection->named->lists, buffer_slice(&collection->demangled));
    }
    for (size_t i = 0; list && i < list->count; i++)
        if (list->items[i].address == symbol->address)
            return true;
    return !list || ARENA_PUSH(collection->arena, list, *symbol);
}

struct named_symbols named_symbols_find(struct binary *binary, const struct module *module, struct arena *arena) {
    struct named_symbols named = {0};
    struct collection collection = {.named = &named, .arena = arena};
    struct unstack_error error; /* damage is told by the look-up */
    for (size_t i = 0; i < module->frames.count; i++) {
        struct slice name = module->frames.items[i]->printed.symbol;
        if (!needs_symbol(module->frames.items[i]) || table_get(&named.lists, name))
            continue;
        symbol_list *list = ARENA_NEW(arena, symbol_list, 1);
        arena->failed |= !list || !table_put(&named.lists, name, list);
        collection.has_demangled_names |= slice_contains(name, "(") || slice_contains(name, "::");
    }
    if (named.lists.count && !binary_each_symbol(binary, collect, &collection, &error))
        arena->failed |= error.code == UNSTACK_NO_MEMORY;
    arena->failed |= collection.demangled.failed;
    buffer_free(&collection.demangled);
    return named;
}

const symbol_list *named_symbols_of(const struct named_symbols *named, const struct frame *frame) {
    return needs_symbol(frame) ? table_get(&named->lists, frame->printed.symbol) : NULL;
}
