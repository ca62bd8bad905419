/* Opens files one by one for whoever asked for a companion, until one is accepted. That one joins the set. */
#ifndef SYMBOLS_FILES_DEBUG_FILE_SEARCH_H
#define SYMBOLS_FILES_DEBUG_FILE_SEARCH_H

#include "symbols/files/binary_files.h"

struct debug_file_search {
    struct file_set *files;
    const struct companion_request *request;
    struct elf_file *found;
    struct unstack_error *refusal;       /* the first that is about a wrong file; UNSTACK_OK until there is any */
    struct buffer path, name;            /* room for making the next offer */
    struct slice entry_name, entry_path; /* what debug_file_search_offer_entries() is after */
    size_t entry_place;
    bool is_past_limit;

    /* For split files, which are weighed by their age. Those that seem too old or too new wait for a second round. */
    bool is_stored; /* then times mean nothing */
    bool has_link_time, has_old_package;
    int64_t link_ns, package_ns;
    const struct split_candidate *object; /* the .dwo at the path that the compiler recorded, or NULL */
    bool has_put_off, is_second_round;
};

bool debug_file_search_is_over(const struct debug_file_search *finder);

/* The `offer` of a companion_search. There need be no file at `path`. True once the finder is over. */
bool debug_file_search_offer(void *finder, const char *path);

/* Before a split file is sought: the file that holds the unit's skeleton, and where its .dwo was written. */
void debug_file_search_take_times(struct debug_file_search *finder, const struct elf_file *referrer,
                                  const char *object_path);

/* Offers the entries of archives that are called `name` and, unless that is empty, have the whole path `path`. */
void debug_file_search_offer_entries(struct debug_file_search *finder, struct slice name, struct slice path);

#endif
