#include "bootimg/ramdisk.h"

#include "base/bounds.h"
#include "base/scan.h"
#include "bootimg/bytes.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>

enum { NEWC_ALIGNMENT = 4, NEW_FILE_PERMISSIONS = 0644, NEW_FOLDER_PERMISSIONS = 0755 };

/* libarchive compares each multi-link entry, folders too, with all earlier ones. A fresh reader bounds that cost. */
enum { ENTRIES_PER_READER = 256 };

static struct slice folder_of(struct slice path) {
    size_t slash = slice_find_last(path, "/");
    return slice_first(path, slash == NOT_FOUND ? 0 : slash);
}

/*
 * Resolves the path `steps` against the folder `start`, so that "./a", "/a" and "b/../a" all give "a". A NUL follows.
 */
static struct slice resolve_path(struct arena *arena, struct slice start, struct slice steps) {
    steps = slice_first(steps, slice_find_byte(steps, '\0'));
    char *path = arena_alloc(arena, start.size + strlen("/") + steps.size + 1, 1);
    if (!path)
        return NO_SLICE;
    size_t size = slice_starts(steps, "/") ? 0 : start.size;
    memcpy(path, start.data, size);
    for (; steps.size; steps = slice_after(steps, "/")) {
        struct slice step = slice_before(steps, "/");
        if (slice_is(step, "..")) {
            size = folder_of((struct slice){path, size}).size;
        } else if (step.size && !slice_is(step, ".")) {
            path[size] = '/';
            size += size > 0;
            memcpy(path + size, step.data, step.size);
            size += step.size;
        }
    }
    path[size] = '\0';
    return (struct slice){path, size};
}

static enum entry_kind kind_of(struct archive_entry *header) {
    mode_t type = archive_entry_filetype(header);
    return type == AE_IFREG   ? ENTRY_FILE
           : type == AE_IFDIR ? ENTRY_FOLDER
           : type == AE_IFLNK ? ENTRY_LINK
                              : ENTRY_OTHER;
}

static bool add_entry(struct ramdisk *ramdisk, struct archive_entry *header, size_t start, size_t end,
                      struct unstack_error *error) {
    size_t size = (size_t)archive_entry_size(header);
    struct ramdisk_entry entry = {
        .path = resolve_path(&ramdisk->arena, slice_of(""), slice_of(archive_entry_pathname(header))),
        .data = slice_first(slice_from(buffer_slice(&ramdisk->archive), end - round_up(size, NEWC_ALIGNMENT)), size),
        .kind = kind_of(header),
        .is_hard_link = kind_of(header) == ENTRY_FILE && archive_entry_nlink(header) > 1,
        .permissions = archive_entry_perm(header),
        .user = archive_entry_uid(header),
        .group = archive_entry_gid(header),
        .modified = archive_entry_mtime(header),
        .start = start,
        .end = end,
    };
    if (entry.kind == ENTRY_LINK && !ramdisk->arena.failed)
        entry.target = resolve_path(&ramdisk->arena, folder_of(entry.path), entry.data);
    if (ramdisk->entries.count >= MAX_ARCHIVE_ENTRIES)
        return fail(error, UNSTACK_LIMIT, "it has more entries than the limit of %d", MAX_ARCHIVE_ENTRIES);
    return (!ramdisk->arena.failed && ARRAY_PUSH(&ramdisk->entries, entry)) || fail_no_memory(error);
}

bool ramdisk_is_newc(struct slice archive) {
    return slice_starts(archive, "070701") || slice_starts(archive, "070702");
}

/*
 * Checks a header before libarchive sees it. libarchive allocates for the stated name length before checking it, and
 * scans past a damaged header for another, which the kernel does not.
 */
