#include "symbols/files/listed_file.h"

struct listed_file *listed_file_on_disk(struct listed_file *file) {
    while (file->archive)
        file = file->archive;
    return file;
}

/* An archive has its stamp from the listing, so threads that load its entries write nothing here. */
static void note_stamp(struct listed_file *file, const struct mapped_file *mapping) {
    if (!file->has_stamp) {
        file->stamp = mapping->stamp;
        file->has_stamp = true;
    }
}

/* The bytes of the archive that holds `file`. The caller unmaps `mapping`. */
static bool open_archive(const struct listed_file *file, struct mapped_file *mapping, struct slice *bytes,
                         struct unstack_error *error) {
    struct listed_file *archive = file->archive;
    *mapping = (struct mapped_file){0};
    if (!archive->unpacked && !file_map(archive->path.data, mapping, error))
        return false;
    if (!archive->unpacked)
        note_stamp(archive, mapping);
    *bytes = archive->unpacked ? (struct slice){archive->unpacked, (size_t)archive->entry.size} : mapping->bytes;
    return true;
}

bool listed_file_head(struct listed_file *file, char *out, size_t size, struct slice *head,
                      struct unstack_error *error) {
    if (!file->archive) {
        file->has_stamp = file->has_stamp || file_stamp(file->path.data, &file->stamp, error);
        *head = (struct slice){out, size};
        return file->has_stamp && file_read_head(file->path.data, out, &head->size, error);
    }
    struct mapped_file mapping;
    struct slice archive;
    if (!open_archive(file, &mapping, &archive, error))
        return false;
    *head = zip_head(archive, &file->entry, out, size);
    file_unmap(&mapping);
    return true;
}

bool listed_file_load(struct listed_file *file, struct file_bytes *storage, struct unstack_error *error) {
    struct slice archive;
    *storage = (struct file_bytes){0};
    if (!file->archive) {
        if (!file_bytes_map(file->path.data, storage, error))
            return false;
        note_stamp(file, &storage->mapping);
        return true;
    }
    if (!open_archive(file, &storage->mapping, &archive, error))
        return false;
    storage->written_s = file->entry.written_s;
    /* An inner archive is always copied, because its entries are read long after this mapping is gone. */
    if (storage->mapping.bytes.size && file_role_of(file->path) != FILE_ARCHIVE)
        storage->bytes = zip_in_place(archive, &file->entry);
    /* Only a few pages of a library are read, so one in the user's own archive is not checked. Extracting tells why. */
    bool is_trusted = file_role_of(file->path) == FILE_LIBRARY && !file->archive->keeps_index;
    if (storage->bytes.size && (is_trusted || zip_check(&file->entry, storage->bytes, error)))
        return true;
    storage->heap = zip_extract(archive, &file->entry, error);
    storage->bytes = (struct slice){storage->heap, (size_t)file->entry.size};
    file_unmap(&storage->mapping);
    return storage->heap || fail_within(error, "%s", file->path.data);
}

bool listed_file_is_current(struct listed_file *file) {
    const struct listed_file *on_disk = listed_file_on_disk(file);
    return !on_disk->has_stamp || file_is_unchanged(on_disk->path.data, &on_disk->stamp);
}
