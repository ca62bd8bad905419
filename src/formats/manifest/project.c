/* What a project's own files say of its app: HarmonyOS's AppScope/app.json5, and Gradle's output-metadata.json. */
#include "base/scan.h"
#include "formats/json/reader.h"
#include "formats/manifest/manifest.h"
#include "platform/os.h"

const char *const project_signs[] = {
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
    "build-profile.json5",
    "hvigorfile.ts",
    APP_MANIFEST,
    "CMakeLists.txt",
    "jni/Android.mk",
    "Android.mk",
    "pubspec.yaml",
    "Cargo.toml",
    "ProjectSettings/ProjectVersion.txt",
    "android/settings.gradle",
    "android/settings.gradle.kts",
    NULL,
};

static bool is_word_byte(char byte) {
    return is_alphanumeric(byte) || byte == '_';
}

/* Up to the closing quote, with its escapes as they are. */
static struct slice quoted_text(struct slice text, char quote) {
    size_t size = 0;
    while (size < text.size && text.data[size] != quote)
        size += text.data[size] == '\\' ? 2 : 1;
    return slice_first(text, size);
}

static bool is_within_line(char byte) {
    return byte != '\n' && byte != '\r';
}

static void skip_comments(struct slice *text) {
    for (*text = slice_trim(*text); slice_starts(*text, "//") || slice_starts(*text, "/*"); *text = slice_trim(*text)) {
        if (slice_starts(*text, "//"))
            scan_while(text, is_within_line);
        else
            *text = slice_after(slice_from(*text, 2), "*/");
    }
}

/* The next string, word or sign, past blanks and comments. JSON5 is no JSON, and three members are enough. */
static struct slice next_token(struct slice *text) {
    skip_comments(text);
    if (is_word_byte(scan_peek(*text)))
        return scan_while(text, is_word_byte);
    struct slice token = slice_first(*text, 1);
    *text = slice_from(*text, 1);
    if (slice_is(token, "\"") || slice_is(token, "'")) {
        token = quoted_text(*text, scan_peek(token));
        *text = slice_from(*text, token.size + 1);
    }
    return token;
}

static struct slice json5_member(struct slice text, const char *name) {
    while (text.size)
        if (slice_is(next_token(&text), name) && slice_is(next_token(&text), ":"))
            return next_token(&text);
    return NO_SLICE;
}

struct app_identity manifest_of_json5(struct slice json5, struct arena *arena) {
    struct app_identity app = {.package = arena_copy(arena, json5_member(json5, "bundleName")),
                               .version = arena_copy(arena, json5_member(json5, "versionName"))};
    struct slice code = json5_member(json5, "versionCode");
    scan_decimal(&code, &app.version_code);
    return app;
}

struct slice manifest_project_folder(struct slice path, struct arena *arena) {
    struct buffer place = {0};
    struct file_stamp stamp;
    struct unstack_error error = {0};
    size_t end;
    for (; (end = slice_find_last(path, "/")) != NOT_FOUND; path.size = end) {
        place.size = 0;
        buffer_printf(&place, "%.*s/" APP_MANIFEST, SLICE_ARG(slice_first(path, end)));
        if (place.failed || file_stamp(buffer_text(&place), &stamp, &error) || error.code == UNSTACK_NO_MEMORY)
            break;
    }
    arena->failed |= place.failed || error.code == UNSTACK_NO_MEMORY;
    buffer_free(&place);
    return end == NOT_FOUND ? NO_SLICE : slice_first(path, end + 1);
}

struct app_identity manifest_of_project(const char *path, struct arena *arena) {
    struct buffer place = {0};
    struct mapped_file file = {0};
    struct unstack_error error = {0};
    place.size = file_real_path(path, &place, &error) ? manifest_project_folder(buffer_slice(&place), arena).size : 0;
    if (place.size) {
        buffer_add_text(&place, APP_MANIFEST);
        file_map(buffer_text(&place), &file, &error);
    }
    arena->failed |= place.failed || error.code == UNSTACK_NO_MEMORY;
    struct app_identity app = manifest_of_json5(file.bytes, arena);
    file_unmap(&file);
    buffer_free(&place);
    return app;
}

void manifest_of_gradle_metadata(const char *path, struct arena *arena, app_identity_list *apps) {
    struct mapped_file file = {0};
    struct unstack_error error = {0};
    struct slice json = NO_SLICE;
    if (file_map(path, &file, &error))
        json_parse(file.bytes, &json, &error);
    struct app_identity app = {.package = json_text_of(arena, json, "applicationId")};
    size_t known = apps->count;
    for (struct slice rest = json_member(json, "elements"), element; json_next_item(&rest, &element);) {
        app.version = json_text_of(arena, element, "versionName");
        app.version_code = json_count_of(element, "versionCode");
        ARENA_PUSH(arena, apps, app);
    }
    if (apps->count == known && app.package.size)
        ARENA_PUSH(arena, apps, app);
    arena->failed |= error.code == UNSTACK_NO_MEMORY;
    file_unmap(&file);
}

/* Gradle describes build/outputs/mapping/VARIANT's app in build/outputs/apk/VARIANT. */
struct slice manifest_package_of_mapping(struct slice path, struct arena *arena) {
    struct slice folder = path_folder(path);
    app_identity_list apps = {0};
    if (slice_is(path_name(path_folder(folder)), "mapping"))
        manifest_of_gradle_metadata(
            arena_printf(arena, "%.*s/../../apk/%.*s/" GRADLE_METADATA, SLICE_ARG(folder), SLICE_ARG(path_name(folder)))
                .data,
            arena, &apps);
    return apps.count ? apps.items[0].package : NO_SLICE;
}
