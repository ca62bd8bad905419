#include "symbols/files/debug_file_search.h"

#include <inttypes.h>

bool debug_file_search_is_over(const struct debug_file_search *search) {
    return search->found || search->is_past_limit || search->refusal->code == UNSTACK_NO_MEMORY ||
           search->path.failed || search->name.failed;
}

static bool is_accepted(const struct debug_file_search *search, struct elf_file *file, struct unstack_error *error) {
    return search->request->accept(search->request->asker, &file->offer, error) ||
           (!slice_starts(slice_of(error->message), file->path) && fail_within(error, "%s", file->path));
}

static void take(struct debug_file_search *search, struct elf_file *file) {
    search->found = file;
    file->was_doubted |= file->offer.doubt != DOUBT_NONE;
    if (file->was_sought)
        return;
    file->was_sought = true;
    file->kind = search->request->kind;
    file->sought_name = path_name(search->request->path);
    file->sought_id = search->request->build_id;
    file_set_add(search->files, file);
}

static void count_wrong_offer(struct debug_file_search *search) {
    if (search->request->kind != COMPANION_SPLIT || debug_file_search_is_over(search) ||
        ++search->files->candidates.wrong_offers <= MAX_WRONG_SPLIT_FILES)
        return;
    search->is_past_limit = true;
    error_set(search->refusal, UNSTACK_LIMIT, "the library's units have tried more than the limit of %d wrong files",
              MAX_WRONG_SPLIT_FILES);
}

static void refuse(struct debug_file_search *search, const struct unstack_error *error) {
    if (search->refusal->code == UNSTACK_OK || search->refusal->code == UNSTACK_SYSTEM ||
        error->code == UNSTACK_NO_MEMORY || error->code == UNSTACK_LIMIT)
        *search->refusal = *error;
    count_wrong_offer(search);
}

static struct elf_file *open_offered(struct debug_file_search *search, const char *path, bool is_entry,
                                     struct unstack_error *error) {
    const struct companion_search *hooks = &search->files->search;
    if (is_entry)
        return hooks->open_entry(hooks->context, search->entry_name, path, &search->entry_place, error);
    struct elf_file *file = elf_file_open(path, error);
    if (!file && error->code == UNSTACK_SYSTEM)
        error->code = UNSTACK_UNSUPPORTED; /* a file that may not be read must not pass for one that is not there */
    return file;
}

/* A file on disk is keyed by its inode, since it may have many paths, and by its name, which a store preserves. */
static struct split_candidate *candidate_at(struct debug_file_search *search, const char *path, bool is_entry) {
    struct file_stamp stamp;
    struct unstack_error told_on_opening;
    struct buffer key = {0};
    bool has_time = !is_entry && file_stamp(path, &stamp, &told_on_opening);
    if (has_time)
        buffer_printf(&key, "%" PRIu64 " %" PRIu64 " %" PRId64 " %.*s", stamp.device, stamp.inode, stamp.changed_ns,
                      SLICE_ARG(path_name(slice_of(path))));
    else
        buffer_printf(&key, "at %s", path);
    struct split_candidate *candidate = key.failed ? NULL : file_set_candidate(search->files, buffer_slice(&key));
    buffer_free(&key);
    if (candidate && has_time) {
        candidate->has_time = true;
        candidate->modified_ns = stamp.modified_ns;
    }
    return candidate;
}

/* Ages */

/* With leeway for a folder that was copied or unpacked in any order. */
enum { NS_PER_SECOND = 1000000000, LEEWAY_SECONDS = 10 };

static bool is_long_after(int64_t one_ns, int64_t other_ns) {
    return one_ns / NS_PER_SECOND > other_ns / NS_PER_SECOND + LEEWAY_SECONDS;
}

static bool is_package(const char *path) {
    return slice_ends(slice_of(path), ".dwp");
}

static enum split_doubt doubt_about(struct debug_file_search *search, const struct split_candidate *candidate,
                                    const char *path) {
    if (search->is_stored) {
        struct buffer mark = {0};
        buffer_printf(&mark, "%s" DOUBT_SUFFIX, path);
        bool is_marked = file_exists(buffer_text(&mark));
        search->name.failed |= mark.failed;
        buffer_free(&mark);
        if (is_marked)
            return DOUBT_STORED;
    }
    int64_t packed_s = candidate->file->storage.written_s;
    if (packed_s && is_package(path) && search->files->main->storage.written_s > packed_s + LEEWAY_SECONDS)
        return DOUBT_OUTDATED;
    if (!search->has_link_time || !candidate->has_time)
        return DOUBT_NONE;
    if (candidate == search->object)
        return is_long_after(candidate->modified_ns, search->link_ns) ? DOUBT_REWRITTEN : DOUBT_NONE;
    /* A package is up to date for a unit that has not been compiled since. */
    bool is_up_to_date = search->object && search->object->modified_ns <= candidate->modified_ns;
    bool is_old = !search->is_stored && is_package(path) && is_long_after(search->link_ns, candidate->modified_ns);
    return is_old && !is_up_to_date ? DOUBT_OUTDATED : DOUBT_NONE;
}

