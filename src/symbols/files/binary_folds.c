/*
 * Several symbols at one address are folded functions or aliases of one. DWARF tells which: each function has a line
 * sequence of its own, and an alias has none.
 */
#include "symbols/files/binary_folds.h"

#include "formats/bounds.h"
#include "formats/demangle.h"
#include "symbols/files/binary_names.h"

struct binary_folds_member {
    struct slice name;
    size_t object; /* as in name_tables_visit_at() */
    bool is_described;
};

struct gathering {
    struct fold *fold;
    struct arena *arena;
    struct fold_query query;
    ARRAY_OF(struct binary_folds_member *) symbols;
    struct table by_name; /* of members, by readable_stem() */
    uint64_t stem_sizes;  /* the size_bit() of each symbol, aliases included */
};

/* Without a suffix such as .isra.0 or $local, and without the underscores that libraries put before inner names. */
static struct slice stem_of(struct slice name) {
    struct slice stem = slice_before(slice_before(name, "."), "$local");
    while (!is_mangled(name) && stem.size > 1 && stem.data[0] == '_')
        stem = slice_from(stem, 1);
    return stem;
}

static uint64_t size_bit(struct slice name) {
    return UINT64_C(1) << stem_of(name).size % 64;
}

static struct slice readable_stem(struct slice name, struct arena *arena) {
    struct slice stem = stem_of(name);
    struct buffer text = {0};
    if (!is_mangled(name))
        return stem;
    /* Rust's older scheme has dots within a name. */
    demangle(slice_contains(name, "..") ? name : stem, &text);
    return arena_take(arena, &text);
}

/* Equal names may be those of two static functions. */
bool are_aliases(struct slice one, struct slice other, struct arena *arena) {
    return !slice_equal(one, other) && slice_equal(readable_stem(one, arena), readable_stem(other, arena));
}

/* Symbols */

static bool add_symbol(void *context, const struct binary_symbol *symbol, size_t object) {
    struct gathering *gathering = context;
    struct fold_query *query = &gathering->query;
    if (symbol->address > query->start || !query->size) {
        query->start = symbol->address;
        query->size = symbol->size;
        gathering->symbols.count = 0;
    }
    if (symbol->address != query->start || symbol->size != query->size)
        return true;
    struct binary_folds_member *member = ARENA_NEW(gathering->arena, struct binary_folds_member, 1);
    if (member)
        *member = (struct binary_folds_member){.name = symbol->name, .object = object};
    return member && ARENA_PUSH(gathering->arena, &gathering->symbols, member) &&
           gathering->symbols.count < MAX_FOLDED_SYMBOLS;
}

static void drop_aliases(struct gathering *gathering) {
    size_t kept = 0;
    for (size_t i = 0; i < gathering->symbols.count; i++) {
        struct binary_folds_member *member = gathering->symbols.items[i];
        struct slice key = readable_stem(member->name, gathering->arena);
        gathering->stem_sizes |= size_bit(member->name);
        if (table_get(&gathering->by_name, key))
            continue;
        gathering->arena->failed |= !table_put(&gathering->by_name, key, member);
        gathering->symbols.items[kept++] = member;
    }
    gathering->symbols.count = kept;
}

static struct binary_folds_member *symbol_named(struct gathering *gathering, struct slice name) {
    return table_get(&gathering->by_name, readable_stem(name, gathering->arena));
}

static bool has_symbol(void *gathering, struct slice name) {
    return symbol_named(gathering, name);
}

/* A quick filter for symbol_of(), which demangles. The manglings of one function, such as C1 and C2, have one size. */
static bool may_name_undescribed(void *context, struct slice name) {
    const struct gathering *gathering = context;
    if (is_mangled(name))
        return gathering->stem_sizes & size_bit(name);
    name = stem_of(slice_before(name, "<"));
    for (size_t i = 0; i < gathering->symbols.count; i++)
        if (!gathering->symbols.items[i]->is_described &&
            slice_search(gathering->symbols.items[i]->name, name) != NOT_FOUND)
            return true;
    return false;
}

