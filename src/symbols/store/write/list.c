/* Listing a store's releases. */
#include "formats/json/writer.h"
#include "symbols/store/write/writer.h"

struct store_listing {
    struct store_listener listener;
    struct arena *arena;
    size_t problems;
};

static void tell_problem(void *context, const struct unstack_error *problem) {
    struct store_listing *listing = context;
    listing->problems++;
    listing->arena->failed |= problem->code == UNSTACK_NO_MEMORY;
    if (listing->listener.remark)
        listing->listener.remark(listing->listener.context, problem->message, true);
}

size_t store_read_records(struct slice store, const char *name, struct arena *arena, release_list *releases,
                          struct store_listener listener) {
    struct store_listing listing = {listener, arena, 0};
    store_read_releases(store, name, arena, releases, (struct problem_sink){tell_problem, &listing});
    return listing.problems;
}

bool store_list(const char *store, struct arena *arena, release_list *releases, struct store_listener listener,
                struct unstack_error *error) {
    if (!store_check_place(slice_of(store), error))
        return false;
    store_read_records(slice_of(store), RELEASE_RECORD, arena, releases, listener);
    return !arena->failed || fail_no_memory(error);
}

void store_write_json(const release_list *releases, struct buffer *json) {
    json_open(json, NULL, '{');
    json_open(json, "releases", '[');
    for (size_t i = 0; i < releases->count; i++)
        release_write(releases->items[i], store_library_detail, json);
    json_close(json, ']');
    json_close(json, '}');
}
