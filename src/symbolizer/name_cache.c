/* How functions and files are printed. Demangling costs more than a look-up, so each is spelt once. */
#include "symbolizer/symbolizer.h"

#include "formats/demangle.h"

struct spelling {
    struct slice recorded, printed;
};

/* Where text lies tells it apart, which spares reading it. */
static struct slice key_of(const struct slice *text) {
    return (struct slice){(const char *)text, sizeof *text};
}

/* JSON has its own escapes, and its own word for "unknown". */
static const struct slice *remember(struct formatter *formatter, const struct symbolizer_options *options,
                                    struct table *memory, struct slice recorded, struct slice readable) {
    static const struct slice nothing = {"", 0};
    if (options->style != STYLE_JSON) {
        formatter->inert.size = 0;
        buffer_add_inert(&formatter->inert, recorded.size ? readable : slice_of("??"));
        readable = buffer_slice(&formatter->inert);
    }
    struct spelling *spelling = ARENA_NEW(&formatter->arena, struct spelling, 1);
    if (!spelling)
        return &nothing;
    *spelling = (struct spelling){recorded, arena_copy(&formatter->arena, readable)};
    formatter->arena.failed |= formatter->demangled.failed || formatter->inert.failed ||
                               !table_put(memory, key_of(&spelling->recorded), spelling);
    return &spelling->printed;
}

const struct slice *spell_function(struct formatter *formatter, const struct symbolizer_options *options,
                                   struct slice name) {
    const struct spelling *known = table_get(&formatter->functions, key_of(&name));
    if (known)
        return &known->printed;
    formatter->demangled.size = 0;
    if (options->demangles)
        demangle(name, &formatter->demangled);
    return remember(formatter, options, &formatter->functions, name,
                    options->demangles ? buffer_slice(&formatter->demangled) : name);
}

const struct slice *spell_file(struct formatter *formatter, const struct symbolizer_options *options,
                               struct slice path) {
    const struct spelling *known = table_get(&formatter->files, key_of(&path));
    if (known)
        return &known->printed;
    return remember(formatter, options, &formatter->files, path, options->shows_base_name ? path_name(path) : path);
}

void formatter_forget(struct formatter *formatter) {
    arena_free(&formatter->arena);
    buffer_free(&formatter->demangled);
    buffer_free(&formatter->inert);
    table_free(&formatter->functions);
    table_free(&formatter->files);
    *formatter = (struct formatter){0};
}
