/* Reports sorted into bugs. Many threads may add reports, and the result does not depend on their order. */
#ifndef GROUP_GROUPS_H
#define GROUP_GROUPS_H

#include "base/table.h"
#include "group/signature.h"
#include "platform/os.h"

enum { FINGERPRINT_DIGITS = 16 };

/* Where a report came from. */
struct log_origin {
    uint64_t sequence;  /* of its log, among all */
    struct slice label; /* for people; a file's path */
    struct slice id;    /* of a record, as JSON */
};

/* How many of a group's reports have one version, or one place. */
struct group_tally {
    struct slice package; /* of a version */
    struct slice value;
    uint64_t count;
};

typedef ARRAY_OF(struct group_tally *) tally_list;

struct group {
    struct slice key;
    char fingerprint[FINGERPRINT_DIGITS + 1];
    uint64_t count;
    unsigned doubts; /* of any of its reports */
    ARRAY_OF(struct log_origin) inputs;
    tally_list versions, places; /* the commonest first */

    /* Of its first report. */
    uint64_t first_sequence;
    struct buffer message, example;
};

struct bad_log {
    struct log_origin origin;
    struct slice error;
};

struct groups {
    size_t frame_count; /* in a signature */
    bool wants_examples;

    struct lock lock;
    struct arena arena;
    struct table by_key, tallies;
    ARRAY_OF(struct group *) all;
    ARRAY_OF(struct bad_log) bad_logs;
    uint64_t reports;
};

void groups_init(struct groups *groups, size_t frame_count, bool wants_examples);
void groups_free(struct groups *groups);

/* Both copy what they keep, and fail only when memory runs out. */
bool groups_add(struct groups *groups, struct report *report, struct log_origin origin, struct unstack_error *error);
bool groups_add_bad_log(struct groups *groups, struct log_origin origin, const char *why, struct unstack_error *error);

/* After the last addition: puts the largest group first, and each group's inputs in their order. */
void groups_sort(struct groups *groups);

/* "SIGSEGV in shop::Cart::add" */
void group_add_title(struct buffer *out, const struct group *group);

static inline struct slice group_cause(const struct group *group) {
    return slice_before(group->key, "\n");
}

/* The group's commonest place; empty if none is known. */
static inline struct slice group_place(const struct group *group) {
    return group->places.count ? group->places.items[0]->value : NO_SLICE;
}

/* The group's functions, one to a line. */
static inline struct slice group_functions(const struct group *group) {
    return slice_after(group->key, "\n");
}

/* In print.c and page.c */

void groups_print_table(const struct groups *groups, struct buffer *out);
void groups_print_json(const struct groups *groups, struct buffer *out);
void groups_print_page(const struct groups *groups, struct buffer *out);

/* The HTML of one report's stack, for `example`. */
void page_add_example(struct buffer *out, const struct report *report, const struct stack *stack);

/* "3 bugs in 40 reports" */
void groups_add_totals(struct buffer *out, const struct groups *groups);

/* The word that marks a group with a doubt, and what it means. */
struct group_mark {
    enum signature_doubt doubt;
    const char *word, *meaning;
};

/* Ends with a row of zeros. */
extern const struct group_mark group_marks[];

/* The functions after the title's. */
void group_add_callers(struct buffer *out, const struct group *group);

/* Each version with its count; nothing if none is known. */
void group_add_versions(struct buffer *out, const struct group *group, size_t most);

/* Each place with its count; nothing unless there are several. */
void group_add_places(struct buffer *out, const struct group *group, size_t most);

#endif
