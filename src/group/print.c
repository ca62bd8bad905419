/* Groups as a table and as JSON. The members are a promise: add to them, but change none. */
#include "base/scan.h"
#include "base/utf8.h"
#include "formats/json/writer.h"
#include "group/groups.h"

#include <inttypes.h>

enum { MAX_TALLIES = 4, MAX_MESSAGE_BYTES = 160 };

/* Prints `text` as a labelled line, and empties it. */
static void add_detail(struct buffer *out, const char *label, struct buffer *text) {
    if (text->size) {
        buffer_printf(out, "%34s%s", "", label);
        buffer_add_inert(out, buffer_slice(text));
        buffer_add_byte(out, '\n');
    }
    text->size = 0;
}

static void add_shortened(struct buffer *out, struct slice text) {
    buffer_add(out, utf8_first(text, MAX_MESSAGE_BYTES));
    buffer_add_text(out, text.size > MAX_MESSAGE_BYTES ? "..." : "");
}

static void add_row(const struct groups *groups, const struct group *group, struct buffer *out, struct buffer *text) {
    buffer_printf(out, "%7" PRIu64 " %5.1f%%  %s  ", group->count,
                  100.0 * (double)group->count / (double)groups->reports, group->fingerprint);
    group_add_title(text, group);
    buffer_printf(text, "%s%.*s", group->places.count ? "  " : "", SLICE_ARG(group_place(group)));
    for (const struct group_mark *mark = group_marks; mark->doubt; mark++)
        if (group->doubts & mark->doubt)
            buffer_printf(text, "  (%s)", mark->word);
    buffer_add_inert(out, buffer_slice(text));
    buffer_add_byte(out, '\n');
    text->size = 0;
    group_add_callers(text, group);
    add_detail(out, "from:     ", text);
    group_add_places(text, group, MAX_TALLIES);
    add_detail(out, "places:   ", text);
    add_shortened(text, buffer_slice(&group->message));
    add_detail(out, "message:  ", text);
    group_add_versions(text, group, MAX_TALLIES);
    add_detail(out, "versions: ", text);
    buffer_add(text, group->inputs.items[0].label);
    add_detail(out, "first in: ", text);
}

void groups_print_table(const struct groups *groups, struct buffer *out) {
    struct buffer text = {0};
    unsigned doubts = 0;
    buffer_printf(out, "%7s %6s  %-*s  %s\n", "count", "share", FINGERPRINT_DIGITS, "fingerprint", "bug");
    for (size_t i = 0; i < groups->all.count; i++) {
        add_row(groups, groups->all.items[i], out, &text);
        doubts |= groups->all.items[i]->doubts;
    }
    buffer_add_byte(out, '\n');
    groups_add_totals(out, groups);
    buffer_add_byte(out, '\n');
    for (const struct group_mark *mark = group_marks; mark->doubt; mark++)
        if (doubts & mark->doubt)
            buffer_printf(out, "(%s): %s\n", mark->word, mark->meaning);
    out->failed |= text.failed;
    buffer_free(&text);
}

void groups_add_totals(struct buffer *out, const struct groups *groups) {
    size_t bugs = groups->all.count, bad = groups->bad_logs.count;
    buffer_printf(out, "%zu bug%s in %" PRIu64 " report%s", bugs, bugs == 1 ? "" : "s", groups->reports,
                  groups->reports == 1 ? "" : "s");
    if (bad)
        buffer_printf(out, "; %zu log%s could not be read", bad, bad == 1 ? "" : "s");
}

static void add_json_versions(struct buffer *out, const struct group *group) {
    json_open(out, "versions", '[');
    for (size_t i = 0; i < group->versions.count; i++) {
        json_open(out, NULL, '{');
        json_string_or_null(out, "package", group->versions.items[i]->package);
        json_string_or_null(out, "version", group->versions.items[i]->value);
        json_number(out, "count", group->versions.items[i]->count);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_json_places(struct buffer *out, const struct group *group) {
    json_open(out, "places", '[');
    for (size_t i = 0; i < group->places.count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "place", group->places.items[i]->value);
        json_number(out, "count", group->places.items[i]->count);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_json_origin(struct buffer *out, const char *name, const struct log_origin *origin) {
    if (origin->id.size)
        json_raw(out, name, origin->id.data);
    else
        json_string(out, name, origin->label);
}

static void add_json_group(struct buffer *out, const struct group *group, struct buffer *title) {
    title->size = 0;
    group_add_title(title, group);
    json_open(out, NULL, '{');
    json_string(out, "fingerprint", slice_of(group->fingerprint));
    json_string(out, "title", buffer_slice(title));
    json_number(out, "count", group->count);
    json_string_or_null(out, "cause", group_cause(group));
    json_open(out, "functions", '[');
    for (struct slice rest = group_functions(group); rest.size;)
        json_string(out, NULL, scan_line(&rest));
    json_close(out, ']');
    json_bool(out, "resolved", !(group->doubts & DOUBT_UNRESOLVED));
    json_bool(out, "verified", !(group->doubts & (DOUBT_MISMATCH | DOUBT_UNVERIFIED | DOUBT_NO_SYMBOLS)));
    add_json_places(out, group);
    add_json_versions(out, group);
    json_open(out, "inputs", '[');
    for (size_t i = 0; i < group->inputs.count; i++)
        add_json_origin(out, NULL, &group->inputs.items[i]);
    json_close(out, ']');
    json_close(out, '}');
}

void groups_print_json(const struct groups *groups, struct buffer *out) {
    struct buffer title = {0};
    json_open(out, NULL, '{');
    json_number(out, "reports", groups->reports);
    json_open(out, "groups", '[');
    for (size_t i = 0; i < groups->all.count; i++)
        add_json_group(out, groups->all.items[i], &title);
    json_close(out, ']');
    json_open(out, "errors", '[');
    for (size_t i = 0; i < groups->bad_logs.count; i++) {
        const struct bad_log *bad = &groups->bad_logs.items[i];
        json_open(out, NULL, '{');
        add_json_origin(out, bad->origin.id.size ? "id" : "input", &bad->origin);
        json_string(out, "error", bad->error);
        json_close(out, '}');
    }
    buffer_add_text(out, "]}\n");
    out->failed |= title.failed;
    buffer_free(&title);
}
