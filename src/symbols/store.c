#include "symbols/store.h"

#include "base/scan.h"

enum { LEAST_ID_DIGITS = 4, MOST_ID_DIGITS = 128 };

bool store_is_at(struct slice folder) {
    struct buffer mark = {0};
    buffer_printf(&mark, "%.*s/" STORE_MARK, SLICE_ARG(folder));
    char bytes[sizeof STORE_MARK_TEXT];
    struct slice head = {bytes, sizeof bytes};
    struct unstack_error then_it_is_none;
    bool is_marked = file_read_head(buffer_text(&mark), bytes, &head.size, &then_it_is_none);
    buffer_free(&mark);
    return is_marked && slice_starts(head, STORE_MARK_TEXT);
}

bool store_check_version(struct slice store, struct unstack_error *error) {
    struct buffer mark = {0};
    char bytes[64];
    struct slice text = {bytes, sizeof bytes};
    uint64_t version = 0;
    buffer_printf(&mark, "%.*s/" STORE_MARK, SLICE_ARG(store));
    bool is_read = file_read_head(buffer_text(&mark), bytes, &text.size, error);
    buffer_free(&mark);
    if (!is_read)
        return false;
    if (!scan_text(&text, STORE_MARK_TEXT) || !scan_decimal(&text, &version) || version == 0)
        return fail(error, UNSTACK_DAMAGED, "%.*s/" STORE_MARK ": it gives no version", SLICE_ARG(store));
    return version <= STORE_VERSION ||
           fail(error, UNSTACK_UNSUPPORTED, "%.*s: the store was made by a newer unstack; this one reads version %d",
                SLICE_ARG(store), STORE_VERSION);
}

bool store_default_path(struct buffer *path) {
    if (!folder_of_user_data(path))
        return false;
    buffer_add_text(path, "/unstack");
    return !path->failed;
}

struct slice store_library_path(struct arena *arena, struct slice store, struct slice id_hex, const char *suffix) {
    char lower[MOST_ID_DIGITS];
    if (id_hex.size < LEAST_ID_DIGITS || id_hex.size > MOST_ID_DIGITS || !slice_all(id_hex, is_hex_digit))
        return NO_SLICE;
    for (size_t i = 0; i < id_hex.size; i++)
        lower[i] = "0123456789abcdef"[hex_digit_value(id_hex.data[i])];
    return arena_printf(arena, "%.*s/.build-id/%.2s/%.*s%s", SLICE_ARG(store), lower, (int)id_hex.size - 2, lower + 2,
                        suffix);
}

struct release_reading {
    struct slice folder;
    const char *record_name;
    struct arena *arena;
    release_list *releases;
    struct problem_sink problems;
};

/* A folder without the record is being added or pruned at this moment. */
static bool take_release(void *context, const char *name, enum file_kind kind) {
    const struct release_reading *reading = context;
    struct unstack_error error;
    if (kind != FILE_FOLDER || strlen(name) < RELEASE_ID_DIGITS)
        return true;
    struct slice folder = arena_printf(reading->arena, "%s/%s", reading->folder.data, name);
    struct release *release = release_read(folder, reading->record_name, reading->arena, &error);
    if (release)
        return ARENA_PUSH(reading->arena, reading->releases, release);
    if (error.code != UNSTACK_SYSTEM ||
        !file_is_absent(arena_printf(reading->arena, "%s/%s", folder.data, reading->record_name).data))
        reading->problems.tell(reading->problems.context, &error);
    return !reading->arena->failed;
}

static int by_age(const void *a, const void *b) {
    const struct release *one = *(struct release *const *)a, *other = *(struct release *const *)b;
    return one->added_us != other->added_us ? COMPARE(one->added_us, other->added_us)
                                            : slice_compare(one->folder, other->folder);
}

void store_read_releases(struct slice store, const char *record_name, struct arena *arena, release_list *releases,
                         struct problem_sink problems) {
    struct slice folder = arena_printf(arena, "%.*s/releases", SLICE_ARG(store));
    struct release_reading reading = {folder, record_name, arena, releases, problems};
    struct unstack_error error;
    if (!arena->failed && !folder_list(folder.data, take_release, &reading, &error) && !file_is_absent(folder.data))
        problems.tell(problems.context, &error);
    ARRAY_SORT(releases, by_age);
}
