#include "resolve/native_chain.h"

#include "base/cursor.h"
#include "formats/demangle.h"
#include "symbols/symbols.h"

/* One crash would only pay for filling the caches. */
enum { LOOKUPS_BEFORE_CACHING = 256 };

static bool is_worth_caching(struct unstack_symbols *symbols) {
    if (atomic_load_explicit(&symbols->lookups, memory_order_relaxed) >= LOOKUPS_BEFORE_CACHING)
        return true;
    atomic_fetch_add_explicit(&symbols->lookups, 1, memory_order_relaxed);
    return false;
}

/* `names` may be NULL. */
static struct slice readable_name(struct shared_cache *names, struct slice name, struct arena *arena) {
    struct slice readable;
    if (!is_mangled(name))
        return arena_copy(arena, name);
    if (names && shared_cache_recall(names, name, arena, &readable))
        return readable;
    /* A copy, because the name may lie in a file that is changing, and a wrong pair would outlast that file. */
    name = names ? arena_copy(arena, name) : name;
    struct buffer text = {0};
    demangle(name, &text);
    readable = arena_take(arena, &text);
    if (names && !arena->failed)
        shared_cache_remember(names, name, readable);
    return readable;
}

static struct source_chain keep_chain(const struct resolver *resolver, const struct inline_chain *found,
                                      struct shared_cache *names) {
    struct arena *arena = &resolver->report->arena;
    struct source_chain chain = {ARENA_NEW(arena, struct source_frame, found->count), 0};
    for (; chain.frames && chain.count < found->count; chain.count++) {
        const struct inline_frame *frame = &found->frames[chain.count];
        struct slice file = arena_copy(arena, frame->file);
        chain.frames[chain.count] = (struct source_frame){.function = readable_name(names, frame->function, arena),
                                                          .file = file,
                                                          .line = frame->line,
                                                          .column = frame->column,
                                                          .short_file = shorten_source_path(resolver, file)};
    }
    return chain;
}

/* A chain in the cache is numbers of 32 bits, and texts that each have such a size and end in NUL. */

static void pack_number(struct buffer *packed, size_t number) {
    uint32_t narrow = (uint32_t)number;
    buffer_add(packed, (struct slice){(const char *)&narrow, sizeof narrow});
}

static void pack_text(struct buffer *packed, struct slice text) {
    pack_number(packed, text.size);
    buffer_add(packed, text);
    buffer_add_byte(packed, '\0');
}

static struct slice unpack_text(struct cursor *packed) {
    struct slice text = cursor_bytes(packed, cursor_u32(packed));
    cursor_skip(packed, 1);
    return text;
}

static void remember(struct shared_cache *chains, struct slice key, struct source_chain chain) {
    struct buffer packed = {0};
    pack_number(&packed, chain.count);
    for (const struct source_frame *frame = chain.frames; frame < chain.frames + chain.count; frame++) {
        pack_number(&packed, frame->line);
        pack_number(&packed, frame->column);
        pack_text(&packed, frame->function);
        pack_text(&packed, frame->file);
        pack_text(&packed, slice_equal(frame->short_file, frame->file) ? NO_SLICE : frame->short_file);
    }
    if (!packed.failed)
        shared_cache_remember(chains, key, buffer_slice(&packed));
    buffer_free(&packed);
}

static struct source_chain unpack(struct slice bytes, struct arena *arena) {
    struct cursor packed = cursor_over(bytes);
    size_t count = cursor_u32(&packed);
    struct source_chain chain = {ARENA_NEW(arena, struct source_frame, count), 0};
    for (; chain.frames && chain.count < count; chain.count++) {
        struct source_frame *frame = &chain.frames[chain.count];
        frame->line = cursor_u32(&packed);
        frame->column = cursor_u32(&packed);
        frame->function = unpack_text(&packed);
        frame->file = unpack_text(&packed);
        frame->short_file = unpack_text(&packed);
        frame->short_file = frame->short_file.size ? frame->short_file : frame->file;
    }
    return chain;
}

/* A file that changes is opened anew, so what was read from it meanwhile is never asked for again. */
bool find_native_chain(const struct resolver *resolver, struct binary *binary, uint64_t address,
                       struct source_chain *chain, struct unstack_error *error) {
    struct unstack_symbols *symbols = resolver->symbols;
    struct arena *arena = &resolver->report->arena;
    const uint64_t identity[] = {(uintptr_t)binary, binary_info(binary)->opened_ns, address};
    struct slice key = {(const char *)identity, sizeof identity}, packed;
    const bool caches = is_worth_caching(symbols);
    if (caches && shared_cache_recall(&symbols->chains, key, arena, &packed)) {
        *chain = unpack(packed, arena);
        return true;
    }
    struct inline_chain found;
    bool is_whole = binary_lookup(binary, address, &found, error);
    *chain = keep_chain(resolver, &found, caches ? &symbols->names : NULL);
    if (caches && is_whole && !arena->failed)
        remember(&symbols->chains, key, *chain);
    return is_whole;
}
