/* The class names in exceptions, in their messages, and in the lock lines of ANR traces. */
#include "resolve/obfuscated_frames.h"

static struct mention restored_with(struct report *report, const struct document *document, size_t index) {
    struct mention mention = *report->mentions.items[index];
    struct buffer message = {0};
    struct unstack_error error;
    struct slice original = r8_class(document->mapping, mention.thrown);
    if (original.size)
        mention.thrown = arena_copy(&report->arena, original);
    if (!r8_restore_message(document->mapping, mention.rest, &message, &error))
        outcome_of_damage(report, document, &error);
    mention.rest = arena_take(&report->arena, &message);
    return mention;
}

static bool reads_the_same(const struct mention *a, const struct mention *b) {
    return slice_equal(a->thrown, b->thrown) && slice_equal(a->rest, b->rest);
}

bool restore_mentions(struct report *report, struct document *const *mappings, size_t count) {
    bool has_changed = false;
    for (size_t i = 0; i < report->mentions.count && count; i++) {
        struct mention *mention = report->mentions.items[i];
        if (!mention->is_certain || mention->is_restored)
            continue;
        struct mention restored = restored_with(report, mappings[0], i);
        restored.is_restored = !reads_the_same(&restored, mention);
        for (size_t j = 1; j < count && restored.is_restored; j++) {
            struct mention other = restored_with(report, mappings[j], i);
            restored.is_restored = reads_the_same(&restored, &other);
        }
        if (restored.is_restored)
            *mention = restored;
        has_changed |= restored.is_restored;
    }
    return has_changed;
}
