#include "profile/writer.h"

#include "platform/os.h"

#include <inttypes.h>

enum { VERSION = 2, HEADER_BYTES = 32, RECORD_BYTES = 10, THREAD = 1, ACTION_BITS = 2 };

/* A tab or a line's end in a name would break the table. */
static void add_column(struct buffer *out, struct slice text) {
    buffer_add_byte(out, '\t');
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(out, (char)((uint8_t)text.data[i] < ' ' ? '?' : text.data[i]));
}

void trace_writer_add_method(struct trace_writer *writer, uint32_t id, struct slice class_name, struct slice name,
                             struct slice descriptor, struct slice file) {
    buffer_printf(&writer->methods, "0x%" PRIx32, id << ACTION_BITS);
    add_column(&writer->methods, class_name);
    add_column(&writer->methods, name);
    add_column(&writer->methods, descriptor);
    add_column(&writer->methods, file);
    buffer_add_byte(&writer->methods, '\n');
}

void trace_writer_add_event(struct trace_writer *writer, uint32_t method_id, enum written_action action,
                            uint64_t time_us) {
    writer->has_overflowed |= writer->records.size + RECORD_BYTES > writer->max_bytes;
    if (writer->has_overflowed)
        return;
    if (writer->records.size == 0)
        writer->first_us = time_us;
    writer->last_us = time_us;
    buffer_add_uint(&writer->records, THREAD, sizeof(uint16_t));
    buffer_add_uint(&writer->records, method_id << ACTION_BITS | action, sizeof(uint32_t));
    buffer_add_uint(&writer->records, time_us - writer->first_us, sizeof(uint32_t));
}

static void add_head(const struct trace_writer *writer, struct buffer *out) {
    buffer_printf(out,
                  "*version\n%d\ndata-file-overflow=%s\nclock=wall\nelapsed-time-usec=%" PRIu64
                  "\nnum-method-calls=%zu\nclock-call-overhead-nsec=0\nvm=art\nsampled=false\n%s"
                  "*threads\n%d\tmain\n*methods\n",
                  VERSION, writer->has_overflowed ? "true" : "false", writer->last_us - writer->first_us,
                  writer->records.size / RECORD_BYTES, writer->has_unverified_names ? "names=unverified\n" : "",
                  THREAD);
    buffer_add(out, buffer_slice(&writer->methods));
    buffer_add_text(out, "*end\nSLOW");
    buffer_add_uint(out, VERSION, sizeof(uint16_t));
    buffer_add_uint(out, HEADER_BYTES, sizeof(uint16_t));
    buffer_add_uint(out, writer->first_us, sizeof(uint64_t));
    buffer_add_uint(out, 0, sizeof(uint64_t));
    buffer_add_uint(out, 0, sizeof(uint64_t));
}

bool trace_writer_save(const struct trace_writer *writer, int stream, const char *name, struct unstack_error *error) {
    struct buffer head = {0};
    add_head(writer, &head);
    bool is_ok = head.failed || writer->methods.failed || writer->records.failed
                     ? fail_no_memory(error)
                     : stream_write(stream, name, buffer_slice(&head), error) &&
                           stream_write(stream, name, buffer_slice(&writer->records), error);
    buffer_free(&head);
    return is_ok;
}

void trace_writer_free(struct trace_writer *writer) {
    buffer_free(&writer->methods);
    buffer_free(&writer->records);
}
