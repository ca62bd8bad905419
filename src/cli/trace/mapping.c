/* Chooses the mapping for a trace from what -s names, and says how well it fitted. */
#include "cli/trace/job.h"
#include "symbols/document_search.h"
#include "trace/names.h"

static bool fail_to_choose(struct trace_job *job, const struct trace *trace, const struct documents *documents) {
    if (documents->found.count) {
        for (size_t i = 0; i < documents->found.count; i++)
            job_remark(job, "a mapping: %s", documents->found.items[i]->path.data);
        return fail(&job->error, UNSTACK_INVALID,
                    "%s: nothing tells these mappings apart; pass the shipped one with -s", trace->path);
    }
    if (documents->damage.size)
        return fail(&job->error, UNSTACK_DAMAGED, "%.*s", SLICE_ARG(documents->damage));
    struct slice id = trace_map_id(trace);
    return fail(&job->error, UNSTACK_INVALID, "%s: -s holds no R8 or ProGuard mapping%s%.*s", trace->path,
                id.size ? " with this build's ID, " : "", SLICE_ARG(id));
}

static bool apply(struct trace_job *job, struct trace *trace, const struct document *mapping) {
    struct restoration done;
    if (!trace_restore_names(trace, mapping->mapping, &done, &job->error))
        return fail_within(&job->error, "%s", mapping->path.data);
    job_remark(job, "%s: restored %zu of %zu names from %s%s", trace->path, done.renamed, trace->methods.count,
               mapping->path.data, trace_map_id(trace).size ? "" : " (unverified: the trace has no map ID)");
    if (done.ambiguous)
        job_remark(job, "%s: %zu names are ambiguous, and list their alternatives with |", trace->path, done.ambiguous);
    if (done.misfits)
        job_remark(job, "%s: the mapping lacks %zu methods of its own classes, so it may be of another build",
                   trace->path, done.misfits);
    if (done.misfits)
        job->doubt_about_names = "its names come from a mapping that may be of another build";
    else if (!trace_map_id(trace).size)
        job->doubt_about_names = "its names come from a mapping that is unverified, since the trace has no map ID";
    return true;
}

static bool search_and_apply(struct trace_job *job, struct trace *trace, struct unstack_symbols *symbols) {
    struct report findings = {0};
    struct documents documents = {0};
    struct document_query query = {.kind = DOCUMENT_MAPPING, .map_id = trace_map_id(trace)};
    symbols_find_documents(symbols, &findings, query, &documents);
    for (size_t i = 0; i < findings.remarks.count; i++)
        job_remark(job, "%.*s", SLICE_ARG(findings.remarks.items[i]));

    /* Mappings with one ID are copies. */
    bool is_decided = documents.found.count == 1 || (documents.found.count && query.map_id.size);
    bool is_ok = !findings.arena.failed &&
                 (is_decided ? apply(job, trace, documents.found.items[0]) : fail_to_choose(job, trace, &documents));
    documents_release(&documents);
    arena_free(&findings.arena);
    return is_ok;
}

bool job_restore_names(struct trace_job *job, struct trace *trace, const slice_list *symbols) {
    struct unstack_symbols *places = unstack_symbols_new();
    bool is_ok = places != NULL;
    for (size_t i = 0; is_ok && i < symbols->count; i++)
        is_ok = unstack_symbols_add(places, symbols->items[i].data, &job->error);
    is_ok = is_ok && search_and_apply(job, trace, places);
    unstack_symbols_free(places);
    return is_ok;
}