/* DWARF may have only `add` for a C++ function. Its symbol then holds "3add". */
static struct binary_folds_member *symbol_of(struct gathering *gathering, const struct folded_function *function) {
    struct slice name = function->frames[function->depth - 1].function;
    struct binary_folds_member *found = name.size ? symbol_named(gathering, name) : NULL;
    if (found || function->has_linkage_name || !name.size)
        return found;
    name = slice_before(name, "<");
    struct slice word = arena_printf(gathering->arena, "%zu%.*s", name.size, SLICE_ARG(name));
    for (size_t i = 0; i < gathering->symbols.count; i++) {
        struct binary_folds_member *member = gathering->symbols.items[i];
        if (slice_search(member->name, word) == NOT_FOUND)
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

/* Functions */

static struct inline_frame *add_function(struct gathering *gathering, struct folded_function function) {
    struct inline_frame *frames = ARENA_NEW(gathering->arena, struct inline_frame, function.depth);
    if (!frames)
        return NULL;
    function.frames = memcpy(frames, function.frames, function.depth * sizeof *frames);
    return ARENA_PUSH(gathering->arena, &gathering->fold->functions, function) ? &frames[function.depth - 1] : NULL;
}

/* Each unit that uses an inline function describes it anew. */
static bool is_same_function(const struct folded_function *a, const struct folded_function *b) {
    const struct inline_frame *one = &a->frames[a->depth - 1], *other = &b->frames[b->depth - 1];
    return slice_equal(one->function, other->function) && a->declared_line == b->declared_line &&
           slice_equal(path_name(one->file), path_name(other->file)) &&
           (a->declared_line || one->line == other->line) && (a->key.unit != b->key.unit || !a->key.unit);
}

static bool take_described(void *context, const struct folded_function *function) {
    struct gathering *gathering = context;
    struct fold *fold = gathering->fold;
    for (size_t i = 0; i < fold->functions.count; i++) {
        if (!is_same_function(&fold->functions.items[i], function))
            continue;
        if (fold->functions.items[i].frames[0].line || !function->frames[0].line)
            return true;
        fold->functions.items[i] = fold->functions.items[--fold->functions.count];
        break;
    }
    return add_function(gathering, *function) && fold->functions.count < MAX_FOLDED_FUNCTIONS;
}

static bool take_codeless(void *context, const struct folded_function *function) {
    struct gathering *gathering = context;
    struct binary_folds_member *symbol = symbol_of(gathering, function);
    if (!symbol || symbol->is_described)
        return true;
    symbol->is_described = true;
    struct inline_frame *frame = add_function(gathering, *function);
    if (frame)
        frame->function = symbol->name;
    return frame;
}

/* Gives a function the name of its symbol where that says more. Returns how many have no name at all. */
static size_t match_symbols(struct gathering *gathering) {
    size_t nameless = 0;
    for (size_t i = 0; i < gathering->fold->functions.count; i++) {
        const struct folded_function *function = &gathering->fold->functions.items[i];
        struct inline_frame *outermost = (struct inline_frame *)&function->frames[function->depth - 1];
        struct binary_folds_member *symbol = symbol_of(gathering, function);
        nameless += !outermost->function.size;
        if (symbol)
            symbol->is_described = true;
        if (symbol && !function->has_linkage_name && is_mangled(symbol->name))
            outermost->function = symbol->name;
    }
    return nameless;
}

static size_t count_undescribed(const struct gathering *gathering) {
    size_t count = 0;
    for (size_t i = 0; i < gathering->symbols.count; i++)
        count += !gathering->symbols.items[i]->is_described;
    return count;
}

/* An alias lies in the object file of its function. So a symbol from elsewhere is a function without debug data. */
static bool is_from_other_object(const struct gathering *gathering, const struct binary_folds_member *symbol) {
    bool is_any_known = false;
    for (size_t i = 0; i < gathering->symbols.count && symbol->object != NOT_FOUND; i++) {
        const struct binary_folds_member *other = gathering->symbols.items[i];
        if (other->is_described && other->object == symbol->object)
            return false;
        is_any_known |= other->object != NOT_FOUND && other->object != symbol->object;
    }
    return is_any_known;
}

static void name_the_nameless(struct gathering *gathering, struct binary_folds_member *symbol) {
    struct fold *fold = gathering->fold;
    symbol->is_described = true;
    for (size_t i = 0; i < fold->functions.count; i++)
        if (!fold->functions.items[i].key.unit)
            ((struct inline_frame *)fold->functions.items[i].frames)->function = symbol->name;
}

static void add_undescribed(struct gathering *gathering, size_t nameless) {
    size_t described = gathering->fold->functions.count;
    bool is_last_pair = nameless == 1 && count_undescribed(gathering) == 1;
    bool are_functions = described == 0 || described == MAX_FOLDED_FUNCTIONS || (nameless && described > 1);
    for (size_t i = 0; i < gathering->symbols.count; i++) {
        struct binary_folds_member *symbol = gathering->symbols.items[i];
        struct inline_frame frame = {.function = symbol->name};
        if (!symbol->is_described && is_last_pair)
            name_the_nameless(gathering, symbol);
        else if (!symbol->is_described && (are_functions || is_from_other_object(gathering, symbol)))
            add_function(gathering, (struct folded_function){.frames = &frame, .depth = 1, .has_linkage_name = true});
    }
}

static bool ask_dwarf(struct gathering *gathering, struct dwarf *dwarf, size_t *nameless, struct unstack_error *error) {
    bool is_shared = gathering->symbols.count > 1;
    if (!is_shared && !dwarf_may_be_folded(dwarf, &gathering->query, &is_shared, error))
        return false;
    if (!is_shared)
        return true;
    if (!dwarf_visit_folded(dwarf, &gathering->query, error))
        return false;
    *nameless = match_symbols(gathering);
    gathering->query.has_symbol = may_name_undescribed;
    gathering->query.visit = take_codeless;
    return !count_undescribed(gathering) || dwarf_visit_codeless(dwarf, &gathering->query, error);
}

void fold_gather(struct fold *fold, const struct name_tables *tables, const struct name_index *index,
                 struct dwarf *dwarf, uint64_t address) {
    struct gathering gathering = {.fold = fold, .arena = &fold->arena};
    struct unstack_error error;
    size_t nameless = 0;
    gathering.query = (struct fold_query){.address = address,
                                          .has_symbol = tables->keeps_folded ? has_symbol : NULL,
                                          .visit = take_described,
                                          .context = &gathering};
    name_tables_visit_at(tables, index, address, true, add_symbol, &gathering);
    drop_aliases(&gathering);
    if (dwarf && !ask_dwarf(&gathering, dwarf, &nameless, &error))
        fold->arena.failed = true;
    add_undescribed(&gathering, nameless);
    table_free(&gathering.by_name);
}
