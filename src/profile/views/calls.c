/* unstack trace calls, split and find: the views that list calls in order. */
#include "base/scan.h"
#include "profile/preorder.h"
#include "profile/views/view.h"

#include <inttypes.h>

enum { TIME_WIDTH = 12, MAX_INDENTS = 200, MAX_NAME_BYTES = 100 };

struct calls_listing {
    struct trace_view *view;
    const struct selection *selection;
    size_t thread;
    uint64_t depth; /* levels to show; for `find`, beneath a match */
    bool has_heading;
};

static void add_heading(struct calls_listing *listing) {
    struct buffer *out = &listing->view->out;
    add_thread(out, &listing->selection->trace->threads.items[listing->thread]);
    buffer_printf(out, ", %s clock%s\n%*s%*s\n", clock_name(listing->selection->clock),
                  view_unverified_mark(listing->view), TIME_WIDTH, "start ms", TIME_WIDTH, "took ms");
    listing->has_heading = true;
}

static bool add_call(struct calls_listing *listing, const struct call *call, const char *mark) {
    struct buffer *out = &listing->view->out;
    add_milliseconds(out, call->start, TIME_WIDTH);
    add_milliseconds(out, call->duration, TIME_WIDTH);
    buffer_add_text(out, mark);
    for (uint32_t i = 0; i < call->depth && i < MAX_INDENTS; i++)
        buffer_add_text(out, "  ");
    if (call->depth > MAX_INDENTS)
        buffer_printf(out, "[depth %u] ", (unsigned)call->depth);
    add_method(out, &listing->selection->trace->methods.items[call->method]);
    if (call->was_running)
        buffer_add_text(out, "  [began earlier]");
    if (call->end != CALL_RETURNED)
        buffer_add_text(out, call->end == CALL_THREW ? "  [threw]" : "  [unfinished]");
    buffer_add_byte(out, '\n');
    return view_drain(listing->view);
}

static bool list_call(void *context, const struct call *call) {
    struct calls_listing *listing = context;
    if (!listing->has_heading)
        add_heading(listing);
    return call->depth >= listing->depth || add_call(listing, call, "   ");
}

bool view_calls(struct trace_view *view) {
    for (size_t i = 0; i < view->input.trace.threads.count; i++) {
        struct calls_listing listing = {view, &view->input.selection, i, view->arguments->depth, false};
        if (view->input.selection.has_thread[i] && !preorder_calls(listing.selection, i, list_call, &listing))
            return false;
        if (listing.has_heading)
            buffer_add_byte(&view->out, '\n');
    }
    return true;
}

static bool filters_methods(const struct trace_view *view) {
    return view->arguments->filter.includes.count || view->arguments->filter.excludes.count;
}

/* Selects the view's threads and window, without --include and --exclude. Free `whole` after a failure too. */
static bool select_every_method(const struct trace_view *view, struct selection *whole) {
    struct trace_filter filter = view->arguments->filter;
    filter.includes.count = filter.excludes.count = 0;
    return selection_make(whole, &view->input.trace, &filter, view->input.selection.clock);
}

/* split */

static bool write_listing(struct trace_view *view, const void *context) {
    struct calls_listing listing = *(const struct calls_listing *)context;
    if (!preorder_calls(listing.selection, listing.thread, list_call, &listing))
        return false;
    if (!listing.has_heading) {
        add_thread(&view->out, &listing.selection->trace->threads.items[listing.thread]);
        buffer_add_text(&view->out, " has no call that the filter and the window keep\n");
    }
    return true;
}

/* The ID keeps threads of one name apart. The name is the app's, so only its harmless bytes are kept. */
static void add_file_name(struct buffer *path, const struct trace_thread *thread) {
    buffer_add_decimal(path, thread->id);
    buffer_add_byte(path, '-');
    for (size_t i = 0; i < thread->name.size && i < MAX_NAME_BYTES; i++) {
        char byte = thread->name.data[i];
        buffer_add_byte(path, (char)(is_alphanumeric(byte) || byte == '-' ? byte : '_'));
    }
}

static bool split_off(struct trace_view *view, const struct selection *selection, size_t thread, const char *suffix) {
    struct calls_listing listing = {view, selection, thread, view->arguments->depth, false};
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", view->arguments->output,
                  slice_ends(slice_of(view->arguments->output), "/") ? "" : "/");
    add_file_name(&path, &selection->trace->threads.items[thread]);
    buffer_add_text(&path, suffix);
    const char *name = buffer_text(&path);
    bool is_ok = !path.failed && view_write_own_file(view, name, write_listing, &listing);
    buffer_add_inert(&view->out, buffer_slice(&path));
    buffer_add_byte(&view->out, '\n');
    buffer_free(&path);
    return is_ok;
}

