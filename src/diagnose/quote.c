/* Finds the source file of a frame, and reads the lines around it. */
#include "diagnose/quote.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "formats/manifest/manifest.h"
#include "formats/paths.h"
#include "platform/paths.h"
#include "platform/text.h"
#include "resolve/resolve.h"
#include "symbols/search/symbols.h"

enum { LINES_AROUND = 2, MAX_QUOTE_LENGTH = 200 };

struct quoter {
    struct report *report;
    struct unstack_symbols *symbols;
};

/* Only a lack of memory is an error: an unreadable file is just not quoted. */
static bool note_failure(const struct quoter *quoter, const struct unstack_error *error) {
    quoter->report->arena.failed |= error->code == UNSTACK_NO_MEMORY;
    return false;
}

/* Empty if there is no such file. */
static struct slice real_path_of(const struct quoter *quoter, const char *path) {
    struct buffer real = {0};
    struct unstack_error error;
    if (!file_real_path(path, &real, &error))
        note_failure(quoter, &error);
    return arena_take(&quoter->report->arena, &real);
}

/* A stray CMakeLists.txt must not make a project of the user's home, or of what holds it. */
static bool is_too_wide(const struct quoter *quoter, struct slice folder) {
    struct buffer home = {0};
    struct slice below, real = folder_of_home(&home) ? real_path_of(quoter, buffer_text(&home)) : NO_SLICE;
    quoter->report->arena.failed |= home.failed;
    buffer_free(&home);
    return slice_equal(real, folder) || path_is_within(real, folder, &below);
}

static bool is_project_root(const struct quoter *quoter, struct slice folder) {
    for (const char *const *sign = project_signs; *sign; sign++)
        if (file_exists(arena_printf(&quoter->report->arena, "%.*s/%s", SLICE_ARG(folder), *sign).data))
            return true;
    return file_exists(arena_printf(&quoter->report->arena, "%.*s/package.json", SLICE_ARG(folder)).data);
}

static bool is_in_project_around(const struct quoter *quoter, struct slice real, struct slice root) {
    struct slice below, folder = real_path_of(quoter, root.data);
    while (slice_contains(folder, "/") && (folder = slice_before_last(folder, "/")).size)
        if (path_is_within(real, folder, &below) && is_project_root(quoter, folder))
            return !is_too_wide(quoter, folder);
    return false;
}

/* Such as .env and .git/config. Sources in .cxx or .ohpm have a suffix. */
static bool is_private(struct slice path) {
    struct slice name = path_name(path);
    return slice_starts(name, ".") || (slice_contains(path, "/.") && !slice_contains(name, "."));
}

/*
 * A map or DWARF may name any file, and a quotation ends up in a tracker. So it must lie beneath a folder that the user
 * gave, or in the project around what they gave, wherever its links lead.
 */
static bool may_quote(const struct quoter *quoter, struct slice real) {
    const struct unstack_symbols *symbols = quoter->symbols;
    struct slice below;
    if (real.size == 0 || is_private(real))
        return false;
    for (size_t i = 0; i < symbols->folders.count; i++)
        if (path_is_within(real, symbols->folders.items[i], &below))
            return true;
    for (size_t i = 0; i < symbols->roots.count && !symbols->is_confined; i++)
        if (is_in_project_around(quoter, real, symbols->roots.items[i]))
            return true;
    return false;
}

static bool try_file(const struct quoter *quoter, const char *path, struct mapped_file *file) {
    struct unstack_error error;
    struct slice real = file_exists(path) ? real_path_of(quoter, path) : NO_SLICE;
    return may_quote(quoter, real) && (file_map(real.data, file, &error) || note_failure(quoter, &error));
}

/* The nearest file at `relative` from a folder above the file `start`. */
static bool try_above(const struct quoter *quoter, const char *start, struct slice relative, struct mapped_file *file) {
    struct buffer path = {0};
    struct unstack_error error;
    bool is_open = false, has_start = file_real_path(start, &path, &error) || note_failure(quoter, &error);
    for (size_t folder = has_start ? path.size : 0;
         !is_open && (folder = slice_find_last((struct slice){path.data, folder}, "/")) != NOT_FOUND;) {
        path.size = folder + 1;
        buffer_add(&path, relative);
        is_open = try_file(quoter, buffer_text(&path), file);
    }
    quoter->report->arena.failed |= path.failed;
    buffer_free(&path);
    return is_open;
}

/* The module's symbol file, or the archive that holds it. */
static const char *symbols_on_disk(const struct quoter *quoter, const struct module *module) {
    return arena_copy(&quoter->report->arena, module ? slice_before(module->symbols_path, "!") : NO_SLICE).data;
}