static bool starts_entry(struct slice bytes) {
    enum { HEADER_BYTES = 110, NAME_SIZE_AT = 94, FIELD_DIGITS = 8 };
    struct slice header = slice_first(bytes, HEADER_BYTES);
    struct slice field = slice_first(slice_from(header, NAME_SIZE_AT), FIELD_DIGITS);
    uint64_t name_size;
    return ramdisk_is_newc(header) && slice_all(header, is_hex_digit) && scan_hex(&field, &name_size) &&
           HEADER_BYTES + name_size <= bytes.size;
}

/* Indexes and consumes the entries that start `rest`, up to an archive's end or ENTRIES_PER_READER of them. */
static bool take_entries(struct ramdisk *ramdisk, struct archive *reader, struct slice *rest,
                         struct unstack_error *error) {
    size_t base = ramdisk->archive.size - rest->size, start = 0;
    bool is_open = archive_read_support_format_cpio(reader) == ARCHIVE_OK &&
                   archive_read_open_memory(reader, rest->data, rest->size) == ARCHIVE_OK;
    for (size_t taken = 0; is_open && starts_entry(slice_from(*rest, start)); taken++) {
        if (taken == ENTRIES_PER_READER) {
            *rest = slice_from(*rest, start);
            return true;
        }
        struct archive_entry *header;
        int result = archive_read_next_header(reader, &header);
        if (result != ARCHIVE_EOF && (result != ARCHIVE_OK || archive_read_data_skip(reader) != ARCHIVE_OK))
            break;
        size_t end = (size_t)archive_filter_bytes(reader, 0);
        if (result == ARCHIVE_EOF) {
            ramdisk->last_trailer = base + start;
            *rest = slice_from(*rest, end);
            return true;
        }
        if (!add_entry(ramdisk, header, base + start, base + end, error))
            return false;
        start = end;
    }
    /* libarchive also reports ENOMEM for a link target of over 1 MiB. */
    if (archive_errno(reader) == ENOMEM && archive_error_string(reader))
        return fail(error, UNSTACK_NO_MEMORY, "libarchive denies it the memory: %s", archive_error_string(reader));
    return fail(error, UNSTACK_DAMAGED, "its cpio archive is cut short or malformed at offset %#zx", base + start);
}

static bool index_entries(struct ramdisk *ramdisk, struct unstack_error *error) {
    struct slice rest = buffer_slice(&ramdisk->archive);
    if (!ramdisk_is_newc(rest))
        return fail(error, UNSTACK_UNSUPPORTED, "it does not hold a cpio archive in the newc format");
    ramdisk->entries.count = 0;
    arena_free(&ramdisk->arena);
    for (; rest.size; scan_while(&rest, is_zero_byte)) {
        struct archive *reader = archive_read_new();
        bool done = reader ? take_entries(ramdisk, reader, &rest, error) : fail_no_memory(error);
        archive_read_free(reader);
        if (!done)
            return false;
    }
    return true;
}

bool ramdisk_open(struct slice stored, struct expansion_budget *budget, struct ramdisk *ramdisk,
                  struct unstack_error *error) {
    return compression_expand(stored, budget, &ramdisk->archive, error) && index_entries(ramdisk, error);
}

void ramdisk_free(struct ramdisk *ramdisk) {
    buffer_free(&ramdisk->archive);
    arena_free(&ramdisk->arena);
    free(ramdisk->entries.items);
    *ramdisk = (struct ramdisk){0};
}

const struct ramdisk_entry *ramdisk_find(const struct ramdisk *ramdisk, const char *path) {
    for (size_t i = ramdisk->entries.count; i-- > 0;)
        if (slice_is(ramdisk->entries.items[i].path, path))
            return &ramdisk->entries.items[i];
    return NULL;
}

const struct ramdisk_entry *ramdisk_file(const struct ramdisk *ramdisk, const char *path) {
    const struct ramdisk_entry *entry = ramdisk_find(ramdisk, path);
    for (int links = 0; entry && entry->kind == ENTRY_LINK && links < MAX_LINKS_FOLLOWED; links++)
        entry = ramdisk_find(ramdisk, entry->target.data);
    return entry && entry->kind == ENTRY_FILE ? entry : NULL;
}

