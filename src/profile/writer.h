/* Writes the calls of one thread as a buffered ART trace with a wall clock, which every reader of such traces takes. */
#ifndef PROFILE_WRITER_H
#define PROFILE_WRITER_H

#include "base/buffer.h"
#include "base/error.h"

enum written_action { WRITTEN_ENTRY, WRITTEN_EXIT, WRITTEN_UNWINDING };

/* Set `max_bytes`, which bounds the records, and `has_unverified_names`. Zero the rest. */
struct trace_writer {
    uint64_t max_bytes;
    bool has_unverified_names;
    struct buffer methods, records;
    uint64_t first_us, last_us;
    bool has_overflowed; /* later events were dropped, as ART drops them */
};

/* `id` is below 2^30. */
void trace_writer_add_method(struct trace_writer *writer, uint32_t id, struct slice class_name, struct slice name,
                             struct slice descriptor, struct slice file);
void trace_writer_add_event(struct trace_writer *writer, uint32_t method_id, enum written_action action,
                            uint64_t time_us);

/* `name` is for errors. */
bool trace_writer_save(const struct trace_writer *writer, int stream, const char *name, struct unstack_error *error);
void trace_writer_free(struct trace_writer *writer);

#endif
