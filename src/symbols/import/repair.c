/* A file may lie in many releases. Every damaged copy of it is replaced, whichever release it is now added to. */
#include "formats/r8/r8.h"
#include "symbols/files/listed_file.h"
#include "symbols/import/import.h"
#include "symbols/store/write/libraries.h"

struct store_source imported_source(const struct imported *item) {
    const struct document *document = item->document;
    return document ? (struct store_source){document->storage.bytes, document->on_disk.data, document->stamp}
                    : library_source(binary_file(item->binary));
}

/* A mapping without a hash shows that it was cut only beside a whole one of its ID. */
static bool is_cut_copy(const struct document *part, const struct document *whole) {
    return r8_hash_fit(part->mapping) == R8_NO_HASH && part->storage.bytes.size < whole->storage.bytes.size &&
           slice_has_prefix(whole->storage.bytes, part->storage.bytes);
}

static void refuse(struct import *import, struct imported *item, const struct document *whole) {
    if (!item->is_refused)
        writer_remark(import->writer, true, "%s was cut short: %s has its map ID and goes on, so it is not kept",
                      item->document->path.data, whole->path.data);
    item->is_refused = true;
}

/* Whether the stored mapping, which has the item's map ID and other contents, is a damaged copy of the item. */
static bool is_damaged_copy(struct import *import, struct slice path, const struct release_file *file,
                            struct imported *item) {
    struct listed_file listed = {.path = path, .sha256 = file->sha256};
    struct unstack_error error;
    struct document *stored = document_open(&listed, DOCUMENT_MAPPING, &error);
    if (!stored)
        return writer_may_pass_over(import->writer, &error) && error.code == UNSTACK_DAMAGED &&
               r8_hash_fit(item->document->mapping) != R8_NO_HASH;
    if (is_cut_copy(item->document, stored))
        refuse(import, item, stored);
    bool is_damaged = stored->alteration.size || is_cut_copy(stored, item->document);
    document_release(stored);
    return is_damaged && !item->is_refused;
}

struct item_tables {
    struct table by_contents;
    struct table by_map_id; /* the longest mapping of each */
};

static bool repair_file(struct import *import, const struct item_tables *items, const struct release *release,
                        struct release_file *file) {
    struct store_writer *writer = import->writer;
    struct imported *same = table_get(&items->by_contents, file->sha256);
    struct imported *namesake = table_get(&items->by_map_id, file->map_id);
    if (!same && !namesake)
        return true;
    struct slice path = arena_printf(&writer->arena, "%s/%s", release->folder.data, file->path.data);
    if (same)
        return writer_keep(writer, path, imported_source(same));
    if (!is_damaged_copy(import, path, file, namesake))
        return true;
    file->sha256 = namesake->file.sha256;
    return writer_keep(writer, path, imported_source(namesake)) && writer_sync(writer) &&
           writer_put_record(writer, release, RELEASE_RECORD);
}

static void list_items(struct import *import, struct item_tables *items) {
    for (size_t i = 0; i < import->items.count; i++) {
        struct imported *item = &import->items.items[i], *rival = table_get(&items->by_map_id, item->file.map_id);
        if (item->file.sha256.size)
            import->writer->arena.failed |= !table_put(&items->by_contents, item->file.sha256, item);
        if (item->file.map_id.size && (!rival || imported_source(rival).bytes.size < imported_source(item).bytes.size))
            import->writer->arena.failed |= !table_put(&items->by_map_id, item->file.map_id, item);
    }
    for (size_t i = 0; i < import->items.count; i++) {
        struct imported *item = &import->items.items[i], *longest = table_get(&items->by_map_id, item->file.map_id);
        if (longest && is_cut_copy(item->document, longest->document))
            refuse(import, item, longest->document);
    }
}

static void drop_refused(struct import *import) {
    size_t kept = 0;
    for (size_t i = 0; i < import->items.count; i++) {
        if (import->items.items[i].is_refused)
            document_release(import->items.items[i].document);
        else
            import->items.items[kept++] = import->items.items[i];
    }
    import->items.count = kept;
}

bool import_repair_store(struct import *import) {
    struct store_writer *writer = import->writer;
    struct item_tables items = {0};
    release_list releases = {0};
    list_items(import, &items);
    if (items.by_contents.count)
        store_read_records(writer->store, RELEASE_RECORD, &writer->arena, &releases, (struct store_listener){0});
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < releases.count; i++)
        for (size_t j = 0; is_ok && j < releases.items[i]->files.count; j++)
            is_ok = repair_file(import, &items, releases.items[i], &releases.items[i]->files.items[j]);
    table_free(&items.by_contents);
    table_free(&items.by_map_id);
    drop_refused(import);
    return is_ok;
}