static la_ssize_t append_written(struct archive *writer, void *out, const void *bytes, size_t size) {
    (void)writer;
    buffer_add(out, (struct slice){bytes, size});
    return (la_ssize_t)size;
}

static void describe(struct archive_entry *header, const struct ramdisk_entry *entry) {
    archive_entry_copy_pathname(header, entry->path.data);
    archive_entry_set_filetype(header, entry->kind == ENTRY_FOLDER ? AE_IFDIR : AE_IFREG);
    archive_entry_set_perm(header, (mode_t)entry->permissions);
    archive_entry_set_uid(header, entry->user);
    archive_entry_set_gid(header, entry->group);
    archive_entry_set_mtime(header, (time_t)entry->modified, 0);
    archive_entry_set_nlink(header, 1);
    archive_entry_set_size(header, (la_int64_t)entry->data.size);
}

static bool write_entry(const struct ramdisk_entry *entry, struct buffer *out, struct unstack_error *error) {
    struct archive *writer = archive_write_new();
    struct archive_entry *header = archive_entry_new();
    if (header)
        describe(header, entry);
    bool done = writer && header && archive_write_set_format_cpio_newc(writer) == ARCHIVE_OK &&
                archive_write_set_bytes_per_block(writer, 0) == ARCHIVE_OK &&
                archive_write_open(writer, out, NULL, append_written, NULL) == ARCHIVE_OK &&
                archive_write_header(writer, header) == ARCHIVE_OK &&
                (!entry->data.size || archive_write_data(writer, entry->data.data, entry->data.size) > 0) &&
                archive_write_finish_entry(writer) == ARCHIVE_OK;
    if (!done) {
        const char *cause = writer ? archive_error_string(writer) : NULL;
        error_set(error, UNSTACK_SYSTEM, "cannot add /%s: %s", entry->path.data, cause ? cause : "out of memory");
    }
    /* Closing the writer adds a trailer, which is dropped: the archive has its own. */
    size_t end = out->size;
    archive_write_free(writer);
    archive_entry_free(header);
    out->size = end;
    return done;
}

/* Replaces the archive's bytes between the entry's `start` and `end` with the entry. */
static bool splice_entry(struct ramdisk *ramdisk, const struct ramdisk_entry *entry, struct unstack_error *error) {
    struct buffer edited = {0};
    buffer_add(&edited, slice_first(buffer_slice(&ramdisk->archive), entry->start));
    bool done = write_entry(entry, &edited, error);
    buffer_add(&edited, slice_from(buffer_slice(&ramdisk->archive), entry->end));
    if (!done || edited.failed) {
        buffer_free(&edited);
        return done && fail_no_memory(error);
    }
    buffer_free(&ramdisk->archive);
    ramdisk->archive = edited;
    ramdisk->is_edited = true;
    return index_entries(ramdisk, error);
}

bool ramdisk_put(struct ramdisk *ramdisk, const char *path, enum entry_kind kind, struct slice data,
                 struct unstack_error *error) {
    const struct ramdisk_entry *old = ramdisk_find(ramdisk, path);
    if (old && old->kind != kind)
        return fail(error, UNSTACK_UNSUPPORTED, "/%s is in the way: it is not a %s", path,
                    kind == ENTRY_FOLDER ? "folder" : "regular file");
    if (old && old->is_hard_link)
        return fail(error, UNSTACK_UNSUPPORTED, "/%s is a hard link, so editing it would change another file", path);
    if (old && slice_equal(old->data, data))
        return true;
    struct ramdisk_entry entry = {.kind = kind,
                                  .permissions = kind == ENTRY_FOLDER ? NEW_FOLDER_PERMISSIONS : NEW_FILE_PERMISSIONS,
                                  .start = ramdisk->last_trailer,
                                  .end = ramdisk->last_trailer};
    if (old)
        entry = *old;
    entry.path = slice_of(path);
    entry.data = data;
    return splice_entry(ramdisk, &entry, error);
}
