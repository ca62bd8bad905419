#include "input/structured/json_log.h"

#include "base/array.h"
#include "base/bounds.h"
#include "base/scan.h"
#include "input/text/layout.h"
#include "input/text/prefix.h"

#include <inttypes.h>
#include <time.h>

bool json_log_starts(struct slice head) {
    head = slice_trim(head);
    if (scan_text(&head, "["))
        head = slice_trim(head);
    return scan_text(&head, "{") && (slice_trim(head).size == 0 || slice_starts(slice_trim(head), "\""));
}

void json_log_add_text(struct buffer *text, struct slice string) {
    size_t start = text->size;
    json_add_text(text, string);
    for (size_t at; (at = slice_find_byte(slice_from(buffer_slice(text), start), '\0')) != NOT_FOUND; start += at)
        text->data[start + at] = ' ';
}

static bool has_text(struct slice value) {
    return json_is_string(value) && !slice_is(value, "\"\"");
}

/* Some pipelines quote every number. */
static uint64_t count_in(struct slice value) {
    uint64_t count;
    if (!scan_text(&value, "\"")) {
        json_count(value, &count);
        return count;
    }
    return scan_decimal(&value, &count) && slice_is(value, "\"") ? count : 0;
}

/* Android Studio's export */

/* As `logcat -v threadtime`, in UTC. */
static void print_logcat_prefix(struct slice header, struct buffer *text) {
    struct slice timestamp, level, tag, pid, tid, whole_seconds, nanos;
    JSON_FIELDS(header, {"timestamp", &timestamp}, {"logLevel", &level}, {"tag", &tag}, {"pid", &pid}, {"tid", &tid});
    JSON_FIELDS(timestamp, {"seconds", &whole_seconds}, {"nanos", &nanos});
    time_t seconds = (time_t)(count_in(whole_seconds) & UINT32_MAX);
    struct tm parts = {0};
    char stamp[32] = "";
    if (gmtime_r(&seconds, &parts))
        strftime(stamp, sizeof stamp, "%m-%d %H:%M:%S", &parts);
    buffer_printf(text, "%s.%03" PRIu64 " %5" PRIu64 " %5" PRIu64 " %c ", stamp, count_in(nanos) / 1000000,
                  count_in(pid), count_in(tid), has_text(level) && is_letter(level.data[1]) ? level.data[1] : 'I');
    size_t start = text->size;
    json_log_add_text(text, tag);
    size_t size = slice_first(slice_from(buffer_slice(text), start), MAX_LOG_TAG_LENGTH - strlen(": ")).size;
    text->size = start + size;
    buffer_add(text, slice_from(slice_of("        "), size));
    buffer_add_text(text, ": ");
}

static void print_logcat(struct slice entries, struct printout *out) {
    struct buffer *text = &out->text;
    struct buffer prefix = {0}, lines = {0};
    for (struct slice entry, header, message; printout_goes_on(out) && json_next_item(&entries, &entry);) {
        JSON_FIELDS(entry, {"header", &header}, {"message", &message});
        prefix.size = lines.size = 0;
        print_logcat_prefix(header, &prefix);
        json_log_add_text(&lines, message);
        struct slice rest = buffer_slice(&lines);
        do {
            buffer_add(text, buffer_slice(&prefix));
            buffer_add(text, scan_line(&rest));
            buffer_add_byte(text, '\n');
        } while (rest.size && printout_goes_on(out));
    }
    text->failed |= prefix.failed || lines.failed;
    buffer_free(&prefix);
    buffer_free(&lines);
}

/* HiAppEvent */

static void print_between(struct buffer *text, const char *before, struct slice string, const char *after) {
    buffer_add_text(text, before);
    json_log_add_text(text, string);
    buffer_add_text(text, after);
}

static void print_fact(struct buffer *text, const char *label, struct slice string) {
    if (!has_text(string))
        return;
    print_between(text, label, string, "");
    if (!slice_ends(buffer_slice(text), "\n"))
        buffer_add_byte(text, '\n');
}

