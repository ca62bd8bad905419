#include "symbols/search/debuginfod.h"

#include "platform/process.h"
#include "symbols/store/store.h"

#define MEMORY_NS (UINT64_C(600) * 1000000000)
enum { MAX_REMEMBERED = 4096 };

void debuginfod_forget(struct debuginfod *client) {
    table_free(&client->paths);
    arena_free(&client->arena);
    client->is_failing = false;
}

/* The path, or an empty one. NULL after a failure. */
static const char *ask(struct debuginfod *client, struct slice id_hex, struct unstack_error *error) {
    struct child_process process = {.variable = client->servers.variable.data};
    const char *arguments[] = {"debuginfod-find", "debuginfo", id_hex.data, NULL};
    const char *path = NULL;
    bool has_run = process_run(&process, arguments, error);
    if (process.end != PROCESS_NOT_FOUND)
        atomic_store(&client->was_needed, true);
    struct slice complaint = slice_trim(buffer_slice(&process.remarks));
    if (has_run && process.status == 0)
        path = arena_copy(&client->arena, slice_trim(buffer_slice(&process.output))).data;
    else if (has_run && slice_contains(complaint, "No such file or directory"))
        path = "";
    else if (has_run)
        error_set(error, UNSTACK_SYSTEM, "debuginfod-find: %.*s", SLICE_ARG(complaint));
    else if (process.end == PROCESS_NOT_FOUND)
        error_set(error, UNSTACK_SYSTEM, "the program debuginfod-find is not installed");
    process_free(&process);
    return path;
}

static bool fetch_locked(struct debuginfod *client, struct slice id_hex, struct buffer *out,
                         struct unstack_error *error) {
    if (clock_ns() - client->first_answer_ns > MEMORY_NS || client->paths.count >= MAX_REMEMBERED) {
        debuginfod_forget(client);
        client->first_answer_ns = clock_ns();
    }
    const char *path = table_get(&client->paths, id_hex);
    /* Otherwise each of a log's libraries would wait for the same dead server. */
    if (!path && !client->is_failing) {
        id_hex = arena_copy(&client->arena, id_hex);
        path = client->arena.failed ? NULL : ask(client, id_hex, error);
        if (client->arena.failed || (path && !table_put(&client->paths, id_hex, (void *)path)))
            return fail_no_memory(error);
        client->is_failing = !path;
        if (!path)
            return fail_within(error, "DEBUGINFOD_URLS is set, but nothing can be fetched");
    }
    buffer_add_text(out, path);
    return !out->failed || fail_no_memory(error);
}

bool debuginfod_fetch(struct debuginfod *client, struct slice id_hex, struct buffer *path,
                      struct unstack_error *error) {
    /* The program would take anything but an ID for a path. */
    if (id_hex.size % 2 || !is_possible_build_id(id_hex))
        return true;
    if (!client->servers.variable.size) {
        if (client->servers.notice.size)
            atomic_store(&client->was_needed, true);
        return true;
    }
    lock_acquire(&client->lock);
    bool done = fetch_locked(client, id_hex, path, error);
    lock_release(&client->lock);
    return done;
}

struct slice debuginfod_notice(struct debuginfod *client) {
    bool is_due = atomic_load(&client->was_needed) && !atomic_exchange(&client->has_told, true);
    return is_due ? client->servers.notice : NO_SLICE;
}
