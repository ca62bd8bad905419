/* The files that the user added, each with its checksums. At no moment does a file have those of another. */
#include "symbols/store/write/writer.h"

static struct slice with_suffix(struct store_writer *writer, struct slice path, const char *suffix) {
    return arena_printf(&writer->arena, "%.*s%s", SLICE_ARG(path), suffix);
}

/* Windows cannot remove a file that a reader has mapped, but it can put an empty one in its place. */
static bool empty_if_mapped(struct store_writer *writer, struct slice path) {
    return MAPPING_LOCKS_FILE && path.size && file_write_whole(path.data, NO_SLICE, writer->error);
}

bool writer_drop_index(struct store_writer *writer, struct slice path) {
    uint64_t bytes = 0;
    struct slice index = with_suffix(writer, path, ".index");
    return writer_remove(writer, index, false, &bytes) || empty_if_mapped(writer, index);
}

bool writer_remove_kept(struct store_writer *writer, struct slice path, bool is_dry_run, uint64_t *bytes) {
    return writer_remove(writer, with_suffix(writer, path, ".index"), is_dry_run, bytes) &&
           writer_remove(writer, path, is_dry_run, bytes) &&
           writer_remove(writer, with_suffix(writer, path, CHECKSUMS_SUFFIX), is_dry_run, bytes);
}

/*
 * An index identifies its file only by samples, so it is removed when the file is replaced. Anything copied from the
 * old file, such as its code, must reach the disk first.
 */
static bool make_way(struct store_writer *writer, struct slice path, struct slice table_path, struct slice table) {
    const bool has_other_table = !file_holds(table_path.data, table) && file_exists(table_path.data);
    if (!writer_drop_index(writer, path) ||
        (has_other_table && !file_remove(table_path.data, writer->error) && !empty_if_mapped(writer, table_path)))
        return false;
    return !(has_other_table || file_exists(path.data)) ||
           (writer_sync(writer) &&
            folder_make_durable(arena_copy(&writer->arena, path_folder(path)).data, writer->error));
}

bool writer_keep(struct store_writer *writer, struct slice path, struct store_source source) {
    struct slice table_path = with_suffix(writer, path, CHECKSUMS_SUFFIX);
    struct buffer table = {0};
    checksums_make(source.bytes, &table);
    bool is_kept = (!(writer->arena.failed || table.failed) || fail_no_memory(writer->error)) &&
                   (file_holds(path.data, source.bytes) ||
                    (make_way(writer, path, table_path, buffer_slice(&table)) && writer_put(writer, path, source)));
    /* Adding checksums alone is not reported as a change. */
    const size_t changes = writer->changes;
    is_kept = is_kept && writer_put(writer, table_path, (struct store_source){.bytes = buffer_slice(&table)});
    writer->changes = changes;
    buffer_free(&table);
    return is_kept;
}

bool writer_has_checksums_of(struct store_writer *writer, struct slice path, struct slice bytes) {
    struct checksums checksums = {.file.bytes = bytes};
    struct mapped_file table;
    struct unstack_error error = {0};
    if (!file_map(with_suffix(writer, path, CHECKSUMS_SUFFIX).data, &table, &error)) {
        writer_may_pass_over(writer, &error);
        return false;
    }
    checksums.table = table.bytes;
    bool has = checksums_are_usable(table.bytes) && checksums_check_all(&checksums, &error);
    file_unmap(&table);
    return has;
}

bool writer_once_held(struct store_writer *writer, struct slice path, struct slice bytes) {
    return file_holds(path.data, bytes) ||
           (writer_finds_corruption(writer, path) && writer_has_checksums_of(writer, path, bytes));
}

bool writer_finds_corruption(struct store_writer *writer, struct slice path) {
    struct file_bytes storage;
    struct unstack_error error;
    if (!file_bytes_map(path.data, &storage, &error)) {
        writer_may_pass_over(writer, &error);
        return false;
    }
    const struct checksums checksums = file_bytes_checksums(&storage);
    bool is_corrupt = !checksums_check_all(&checksums, &error);
    file_bytes_free(&storage);
    return is_corrupt;
}

static struct slice pending_folder(struct store_writer *writer, const struct release_library *library) {
    return arena_printf(&writer->arena, "%s/releases/new-library-%s", writer->store.data,
                        release_library_key(&writer->arena, library).data);
}

bool writer_expect_library(struct store_writer *writer, const struct release_library *library) {
    struct release release = {.folder = pending_folder(writer, library), .added_us = calendar_us()};
    if (writer->arena.failed || !ARENA_PUSH(&writer->arena, &release.libraries, *library))
        return fail_no_memory(writer->error);
    return writer_put_record(writer, &release, PENDING_RECORD);
}

bool writer_confirm_library(struct store_writer *writer, const struct release_library *library) {
    uint64_t bytes = 0;
    return writer_remove(writer, pending_folder(writer, library), false, &bytes);
}
