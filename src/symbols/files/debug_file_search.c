#include "symbols/files/debug_file_search.h"

#include <inttypes.h>

bool debug_file_search_is_over(const struct debug_file_search *finder) {
    return finder->found || finder->is_past_limit || finder->refusal->code == UNSTACK_NO_MEMORY ||
           finder->path.failed || finder->name.failed;
}

static bool is_accepted(const struct debug_file_search *finder, struct elf_file *file, struct unstack_error *error) {
    return finder->request->accept(finder->request->asker, &file->offer, error) ||
           (!slice_starts(slice_of(error->message), file->path) && fail_within(error, "%s", file->path));
}

static void take(struct debug_file_search *finder, struct elf_file *file) {
    finder->found = file;
    file->was_doubted |= file->offer.doubt != DOUBT_NONE;
    if (file->was_sought)
        return;
    file->was_sought = true;
    file->kind = finder->request->kind;
    file->sought_name = path_name(finder->request->path);
    file->sought_id = finder->request->build_id;
    file_set_add(finder->files, file);
}

static void count_wrong_offer(struct debug_file_search *finder) {
    if (finder->request->kind != COMPANION_SPLIT || debug_file_search_is_over(finder) ||
        ++finder->files->candidates.wrong_offers <= MAX_WRONG_SPLIT_FILES)
        return;
    finder->is_past_limit = true;
    error_set(finder->refusal, UNSTACK_LIMIT, "the library's units have tried more than the limit of %d wrong files",
              MAX_WRONG_SPLIT_FILES);
}

static void refuse(struct debug_file_search *finder, const struct unstack_error *error) {
    if (finder->refusal->code == UNSTACK_OK || finder->refusal->code == UNSTACK_SYSTEM ||
        error->code == UNSTACK_NO_MEMORY || error->code == UNSTACK_LIMIT)
        *finder->refusal = *error;
    count_wrong_offer(finder);
}

static struct elf_file *open_offered(struct debug_file_search *finder, const char *path, bool is_entry,
                                     struct unstack_error *error) {
    const struct companion_search *search = &finder->files->search;
    if (is_entry)
        return search->open_entry(search->context, finder->entry_name, path, &finder->entry_place, error);
    struct elf_file *file = elf_file_open(path, error);
    if (!file && error->code == UNSTACK_SYSTEM)
        error->code = UNSTACK_UNSUPPORTED; /* a file that may not be read must not pass for one that is not there */
    return file;
}

