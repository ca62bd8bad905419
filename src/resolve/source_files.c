/* The source files that debug data names: how to show their paths, and which of their lines to quote. */
#include "base/scan.h"
#include "base/text.h"
#include "resolve/resolve.h"
#include "symbols/symbols.h"

enum { LINES_AROUND = 2, LONGEST_QUOTE = 200 };

/* Removes each "./" and "folder/../", in place. */
static struct slice without_detours(char *path, size_t size) {
    size_t kept = 0;
    for (struct slice rest = {path, size}; rest.size;) {
        struct slice part = slice_first(rest, slice_find_byte(rest, '/'));
        part = slice_first(rest, part.size + 1);
        rest = slice_from(rest, part.size);
        struct slice parent = path_name((struct slice){path, kept ? kept - 1 : 0});
        if (slice_is(part, "../") && parent.size && !slice_is(parent, "..")) {
            kept -= parent.size + 1;
        } else if (!slice_is(part, "./")) {
            memmove(path + kept, part.data, part.size);
            kept += part.size;
        }
    }
    path[kept] = '\0';
    return (struct slice){path, kept};
}

struct slice shorten_source_path(const struct resolver *resolver, struct slice path) {
    if (slice_contains(path, "./")) {
        path = arena_copy(&resolver->report->arena, path);
        path = path.size ? without_detours((char *)path.data, path.size) : path;
    }
    for (size_t i = 0; i < resolver->symbols->folders.count; i++) {
        struct slice folder = resolver->symbols->folders.items[i];
        if (slice_has_prefix(path, folder) && scan_peek(slice_from(path, folder.size)) == '/')
            return slice_from(path, folder.size + 1);
    }
    return path;
}

/* Headers and runtimes that are compiled into the app without being its own code. */
static bool is_toolchain_code(const struct source_frame *source) {
    static const char *const folders[] = {
        "/include/c++/", "/usr/include/", "/sysroot/",      "/compiler-rt/", "/libcxx/",
        "/libcxxabi/",   "/libunwind/",   "/libsanitizer/", "/rustc/",       NULL};
    static const char *const runtimes[] = {
        "__asan",         "__hwasan",        "__tsan",    "__ubsan",      "__sanitizer",
        "__interceptor_", "___interceptor_", "__cxa_",    "operator new", "operator delete",
        "kotlin.",        "kotlinx.",        "androidx.", "java.",        NULL};
    return slice_any(source->file, slice_contains, folders) || slice_any(source->function, slice_starts, runtimes);
}

static bool take_as_culprit(struct culprit *culprit, const struct frame *frame) {
    size_t at = 0;
    while (at < frame->source.count && is_toolchain_code(&frame->source.frames[at]))
        at++;
    if (!frame->in_app || (at && at == frame->source.count))
        return false;
    culprit->frame = frame;
    culprit->source = at < frame->source.count ? &frame->source.frames[at] : NULL;
    return true;
}

/* A build on another machine had the project elsewhere, so each tail of the path is tried under each folder. */
static bool open_source(const struct resolver *resolver, struct slice recorded, struct mapped_file *file) {
    struct unstack_error not_there;
    struct buffer path = {0};
    bool is_open = file_map(recorded.data, file, &not_there);
    for (size_t start = 0; !is_open && start < recorded.size; start++) {
        if (start && recorded.data[start - 1] != '/' && recorded.data[start - 1] != '\\')
            continue;
        for (size_t i = 0; !is_open && i < resolver->symbols->folders.count; i++) {
            path.size = 0;
            buffer_printf(&path, "%s/", resolver->symbols->folders.items[i].data);
            for (size_t at = start; at < recorded.size; at++)
                buffer_add_byte(&path, (char)(recorded.data[at] == '\\' ? '/' : recorded.data[at]));
            is_open = file_map(buffer_text(&path), file, &not_there);
        }
    }
    buffer_free(&path);
    return is_open;
}

