/* A --jsonl stream, up to each record's ID and log. */
#include "base/utf8.h"
#include "feed/log_records.h"
#include "fuzz.h"

enum { MAX_BYTES = 4096 };

/* The ID is printed as it is, so it must be JSON, on one line, that no terminal acts on. */
static void require_printable(struct slice id) {
    struct buffer inert = {0};
    fuzz_json(id);
    buffer_add_inert(&inert, id);
    REQUIRE(slice_equal(buffer_slice(&inert), id));
    buffer_free(&inert);
    for (; id.size; id = slice_from(id, utf8_size(id)))
        REQUIRE(utf8_size(id));
}

void fuzz_one(struct slice input) {
    struct log_record_stream records;
    struct log_record record = {0};
    struct unstack_error error;
    if (input.size > MAX_BYTES)
        return;
    REQUIRE(log_records_open(&records, fuzz_file("records", input), NULL, &error));
    while (log_records_next(&records, &record, &error)) {
        REQUIRE(log_record_parse(&record, &error) || error.code != UNSTACK_NO_MEMORY);
        require_printable(buffer_slice(&record.id));
        fuzz_touch(buffer_slice(&record.log));
    }
    log_record_free(&record);
    log_records_close(&records);
}
