/* How functions and files are printed. Demangling costs more than a look-up, so each name is cached. */
#include "symbolizer/symbolizer.h"

#include "formats/demangle.h"

struct cached_name {
    struct slice recorded, printed;
};

/* The key is a name's address and size, so a look-up need not read its bytes. */
static struct slice key_of(const struct slice *text) {
    return (struct slice){(const char *)text, sizeof *text};
}

/* JSON has its own escapes, and its own word for "unknown". */
static const struct slice *add_to_cache(struct name_cache *names, const struct symbolizer_options *options,
                                        struct table *table, struct slice recorded, struct slice readable) {
    static const struct slice nothing = {"", 0};
    if (options->style != STYLE_JSON) {
        names->inert.size = 0;
        buffer_add_inert(&names->inert, recorded.size ? readable : slice_of("??"));
        readable = buffer_slice(&names->inert);
    }
    struct cached_name *cached = ARENA_NEW(&names->arena, struct cached_name, 1);
    if (!cached)
        return &nothing;
    *cached = (struct cached_name){recorded, arena_copy(&names->arena, readable)};
    names->arena.failed |=
        names->demangled.failed || names->inert.failed || !table_put(table, key_of(&cached->recorded), cached);
    return &cached->printed;
}

const struct slice *name_cache_function(struct name_cache *names, const struct symbolizer_options *options,
                                        struct slice name) {
    const struct cached_name *known = table_get(&names->functions, key_of(&name));
    if (known)
        return &known->printed;
    names->demangled.size = 0;
    if (options->demangles)
        demangle(name, &names->demangled);
    return add_to_cache(names, options, &names->functions, name,
                        options->demangles ? buffer_slice(&names->demangled) : name);
}

const struct slice *name_cache_file(struct name_cache *names, const struct symbolizer_options *options,
                                    struct slice path) {
    const struct cached_name *known = table_get(&names->files, key_of(&path));
    if (known)
        return &known->printed;
    return add_to_cache(names, options, &names->files, path, options->shows_base_name ? path_name(path) : path);
}

void name_cache_clear(struct name_cache *names) {
    arena_free(&names->arena);
    buffer_free(&names->demangled);
    buffer_free(&names->inert);
    table_free(&names->functions);
    table_free(&names->files);
    *names = (struct name_cache){0};
}
