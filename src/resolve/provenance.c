/* A mapping or a map without an ID fits any log. What lies around it, or the report, may speak against it. */
#include "base/os_paths.h"
#include "resolve/outcome.h"
#include "symbols/project_version.h"
#include "symbols/symbols.h"

bool is_in_store(const struct resolver *resolver, struct slice path) {
    struct unstack_symbols *symbols = resolver->symbols;
    struct slice below;
    bool is_stored = false;
    lock_acquire(&symbols->lock);
    for (size_t i = 0; symbols->catalog && i < symbols->catalog->stores.count; i++) {
        struct slice store = symbols->catalog->stores.items[i];
        is_stored |= path_is_within(path, slice_first(store, store.size - slice_ends(store, "/")), &below);
    }
    lock_release(&symbols->lock);
    return is_stored;
}

/* A variant or a process may add to the name, as in com.example.shop.debug. */
static bool is_or_extends(struct slice name, struct slice base) {
    return slice_has_prefix(name, base) && (name.size == base.size || name.data[base.size] == '.');
}

static bool is_same_app(struct slice a, struct slice b) {
    return is_or_extends(a, b) || is_or_extends(b, a);
}

struct slice other_package_of(const struct resolver *resolver, struct slice path) {
    struct slice logged = resolver->report->package;
    if (!slice_contains(logged, ".") || slice_contains(logged, "/") || path.size == 0 || is_in_store(resolver, path))
        return NO_SLICE;
    struct slice on_disk = arena_copy(&resolver->report->arena, slice_before(path, "!"));
    struct slice own = project_package_of(resolver->symbols, on_disk, &resolver->report->arena);
    if (own.size == 0 || is_same_app(logged, own))
        return NO_SLICE;
    if (resolver->report->platform == PLATFORM_ANDROID || slice_ends(on_disk, ".hap") || slice_ends(on_disk, ".hsp"))
        return own;
    struct slice built = project_app_as_built(resolver->symbols, on_disk, resolver->report).package;
    return built.size == 0 ? own : is_same_app(logged, built) ? NO_SLICE : built;
}

static const struct module *refused_library(const struct report *report) {
    for (size_t i = 0; i < report->modules.count; i++) {
        const struct module *module = report->modules.items[i];
        if (module->kind == FRAME_NATIVE && module->in_app && module->frames.items[0]->status == STATUS_MISMATCH)
            return module;
    }
    return NULL;
}

static void doubt_module(const struct resolver *resolver, struct module *module, const struct module *refused) {
    enum { LONGEST_PACKAGE = 256 };
    struct report *report = resolver->report;
    struct slice other = other_package_of(resolver, module->symbols_path), doubt;
    /* Android's logs name the process, which android:process may call anything. */
    bool is_proof = report->platform == PLATFORM_HARMONYOS || module->kind == FRAME_ARKTS;
    if (other.size && !is_proof)
        module_add_note(report, module,
                        arena_printf(&report->arena, "the log names %.*s, and this file is of the app %.*s",
                                     SLICE_ARG(slice_first(report->package, LONGEST_PACKAGE)),
                                     SLICE_ARG(slice_first(other, LONGEST_PACKAGE))));
    if (other.size && is_proof)
        doubt = arena_printf(&report->arena, "the log is of %.*s, and this file is of another app, %.*s",
                             SLICE_ARG(slice_first(report->package, LONGEST_PACKAGE)),
                             SLICE_ARG(slice_first(other, LONGEST_PACKAGE)));
    else if (refused && !is_in_store(resolver, module->symbols_path))
        doubt = arena_printf(&report->arena, "the %.*s at hand is another build's, so this file may be too",
                             SLICE_ARG(module_label(refused)));
    else
        return;
    for (size_t i = 0; i < module->frames.count; i++)
        if (module->frames.items[i]->module == module && !module->frames.items[i]->is_as_printed)
            frame_add_doubt(report, module->frames.items[i], doubt);
    module->advice = slice_of("pass the symbols of the very build that crashed with -s");
}

void doubt_unverified_files(const struct resolver *resolver) {
    const struct report *report = resolver->report;
    const struct module *refused = refused_library(report);
    for (size_t i = 0; i < report->modules.count; i++)
        if (report->modules.items[i]->kind != FRAME_NATIVE && report->modules.items[i]->matched_by == MATCHED_BY_NAME)
            doubt_module(resolver, report->modules.items[i], refused);
}
