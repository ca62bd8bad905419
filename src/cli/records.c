#include "cli/records.h"

#include "base/bounds.h"
#include "base/json_out.h"
#include "base/json_skim.h"
#include "base/os.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/utf8.h"
#include "logs/json_log.h"
#include "symbols/symbols.h"

#include <inttypes.h>

enum { READ_BYTES = 256 * 1024 };

/* Lines */

bool record_stream_open(struct record_stream *records, const char *path, struct unstack_symbols *symbols,
                        struct unstack_error *error) {
    *records = (struct record_stream){.stream = STREAM_INPUT, .name = input_name(path), .symbols = symbols};
    return strcmp(path, "-") == 0 || stream_open(path, &records->stream, error);
}

void record_stream_close(struct record_stream *records) {
    if (records->stream != STREAM_INPUT)
        stream_close(records->stream);
    buffer_free(&records->unread);
    buffer_free(&records->utf16);
}

static bool read_into(struct record_stream *records, struct buffer *bytes, struct unstack_error *error) {
    size_t size = READ_BYTES;
    if (!buffer_reserve(bytes, size))
        return fail_no_memory(error);
    if (should_unmap_before_reading(records->stream))
        symbols_unlock_files(records->symbols);
    if (!stream_read(records->stream, records->name, bytes->data + bytes->size, &size, error))
        return false;
    bytes->size += size;
    records->has_ended = size == 0;
    return true;
}

static bool refill(struct record_stream *records, struct unstack_error *error) {
    records->unread.size = records->taken = 0;
    do {
        if (!read_into(records, records->is_utf16 ? &records->utf16 : &records->unread, error))
            return false;
    } while (!records->has_started && !records->has_ended && records->unread.size < UTF16_BOM_BYTES);
    if (!records->has_started && text_is_utf16(buffer_slice(&records->unread))) {
        records->utf16 = records->unread;
        records->unread = (struct buffer){0};
        records->is_utf16 = true;
    }
    records->has_started = true;
    return !records->is_utf16 || text_drain_utf16(&records->utf16, &records->unread, error) ||
           fail_within(error, "%s", records->name);
}

static bool take_line(struct record_stream *records, struct record *record, struct unstack_error *error) {
    record->line.size = 0;
    record->is_too_long = false;
    for (bool has_end = false; !has_end && !records->has_ended;) {
        if (records->taken == records->unread.size && !refill(records, error))
            return false;
        struct slice rest = slice_from(buffer_slice(&records->unread), records->taken);
        struct slice piece = slice_first(rest, slice_find_byte(rest, '\n'));
        has_end = piece.size < rest.size;
        records->taken += piece.size + has_end;
        record->is_too_long |= record->line.size + piece.size > LIMIT_WHOLE_LOG_BYTES;
        if (!record->is_too_long)
            buffer_add(&record->line, piece);
    }
    record->stream_name = records->name;
    record->line_number = ++records->line_number;
    return !record->line.failed || fail_no_memory(error);
}

static struct slice text_of(const struct record *record) {
    return slice_trim(text_without_bom(buffer_slice(&record->line)));
}

bool record_stream_next(struct record_stream *records, struct record *record, struct unstack_error *error) {
    while (!records->has_ended) {
        if (!take_line(records, record, error))
            return false;
        if (text_of(record).size || record->is_too_long)
            return true;
    }
    error->code = UNSTACK_OK;
    return false;
}

/* Records */

/* Either alphabet, with or without padding and line breaks. */
static bool add_base64(struct buffer *out, struct slice text) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
    unsigned bits = 0, bit_count = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("=\r\n ", text.data[i]))
            continue;
        size_t value = slice_find_byte(slice_of(alphabet), text.data[i]);
        if (value == NOT_FOUND)
            return false;
        bits = (bits << 6 | (unsigned)(value < 64 ? value : value - 2)) & 0xffff;
        bit_count += 6;
        if (bit_count >= 8)
            buffer_add_byte(out, (char)(bits >> (bit_count -= 8)));
    }
    return true;
}