/* A Java frame names a file without its folder, which follows from the package and the Gradle module. */
static bool open_java_source(const struct resolver *resolver, const struct culprit *culprit, struct mapped_file *file) {
    static const char *const languages[] = {"java", "kotlin"};
    struct arena *arena = &resolver->report->arena;
    struct slice package = arena_copy(arena, slice_before_last(slice_before_last(culprit->source->function, "."), "."));
    struct slice symbols = culprit->frame->module ? culprit->frame->module->symbols_path : NO_SLICE;
    struct slice module = slice_contains(symbols, "/build/") ? slice_before_last(symbols, "/build/") : slice_of("app");
    for (size_t i = 0; i < package.size; i++)
        if (package.data[i] == '.')
            ((char *)package.data)[i] = '/';
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (open_source(resolver,
                        arena_printf(arena, "%.*s/src/main/%s/%s/%.*s", SLICE_ARG(module), languages[i], package.data,
                                     SLICE_ARG(path_name(culprit->source->file))),
                        file))
            return true;
    return false;
}

/* Unless symbols gave it, the path comes from the log, which must not choose what is read. */
static bool open_culprit(const struct resolver *resolver, const struct culprit *culprit, struct mapped_file *file) {
    struct slice path = culprit->source->file;
    if (culprit->frame->kind == FRAME_JAVA || culprit->frame->kind == FRAME_DEX)
        return (slice_ends(path, ".java") || slice_ends(path, ".kt")) && open_java_source(resolver, culprit, file);
    bool is_safe = !slice_starts(path, "/") && !slice_contains(path, "..") &&
                   (slice_ends(path, ".ets") || slice_ends(path, ".ts"));
    bool is_from_log = culprit->frame->kind != FRAME_NATIVE && slice_equal(path, culprit->frame->place.file);
    return (is_safe || !is_from_log) && open_source(resolver, path, file);
}

static void quote_source(const struct resolver *resolver, struct culprit *culprit) {
    struct arena *arena = &resolver->report->arena;
    const struct module *module = culprit->frame->module;
    uint32_t wanted = culprit->source->line;
    struct mapped_file file;
    if (!open_culprit(resolver, culprit, &file))
        return;
    culprit->first_line = wanted > LINES_AROUND ? wanted - LINES_AROUND : 1;
    struct slice rest = text_without_bom(file.bytes);
    for (uint64_t number = 1; rest.size && number <= (uint64_t)wanted + LINES_AROUND; number++) {
        struct slice line = slice_first(slice_before(scan_line(&rest), "\r"), LONGEST_QUOTE);
        if (number >= culprit->first_line)
            ARENA_PUSH(arena, &culprit->lines, arena_copy(arena, line));
    }
    if (culprit->lines.count <= wanted - culprit->first_line)
        culprit->lines.count = 0;
    struct file_stamp built;
    struct unstack_error gone;
    struct slice on_disk = arena_copy(arena, module ? slice_before(module->symbols_path, "!") : NO_SLICE);
    culprit->is_newer_than_build =
        file_stamp(on_disk.data, &built, &gone) && file.stamp.modified_ns > built.modified_ns;
    file_unmap(&file);
}

static bool search_stack(struct culprit *culprit, const struct stack *stack) {
    for (size_t i = 0; i < stack->frames.count; i++)
        if (take_as_culprit(culprit, stack->frames.items[i]))
            return true;
    return false;
}

void find_culprit(const struct resolver *resolver) {
    const struct report *report = resolver->report;
    struct culprit *culprit = &resolver->report->culprit;
    search_stack(culprit, report_main_stack(report));
    /* A wrapper's stack shows where the trouble was noticed, and its last cause's where it began. */
    for (size_t i = 0; i < report->stacks.count && report->cause_exception; i++) {
        const struct stack *stack = report->stacks.items[i];
        if (stack->exception && stack->exception->is_cause) {
            culprit->root_cause = stack->exception;
            search_stack(culprit, stack);
        }
    }
    if (resolver->options->source_lines && culprit->source && culprit->source->line && culprit->source->file.size)
        quote_source(resolver, culprit);
}
