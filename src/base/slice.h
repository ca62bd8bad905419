/* A borrowed run of bytes or text. Never rely on a NUL after it: a mapped file can change under its reader. */
#ifndef BASE_SLICE_H
#define BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const char *data; /* may be NULL when size is 0 */
    size_t size;
};

#define NOT_FOUND SIZE_MAX
#define NO_SLICE ((struct slice){NULL, 0})

/* printf("%.*s", SLICE_ARG(name)) */
#define SLICE_ARG(slice) (int)(slice).size, (slice).size ? (slice).data : ""

static inline struct slice slice_of(const char *text) {
    return (struct slice){text, text ? strlen(text) : 0};
}

/* Both cuts are clamped to the slice. */
static inline struct slice slice_first(struct slice slice, size_t size) {
    return (struct slice){slice.data, size < slice.size ? size : slice.size};
}

static inline struct slice slice_from(struct slice slice, size_t start) {
    start = start < slice.size ? start : slice.size;
    return start ? (struct slice){slice.data + start, slice.size - start} : slice;
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Most comparisons with a list of texts end at the first byte, before any text is measured. */
static inline bool slice_may_start(struct slice slice, const char *text) {
    return !text || !*text || (slice.size && *slice.data == *text);
}

static inline bool slice_is(struct slice slice, const char *text) {
    return slice_may_start(slice, text) && slice_equal(slice, slice_of(text));
}

static inline bool slice_has_prefix(struct slice slice, struct slice prefix) {
    return slice_equal(slice_first(slice, prefix.size), prefix);
}

static inline bool slice_has_suffix(struct slice slice, struct slice suffix) {
    return slice.size >= suffix.size && slice_equal(slice_from(slice, slice.size - suffix.size), suffix);
}

static inline bool slice_starts(struct slice slice, const char *text) {
    return slice_may_start(slice, text) && slice_has_prefix(slice, slice_of(text));
}

static inline bool slice_ends(struct slice slice, const char *text) {
    return slice_has_suffix(slice, slice_of(text));
}

/* Positions, or NOT_FOUND. */
static inline size_t slice_find_byte(struct slice slice, char byte) {
    const char *at = slice.size ? memchr(slice.data, byte, slice.size) : NULL;
    return at ? (size_t)(at - slice.data) : NOT_FOUND;
}
size_t slice_search(struct slice slice, struct slice wanted);
size_t slice_find(struct slice slice, const char *text);
size_t slice_find_last(struct slice slice, const char *text);

static inline bool slice_contains(struct slice slice, const char *text) {
    return slice_find(slice, text) != NOT_FOUND;
}

/* The text around the first or last `mark`. Without one, "before" is everything and "after" is nothing. */
struct slice slice_before(struct slice slice, const char *mark);
struct slice slice_after(struct slice slice, const char *mark);
struct slice slice_before_last(struct slice slice, const char *mark);
struct slice slice_after_last(struct slice slice, const char *mark);
struct slice slice_last_part(struct slice slice, const char *mark); /* likewise, but all of it without the mark */

/* Whether `test` holds for one of `texts`, a list that ends in NULL: slice_any(name, slice_ends, suffixes). */
bool slice_any(struct slice slice, bool (*test)(struct slice, const char *), const char *const *texts);

/* Without spaces, tabs and line ends at either end. */
struct slice slice_trim(struct slice slice);

int slice_compare(struct slice a, struct slice b);
int slice_order(const void *a, const void *b); /* the same for qsort() */

/* Whether the whole slice matches a pattern in which `*` is any run and `?` any byte. */
bool slice_matches(struct slice slice, struct slice pattern);

static inline bool slice_has_wildcards(struct slice pattern) {
    return slice_contains(pattern, "*") || slice_contains(pattern, "?");
}

/* A search as people type it: the whole slice if the pattern has wildcards, and else any part. */
static inline bool slice_is_like(struct slice slice, struct slice pattern) {
    return slice_has_wildcards(pattern) ? slice_matches(slice, pattern) : slice_search(slice, pattern) != NOT_FOUND;
}

/* Paths come from every host, so both separators count. The folder has no separator at its end. */
struct slice path_name(struct slice path);
struct slice path_folder(struct slice path);

#endif
