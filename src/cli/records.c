/* --jsonl: many logs in one stream, each with an ID that its results carry. */
#include "base/bounds.h"
#include "base/json_in.h"
#include "base/json_out.h"
#include "base/json_skim.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/session.h"

#include <inttypes.h>

struct records {
    struct session *session;
    const char *name;
    struct buffer line, id, log;
    bool is_too_long;
    uint64_t line_number, good, bad;
};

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

/* A number keeps its own digits, because cJSON would round a 64-bit ID. */
static void keep_id(struct records *records, struct slice line, const cJSON *id) {
    struct slice key, value;
    while (cJSON_IsNumber(id) && json_skim_member(&line, &key, &value)) {
        if (slice_is(key, "\"id\"") && slice_all(value, is_digit) && value.data[0] != '0') {
            buffer_add(&records->id, value);
            return;
        }
    }
    if (cJSON_IsString(id)) {
        json_string(&records->id, NULL, slice_of(id->valuestring));
        return;
    }
    char *printed = id ? cJSON_PrintUnformatted(id) : NULL;
    buffer_add_text(&records->id, printed);
    cJSON_free(printed);
}

static bool read_record(struct records *records, struct slice line, struct unstack_error *error) {
    if (records->is_too_long)
        return fail(error, UNSTACK_LIMIT, "the record is longer than %" PRIu64 " MiB", LIMIT_WHOLE_LOG_BYTES >> 20);
    cJSON *record = cJSON_ParseWithLength(line.data, line.size);
    bool done = cJSON_IsObject(record) || fail(error, UNSTACK_DAMAGED, "the record is not a JSON object");
    keep_id(records, line, json_member(record, "id"));
    if (cJSON_IsString(json_member(record, "log")))
        buffer_add(&records->log, json_text_of(record, "log"));
    else if (cJSON_IsString(json_member(record, "log_base64")))
        done = add_base64(&records->log, json_text_of(record, "log_base64")) ||
               fail(error, UNSTACK_DAMAGED, "\"log_base64\" is not Base64");
    else if (done)
        done = fail(error, UNSTACK_DAMAGED, "the record has no string \"log\" or \"log_base64\"");
    cJSON_Delete(record);
    return records->id.failed || records->log.failed ? fail_no_memory(error) : done;
}

static const char *id_of(struct records *records) {
    return records->id.size ? buffer_text(&records->id) : "null";
}

static bool write_error(struct records *records, struct unstack_error *error) {
    struct buffer out = {0};
    error_prefix(error, "%s:%" PRIu64, records->name, records->line_number);
    json_open(&out, NULL, '{');
    json_raw(&out, "id", id_of(records));
    json_string(&out, "error", slice_of(error->message));
    buffer_add_text(&out, "}\n");
    records->session->cannot_go_on = !flush_output(&out, error);
    buffer_free(&out);
    return !records->session->cannot_go_on;
}

static bool end_line(struct records *records, struct unstack_error *error) {
    struct slice line = slice_trim(text_without_bom(buffer_slice(&records->line)));
    records->line_number++;
    records->line.size = records->id.size = records->log.size = 0;
    if (line.size == 0 && !records->is_too_long)
        return true;
    bool is_good = read_record(records, line, error) &&
                   session_decode_record(records->session, id_of(records), buffer_slice(&records->log), error);
    records->is_too_long = false;
    *(is_good ? &records->good : &records->bad) += 1;
    return is_good ||
           (!records->session->cannot_go_on && error->code != UNSTACK_NO_MEMORY && write_error(records, error));
}

static bool take(void *context, struct slice bytes, struct unstack_error *error) {
    struct records *records = context;
    while (bytes.size) {
        bool ends_line = slice_find_byte(bytes, '\n') != NOT_FOUND;
        struct slice piece = scan_line(&bytes);
        records->is_too_long |= records->line.size + piece.size > LIMIT_WHOLE_LOG_BYTES;
        if (!records->is_too_long)
            buffer_add(&records->line, piece);
        if (records->line.failed)
            return fail_no_memory(error);
        if (ends_line && !end_line(records, error))
            return false;
    }
    return true;
}

void session_decode_records(struct session *session, const char *path) {
    struct records records = {.session = session, .name = input_name(path)};
    struct unstack_error error;
    bool done = read_stream(path, (struct stream_reader){.take = take, .context = &records}, &error) &&
                end_line(&records, &error);
    if (done && records.good == 0 && records.bad)
        done = fail(&error, UNSTACK_DAMAGED, "%s: no record could be decoded", records.name);
    if (!done)
        session_fail(session, &error);
    buffer_free(&records.line);
    buffer_free(&records.id);
    buffer_free(&records.log);
}
