#include "model/process.h"

#include <inttypes.h>

void log_entry_add_prefix(struct buffer *out, const struct log_entry *entry) {
    buffer_add_inert(out, entry->time);
    buffer_printf(out, " %5" PRIu64 " %5" PRIu64 " %c ", entry->pid, entry->tid, entry->level ? entry->level : '?');
    buffer_add_inert(out, entry->tag);
    buffer_add(out, slice_from(slice_of("        "), entry->tag.size));
    buffer_add_text(out, ": ");
}
