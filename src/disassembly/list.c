/* unstack dex list */
#include "disassembly/inspector.h"
#include "formats/dex/names.h"

struct dex_list_listing {
    struct dex_job *job;
    struct slice pattern;
    bool wants_whole_class, has_listed_class, has_listed_any;
};

static bool list_class(struct dex_list_listing *listing, const struct dex_visit *visit) {
    struct dex_job *job = listing->job;
    listing->has_listed_class = listing->has_listed_any = true;
    buffer_add(&job->line, visit->class_name);
    buffer_add_text(&job->line, "  ");
    add_class_flags(&job->line, visit->definition.access_flags);
    if (visit->definition.source_file != DEX_NO_INDEX)
        buffer_add_text(&job->line, ", ");
    if (!dex_add_name(visit->dex, visit->definition.source_file, &job->line, &job->error))
        return false;
    if (visit->entry->name.size)
        buffer_printf(&job->line, ", in %.*s", SLICE_ARG(visit->entry->name));
    return dex_job_end_line(job);
}

static bool visit_method(void *context, const struct dex_visit *visit) {
    struct dex_list_listing *listing = context;
    struct dex_job *job = listing->job;
    struct dex_code code;
    if (!listing->wants_whole_class && !slice_is_like(visit->name, listing->pattern))
        return true;
    if (!listing->has_listed_class && !list_class(listing, visit))
        return false;
    buffer_add_text(&job->line, "  ");
    buffer_add(&job->line, visit->name);
    if (!dex_add_proto(visit->dex, visit->proto, &job->line, &job->error) ||
        !dex_code(visit->dex, visit->member.code_offset, &code, &job->error))
        return false;
    buffer_add_text(&job->line, "  ");
    add_method_summary(&job->line, visit->member.access_flags, &code);
    return dex_job_end_line(job);
}

static bool visit_class(void *context, const struct dex_visit *visit) {
    struct dex_list_listing *listing = context;
    listing->has_listed_class = false;
    listing->wants_whole_class = slice_is_like(visit->class_name, listing->pattern);
    return (!listing->wants_whole_class || list_class(listing, visit)) &&
           dex_each_method(listing->job, visit, visit_method, listing);
}

bool dex_list_matching(struct dex_job *job, const void *pattern) {
    struct dex_list_listing listing = {.job = job, .pattern = slice_of(pattern)};
    return dex_each_class(job, visit_class, &listing) &&
           (listing.has_listed_any || !pattern ||
            fail(&job->error, UNSTACK_INVALID, "no class or method matches %.*s", SLICE_ARG(listing.pattern)));
}
