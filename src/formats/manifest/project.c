/* A HarmonyOS project's AppScope/app.json5. */
#include "base/os.h"
#include "base/scan.h"
#include "formats/manifest/manifest.h"

static bool is_word_byte(char byte) {
    return is_letter(byte) || is_digit(byte) || byte == '_';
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

/* The next string, word or sign, past blanks and comments. cJSON does not read JSON5, and three members are enough. */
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

/* The nearest one above the file. */
struct app_identity manifest_of_project(const char *path, struct arena *arena) {
    struct buffer place = {0};
    struct mapped_file file = {0};
    struct unstack_error error;
    bool is_found = false, may_climb = file_real_path(path, &place, &error);
    for (size_t end = place.size;
         may_climb && (end = slice_find_last((struct slice){place.data, end}, "/")) != NOT_FOUND;) {
        place.size = end;
        buffer_add_text(&place, "/AppScope/app.json5");
        is_found = file_map(buffer_text(&place), &file, &error);
        may_climb = !is_found && error.code != UNSTACK_NO_MEMORY;
    }
    arena->failed |= place.failed || (!is_found && !may_climb && error.code == UNSTACK_NO_MEMORY);
    struct app_identity app = manifest_of_json5(file.bytes, arena);
    file_unmap(&file);
    buffer_free(&place);
    return app;
}
