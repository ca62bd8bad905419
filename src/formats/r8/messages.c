/*
 * Names in the runtime's own sentences. A mapping can have classes called "a", "is" and "to", so a word is looked up
 * only where the whole sentence around it is one that a runtime writes.
 */
#include "base/scan.h"
#include "formats/bounds.h"
#include "formats/r8/types.h"

struct rewriter {
    struct r8_mapping *mapping;
    struct slice rest; /* not yet written */
    struct buffer *out;
    struct arena arena;
    struct buffer scratch;
    struct unstack_error *error;
    bool has_failed;
};

/* Writes the text before `part`, which lies in the rest, and skips `part`. */
static void replace(struct rewriter *rewriter, struct slice part) {
    size_t start = (size_t)(part.data - rewriter->rest.data);
    buffer_add(rewriter->out, slice_first(rewriter->rest, start));
    rewriter->rest = slice_from(rewriter->rest, start + part.size);
}

static bool is_in_type(char byte) {
    return (byte & 0x80) || (byte > ' ' && !strchr("()<>'\",:?", byte));
}

/* As in Java, or as Class.getName() spells an array: "[[La.b;". */
static void restore_type(struct rewriter *rewriter, struct slice type) {
    if (slice_starts(type, "["))
        type = slice_before(slice_after(type, "[L"), ";");
    if (type.size == 0)
        return;
    replace(rewriter, type);
    r8_restore_types(rewriter->mapping, type, rewriter->out);
}

/* Members: "TYPE CLASS.NAME(ARGUMENTS)", where the JVM gives no type and a field has no arguments */

struct reference {
    struct slice type, path, arguments;
    struct r8_member_query query;
};

static bool read_reference(struct slice text, struct reference *reference) {
    struct slice head = slice_before(text, "(");
    bool has_type = slice_contains(head, " ");
    struct slice path = has_type ? slice_after(head, " ") : head;
    *reference = (struct reference){
        .type = has_type ? slice_before(head, " ") : NO_SLICE,
        .path = path,
        .arguments = slice_before(slice_after(text, "("), ")"),
        .query = {slice_before_last(path, "."), slice_after_last(path, "."), .is_field = head.size == text.size}};
    return reference->query.name.size && (reference->query.is_field || slice_ends(text, ")"));
}

/* The JVM leaves the package off these two. */
static void add_argument_descriptors(struct slice arguments, struct buffer *out) {
    for (; arguments.size; arguments = slice_after(arguments, ",")) {
        struct slice type = slice_trim(slice_before(arguments, ",")), element = slice_before(type, "[");
        types_add_descriptors(type, out);
        if (!out->failed && (slice_is(element, "String") || slice_is(element, "Object"))) {
            out->size -= element.size + 1;
            buffer_printf(out, "java/lang/%.*s;", SLICE_ARG(element));
        }
    }
}

static struct slice descriptor_of(const struct reference *reference, struct buffer *out) {
    out->size = 0;
    if (!reference->query.is_field) {
        buffer_add_byte(out, '(');
        add_argument_descriptors(reference->arguments, out);
        buffer_add_byte(out, ')');
    }
    types_add_descriptors(reference->type, out);
    return buffer_slice(out);
}

static const struct r8_frame *only_name(struct r8_chain members) {
    for (size_t i = 1; i < members.count; i++)
        if (!slice_equal(members.frames[i].name, members.frames->name) ||
            !slice_equal(members.frames[i].class_name, members.frames->class_name))
            return NULL;
    return members.count ? members.frames : NULL;
}

static void restore_member(struct rewriter *rewriter, struct slice text) {
    struct reference reference;
    if (!read_reference(text, &reference))
        return;
    struct r8_chain members;
    reference.query.descriptor = descriptor_of(&reference, &rewriter->scratch);
    rewriter->has_failed |=
        !r8_members(rewriter->mapping, &reference.query, &rewriter->arena, &members, rewriter->error);
    const struct r8_frame *original = only_name(members);
    restore_type(rewriter, reference.type);
    if (original) {
        replace(rewriter, reference.path);
        buffer_printf(rewriter->out, "%.*s.%.*s", SLICE_ARG(original->class_name), SLICE_ARG(original->name));
    } else {
        restore_type(rewriter, reference.query.class_name);
    }
    restore_type(rewriter, reference.arguments);
}

/* Sentences. Each is tried at the start of a clause, and says whether it was there. */

static bool restore_quoted(struct rewriter *rewriter, struct slice *text, const char *quote) {
    if (!slice_contains(*text, quote))
        return false;
    restore_member(rewriter, slice_before(*text, quote));
    *text = slice_after(*text, quote);
    return true;
}