bool view_split(struct trace_view *view) {
    const struct selection *filtered = &view->input.selection;
    bool has_filtered_copy = filters_methods(view);
    struct selection whole;
    bool is_ok = select_every_method(view, &whole);
    for (size_t i = 0; is_ok && i < filtered->trace->threads.count; i++)
        if (filtered->has_thread[i])
            is_ok = split_off(view, &whole, i, ".txt") &&
                    (!has_filtered_copy || split_off(view, filtered, i, ".filtered.txt"));
    selection_free(&whole);
    return is_ok;
}

/* find */

struct calls_search {
    struct calls_listing listing;
    const bool *is_wanted; /* by method */
    call_list path;        /* a call's mark counts the levels from the nearest match, itself 1; 0 if there is none */
    size_t printed;        /* of the path */
    uint64_t matches, unfiltered_matches;
    bool has_cut_stack;
};

static bool print_path(struct calls_search *search) {
    for (; search->printed < search->path.count; search->printed++) {
        const struct call *call = &search->path.items[search->printed];
        if (!add_call(&search->listing, call, search->is_wanted[call->method] ? " > " : "   "))
            return false;
    }
    return true;
}

static bool search_call(void *context, const struct call *found) {
    struct calls_search *search = context;
    struct call call = *found;
    search->path.count = call.depth < search->path.count ? call.depth : search->path.count;
    search->printed = search->path.count < search->printed ? search->path.count : search->printed;
    uint64_t caller_level = search->path.count ? search->path.items[search->path.count - 1].mark : 0;
    bool is_match = search->is_wanted[call.method];
    call.mark = is_match ? 1 : caller_level + (caller_level > 0);
    if (!ARRAY_PUSH(&search->path, call))
        return false;
    if (is_match && !caller_level) {
        if (search->matches)
            buffer_add_byte(&search->listing.view->out, '\n');
        add_heading(&search->listing);
        search->printed = call.depth > MAX_REPEATED_FRAMES ? call.depth - MAX_REPEATED_FRAMES : 0;
        search->has_cut_stack |= search->printed > 0;
    }
    search->matches += is_match;
    return !call.mark || call.mark - 1 > search->listing.depth || print_path(search);
}

static bool count_match(void *context, size_t thread, struct call *call) {
    (void)thread;
    struct calls_search *search = context;
    search->unfiltered_matches += search->is_wanted[call->method];
    return true;
}

static bool ignore_exit(void *context, size_t thread, const struct call *call) {
    (void)context, (void)thread, (void)call;
    return true;
}

/* A click's handler often lies in a library or a lambda's class, which a filter on the app's package can hide. */
static bool count_unfiltered(struct calls_search *search) {
    struct selection whole;
    bool is_ok = select_every_method(search->listing.view, &whole) &&
                 replay(&whole, ALL_THREADS, (struct call_listener){count_match, ignore_exit, search});
    selection_free(&whole);
    return is_ok;
}

static bool remark_on_omissions(struct calls_search *search) {
    struct trace_view *view = search->listing.view;
    const char *path = view->input.trace.path;
    if ((filters_methods(view) && !count_unfiltered(search)) || !view_flush(view))
        return false;
    if (search->has_cut_stack)
        sink_remark(&view->sink, "%s: above a match, callers past the limit of %d are left out", path,
                    MAX_REPEATED_FRAMES);
    if (search->unfiltered_matches > search->matches)
        sink_remark(&view->sink, "%s: --include or --exclude hides %" PRIu64 " of the %" PRIu64 " calls that match",
                    path, search->unfiltered_matches - search->matches, search->unfiltered_matches);
    else if (!search->matches)
        sink_remark(&view->sink, "%s: no call matches %.*s%s", path, SLICE_ARG(view->arguments->method),
                    view->arguments->symbols.count ? "" : "; in a release build, restore names with -s");
    return true;
}

bool view_find(struct trace_view *view) {
    const struct trace *trace = &view->input.trace;
    bool *is_wanted = methods_like(trace, view->arguments->method);
    struct calls_search search = {{view, &view->input.selection, 0, view->arguments->depth, false},
                                  .is_wanted = is_wanted};
    bool is_ok = is_wanted != NULL;
    for (size_t i = 0; is_ok && i < trace->threads.count; i++) {
        search.listing.thread = i;
        is_ok = !view->input.selection.has_thread[i] || preorder_calls(&view->input.selection, i, search_call, &search);
    }
    is_ok = is_ok && remark_on_omissions(&search);
    free(search.path.items);
    free(is_wanted);
    return is_ok;
}
