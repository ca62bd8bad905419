#include "input/text/log_history.h"

struct history_line {
    uint64_t pid;
    size_t size;
    char text[MAX_HISTORY_LINE_BYTES];
};

bool log_history_add(struct log_history *history, uint64_t pid, struct slice line) {
    history->lines = history->lines ? history->lines : malloc(MAX_HISTORY_LINES * sizeof *history->lines);
    if (!history->lines)
        return false;
    struct history_line *kept = &history->lines[history->count++ % MAX_HISTORY_LINES];
    kept->pid = pid;
    kept->size = slice_first(line, sizeof kept->text).size;
    memcpy(kept->text, line.data, kept->size);
    return true;
}

void log_history_copy(const struct log_history *history, uint64_t count, struct report_builder *builder) {
    const struct history_line *found[MAX_HISTORY_REPORT_LINES];
    size_t found_count = 0;
    for (; count && history->count - count < MAX_HISTORY_LINES && found_count < COUNT_OF(found); count--) {
        const struct history_line *line = &history->lines[(count - 1) % MAX_HISTORY_LINES];
        if (line->pid == builder->report.process.pid)
            found[found_count++] = line;
    }
    while (found_count-- > 0) {
        struct prefix prefix = prefix_parse((struct slice){found[found_count]->text, found[found_count]->size});
        if (prefix.pid)
            layout_take_log_entry(builder, &prefix);
    }
}

void log_history_free(struct log_history *history) {
    free(history->lines);
}
