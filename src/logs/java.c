/* Java and Kotlin: frames, the exceptions that head them, and the locks in ANR traces. */
#include "base/scan.h"
#include "logs/layout.h"

/* A repackaged class has a name this short and no package. */
enum { LONGEST_BARE_CLASS = 3 };

static bool is_in_qualified_name(char byte) {
    return layout_is_in_java_name(byte) || byte == '/' || byte == '@';
}

static void read_source(struct slice source, struct printed_place *place) {
    struct slice digits = slice_after_last(source, ":");
    uint64_t line = 0;
    place->has_line = scan_decimal(&digits, &line) && digits.size == 0 && line <= INT32_MAX;
    place->line = place->has_line ? (uint32_t)line : 0;
    place->file = place->has_line ? slice_before_last(source, ":") : source;
}

/* [loader/module/]package.Class.method(SOURCE), where the Play Console and Crashlytics add " " or " + 12". */
static bool read_call(struct slice text, struct sighting *sighting) {
    struct printed_place *place = &sighting->frame.place;
    struct slice name = path_name(scan_while(&text, is_in_qualified_name));
    if (scan_text(&text, " + "))
        scan_while(&text, is_digit);
    scan_blanks(&text);
    size_t end = slice_find_last(text, ")");
    if (scan_peek(text) != '(' || end == NOT_FOUND)
        return false;
    /* Logback names the jar after the frame. */
    struct slice trail = slice_trim(slice_from(text, end + 1));
    place->owner = slice_before_last(name, ".");
    place->function = slice_after_last(name, ".");
    read_source(slice_from(slice_first(text, end), 1), place);
    sighting->frame.kind = FRAME_JAVA;
    sighting->span = (struct slice){name.data, (size_t)(text.data + end + 1 - name.data)};
    /* V8 prints "at Array.map (<anonymous>)" and "at Promise.all (index 0)". */
    bool is_v8 =
        slice_is(place->file, "<anonymous>") || slice_is(place->file, "native") || slice_starts(place->file, "index ");
    return !is_v8 && place->owner.size && place->function.size && (trail.size == 0 || slice_ends(trail, "]"));
}

static bool is_plainly_a_source(const struct printed_place *place) {
    static const char *const files[] = {"SourceFile", "Unknown Source", "Native Method", "r8-map-id-", NULL};
    return slice_any(place->file, slice_starts, files) ||
           (place->has_line && (slice_ends(place->file, ".java") || slice_ends(place->file, ".kt")));
}

static bool read_frame(struct slice message, struct sighting *sighting) {
    if (!slice_ends(message, ")") && !slice_ends(message, "]"))
        return false;
    sighting->frame.text = layout_from_word(message, "at");
    if (sighting->frame.text.size)
        return read_call(slice_trim(slice_from(sighting->frame.text, strlen("at"))), sighting) &&
               (sighting->frame.text.size == message.size || sighting->frame.place.has_line ||
                is_plainly_a_source(&sighting->frame.place));
    /* Bugly and some loggers print a frame without "at", perhaps after its number. */
    sighting->frame.text = message;
    scan_text(&message, "#");
    scan_while(&message, is_digit);
    scan_blanks(&message);
    return read_call(message, sighting) && is_plainly_a_source(&sighting->frame.place);
}

static struct slice thrown_class(struct slice text) {
    struct slice name = scan_while(&text, layout_is_in_java_name);
    bool ends_there = text.size == 0 || slice_is(text, ":") || slice_starts(text, ": ") || slice_is(text, "]");
    return ends_there && name.size && !is_digit(name.data[0]) && !slice_ends(name, ".") && !slice_starts(name, "-")
               ? name
               : NO_SLICE;
}

static bool is_named_as_thrown(struct slice name) {
    return slice_ends(name, "Exception") || slice_ends(name, "Error") || slice_ends(name, "Throwable");
}

static bool is_class(struct slice value) {
    return thrown_class(value).size > 0;
}

static bool is_plain_exception(struct slice value) {
    return is_named_as_thrown(thrown_class(value));
}

static bool may_be_exception(struct slice value) {
    struct slice name = thrown_class(value);
    return name.size && (slice_contains(name, ".") || name.size <= LONGEST_BARE_CLASS);
}

