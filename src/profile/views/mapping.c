/* Restores a trace's names with the mapping that -s names, and says how well it fitted. */
#include "profile/names.h"
#include "profile/views/view.h"
#include "symbols/search/mapping_choice.h"

static bool choose(struct trace_job *job, const struct trace *trace, struct mapping_choice *choice) {
    bool is_ok = mapping_choose(choice, trace_map_id(trace), &job->error);
    for (size_t i = 0; is_ok && i < trace->methods.count; i++)
        is_ok = mapping_choice_weigh(choice, trace->methods.items[i].name, &job->error);
    return (is_ok && mapping_choice_check_fit(choice, &job->error)) || fail_within(&job->error, "%s", trace->path);
}

static bool apply(struct trace_job *job, struct trace *trace, const struct mapping_choice *choice) {
    const char *path = choice->chosen->path.data;
    struct restoration done;
    if (!trace_restore_names(trace, choice->chosen->mapping, &done, &job->error))
        return fail_within(&job->error, "%s", path);
    trace->has_unverified_names |= !choice->is_verified;
    sink_remark(&job->sink, "%s: restored %zu of %zu names from %s", trace->path, done.renamed, trace->methods.count,
                path);
    if (done.ambiguous)
        sink_remark(&job->sink, "%s: %zu names are ambiguous, and list their alternatives with |", trace->path,
                    done.ambiguous);
    if (done.misfits)
        sink_remark(&job->sink, "%s: the mapping lacks %zu methods of its own classes, so it may be of another build",
                    trace->path, done.misfits);
    return true;
}

bool job_restore_names(struct trace_job *job, struct trace *trace, const slice_list *symbols) {
    struct mapping_choice choice = {.sink = &job->sink};
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < symbols->count; i++)
        is_ok = mapping_choice_add(&choice, symbols->items[i].data, &job->error);
    is_ok = is_ok && choose(job, trace, &choice) && apply(job, trace, &choice);
    mapping_choice_free(&choice);
    return is_ok;
}