static void print_event_frame(struct slice frame, unsigned index, struct buffer *text) {
    struct slice pc, symbol, file, offset, build_id, package, line, column;
    JSON_FIELDS(frame, {"pc", &pc}, {"symbol", &symbol}, {"file", &file}, {"offset", &offset}, {"buildId", &build_id},
                {"packageName", &package}, {"line", &line}, {"column", &column});
    buffer_printf(text, "#%02u", index);
    if (!pc.size) {
        print_between(text, " at ", symbol, " ");
        print_between(text, "", package, has_text(package) ? " " : "");
        print_between(text, "(", file, ":");
        buffer_printf(text, "%" PRIu64 ":%" PRIu64 ")\n", count_in(line), count_in(column));
        return;
    }
    print_between(text, " pc ", pc, " ");
    json_log_add_text(text, file);
    if (has_text(symbol) && offset.size) {
        print_between(text, "(", symbol, "+");
        buffer_printf(text, "%" PRIu64 ")", count_in(offset));
    }
    if (has_text(build_id))
        print_between(text, "(", build_id, ")");
    buffer_add_byte(text, '\n');
}

static void print_event_thread(struct slice thread, struct printout *out) {
    struct buffer *text = &out->text;
    struct slice frames, tid, name;
    unsigned index = 0;
    JSON_FIELDS(thread, {"frames", &frames}, {"tid", &tid}, {"thread_name", &name});
    if (!frames.size)
        return;
    buffer_printf(text, "Tid:%" PRIu64, count_in(tid));
    print_between(text, ", Name:", name, "\n");
    for (struct slice frame; printout_goes_on(out) && json_next_item(&frames, &frame);)
        print_event_frame(frame, index++, text);
}

static void print_signal(struct slice signal, struct buffer *text) {
    struct slice number, code, address;
    uint64_t count;
    JSON_FIELDS(signal, {"signo", &number}, {"code", &code}, {"address", &address});
    bool is_negative = scan_text(&code, "-");
    buffer_printf(text, "Reason:Signal:%s", layout_signal_name(count_in(number)));
    if (json_count(code, &count))
        buffer_printf(text, "(%s%" PRIu64 ")", is_negative ? "-" : "", count);
    print_fact(text, "@", address);
    if (!has_text(address))
        buffer_add_byte(text, '\n');
}

static void print_exception(struct slice exception, struct printout *out) {
    struct buffer *text = &out->text;
    struct slice signal, name, message, stack;
    JSON_FIELDS(exception, {"signal", &signal}, {"name", &name}, {"message", &message}, {"stack", &stack});
    if (signal.size)
        print_signal(signal, text);
    print_fact(text, "Reason:", name);
    print_fact(text, stack.size ? "Error message:" : "LastFatalMessage:", message);
    print_fact(text, "Stacktrace:\n", stack);
    print_event_thread(exception, out);
}

/* As the cppcrash, jscrash or appfreeze log of the same event. */
static void print_event(struct slice event, struct printout *out) {
    struct buffer *text = &out->text;
    struct slice bundle, version, release_type, exception, threads, files, hilog, item;
    JSON_FIELDS(event, {"bundle_name", &bundle}, {"bundle_version", &version}, {"release_type", &release_type},
                {"exception", &exception}, {"threads", &threads}, {"external_log", &files}, {"hilog", &hilog});
    buffer_add_text(text, "Generated by HiviewDFX (HiAppEvent)\n");
    print_fact(text, "Module name:", bundle);
    print_fact(text, "Version:", version);
    print_fact(text, "ReleaseType:", release_type);
    print_exception(exception.size ? exception : event, out);
    while (printout_goes_on(out) && json_next_item(&threads, &item))
        print_event_thread(item, out);
    while (printout_goes_on(out) && json_next_item(&files, &item))
        print_fact(text, "Full log on the device:", item);
    if (json_item_count(hilog))
        buffer_add_text(text, "HiLog:\n");
    while (printout_goes_on(out) && json_next_item(&hilog, &item))
        print_fact(text, "", item);
}

/* Any JSON */

static bool is_opening(char byte) {
    return byte == '{' || byte == '[';
}

static bool is_closing(char byte) {
    return byte == '}' || byte == ']';
}

/* Finds the exports and events in one pass. Asking each object for its members would take depth times size. */
struct finder {
    struct slice rest;
    slice_list found; /* the outermost ones, in order */
    bool failed;
};

static bool scan_colon(struct slice *text) {
    scan_while(text, json_is_white);
    return scan_text(text, ":");
}

