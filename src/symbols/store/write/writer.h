/* The one process at a time that changes a store. Functions that return bool have set its error when false. */
#ifndef SYMBOLS_STORE_WRITE_WRITER_H
#define SYMBOLS_STORE_WRITE_WRITER_H

#include "base/table.h"
#include "symbols/store/write/write.h"

#define PENDING_RECORD "pending.json" /* the record of a release that is being added or pruned */

struct store_writer {
    struct slice store;
    struct store_listener listener;
    struct unstack_error *error;
    struct arena arena;
    const char *busy_path;
    int lock;
    bool is_locked, is_marked_busy, is_confined;
    size_t changes;
    struct table is_unsynced; /* the folders in `unsynced` */
    slice_list unsynced;
};

/* Waits for the lock. Close the writer after a failure too. */
bool writer_open(struct store_writer *writer, const char *store, struct store_listener listener,
                 struct unstack_error *error);
void writer_close(struct store_writer *writer);

/* Fails unless the folder is a store that this program can read, is empty, or is not there. */
bool store_check_place(struct slice store, struct unstack_error *error);

/* As store_read_releases(). Returns how many could not be read, and reports each to the listener. */
size_t store_read_records(struct slice store, const char *name, struct arena *arena, release_list *releases,
                          struct store_listener listener);

/* Bytes to keep. If they are mapped from a file, a change to that file meanwhile fails the write. */
struct store_source {
    struct slice bytes;
    const char *path; /* or NULL */
    struct file_stamp stamp;
};

/* Makes `path` hold the bytes, whole or not at all. A file that holds them already is not touched. */
bool writer_put(struct store_writer *writer, struct slice path, struct store_source source);

/* Makes writer_sync() cover a file that is needed but was already in place. */
void writer_note_folders(struct store_writer *writer, struct slice path);

/* Waits until every file that was put, found in place or renamed so far would outlast a loss of power. */
bool writer_sync(struct store_writer *writer);

/* In originals.c. An original is a file that the user added. It has checksums beside it, and may have an index. */

/* As writer_put(), for an original. */
bool writer_keep(struct store_writer *writer, struct slice path, struct store_source source);

bool writer_drop_index(struct store_writer *writer, struct slice path);
bool writer_remove_kept(struct store_writer *writer, struct slice path, bool is_dry_run, uint64_t *bytes);

/* For these three, a lack of memory marks the arena. */
bool writer_has_checksums_of(struct store_writer *writer, struct slice path, struct slice bytes);
bool writer_once_held(struct store_writer *writer, struct slice path,
                      struct slice bytes); /* now, or before corruption */
bool writer_finds_corruption(struct store_writer *writer, struct slice path);

/* The names are RELEASE_RECORD and PENDING_RECORD. */
bool writer_put_record(struct store_writer *writer, const struct release *release, const char *name);
bool writer_rename_record(struct store_writer *writer, const struct release *release, const char *from, const char *to);

/*
 * A library is filed before its release is known. Until then a pending record of its own lists it, so that prune
 * finds it if the writer dies. These two are in originals.c.
 */
bool writer_expect_library(struct store_writer *writer, const struct release_library *library);
bool writer_confirm_library(struct store_writer *writer, const struct release_library *library);

/* These two are in removal.c. */

/* Removes a file, or a folder with all that is in it, and adds its size to *bytes. Links are not followed. */
bool writer_remove(struct store_writer *writer, struct slice path, bool is_dry_run, uint64_t *bytes);

/* Removes the drafts that killed processes left. */
bool writer_sweep(struct store_writer *writer);

/* True for any error but a lack of memory, which marks the arena so that no incomplete release is written. */
bool writer_may_pass_over(struct store_writer *writer, const struct unstack_error *error);

void writer_remark(struct store_writer *writer, bool is_fault, const char *format, ...) PRINTF_LIKE(3, 4);

/* In retention.c: whether a pruning keeps each release. In the writer's arena, which a lack of memory marks. */
const bool *releases_that_stay(struct store_writer *writer, const release_list *releases,
                               const struct store_pruning *pruning);

#endif