/* A package that is older than the library gives way to a .dwo that was written between the two. */
static bool defers(struct debug_file_search *search, const struct split_candidate *candidate, const char *path) {
    if (search->is_second_round || !search->has_link_time || !candidate->has_time)
        return false;
    if (!search->is_stored && is_package(path) && candidate->modified_ns < search->link_ns) {
        search->package_ns = search->has_old_package ? search->package_ns : candidate->modified_ns;
        return search->has_old_package = true;
    }
    if (search->has_old_package && !is_package(path))
        return candidate->modified_ns <= search->package_ns || candidate->modified_ns > search->link_ns;
    return candidate == search->object && is_long_after(candidate->modified_ns, search->link_ns);
}

void debug_file_search_take_times(struct debug_file_search *search, const struct elf_file *referrer,
                                  const char *object_path) {
    search->has_link_time = referrer->is_on_disk;
    search->link_ns = referrer->storage.mapping.stamp.modified_ns;
    if (debug_file_search_is_over(search) || !file_exists(object_path))
        return;
    search->object = candidate_at(search, object_path, false);
    if (!search->object)
        fail_no_memory(search->refusal);
}

/* Offers */

static bool open_candidate(struct debug_file_search *search, struct split_candidate *candidate, const char *path,
                           bool is_entry, struct unstack_error *error) {
    if (candidate->failure) {
        *error = *candidate->failure;
        return false;
    }
    if (!candidate->file)
        candidate->file = open_offered(search, path, is_entry, error);
    if (candidate->file && search->request->kind == COMPANION_SPLIT) {
        candidate->file->offer.doubt = doubt_about(search, candidate, path);
        candidate->file->offer.has_rivals = search->is_second_round;
    }
    if (candidate->file || !candidate->was_tried || error->code == UNSTACK_NO_MEMORY)
        return candidate->file;
    candidate->failure = ARENA_NEW(&search->files->candidates.arena, struct unstack_error, 1);
    if (candidate->failure)
        *candidate->failure = *error;
    return false;
}

/* Most refused files are another build's, and wanted by no other unit. So they stay open only from the second time. */
static void consider(struct debug_file_search *search, struct split_candidate *candidate, const char *path,
                     bool is_entry) {
    struct unstack_error error;
    if (open_candidate(search, candidate, path, is_entry, &error) && is_accepted(search, candidate->file, &error))
        take(search, candidate->file);
    else
        refuse(search, &error);
    if (!search->found && !candidate->was_tried && candidate->file) {
        elf_file_close(candidate->file);
        candidate->file = NULL;
    }
    candidate->was_tried = true;
}

static bool offer_any(struct debug_file_search *search, const char *path, bool is_entry) {
    struct split_candidate passing = {0}, *candidate = NULL;
    if (debug_file_search_is_over(search) || (path && !is_entry && !file_exists(path)))
        return debug_file_search_is_over(search);
    if (path)
        candidate = search->request->kind == COMPANION_SPLIT ? candidate_at(search, path, is_entry) : &passing;
    if (!candidate) {
        fail_no_memory(search->refusal);
    } else if (defers(search, candidate, path)) {
        search->has_deferred = true;
        count_wrong_offer(search);
    } else {
        consider(search, candidate, path, is_entry);
    }
    return debug_file_search_is_over(search);
}

bool debug_file_search_offer(void *search, const char *path) {
    return offer_any(search, path, false);
}

static bool offer_entry(void *asker, const char *path) {
    struct debug_file_search *search = asker;
    if (!path || !search->entry_path.size || slice_is(search->entry_path, path))
        return offer_any(search, path, true);
    count_wrong_offer(search);
    return debug_file_search_is_over(search);
}

void debug_file_search_offer_entries(struct debug_file_search *search, struct slice name, struct slice path) {
    const struct companion_search *hooks = &search->files->search;
    search->entry_name = name;
    search->entry_path = path;
    if (hooks->find_entries && name.size && !debug_file_search_is_over(search))
        hooks->find_entries(hooks->context, name, offer_entry, search);
}
