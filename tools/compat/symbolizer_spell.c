/* How functions and files are printed. Demangling costs more than a look-up, so each is spelt once. */
#include "tools/compat/symbolizer.h"

#include "formats/demangle.h"

struct spelling {
    struct slice recorded, printed;
};

/* Where text lies tells it apart, which spares reading it. */
static struct slice key_of(const struct slice *text) {
    return (struct slice){(const char *)text, sizeof *text};
}

/* JSON has its own escapes, and its own word for "unknown". */
static const struct slice *remember(struct speller *speller, const struct symbolizer_options *options,
                                    struct table *memory, struct slice recorded, struct slice readable) {
    static const struct slice nothing = {"", 0};
    if (options->style != STYLE_JSON) {
        speller->inert.size = 0;
        buffer_add_inert(&speller->inert, recorded.size ? readable : slice_of("??"));
        readable = buffer_slice(&speller->inert);
    }
    struct spelling *spelling = ARENA_NEW(&speller->arena, struct spelling, 1);
    if (!spelling)
        return &nothing;
    *spelling = (struct spelling){recorded, arena_copy(&speller->arena, readable)};
    speller->arena.failed |=
        speller->demangled.failed || speller->inert.failed || !table_put(memory, key_of(&spelling->recorded), spelling);
    return &spelling->printed;
}

const struct slice *spell_function(struct speller *speller, const struct symbolizer_options *options,
                                   struct slice name) {
    const struct spelling *known = table_get(&speller->functions, key_of(&name));
    if (known)
        return &known->printed;
    speller->demangled.size = 0;
    if (options->demangles)
        demangle(name, &speller->demangled);
    return remember(speller, options, &speller->functions, name,
                    options->demangles ? buffer_slice(&speller->demangled) : name);
}

const struct slice *spell_file(struct speller *speller, const struct symbolizer_options *options, struct slice path) {
    const struct spelling *known = table_get(&speller->files, key_of(&path));
    if (known)
        return &known->printed;
    return remember(speller, options, &speller->files, path, options->shows_base_name ? path_name(path) : path);
}

void speller_forget(struct speller *speller) {
    arena_free(&speller->arena);
    buffer_free(&speller->demangled);
    buffer_free(&speller->inert);
    table_free(&speller->functions);
    table_free(&speller->files);
    *speller = (struct speller){0};
}
