/* The reports of the Android SDK's dmtracedump, as views of a trace. Errors are as in views/view.h. */
#ifndef PROFILE_DMTRACEDUMP_DMTRACEDUMP_H
#define PROFILE_DMTRACEDUMP_DMTRACEDUMP_H

#include "formats/html_writer.h"
#include "profile/views/view.h"

/* A method as dmtracedump names it: Dalvik's classes keep their slashes, and ART's signatures end in the file. */
struct method_name {
    struct slice class_name, name, signature;
};

struct method_name method_name_of(const struct trace_method *method);
int compare_method_names(struct method_name a, struct method_name b);

/* "class.name" and "class.name signature", less what the method lacks. */
void add_qualified_name(struct buffer *out, struct method_name full_name);
void add_method_name(struct buffer *out, struct method_name full_name);

/* A call is recursive if its method is already running on the thread. */
enum recursion { OUTERMOST, RECURSIVE, RECURSION_KINDS };

/* The calls between a method and one of its callers or callees. */
struct profile_link {
    const struct profile_method *other;
    uint64_t calls, time;
};

typedef ARRAY_OF(struct profile_link) link_list;

/* Times are microseconds, and control characters in names are escaped. */
struct profile_method {
    struct method_name full_name; /* "(toplevel)" and "(unknown)" have only a class */
    uint64_t id;
    size_t rank; /* by inclusive time: the number in brackets */
    uint64_t calls[RECURSION_KINDS];
    uint64_t inclusive, exclusive, outermost_exclusive;
    link_list callers[RECURSION_KINDS], callees[RECURSION_KINDS]; /* by the kind of this method's call; longest first */
};

/* The methods of one class, or of one name. */
struct profile_group {
    struct slice name;
    uint64_t calls[RECURSION_KINDS], exclusive;
    struct profile_method **members; /* by exclusive time */
    size_t count;
};

enum grouping { BY_CLASS, BY_NAME, GROUPINGS };

struct profile {
    const char *path;
    uint64_t total; /* the sum of the threads' spans */
    size_t count;
    struct profile_method *methods; /* the first is "(toplevel)", the caller of every thread's outermost calls */
    struct profile_method **by_inclusive, **by_exclusive;
    ARRAY_OF(struct profile_group) groups[GROUPINGS]; /* by exclusive time; none without any */
    struct arena arena;
};

/* False when out of memory. Free the arena either way. */
bool profile_build(struct profile *profile, const struct selection *selection);

static inline uint64_t all_calls(const uint64_t calls[RECURSION_KINDS]) {
    return calls[OUTERMOST] + calls[RECURSIVE];
}

static inline double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Views */

bool write_event_dump(struct trace_view *view);
bool write_text_profile(struct trace_view *view, const struct profile *profile);

struct page_options {
    bool is_html;
    const char *script_prefix; /* of the URL of sortable.js, or NULL for a page without it */
};

bool write_html_profile(struct trace_view *view, const struct profile *profile, const char *script_prefix);
bool write_difference(struct trace_view *view, const struct profile *before, const struct profile *after,
                      const struct page_options *page);

struct graph_options {
    const char *path;
    uint64_t threshold; /* percent */
    bool keeps_source;
};

bool write_graph(struct trace_view *view, const struct profile *profile, const struct graph_options *options);

/* HTML */

void html_add_method_name(struct buffer *out, struct method_name full_name);
void html_start_page(struct buffer *out, const char *title, const char *script_prefix);
void html_add_number(struct buffer *out, uint64_t number); /* as a cell */

/* `columns` ends in NULL. A table whose rows must keep their order has no `sortable_id`. */
void html_start_table(struct buffer *out, const char *const *columns, const char *sortable_id);

#endif