/* A file on disk has any number of paths, so it goes by its identity; and by its name, which a store keeps it under. */
static struct split_candidate *candidate_at(struct debug_file_search *finder, const char *path, bool is_entry) {
    struct file_stamp stamp;
    struct unstack_error told_on_opening;
    struct buffer key = {0};
    bool has_time = !is_entry && file_stamp(path, &stamp, &told_on_opening);
    if (has_time)
        buffer_printf(&key, "%" PRIu64 " %" PRIu64 " %" PRId64 " %.*s", stamp.device, stamp.inode, stamp.changed_ns,
                      SLICE_ARG(path_name(slice_of(path))));
    else
        buffer_printf(&key, "at %s", path);
    struct split_candidate *candidate = key.failed ? NULL : file_set_candidate(finder->files, buffer_slice(&key));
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

static enum split_doubt doubt_about(struct debug_file_search *finder, const struct split_candidate *candidate,
                                    const char *path) {
    if (finder->is_stored) {
        struct buffer mark = {0};
        buffer_printf(&mark, "%s" DOUBT_SUFFIX, path);
        bool is_marked = file_exists(buffer_text(&mark));
        finder->name.failed |= mark.failed;
        buffer_free(&mark);
        if (is_marked)
            return DOUBT_STORED;
    }
    int64_t packed_s = candidate->file->storage.written_s;
    if (packed_s && is_package(path) && finder->files->main->storage.written_s > packed_s + LEEWAY_SECONDS)
        return DOUBT_OUTDATED;
    if (!finder->has_link_time || !candidate->has_time)
        return DOUBT_NONE;
    if (candidate == finder->object)
        return is_long_after(candidate->modified_ns, finder->link_ns) ? DOUBT_REWRITTEN : DOUBT_NONE;
    /* A package is up to date for a unit that has not been compiled since. */
    bool is_up_to_date = finder->object && finder->object->modified_ns <= candidate->modified_ns;
    bool is_old = !finder->is_stored && is_package(path) && is_long_after(finder->link_ns, candidate->modified_ns);
    return is_old && !is_up_to_date ? DOUBT_OUTDATED : DOUBT_NONE;
}

/* A package that is older than the library gives way to a .dwo that was written between the two. */
static bool puts_off(struct debug_file_search *finder, const struct split_candidate *candidate, const char *path) {
    if (finder->is_second_round || !finder->has_link_time || !candidate->has_time)
        return false;
    if (!finder->is_stored && is_package(path) && candidate->modified_ns < finder->link_ns) {
        finder->package_ns = finder->has_old_package ? finder->package_ns : candidate->modified_ns;
        return finder->has_old_package = true;
    }
    if (finder->has_old_package && !is_package(path))
        return candidate->modified_ns <= finder->package_ns || candidate->modified_ns > finder->link_ns;
    return candidate == finder->object && is_long_after(candidate->modified_ns, finder->link_ns);
}

void debug_file_search_take_times(struct debug_file_search *finder, const struct elf_file *referrer,
                                  const char *object_path) {
    finder->has_link_time = referrer->is_on_disk;
    finder->link_ns = referrer->storage.mapping.stamp.modified_ns;
    if (debug_file_search_is_over(finder) || !file_exists(object_path))
        return;
    finder->object = candidate_at(finder, object_path, false);
    if (!finder->object)
        fail_no_memory(finder->refusal);
}

/* Offers */

static bool open_candidate(struct debug_file_search *finder, struct split_candidate *candidate, const char *path,
                           bool is_entry, struct unstack_error *error) {
    if (candidate->failure) {
        *error = *candidate->failure;
        return false;
    }
    if (!candidate->file)
        candidate->file = open_offered(finder, path, is_entry, error);
    if (candidate->file && finder->request->kind == COMPANION_SPLIT) {
        candidate->file->offer.doubt = doubt_about(finder, candidate, path);
        candidate->file->offer.has_rivals = finder->is_second_round;
    }
    if (candidate->file || !candidate->was_tried || error->code == UNSTACK_NO_MEMORY)
        return candidate->file;
    candidate->failure = ARENA_NEW(&finder->files->candidates.arena, struct unstack_error, 1);
    if (candidate->failure)
        *candidate->failure = *error;
    return false;
}

/* Most refused files are another build's, and wanted by no other unit. So they stay open only from the second time. */
static void consider(struct debug_file_search *finder, struct split_candidate *candidate, const char *path,
                     bool is_entry) {
    struct unstack_error error;
    if (open_candidate(finder, candidate, path, is_entry, &error) && is_accepted(finder, candidate->file, &error))
        take(finder, candidate->file);
    else
        refuse(finder, &error);
    if (!finder->found && !candidate->was_tried && candidate->file) {
        elf_file_close(candidate->file);
        candidate->file = NULL;
    }
    candidate->was_tried = true;
}

static bool offer_any(struct debug_file_search *finder, const char *path, bool is_entry) {
    struct split_candidate passing = {0}, *candidate = NULL;
    if (debug_file_search_is_over(finder) || (path && !is_entry && !file_exists(path)))
        return debug_file_search_is_over(finder);
    if (path)
        candidate = finder->request->kind == COMPANION_SPLIT ? candidate_at(finder, path, is_entry) : &passing;
    if (!candidate) {
        fail_no_memory(finder->refusal);
    } else if (puts_off(finder, candidate, path)) {
        finder->has_put_off = true;
        count_wrong_offer(finder);
    } else {
        consider(finder, candidate, path, is_entry);
    }
    return debug_file_search_is_over(finder);
}

bool debug_file_search_offer(void *finder, const char *path) {
    return offer_any(finder, path, false);
}

static bool offer_entry(void *asker, const char *path) {
    struct debug_file_search *finder = asker;
    if (!path || !finder->entry_path.size || slice_is(finder->entry_path, path))
        return offer_any(finder, path, true);
    count_wrong_offer(finder);
    return debug_file_search_is_over(finder);
}

void debug_file_search_offer_entries(struct debug_file_search *finder, struct slice name, struct slice path) {
    const struct companion_search *search = &finder->files->search;
    finder->entry_name = name;
    finder->entry_path = path;
    if (search->find_entries && name.size && !debug_file_search_is_over(finder))
        search->find_entries(search->context, name, offer_entry, finder);
}
