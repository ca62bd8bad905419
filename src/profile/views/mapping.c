/* Restores a trace's names with the mapping that -s names, and says how well it fitted. */
#include "profile/names.h"
#include "profile/views/view.h"
#include "symbols/search/mapping_choice.h"

static bool choose(struct trace_view *view, const struct trace *trace, const slice_list *symbols,
                   struct mapping_choice *choice) {
    bool is_ok = mapping_choice_find(choice, symbols, trace_map_id(trace), &view->error);
    for (size_t i = 0; is_ok && i < trace->methods.count; i++)
        is_ok = mapping_choice_weigh(choice, trace->methods.items[i].name, &view->error);
    return (is_ok && mapping_choice_settle(choice, &view->error)) || fail_within(&view->error, "%s", trace->path);
}

static bool apply(struct trace_view *view, struct trace *trace, const struct mapping_choice *choice) {
    const char *path = choice->chosen->path.data;
    struct restored_counts done;
    if (!trace_restore_names(trace, choice->chosen->mapping, &done, &view->error))
        return fail_within(&view->error, "%s", path);
    trace->has_unverified_names |= !choice->is_verified;
    sink_remark(&view->sink, "%s: restored %zu of %zu names from %s", trace->path, done.renamed, trace->methods.count,
                path);
    if (done.ambiguous)
        sink_remark(&view->sink, "%s: %zu names are ambiguous, and list their alternatives with |", trace->path,
                    done.ambiguous);
    if (done.missing)
        sink_remark(&view->sink, "%s: the mapping lacks %zu methods of its own classes, so it may be of another build",
                    trace->path, done.missing);
    return true;
}

bool view_restore_names(struct trace_view *view, struct trace *trace, const slice_list *symbols) {
    struct mapping_choice choice = {.sink = &view->sink};
    bool is_ok = choose(view, trace, symbols, &choice) && apply(view, trace, &choice);
    mapping_choice_free(&choice);
    return is_ok;
}
