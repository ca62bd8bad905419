#include "symbols/search/provenance.h"

#include "symbols/search/built_apps.h"
#include "symbols/search/stored_files.h"
#include "symbols/store/versions.h"

#include <inttypes.h>

enum { MAX_NAME_LENGTH = 256 }; /* an objection is repeated for each frame */

static struct slice spell_version(struct arena *arena, struct slice name, uint64_t code) {
    name = slice_first(name, MAX_NAME_LENGTH);
    if (!code)
        return name;
    return name.size ? arena_printf(arena, "%.*s (%" PRIu64 ")", SLICE_ARG(name), code)
                     : arena_printf(arena, "%" PRIu64, code);
}

struct slice logged_version(struct symbol_request *request) {
    return spell_version(request->arena, request->app.version, request->app.version_code);
}

/* A variant or a process may add to the name, as in com.example.shop.debug. */
static bool is_or_extends(struct slice name, struct slice base) {
    return slice_has_prefix(name, base) && (name.size == base.size || name.data[base.size] == '.');
}

static bool may_be_logged_app(const struct app_identity *app, const struct symbol_request *request) {
    struct slice logged = request->app.package;
    return !app->package.size || !slice_contains(logged, ".") || slice_contains(logged, "/") ||
           is_or_extends(logged, app->package) || is_or_extends(app->package, logged);
}

/* Such as last month's APK beside today's AAB, in one build folder. */
static bool is_stale(const struct built_apps *built, const struct app_identity *app) {
    for (size_t i = 0; i < built->apps.count && built->tie == TIE_BUILD; i++)
        if (app_is_superseded(app, &built->apps.items[i]))
            return true;
    return false;
}

static struct provenance object_to(const struct app_identity *app, enum app_tie tie, struct symbol_request *request,
                                   struct provenance_query query) {
    struct arena *arena = request->arena;
    bool is_proof = tie == TIE_PACKED || (tie == TIE_BUILD && !query.was_named);
    if (may_be_logged_app(app, request))
        return (struct provenance){.objection =
                                       arena_printf(arena, "the log is of version %.*s, and %.*s %s %.*s",
                                                    SLICE_ARG(logged_version(request)), SLICE_ARG(query.path),
                                                    tie == TIE_NEARBY     ? "lies beside an app of version"
                                                    : tie == TIE_SETTINGS ? "lies in a project that is now at"
                                                                          : "was built for",
                                                    SLICE_ARG(spell_version(arena, app->version, app->version_code))),
                                   .is_other_version = true,
                                   .is_refuted = is_proof};
    if (tie == TIE_NEARBY)
        return (struct provenance){0};
    /* Android's logs name the process, which android:process may call anything. */
    bool names_app = request->is_harmonyos || query.is_arkts;
    return (struct provenance){.objection = arena_printf(arena, "the log is of %.*s, and %.*s is of another app, %.*s",
                                                         SLICE_ARG(slice_first(request->app.package, MAX_NAME_LENGTH)),
                                                         SLICE_ARG(query.path),
                                                         SLICE_ARG(slice_first(app->package, MAX_NAME_LENGTH))),
                               .is_refuted = (is_proof || (tie == TIE_SETTINGS && !query.was_named)) &&
                                             (names_app || version_fit_of(app, &request->app) == VERSION_OTHER)};
}

static struct provenance weigh(const struct built_apps *built, struct symbol_request *request,
                               struct provenance_query query) {
    size_t against = NOT_FOUND;
    bool may_fit = false;
    for (size_t i = 0; i < built->apps.count; i++) {
        const struct app_identity *app = &built->apps.items[i];
        enum version_fit fit = version_fit_of(app, &request->app);
        if (is_stale(built, app))
            continue;
        if (fit == VERSION_SAME && built->tie >= TIE_BUILD && app->package.size &&
            slice_equal(app->package, request->app.package))
            return (struct provenance){.is_confirmed = true};
        may_fit |= fit != VERSION_OTHER && may_be_logged_app(app, request);
        against = against == NOT_FOUND || may_be_logged_app(app, request) ? i : against;
    }
    return against != NOT_FOUND && !may_fit ? object_to(&built->apps.items[against], built->tie, request, query)
                                            : (struct provenance){0};
}

struct provenance provenance_of(struct unstack_symbols *symbols, struct symbol_request *request,
                                struct provenance_query query) {
    bool has_version = request->app.version.size || request->app.version_code;
    if (!symbols->catalog || !(has_version || request->app.package.size || request->chosen_release.size))
        return (struct provenance){0};
    if (stores_hold(symbols->catalog, query.path))
        return (struct provenance){.is_confirmed = stores_confirm(symbols->catalog, request, query.path)};
    const struct built_apps *built = built_apps_of(symbols, query.path, has_version ? query.map_id : NO_SLICE);
    request->arena->failed |= !built;
    return built ? weigh(built, request, query) : (struct provenance){0};
}