static struct mention *add_exception(struct draft *draft, struct ruled_line line, bool is_certain) {
    struct mention mention = {.thrown = thrown_class(line.value), .is_certain = is_certain};
    return mention.thrown.size ? draft_add_mention(draft, mention, line.whole, line.value.data) : NULL;
}

/* A message may run over several lines, some of which look like exceptions, so a plain one is not displaced. */
static void take_exception(struct draft *draft, struct ruled_line line) {
    const struct mention *waiting = draft->exception;
    bool is_displaced = !waiting || !(waiting->is_certain || is_named_as_thrown(waiting->thrown)) ||
                        (!waiting->is_certain && is_plain_exception(line.value));
    if (is_displaced)
        draft->exception = add_exception(draft, line, draft->has_heading && draft->heading_crashed);
}

static void take_cause(struct draft *draft, struct ruled_line line) {
    draft->exception = add_exception(draft, line, true);
    if (draft->exception)
        draft->exception->is_cause = slice_contains(draft->exception->lead, "Caused by");
}

static void take_circular_reference(struct draft *draft, struct ruled_line line) {
    add_exception(draft, line, true);
}

static void take_fatal_exception(struct draft *draft, struct ruled_line line) {
    draft->report.platform = PLATFORM_ANDROID;
    draft->exception = NULL;
    draft_heading(draft, line.value, true);
}

/* Exception in thread "main" a.b: message */
static void take_uncaught(struct draft *draft, struct ruled_line line) {
    draft_heading(draft, slice_before(line.value, "\" "), true);
    line.value = slice_after(line.value, "\" ");
    take_cause(draft, line);
}

/* Process: com.example.shop, PID: 4825 */
static void take_process(struct draft *draft, struct ruled_line line) {
    layout_take_package(draft, (struct ruled_line){.value = slice_before(line.value, ",")});
}

static bool names_lock(struct slice value) {
    return slice_contains(value, "> (a ");
}

static void take_lock(struct draft *draft, struct ruled_line line) {
    draft_add_mention(draft, (struct mention){.is_certain = true}, line.whole, line.message.data);
}

static const struct line_rule rules[] = {
    {.text = "FATAL EXCEPTION:", .effect = LINE_HEADS, .take = take_fatal_exception, .is_anywhere = true},
    {.text = "Exception in thread \"", .effect = LINE_HEADS_LOOSE, .take = take_uncaught, .is_anywhere = true},
    {.text = "Process:", .take = take_process},
    {.text = "Caused by:", .effect = LINE_OPENS, .take = take_cause, .is_anywhere = true, .applies = is_class},
    {.text = "Caused by ", .effect = LINE_OPENS, .take = take_cause, .applies = is_class},
    {.text = "Suppressed:", .effect = LINE_OPENS, .take = take_cause, .is_anywhere = true, .applies = is_class},
    {.text = "[CIRCULAR REFERENCE:", .take = take_circular_reference, .is_anywhere = true, .applies = is_class},
    {.text = "Fatal Exception:", .effect = LINE_HEADS_LOOSE, .take = take_cause, .applies = is_class},
    {.text = "Non-fatal Exception:", .effect = LINE_HEADS_LOOSE, .take = take_cause, .applies = is_class},
    {.text = "Exception ", .effect = LINE_HEADS_LOOSE, .take = take_cause, .applies = may_be_exception},
    {.text = "Pending exception", .effect = LINE_OPENS, .take = take_cause, .applies = is_class},
    {.text = "- ", .effect = LINE_CONTINUES, .take = take_lock, .applies = names_lock},
    {.text = "- waiting ", .effect = LINE_CONTINUES},
    {.text = "- sleeping ", .effect = LINE_CONTINUES},
    {.text = "- locked ", .effect = LINE_CONTINUES},
    {.text = "", .effect = LINE_HEADS_LOOSE, .take = take_exception, .applies = is_plain_exception},
    {.text = "", .effect = LINE_OPENS, .take = take_exception, .applies = may_be_exception},
    {0},
};

const struct layout_family java_family = {read_frame, rules};
