/* The standard layouts of a Java stack's lines, behind any prefix. */
#include "base/scan.h"
#include "input/text/prefix.h"
#include "retrace/retrace.h"

/* Pieces */

const struct piece *pieces_find(const struct pieces *pieces, enum piece_kind kind, enum piece_kind or_kind) {
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->items[i].kind == kind || pieces->items[i].kind == or_kind)
            return &pieces->items[i];
    return NULL;
}

void pieces_add(struct pieces *pieces, enum piece_kind kind, struct slice text) {
    const struct slice *last = pieces->count ? &pieces->items[pieces->count - 1].text : NULL;
    bool is_class = kind == PIECE_CLASS || kind == PIECE_SLASHED_CLASS;
    pieces->has_overflowed |= pieces->count == MAX_PIECES;
    if (pieces->has_overflowed || (last && text.data < last->data + last->size) ||
        (is_class && (slice_is(text, "Suppressed") || pieces_find(pieces, PIECE_CLASS, PIECE_SLASHED_CLASS))))
        return;
    /* The JVM puts "loader/module@version/" before a class. */
    pieces->items[pieces->count++] = (struct piece){kind, kind == PIECE_CLASS ? slice_last_part(text, "/") : text};
}

void pieces_add_source(struct pieces *pieces, struct slice file_and_line) {
    bool has_line = slice_all(slice_after_last(file_and_line, ":"), is_digit);
    struct slice file = has_line ? slice_before_last(file_and_line, ":") : file_and_line;
    pieces_add(pieces, PIECE_FILE, file);
    pieces_add(pieces, PIECE_COLON_LINE, slice_from(file_and_line, file.size));
}

/* Frames: "at CLASS.METHOD(SOURCE)" */

static bool is_in_name(char byte) {
    return !is_blank(byte) && !strchr("[];:()<>", byte);
}

/* Web pages turn spaces into U+00A0. */
static struct slice without_trailing_spaces(struct slice text) {
    for (;;) {
        size_t space = slice_ends(text, "\xc2\xa0") ? 2 : slice_ends(text, " ") || slice_ends(text, "\t");
        if (space == 0)
            return text;
        text.size -= space;
    }
}

/* R8 prints the spaces after a frame as they came. */
struct slice layout_plain_line(struct slice line, struct buffer *scratch) {
    struct slice words = without_trailing_spaces(line);
    if (line_unpaste(words, scratch).data == words.data)
        return line;
    buffer_add(scratch, slice_from(line, words.size));
    return scratch->size ? buffer_slice(scratch) : slice_of("");
}

/* Logback and Log4j add "~[shop.jar:1.0]" or "[shop.jar:1.0]". A chat's code fence may close on the last frame. */
static struct slice without_tail(struct slice line) {
    line = without_trailing_spaces(line);
    while (slice_ends(line, "`"))
        line.size--;
    if (!slice_ends(line, "]"))
        return line;
    line = slice_before_last(line, "[");
    return without_trailing_spaces(slice_first(line, line.size - slice_ends(line, "~")));
}

static bool split_call(struct slice text, struct pieces *pieces) {
    struct slice path = scan_while(&text, is_in_name);
    if (slice_ends(path, ".") && (scan_text(&text, "<init>") || scan_text(&text, "<clinit>")))
        path.size = (size_t)(text.data - path.data);
    struct slice class_name = slice_before_last(path, "."), method = slice_after_last(path, ".");
    scan_blanks(&text);
    if (class_name.size == 0 || method.size == 0 || !scan_text(&text, "("))
        return false;
    pieces_add(pieces, PIECE_CLASS, class_name);
    pieces_add(pieces, PIECE_METHOD, method);
    pieces_add_source(pieces, text);
    return true;
}

bool layout_split_frame(struct slice line, struct pieces *pieces) {
    line = without_tail(line);
    if (!slice_ends(line, ")"))
        return false;
    line.size--;
    for (struct slice rest = slice_after(line, "at"); rest.size; rest = slice_after(rest, "at")) {
        const char *at = rest.data - strlen("at");
        bool starts_word = at == line.data || !(is_letter(at[-1]) || is_digit(at[-1]) || at[-1] == '_');
        if (starts_word && scan_blanks(&rest) && split_call(rest, pieces))
            return true;
    }
    return false;
}

/* Exceptions: "CLASS[: message]", at the start or after a colon or a quote */

static bool is_not_mark(char byte) {
    return byte != ':' && byte != '"';
}

static struct slice next_clause(struct slice text) {
    do {
        scan_while(&text, is_not_mark);
        text = slice_from(text, 1);
    } while (text.size && !is_blank(text.data[0]));
    return text;
}

/* The first name that is plainly a class wins, so that no word of the message is taken for one. */
void layout_split_exception(const struct r8_mapping *mapping, struct slice line, struct pieces *pieces) {
    for (line = without_trailing_spaces(line); line.size && pieces->count == 0; line = next_clause(line)) {
        scan_blanks(&line);
        struct slice rest = line, name = scan_while(&rest, is_in_name);
        if (name.size == 0 || is_digit(name.data[0]) || (rest.size && rest.data[0] != ':' && rest.data[0] != ']'))
            continue;
        bool is_logcat_tag = slice_contains(name, "/");
        if (!is_logcat_tag && (slice_contains(name, ".") || r8_class(mapping, name).size))
            pieces_add(pieces, PIECE_CLASS, name);
    }
}
