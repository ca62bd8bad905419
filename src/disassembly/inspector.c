/* One run of `unstack dex` on one file: its output, its errors, and walks over its classes. */
#include "disassembly/inspector.h"
#include "formats/dex/bounds.h"
#include "formats/dex/names.h"

#include <inttypes.h>

enum { WORTH_WRITING = 64 * 1024 };
enum { BYTES_OF_VISIT = 16 }; /* what a class or a method costs beside its name, which may be empty */

bool dex_job_lose_output(struct dex_job *job, const struct unstack_error *error) {
    if (!job->cannot_write)
        sink_remark(job->sink, "%s", error->message);
    job->cannot_write = job->has_failed = true;
    return false;
}

static bool flush(struct dex_job *job) {
    struct unstack_error error;
    return !job->cannot_write && (sink_flush(job->sink, &job->out, &error) || dex_job_lose_output(job, &error));
}

void dex_job_report(struct dex_job *job) {
    if (flush(job))
        sink_remark(job->sink, "%s: %s", job->path, job->error.message);
    job->line.size = 0;
    job->has_failed = true;
}

bool dex_job_spend(struct dex_job *job, uint64_t bytes) {
    bool has_enough = bytes <= job->bytes_left;
    job->bytes_left -= has_enough ? bytes : job->bytes_left;
    return has_enough ||
           fail(&job->error, UNSTACK_LIMIT, "its names and code come to more than the limit of %" PRIu64 " MiB",
                MAX_DEX_LISTING_BYTES >> 20);
}

bool dex_job_end_line(struct dex_job *job) {
    struct slice line = buffer_slice(&job->line);
    job->line.size = 0;
    if (job->line.failed)
        return fail_no_memory(&job->error);
    buffer_add_inert(&job->out, line);
    buffer_add_byte(&job->out, '\n');
    return dex_job_spend(job, line.size + 1) && (job->out.size < WORTH_WRITING || flush(job));
}

static bool open_set(struct dex_job *job, struct slice bytes) {
    return dex_set_open(&job->set, bytes, &job->error) &&
           (job->set.entries.count || fail(&job->error, UNSTACK_UNSUPPORTED, "the archive has no classes.dex"));
}

/* No error, since a file that was patched or dumped from memory is still worth reading. */
static void remark_on_checksums(const struct dex_job *job) {
    for (size_t i = 0; i < job->set.entries.count; i++) {
        const struct dex_entry *entry = &job->set.entries.items[i];
        if (!dex_entry_checksums_fit(entry))
            sink_remark(job->sink,
                        "%s: %.*s%sits checksum does not fit, so it was damaged or patched and may not be what shipped",
                        job->path, SLICE_ARG(entry->name), entry->name.size ? ": " : "");
    }
}

bool dex_job_run(const char *path, const struct sink *sink, bool (*run)(struct dex_job *job, const void *request),
                 const void *request) {
    struct dex_job job = {.path = path, .sink = sink, .bytes_left = MAX_DEX_LISTING_BYTES};
    struct mapped_file file;
    if (!file_map(path, &file, &job.error)) {
        sink_remark(sink, "%s", job.error.message);
        return false;
    }
    if (!open_set(&job, file.bytes) || !run(&job, request))
        dex_job_report(&job);
    if (flush(&job) && !file_is_unchanged(path, &file.stamp)) {
        error_set(&job.error, UNSTACK_DAMAGED, "the file changed while it was read; try again");
        dex_job_report(&job);
    }
    if (!job.has_failed)
        remark_on_checksums(&job);
    dex_set_close(&job.set);
    file_unmap(&file);
    buffer_free(&job.line);
    buffer_free(&job.out);
    return !job.has_failed;
}

static bool take_name(struct dex_job *job, const struct buffer *text, struct slice *name) {
    *name = buffer_slice(text);
    return text->failed ? fail_no_memory(&job->error) : dex_job_spend(job, BYTES_OF_VISIT + text->size);
}

static bool visit_classes(struct dex_job *job, struct dex_visit *visit, dex_visitor *visitor, void *context) {
    struct buffer name = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < visit->dex->tables[DEX_CLASSES].count; i++) {
        name.size = 0;
        ok = dex_class(visit->dex, i, &visit->definition, &job->error) &&
             dex_add_class_name(visit->dex, visit->definition.type, &name, &job->error) &&
             take_name(job, &name, &visit->class_name) && visitor(context, visit);
    }
    buffer_free(&name);
    return ok;
}

static bool visit_entry(struct dex_job *job, struct dex_entry *entry, dex_visitor *visitor, void *context) {
    const struct dex_files *files = dex_set_files(&job->set, entry, &job->error);
    for (size_t i = 0; files && i < files->list.count; i++)
        if (!visit_classes(job, &(struct dex_visit){.entry = entry, .dex = files->list.items[i]}, visitor, context))
            return dex_entry_blame(entry, &job->error);
    return files;
}

bool dex_each_class(struct dex_job *job, dex_visitor *visitor, void *context) {
    for (size_t i = 0; i < job->set.entries.count; i++) {
        if (visit_entry(job, &job->set.entries.items[i], visitor, context))
            continue;
        if (job->cannot_write || (job->error.code != UNSTACK_DAMAGED && job->error.code != UNSTACK_UNSUPPORTED))
            return false;
        dex_job_report(job);
    }
    return true;
}

static bool name_method(struct dex_job *job, struct dex_visit *visit, struct buffer *name) {
    struct dex_reference reference;
    if (!dex_reference(visit->dex, DEX_METHODS, visit->member.index, &reference, &job->error))
        return false;
    visit->proto = reference.shape;
    name->size = 0;
    buffer_add(name, visit->class_name);
    buffer_add_byte(name, '.');
    return dex_add_name(visit->dex, reference.name, name, &job->error) && take_name(job, name, &visit->name);
}

bool dex_each_method(struct dex_job *job, const struct dex_visit *of_class, dex_visitor *visitor, void *context) {
    struct dex_visit visit = *of_class;
    struct dex_members members = dex_members_of(visit.dex, &visit.definition);
    struct buffer name = {0};
    bool ok = true;
    while (ok && dex_next_method(&members)) {
        visit.member = members.current;
        ok = name_method(job, &visit, &name) && visitor(context, &visit);
    }
    buffer_free(&name);
    return ok && dex_members_check(&members, &job->error) &&
           dex_job_spend(job, cursor_position(&members.cursor) - visit.definition.members_offset);
}
