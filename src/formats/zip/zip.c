#include "formats/zip/zip.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/inflate.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <unzip.h>

enum { LONGEST_NAME = 1024, ENCRYPTED = 1 };

/* minizip reads through these, from a cursor over the archive. */

static voidpf open_memory(voidpf cursor, const void *name, int mode) {
    (void)name;
    (void)mode;
    return cursor;
}

static uLong read_memory(voidpf cursor, voidpf stream, void *out, uLong size) {
    (void)stream;
    struct slice bytes = cursor_bytes(cursor, size < cursor_left(cursor) ? size : cursor_left(cursor));
    if (bytes.size)
        memcpy(out, bytes.data, bytes.size);
    return (uLong)bytes.size;
}

static ZPOS64_T tell_memory(voidpf cursor, voidpf stream) {
    (void)stream;
    return cursor_position(cursor);
}

static long seek_memory(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin) {
    (void)stream;
    struct cursor *cursor = opaque;
    if (origin != ZLIB_FILEFUNC_SEEK_CUR)
        cursor->at = origin == ZLIB_FILEFUNC_SEEK_SET ? cursor->origin : cursor->end;
    return cursor_skip(cursor, offset) ? 0 : -1;
}

static int succeed(voidpf cursor, voidpf stream) {
    (void)cursor;
    (void)stream;
    return 0;
}

static bool visit_current(unzFile zip, struct zip_visitor visitor) {
    char name[LONGEST_NAME];
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip, &info, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK)
        return false;
    struct slice whole_name = {name, info.size_filename};
    if (whole_name.size >= sizeof name || !visitor.wants(visitor.context, whole_name))
        return true;
    struct zip_entry entry = {ZIP_UNREADABLE, (uint32_t)info.crc, 0, info.compressed_size, info.uncompressed_size};
    if (!(info.flag & ENCRYPTED) && (info.compression_method == 0 || info.compression_method == Z_DEFLATED) &&
        unzOpenCurrentFile2(zip, NULL, NULL, 1) == UNZ_OK) {
        entry.method = info.compression_method ? ZIP_DEFLATED : ZIP_STORED;
        entry.offset = unzGetCurrentFileZStreamPos64(zip);
        unzCloseCurrentFile(zip);
    }
    visitor.visit(visitor.context, whole_name, &entry);
    return true;
}

static bool visit_all(unzFile zip, struct zip_visitor visitor, struct unstack_error *error) {
    int result = unzGoToFirstFile(zip);
    for (size_t count = 0; result == UNZ_OK; count++) {
        if (count == LIMIT_ARCHIVE_ENTRIES)
            return fail(error, UNSTACK_LIMIT, "the archive has more than %d entries", LIMIT_ARCHIVE_ENTRIES);
        result = visit_current(zip, visitor) ? unzGoToNextFile(zip) : UNZ_BADZIPFILE;
    }
    return result == UNZ_END_OF_LIST_OF_FILE || fail(error, UNSTACK_DAMAGED, "the zip archive's directory is damaged");
}

bool zip_list(struct slice archive, struct zip_visitor visitor, struct unstack_error *error) {
    if (slice_starts(archive, "PK\5\6"))
        return true;
    struct cursor cursor = cursor_over(archive);
    zlib_filefunc64_def memory = {open_memory, read_memory, NULL, tell_memory, seek_memory, succeed, succeed, &cursor};
    unzFile zip = unzOpen2_64("", &memory);
    if (!zip && zip_starts(archive))
        return fail(error, UNSTACK_DAMAGED, "the zip archive is cut short or damaged: it has no directory");
    if (!zip)
        return fail(error, UNSTACK_UNSUPPORTED, "not a zip archive");
    bool done = visit_all(zip, visitor, error);
    unzClose(zip);
    return done;
}

static struct slice packed_bytes(struct slice archive, const struct zip_entry *entry) {
    struct cursor cursor = cursor_at(archive, entry->offset);
    return entry->method == ZIP_UNREADABLE ? NO_SLICE : cursor_bytes(&cursor, entry->packed_size);
}

struct slice zip_in_place(struct slice archive, const struct zip_entry *entry) {
    return entry->method == ZIP_STORED && entry->size == entry->packed_size ? packed_bytes(archive, entry) : NO_SLICE;
}

struct slice zip_head(struct slice archive, const struct zip_entry *entry, char *out, size_t size) {
    struct slice packed = packed_bytes(archive, entry);
    if (entry->method == ZIP_DEFLATED || packed.size == 0)
        return (struct slice){out, inflate_head(packed, out, size)};
    packed = slice_first(packed, size);
    return (struct slice){memcpy(out, packed.data, packed.size), packed.size};
}

static char *copy_stored(struct slice archive, const struct zip_entry *entry, struct unstack_error *error) {
    struct slice bytes = zip_in_place(archive, entry);
    char *copy = bytes.size == entry->size ? malloc(bytes.size + 1) : NULL;
    if (bytes.size != entry->size)
        error_set(error, UNSTACK_DAMAGED, "the entry is cut short");
    else if (!copy)
        error_set(error, UNSTACK_NO_MEMORY, "out of memory");
    else if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

char *zip_extract(struct slice archive, const struct zip_entry *entry, struct unstack_error *error) {
    if (entry->method == ZIP_UNREADABLE) {
        error_set(error, UNSTACK_UNSUPPORTED,
                  "the entry is encrypted, damaged, or packed by a method other than deflate");
        return NULL;
    }
    char *bytes = entry->method == ZIP_STORED
                      ? copy_stored(archive, entry, error)
                      : inflate_sized(PACKING_DEFLATE, packed_bytes(archive, entry), entry->size, error);
    if (!bytes || libdeflate_crc32(0, bytes, (size_t)entry->size) == entry->crc)
        return bytes;
    free(bytes);
    error_set(error, UNSTACK_DAMAGED, "the entry is damaged: its checksum is wrong");
    return NULL;
}
