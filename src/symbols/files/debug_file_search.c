#include "symbols/files/debug_file_search.h"

#include <inttypes.h>

bool hunt_is_over(const struct hunt *hunt) {
    return hunt->found || hunt->is_past_limit || hunt->refusal->code == UNSTACK_NO_MEMORY || hunt->path.failed ||
           hunt->name.failed;
}

static bool is_accepted(const struct hunt *hunt, struct held_file *file, struct unstack_error *error) {
    return hunt->request->accept(hunt->request->asker, &file->offer, error) ||
           (!slice_starts(slice_of(error->message), file->path) && fail_within(error, "%s", file->path));
}

static void take(struct hunt *hunt, struct held_file *file) {
    hunt->found = file;
    file->was_doubted |= file->offer.doubt != DOUBT_NONE;
    if (file->was_sought)
        return;
    file->was_sought = true;
    file->kind = hunt->request->kind;
    file->sought_name = path_name(hunt->request->path);
    file->sought_id = hunt->request->build_id;
    file_set_add(hunt->files, file);
}

static void count_wrong_offer(struct hunt *hunt) {
    if (hunt->request->kind != COMPANION_SPLIT || hunt_is_over(hunt) ||
        ++hunt->files->candidates.wrong_offers <= LIMIT_WRONG_SPLIT_FILES)
        return;
    hunt->is_past_limit = true;
    error_set(hunt->refusal, UNSTACK_LIMIT, "the library's units have tried more than the limit of %d wrong files",
              LIMIT_WRONG_SPLIT_FILES);
}

static void refuse(struct hunt *hunt, const struct unstack_error *error) {
    if (hunt->refusal->code == UNSTACK_OK || hunt->refusal->code == UNSTACK_SYSTEM ||
        error->code == UNSTACK_NO_MEMORY || error->code == UNSTACK_LIMIT)
        *hunt->refusal = *error;
    count_wrong_offer(hunt);
}

static struct held_file *open_offered(struct hunt *hunt, const char *path, bool is_entry, struct unstack_error *error) {
    const struct companion_search *search = &hunt->files->search;
    if (is_entry)
        return search->open_entry(search->context, hunt->entry_name, path, &hunt->entry_place, error);
    struct held_file *file = held_file_open(path, error);
    if (!file && error->code == UNSTACK_SYSTEM)
        error->code = UNSTACK_UNSUPPORTED; /* a file that may not be read must not pass for one that is not there */
    return file;
}

/* A file on disk has any number of paths, so it goes by its identity; and by its name, which a store keeps it under. */
static struct split_candidate *candidate_at(struct hunt *hunt, const char *path, bool is_entry) {
    struct file_stamp stamp;
    struct unstack_error told_on_opening;
    struct buffer key = {0};
    bool has_time = !is_entry && file_stamp(path, &stamp, &told_on_opening);
    if (has_time)
        buffer_printf(&key, "%" PRIu64 " %" PRIu64 " %" PRId64 " %.*s", stamp.device, stamp.inode, stamp.changed_ns,
                      SLICE_ARG(path_name(slice_of(path))));
    else
        buffer_printf(&key, "at %s", path);
    struct split_candidate *candidate = key.failed ? NULL : file_set_candidate(hunt->files, buffer_slice(&key));
    buffer_free(&key);
    if (candidate && has_time) {
        candidate->has_time = true;
        candidate->modified_ns = stamp.modified_ns;
    }
    return candidate;
}

/* Ages */

/* With leeway for a folder that was copied or unpacked in any order. */
static bool is_long_after(int64_t one_ns, int64_t other_ns) {
    enum { NS_PER_SECOND = 1000000000, LEEWAY_SECONDS = 10 };
    return one_ns / NS_PER_SECOND > other_ns / NS_PER_SECOND + LEEWAY_SECONDS;
}

static bool is_package(const char *path) {
    return slice_ends(slice_of(path), ".dwp");
}

static enum split_doubt doubt_about(struct hunt *hunt, const struct split_candidate *candidate, const char *path) {
    if (hunt->is_stored) {
        struct buffer mark = {0};
        buffer_printf(&mark, "%s" DOUBT_SUFFIX, path);
        bool is_marked = file_exists(buffer_text(&mark));
        hunt->name.failed |= mark.failed;
        buffer_free(&mark);
        if (is_marked)
            return DOUBT_STORED;
    }
    if (!hunt->has_link_time || !candidate->has_time)
        return DOUBT_NONE;
    if (candidate == hunt->object)
        return is_long_after(candidate->modified_ns, hunt->link_ns) ? DOUBT_REWRITTEN : DOUBT_NONE;
    /* A package is up to date for a unit that has not been compiled since. */
    bool is_up_to_date = hunt->object && hunt->object->modified_ns <= candidate->modified_ns;
    bool is_old = !hunt->is_stored && is_package(path) && is_long_after(hunt->link_ns, candidate->modified_ns);
    return is_old && !is_up_to_date ? DOUBT_OUTDATED : DOUBT_NONE;
}

