/* A --jsonl stream, up to each record's ID and log. */
#include "feed/records.h"
#include "base/utf8.h"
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
    struct record_stream records;
    struct record record = {0};
    struct unstack_error error;
    if (input.size > MAX_BYTES)
        return;
    REQUIRE(record_stream_open(&records, fuzz_file("records", input), NULL, &error));
    while (record_stream_next(&records, &record, &error)) {
        REQUIRE(record_parse(&record, &error) || error.code != UNSTACK_NO_MEMORY);
        require_printable(buffer_slice(&record.id));
        fuzz_touch(buffer_slice(&record.log));
    }
    record_free(&record);
    record_stream_close(&records);
}
