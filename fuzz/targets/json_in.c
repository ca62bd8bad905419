/* The JSON reader: the check and the functions that step over text must agree, and those must bear unchecked text. */
#include "base/utf8.h"
#include "formats/json/reader.h"
#include "formats/json/writer.h"
#include "fuzz.h"

enum { MAX_DEPTH = 16 };

static bool is_utf8(struct slice text) {
    while (text.size && utf8_size(text))
        text = slice_from(text, utf8_size(text));
    return text.size == 0;
}

static void read_string(struct slice string) {
    struct arena arena = {0};
    struct buffer added = {0}, written = {0};
    struct slice text = json_text(&arena, string);
    json_add_text(&added, string);
    REQUIRE(text.size <= string.size && text.data[text.size] == '\0');
    REQUIRE(slice_equal(text, buffer_slice(&added)) && slice_equal(text, json_text_view(&arena, string)));
    REQUIRE(json_text_is(string, text.data) == (json_is_string(string) && strlen(text.data) == text.size));
    if (is_utf8(string) && slice_ends(string, "\"")) {
        json_string(&written, NULL, text);
        REQUIRE(slice_equal(text, json_text(&arena, fuzz_json(buffer_slice(&written)))));
    }
    buffer_free(&added);
    buffer_free(&written);
    arena_free(&arena);
}

static void read_value(struct slice value, bool is_checked, unsigned depth) {
    struct slice rest = value, key, inner;
    uint64_t count;
    if (is_checked)
        fuzz_json(value);
    read_string(value);
    REQUIRE(json_count(value, &count) || count == 0);
    fuzz_touch(json_member(value, "id"));
    if (depth == MAX_DEPTH)
        return;
    while (json_is_array(value) ? json_next_item(&rest, &inner) : json_next_member(&rest, &key, &inner))
        read_value(inner, is_checked, depth + 1);
    REQUIRE(!is_checked || rest.size == value.size || slice_trim(rest).size == 1);
}

void fuzz_one(struct slice input) {
    struct unstack_error error;
    struct slice value, rest = input, token;
    while (json_next_token(&rest, &token))
        fuzz_touch(token);
    read_value(input, false, 0);
    if (!json_parse(input, &value, &error))
        return;
    rest = value;
    REQUIRE(json_next_value(&rest, &token) && rest.size == 0);
    read_value(value, true, 0);
}