/* A package that is older than the library gives way to a .dwo that was written between the two. */
static bool puts_off(struct hunt *hunt, const struct split_candidate *candidate, const char *path) {
    if (hunt->is_second_round || !hunt->has_link_time || !candidate->has_time)
        return false;
    if (!hunt->is_stored && is_package(path) && candidate->modified_ns < hunt->link_ns) {
        hunt->package_ns = hunt->has_old_package ? hunt->package_ns : candidate->modified_ns;
        return hunt->has_old_package = true;
    }
    if (hunt->has_old_package && !is_package(path))
        return candidate->modified_ns <= hunt->package_ns || candidate->modified_ns > hunt->link_ns;
    return candidate == hunt->object && is_long_after(candidate->modified_ns, hunt->link_ns);
}

void hunt_take_times(struct hunt *hunt, const struct held_file *referrer, const char *object_path) {
    hunt->has_link_time = referrer->is_on_disk;
    hunt->link_ns = referrer->storage.mapping.stamp.modified_ns;
    if (hunt_is_over(hunt) || !file_exists(object_path))
        return;
    hunt->object = candidate_at(hunt, object_path, false);
    if (!hunt->object)
        fail_no_memory(hunt->refusal);
}

/* Offers */

static bool open_candidate(struct hunt *hunt, struct split_candidate *candidate, const char *path, bool is_entry,
                           struct unstack_error *error) {
    if (candidate->failure) {
        *error = *candidate->failure;
        return false;
    }
    if (!candidate->file)
        candidate->file = open_offered(hunt, path, is_entry, error);
    if (candidate->file && hunt->request->kind == COMPANION_SPLIT) {
        candidate->file->offer.doubt = doubt_about(hunt, candidate, path);
        candidate->file->offer.has_rivals = hunt->is_second_round;
    }
    if (candidate->file || !candidate->was_tried || error->code == UNSTACK_NO_MEMORY)
        return candidate->file;
    candidate->failure = ARENA_NEW(&hunt->files->candidates.arena, struct unstack_error, 1);
    if (candidate->failure)
        *candidate->failure = *error;
    return false;
}

/* Most refused files are another build's, and wanted by no other unit. So they stay open only from the second time. */
static void consider(struct hunt *hunt, struct split_candidate *candidate, const char *path, bool is_entry) {
    struct unstack_error error;
    if (open_candidate(hunt, candidate, path, is_entry, &error) && is_accepted(hunt, candidate->file, &error))
        take(hunt, candidate->file);
    else
        refuse(hunt, &error);
    if (!hunt->found && !candidate->was_tried && candidate->file) {
        held_file_close(candidate->file);
        candidate->file = NULL;
    }
    candidate->was_tried = true;
}

static bool offer_any(struct hunt *hunt, const char *path, bool is_entry) {
    struct split_candidate passing = {0}, *candidate = NULL;
    if (hunt_is_over(hunt) || (path && !is_entry && !file_exists(path)))
        return hunt_is_over(hunt);
    if (path)
        candidate = hunt->request->kind == COMPANION_SPLIT ? candidate_at(hunt, path, is_entry) : &passing;
    if (!candidate) {
        fail_no_memory(hunt->refusal);
    } else if (puts_off(hunt, candidate, path)) {
        hunt->has_put_off = true;
        count_wrong_offer(hunt);
    } else {
        consider(hunt, candidate, path, is_entry);
    }
    return hunt_is_over(hunt);
}

bool hunt_offer(void *hunt, const char *path) {
    return offer_any(hunt, path, false);
}

static bool offer_entry(void *asker, const char *path) {
    struct hunt *hunt = asker;
    if (!path || !hunt->entry_path.size || slice_is(hunt->entry_path, path))
        return offer_any(hunt, path, true);
    count_wrong_offer(hunt);
    return hunt_is_over(hunt);
}

void hunt_offer_entries(struct hunt *hunt, struct slice name, struct slice path) {
    const struct companion_search *search = &hunt->files->search;
    hunt->entry_name = name;
    hunt->entry_path = path;
    if (search->find_entries && name.size && !hunt_is_over(hunt))
        search->find_entries(search->context, name, offer_entry, hunt);
}