static bool is_integer(struct slice text) {
    scan_text(&text, "-");
    return slice_all(text, is_digit) && text.data[0] != '0';
}

/* cJSON leaves DEL, the C1 controls and bytes that are not UTF-8 as they are. They can only be in strings. */
static void add_printed(struct buffer *out, struct slice json) {
    struct buffer quoted = {0};
    for (size_t size; json.size; json = slice_from(json, size)) {
        size = utf8_size(json);
        size += size == 0;
        if ((uint8_t)json.data[0] < 0x7f) {
            buffer_add_byte(out, json.data[0]);
            continue;
        }
        quoted.size = 0;
        json_string(&quoted, NULL, slice_first(json, size));
        buffer_add(out, slice_before(slice_from(buffer_slice(&quoted), 1), "\""));
    }
    out->failed |= quoted.failed;
    buffer_free(&quoted);
}

/* A number keeps its own digits, because cJSON would round a 64-bit ID. */
static void keep_id(struct record *record, struct slice line, const cJSON *id) {
    struct slice key, value;
    while (cJSON_IsNumber(id) && json_skim_member(&line, &key, &value)) {
        if (slice_is(key, "\"id\"") && is_integer(value)) {
            buffer_add(&record->id, value);
            return;
        }
    }
    if (cJSON_IsString(id)) {
        json_string(&record->id, NULL, slice_of(id->valuestring));
        return;
    }
    char *printed = id ? cJSON_PrintUnformatted(id) : NULL;
    record->id.failed |= id && !printed;
    add_printed(&record->id, slice_of(printed));
    cJSON_free(printed);
}

static bool keep_log(struct record *record, const cJSON *json, struct unstack_error *error) {
    if (cJSON_IsString(json_member(json, "log"))) {
        buffer_add(&record->log, json_text_of(json, "log"));
        return true;
    }
    if (!cJSON_IsString(json_member(json, "log_base64")))
        return fail(error, UNSTACK_DAMAGED, "the record has no string \"log\" or \"log_base64\"");
    return add_base64(&record->log, json_text_of(json, "log_base64")) ||
           fail(error, UNSTACK_DAMAGED, "\"log_base64\" is not Base64");
}

static bool is_one_value(struct slice line) {
    struct slice value;
    return json_skim_value(&line, &value) && line.size == 0;
}

static bool read_members(struct record *record, struct slice line, struct unstack_error *error) {
    if (record->is_too_long)
        return fail(error, UNSTACK_LIMIT, "the record is longer than %" PRIu64 " MiB", LIMIT_WHOLE_LOG_BYTES >> 20);
    cJSON *json = json_log_parse(line, error);
    if (!json && error->code != UNSTACK_DAMAGED)
        return false;
    keep_id(record, line, json_member(json, "id"));
    bool done =
        (cJSON_IsObject(json) ||
         fail(error, UNSTACK_DAMAGED, "the record is not a JSON object on a line of its own")) &&
        (is_one_value(line) || fail(error, UNSTACK_DAMAGED, "more follows the record; each needs a line of its own")) &&
        keep_log(record, json, error);
    cJSON_Delete(json);
    return done;
}

bool record_parse(struct record *record, struct unstack_error *error) {
    record->id.size = record->log.size = 0;
    bool done = read_members(record, text_of(record), error);
    if (record->id.size == 0)
        buffer_add_text(&record->id, "null");
    return record->id.failed || record->log.failed ? fail_no_memory(error) : done;
}

void record_blame(const struct record *record, struct unstack_error *error) {
    error_prefix(error, "%s:%" PRIu64, record->stream_name, record->line_number);
}

void record_free(struct record *record) {
    buffer_free(&record->line);
    buffer_free(&record->id);
    buffer_free(&record->log);
}