/* A build on another machine had the project elsewhere, so each tail of the path is tried under each folder. */
static bool open_source(const struct quoter *quoter, struct slice recorded, struct mapped_file *file) {
    struct buffer path = {0};
    bool is_open = !path_is_remote(recorded) && try_file(quoter, recorded.data, file);
    for (size_t start = 0; !is_open && start < recorded.size; start++) {
        if (start && !path_is_separator(recorded.data[start - 1]))
            continue;
        for (size_t i = 0; !is_open && i < quoter->symbols->folders.count; i++) {
            path.size = 0;
            buffer_printf(&path, "%s/", quoter->symbols->folders.items[i].data);
            buffer_add_replacing(&path, slice_from(recorded, start), '\\', '/');
            is_open = try_file(quoter, buffer_text(&path), file);
        }
    }
    quoter->report->arena.failed |= path.failed;
    buffer_free(&path);
    return is_open;
}

/* A managed frame's path is relative to a module or a project, which is some folder above the symbols. */
static bool open_relative(const struct quoter *quoter, const struct module *module, struct slice path,
                          struct mapped_file *file) {
    struct arena *arena = &quoter->report->arena;
    bool is_open = try_above(quoter, symbols_on_disk(quoter, module), path, file);
    for (size_t i = 0; !is_open && i < quoter->symbols->folders.count; i++) {
        const char *folder = quoter->symbols->folders.items[i].data;
        is_open = try_file(quoter, arena_printf(arena, "%s/%.*s", folder, SLICE_ARG(path)).data, file) ||
                  try_file(quoter, arena_printf(arena, "%s/app/%.*s", folder, SLICE_ARG(path)).data, file);
    }
    return is_open;
}

/* A Java frame names a file without its folder, which follows from the package. */
static bool open_java_source(const struct quoter *quoter, const struct first_app_frame *first,
                             struct mapped_file *file) {
    static const char *const languages[] = {"java", "kotlin"};
    struct arena *arena = &quoter->report->arena;
    struct slice package = arena_copy(arena, slice_before_last(slice_before_last(first->source->function, "."), "."));
    for (size_t i = 0; i < package.size; i++)
        if (package.data[i] == '.')
            ((char *)package.data)[i] = '/';
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        struct slice path = arena_printf(arena, "src/main/%s/%s/%.*s", languages[i], package.data,
                                         SLICE_ARG(path_name(first->source->file)));
        if (open_relative(quoter, first->frame->module, path, file))
            return true;
    }
    return false;
}

/* A managed frame's path may come from the log itself, which may name nothing but a source file in the project. */
static bool open_source_of(const struct quoter *quoter, const struct first_app_frame *first, struct mapped_file *file) {
    static const char *const sources[] = {".java", ".kt", ".ets", ".ts", ".tsx", ".js", ".jsx", NULL};
    const struct frame *frame = first->frame;
    struct slice path = first->source->file;
    if (frame->kind == FRAME_NATIVE || (frame->kind == FRAME_JS && !frame->is_as_printed))
        return open_source(quoter, path, file);
    if (!slice_any(path, slice_ends, sources) || slice_contains(path, "..") || slice_contains(path, ":"))
        return false;
    return frame->kind == FRAME_JAVA || frame->kind == FRAME_DEX ? open_java_source(quoter, first, file)
                                                                 : open_relative(quoter, frame->module, path, file);
}

/* Compilers vectorize the count over a stretch, which is several times as fast as finding each line's end. */
static struct slice without_lines(struct slice text, uint32_t count) {
    enum { STRETCH = 128 };
    while (count > STRETCH && text.size >= STRETCH) {
        uint8_t ends = 0;
        for (size_t i = 0; i < STRETCH; i++)
            ends = (uint8_t)(ends + (text.data[i] == '\n'));
        count -= ends;
        text = slice_from(text, STRETCH);
    }
    for (; count && text.size; count--)
        scan_line(&text);
    return text;
}

void quote_source(struct report *report, struct unstack_symbols *symbols) {
    const struct quoter *quoter = &(struct quoter){report, symbols};
    struct first_app_frame *first = &report->first_app_frame;
    struct arena *arena = &report->arena;
    uint32_t wanted = first->source->line;
    struct mapped_file file;
    if (!open_source_of(quoter, first, &file))
        return;
    first->first_line = wanted > LINES_AROUND ? wanted - LINES_AROUND : 1;
    struct slice rest = without_lines(text_without_bom(file.bytes), first->first_line - 1);
    for (uint64_t number = first->first_line; rest.size && number <= (uint64_t)wanted + LINES_AROUND; number++) {
        struct slice line = utf8_first(slice_before(scan_line(&rest), "\r"), MAX_QUOTE_LENGTH);
        ARENA_PUSH(arena, &first->lines, arena_copy(arena, line));
    }
    if (first->lines.count <= wanted - first->first_line)
        first->lines.count = 0;
    first->is_of_stored_build = first->frame->module && is_in_store(symbols, first->frame->module->symbols_path);
    struct file_stamp built;
    struct unstack_error gone;
    first->is_newer_than_build = file_stamp(symbols_on_disk(quoter, first->frame->module), &built, &gone) &&
                                 file.stamp.modified_ns > built.modified_ns;
    file_unmap(&file);
}
