/* The state of one search for a companion. Candidates are opened in turn until the request accepts one. */
#ifndef SYMBOLS_FILES_DEBUG_FILE_SEARCH_H
#define SYMBOLS_FILES_DEBUG_FILE_SEARCH_H

#include "symbols/files/binary_files.h"

struct debug_file_search {
    struct file_set *files;
    const struct companion_request *request;
    struct elf_file *found;
    struct unstack_error *refusal;       /* why the first wrong file was refused; UNSTACK_OK until then */
    struct buffer path, name;            /* scratch space for the next candidate's path */
    struct slice entry_name, entry_path; /* the arguments of debug_file_search_offer_entries() */
    size_t entry_place;
    bool is_past_limit;

    /* Split files are judged by age: those that seem too old or too new are deferred to a second round. */
    bool is_stored; /* the binary lies in a store, where modification times mean nothing */
    bool has_link_time, has_old_package;
    int64_t link_ns, package_ns;
    const struct split_candidate *object; /* the .dwo at the path that the compiler recorded, or NULL */
    bool has_deferred, is_second_round;
};

bool debug_file_search_is_over(const struct debug_file_search *search);

/* Tries the file at `path`, which need not exist. Returns true once the search is over. */
bool debug_file_search_offer(void *search, const char *path);

/*
 * Call before seeking a split file. `referrer` holds the unit's skeleton; `object_path` is where its .dwo was written.
 */
void debug_file_search_take_times(struct debug_file_search *search, const struct elf_file *referrer,
                                  const char *object_path);

/* Offers the entries of archives that are called `name` and, unless that is empty, have the whole path `path`. */
void debug_file_search_offer_entries(struct debug_file_search *search, struct slice name, struct slice path);

#endif