static bool marks_known_object(struct slice key, struct slice value_start, bool value_has_pc) {
    return json_text_is(key, "logcatMessages") || json_text_is(key, "crash_type") ||
           (json_is_object(value_start) && json_text_is(key, "exception")) ||
           (value_has_pc && json_is_array(value_start) && json_text_is(key, "frames"));
}

/*
 * Consumes the array or object that `opening` starts, and returns whether the object, or the array's first item, has a
 * "pc". json_parse() has bounded the depth.
 */
static bool find_known_objects(struct finder *finder, struct slice opening) {
    size_t count_before = finder->found.count, index = 0;
    bool is_known = false, has_pc = false;
    for (struct slice token, key = NO_SLICE; json_next_token(&finder->rest, &token) && !is_closing(*token.data);) {
        if (slice_is(token, ","))
            continue;
        if (scan_colon(&finder->rest)) {
            key = token;
            continue;
        }
        bool value_has_pc = is_opening(*token.data) && find_known_objects(finder, token);
        has_pc |= key.size ? json_text_is(key, "pc") : index++ == 0 && value_has_pc && json_is_object(token);
        is_known |= key.size && marks_known_object(key, token, value_has_pc);
    }
    if (is_known) {
        struct slice object = {opening.data, (size_t)(finder->rest.data - opening.data)};
        finder->found.count = count_before;
        finder->failed |= !ARRAY_PUSH(&finder->found, object);
    }
    return has_pc;
}

/* Those that are not keys. */
static void print_strings(struct slice json, struct printout *out) {
    for (struct slice token; printout_goes_on(out) && json_next_token(&json, &token);)
        if (!scan_colon(&json))
            print_fact(&out->text, "", token);
}

bool json_log_to_text(struct slice json, struct printout *out, struct unstack_error *error) {
    if (!json_parse(json, &json, error))
        return false;
    struct finder finder = {.rest = slice_from(json, 1)};
    if (is_opening(scan_peek(json)))
        find_known_objects(&finder, slice_first(json, 1));
    for (size_t i = 0; i < finder.found.count && printout_goes_on(out); i++) {
        struct slice object = finder.found.items[i], entries = json_member(object, "logcatMessages");
        size_t start = (size_t)(object.data - json.data);
        print_strings(slice_first(json, start), out);
        json = slice_from(json, start + object.size);
        if (entries.size)
            print_logcat(entries, out);
        else
            print_event(object, out);
    }
    print_strings(json, out);
    out->text.failed |= finder.failed;
    free(finder.found.items);
    return true;
}

bool json_log_event_in(struct slice line, struct printout *out) {
    static const char *const signs[] = {"\"frames\":[", "\"frames\": [", "\"stack\":\"", "\"stack\": \"", NULL};
    struct slice rest = slice_from(line, slice_find_byte(line, '{')), event;
    struct unstack_error then_it_is_text;
    return rest.size && slice_any(rest, slice_contains, signs) && json_next_value(&rest, &event) &&
           json_log_to_text(event, out, &then_it_is_text);
}

/* Indented JSON opens a value at a line's end and closes it at a line's start. */
static void follow_depth(struct indented_event *event, struct slice message) {
    struct slice rest = message;
    size_t closed = scan_while(&rest, is_closing).size, opened = 0;
    while (opened < rest.size && is_opening(rest.data[rest.size - opened - 1]))
        opened++;
    char first = scan_peek(message);
    bool goes_on = closed <= event->depth && event->json.size <= MAX_HELD_BYTES &&
                   (first == '"' || is_opening(first) || closed || is_digit(first) || message.size == 0);
    if (!event->depth || !goes_on) {
        event->depth = event->json.size = closed = 0;
        message = slice_from(message, message.size - opened);
    }
    event->depth += opened - closed;
    buffer_add(&event->json, message);
}

void indented_event_add(struct indented_event *event, struct slice line, struct printout *out) {
    struct unstack_error then_it_is_text;
    if (event->depth == 0 && slice_find_byte(line, '{') == NOT_FOUND && !slice_ends(line, "["))
        return;
    follow_depth(event, prefix_parse(line).message);
    out->text.failed |= event->json.failed;
    /* The lines of other stacks have been read as text. */
    if (event->depth == 0 && slice_contains(buffer_slice(&event->json), "\"pc\""))
        json_log_to_text(buffer_slice(&event->json), out, &then_it_is_text);
}