static bool scan_any(struct slice *text, const char *const *choices) {
    for (; *choices; choices++)
        if (scan_text(text, *choices))
            return true;
    return false;
}

static bool restore_art_null(struct rewriter *rewriter, struct slice text) {
    static const char *const attempts[] = {"invoke virtual method '",
                                           "invoke interface method '",
                                           "invoke direct method '",
                                           "invoke super method '",
                                           "read from field '",
                                           "write to field '",
                                           NULL};
    if (!scan_text(&text, "Attempt to ") || !scan_any(&text, attempts) || !restore_quoted(rewriter, &text, "'"))
        return false;
    if (scan_text(&text, " on a null object reference in method '"))
        restore_quoted(rewriter, &text, "'");
    return true;
}

/* A field or variable in quotes comes without its class, so it stays. */
static bool restore_jvm_null(struct rewriter *rewriter, struct slice text) {
    if (!scan_text(&text, "Cannot "))
        return false;
    bool is_call = scan_text(&text, "invoke \"") && restore_quoted(rewriter, &text, "\"");
    text = slice_after(text, " because the return value of \"");
    return restore_quoted(rewriter, &text, "\"") || is_call;
}

/* " (A and B are in ...)" or " (A is in ...; B is in ...)" */
static void restore_modules(struct rewriter *rewriter, struct slice text, struct slice from, struct slice to) {
    if (!scan_text(&text, " (") || !slice_equal(slice_before(text, " "), from))
        return;
    restore_type(rewriter, scan_while(&text, is_in_type));
    if (!scan_text(&text, " and "))
        text = slice_after(text, "; ");
    if (slice_equal(slice_before(text, " "), to))
        restore_type(rewriter, slice_before(text, " "));
}

static bool restore_cast(struct rewriter *rewriter, struct slice text) {
    static const char *const verbs[] = {" cannot be cast to class ", " cannot be cast to ",
                                        " cannot be stored in an array of type ", NULL};
    if (scan_text(&text, "null cannot be cast to non-null type ")) {
        restore_type(rewriter, scan_while(&text, is_in_type));
        return true;
    }
    bool is_jvm = scan_text(&text, "class ");
    struct slice from = scan_while(&text, is_in_type);
    if (from.size == 0 || !scan_any(&text, verbs))
        return false;
    struct slice to = scan_while(&text, is_in_type);
    if (to.size == 0 || (slice_trim(text).size && !(is_jvm && slice_starts(text, " ("))))
        return false;
    restore_type(rewriter, from);
    restore_type(rewriter, to);
    restore_modules(rewriter, text, from, to);
    return true;
}

/* A wrapper's message repeats its cause, as "CLASS[: message]". Without a package, that could be any word. */
static void restore_cause(struct rewriter *rewriter, struct slice text) {
    struct slice name = scan_while(&text, is_in_type);
    if (slice_contains(name, ".") && (text.size == 0 || slice_starts(text, ": ")))
        restore_type(rewriter, name);
}

static bool restore_lock(struct rewriter *rewriter, struct slice text) {
    static const char *const verbs[] = {"- locked <",
                                        "- waiting on <",
                                        "- sleeping on <",
                                        "- waiting to lock <",
                                        "- parking to wait for ",
                                        "- waiting to re-lock in wait() <",
                                        NULL};
    struct slice object = slice_after(text, "> (a ");
    if (object.size == 0 || !slice_any(slice_before(text, "> (a "), slice_contains, verbs))
        return false;
    if (!scan_text(&object, "java.lang.Class<"))
        scan_text(&object, "java.lang.Class for ");
    restore_type(rewriter, scan_while(&object, is_in_type));
    return true;
}

static void restore_clauses(struct rewriter *rewriter, struct slice text) {
    scan_text(&text, ":");
    for (size_t i = 0; text.size && i < MAX_R8_CLAUSES; i++, text = slice_after(text, ": ")) {
        scan_blanks(&text);
        if (restore_art_null(rewriter, text) || restore_jvm_null(rewriter, text) || restore_cast(rewriter, text))
            return;
        restore_cause(rewriter, text);
    }
}

bool r8_restore_message(struct r8_mapping *mapping, struct slice message, struct buffer *out,
                        struct unstack_error *error) {
    struct rewriter rewriter = {.mapping = mapping, .rest = message, .out = out, .error = error};
    if (!restore_lock(&rewriter, message))
        restore_clauses(&rewriter, message);
    buffer_add(out, rewriter.rest);
    bool has_memory = !out->failed && !rewriter.scratch.failed;
    arena_free(&rewriter.arena);
    buffer_free(&rewriter.scratch);
    return has_memory ? !rewriter.has_failed : fail_no_memory(error);
}
