#include "platform/sink.h"

#include "base/arena.h"

bool sink_flush(const struct sink *sink, struct buffer *out, struct unstack_error *error) {
    struct slice text = buffer_slice(out);
    out->size = 0;
    return out->failed ? fail_no_memory(error) : sink_write(sink, text, error);
}

void sink_remark(const struct sink *sink, const char *format, ...) {
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    struct slice message = arena_vprintf(&arena, format, arguments);
    va_end(arguments);
    sink->remark(sink->context, arena.failed ? "out of memory" : message.data);
    arena_free(&arena);
}
