#include "diagnose/plain_name.h"

#include "base/scan.h"
#include "formats/demangle.h"

static bool is_in_word(char byte) {
    return is_alphanumeric(byte) || byte == '_' || byte == '$' || (uint8_t)byte >= 0x80;
}

static bool is_operator_sign(char byte) {
    return byte && strchr("<>=!+-*/%&|^~,", byte);
}

/* Past the bracket that `rest` starts with, and all within it. Within parentheses, < and > may be operators. */
static void skip_brackets(struct slice *rest) {
    static const bool is_bracket[UINT8_MAX + 1] = {
        ['('] = true, [')'] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true, ['<'] = true, ['>'] = true};
    size_t others = 0, angles = 0, size = 0;
    do {
        char byte = rest->data[size++];
        if (!is_bracket[(uint8_t)byte])
            continue;
        if (byte == '(' || byte == '[' || byte == '{')
            others++;
        else if ((byte == ')' || byte == ']' || byte == '}') && others)
            others--;
        else if (byte == '<' && !others)
            angles++;
        else if (byte == '>' && !others && angles)
            angles--;
    } while (size < rest->size && others + angles);
    *rest = slice_from(*rest, size);
}

/* A conversion's type is left out as parameters are, since size_t is another type on each ABI. */
static void add_worded_operator(struct buffer *out, struct slice *rest) {
    static const char *const words[] = {"new", "delete", "co_await", NULL};
    struct slice word = scan_while(rest, is_in_word);
    bool is_conversion = !slice_any(word, slice_is, words);
    buffer_add_byte(out, ' ');
    buffer_add(out, is_conversion ? slice_of("cast") : word);
    while (is_conversion && rest->size && !slice_starts(*rest, "()")) {
        if (rest->data[0] == '<' || rest->data[0] == '(')
            skip_brackets(rest);
        else
            *rest = slice_from(*rest, 1);
    }
}

static void add_operator(struct buffer *out, struct slice *rest) {
    struct slice start = *rest;
    if (scan_text(rest, " ")) {
        add_worded_operator(out, rest);
        return;
    }
    if (!scan_text(rest, "()") && !scan_text(rest, "[]"))
        scan_while(rest, is_operator_sign);
    buffer_add(out, slice_first(start, start.size - rest->size));
}

static bool is_rust_hash(struct slice word) {
    return word.size == 17 && word.data[0] == 'h' && slice_all(slice_from(word, 1), is_hex_digit);
}

static void add_word(struct buffer *out, struct slice *rest) {
    struct slice word = scan_while(rest, is_in_word);
    if (is_rust_hash(word) && slice_ends(buffer_slice(out), "::"))
        out->size -= 2;
    else
        buffer_add(out, slice_starts(word, "$_") ? slice_of("lambda") : word);
    if (slice_is(word, "operator"))
        add_operator(out, rest);
}

/* What comes before any other blank is a return type, or "virtual thunk to". */
static bool skip_qualifier(struct slice *rest) {
    static const char *const qualifiers[] = {"const", "volatile", NULL};
    struct slice after = slice_from(*rest, 1);
    char next = scan_peek(after);
    bool is_qualifier = !slice_starts(after, "(anonymous");
    is_qualifier &= slice_any(scan_while(&after, is_in_word), slice_is, qualifiers) || (next && strchr("(<[", next)) ||
                    (next == '&' && scan_while(&after, is_operator_sign).size);
    *rest = is_qualifier ? after : slice_from(*rest, 1);
    return is_qualifier;
}

static void add_demangled_name(struct buffer *out, struct slice name) {
    static const char *const clones[] = {".cold",    ".part.", ".isra.",        ".constprop.", ".llvm.", ".lto_priv.",
                                         ".__uniq.", ".cfi",   ".specialized.", ".localalias", NULL};
    const size_t start = out->size;
    /* Rust's "<Cart as Drop>::drop". */
    if (scan_text(&name, "<")) {
        buffer_add(out, slice_before(slice_before(slice_before(name, " as "), "<"), ">"));
        name = slice_from(name, slice_find(name, ">::") + 1);
    }
    while (name.size && !(name.data[0] == '.' && slice_any(name, slice_starts, clones))) {
        char byte = name.data[0];
        if (is_in_word(byte)) {
            add_word(out, &name);
        } else if (scan_text(&name, "'lambda")) {
            buffer_add_text(out, "lambda");
            name = slice_after(name, "'");
        } else if (byte == ' ') {
            out->size = skip_qualifier(&name) ? out->size : start;
        } else if (byte && strchr("(<[{", byte)) {
            buffer_add_text(out, byte == '{' ? "lambda" : "");
            if (!scan_text(&name, "(anonymous namespace)::"))
                skip_brackets(&name);
        } else {
            buffer_add_byte(out, byte);
            name = slice_from(name, 1);
        }
    }
}

/* LLVM's demangler fails on the template arguments of clang's generic lambdas, so it is asked without them. */
void add_plain_native_name(struct buffer *out, struct slice name) {
    struct buffer shortened = {0}, demangled = {0};
    if (is_mangled(name) && slice_contains(name, "clI")) {
        buffer_add(&shortened, slice_before_last(name, "clI"));
        buffer_add_text(&shortened, "clEv");
        demangle(buffer_slice(&shortened), &demangled);
    }
    bool is_read = demangled.size && !is_mangled(buffer_slice(&demangled));
    add_demangled_name(out, is_read ? buffer_slice(&demangled) : name);
    out->failed |= shortened.failed || demangled.failed;
    buffer_free(&shortened);
    buffer_free(&demangled);
}

/* Kotlin adds the module and the build variant to an internal method: pay$app_freeRelease. */
static struct slice without_variant(struct slice method) {
    static const char *const variants[] = {"_release", "_debug", "Release", "Debug", NULL};
    struct slice suffix = slice_after_last(method, "$");
    bool has_variant = slice_contains(suffix, "_") && slice_any(suffix, slice_ends, variants);
    return has_variant ? slice_before_last(method, "$") : method;
}

/* The number of a lambda, or the hash that ProGuard adds to a method whose parameters it has changed: pay$3f2a. */
static bool is_serial(struct slice part) {
    enum { MAX_HASH_LENGTH = 8 };
    struct slice rest = part;
    scan_while(&rest, is_letter);
    return rest.size && part.size <= MAX_HASH_LENGTH && slice_all(part, is_hex_digit);
}

/* Kotlin wrote $lambda-1 before it wrote $lambda$1. */
static void add_method(struct buffer *out, struct slice method) {
    buffer_add(out, slice_before(method, "$"));
    for (struct slice rest = method; slice_contains(rest, "$");) {
        rest = slice_after(rest, "$");
        struct slice part = slice_before(rest, "$");
        if (is_serial(part) && !slice_starts(method, "access$"))
            continue;
        buffer_add_byte(out, '$');
        buffer_add(out, slice_starts(part, "lambda-") ? slice_of("lambda") : part);
    }
}

void add_plain_class_name(struct buffer *out, struct slice name) {
    while (name.size) {
        char byte = name.data[0];
        buffer_add_byte(out, byte);
        name = slice_from(name, 1);
        if (byte == '$')
            scan_while(&name, is_digit);
    }
}

void add_plain_java_name(struct buffer *out, struct slice name) {
    struct slice method = slice_after_last(name, ".");
    add_plain_class_name(out, slice_first(name, name.size - method.size));
    add_method(out, without_variant(method));
}
