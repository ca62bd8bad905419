#include "formats/zip/zip.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/inflate.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unzip.h>

enum { LIMIT_ENTRY_NAME_BYTES = 1024, ENCRYPTED = 1, ZIP64_TAG = 1 };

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

/* The contents of the extra field that holds those of a record's numbers that need 64 bits. */
static struct cursor zip64_field(struct cursor fields) {
    while (cursor_left(&fields)) {
        uint16_t tag = cursor_u16(&fields);
        struct cursor field = cursor_split(&fields, cursor_u16(&fields));
        if (tag == ZIP64_TAG)
            return field;
    }
    return fields;
}

/* Where a long has 64 bits, minizip 1.1 overlooks that field, and with it every entry past 4 GiB. False without one. */
static bool find_zip64_data(struct slice archive, uint64_t record_at, struct zip_entry *entry) {
    struct cursor record = cursor_at(archive, record_at);
    bool is_record = slice_is(cursor_bytes(&record, 4), "PK\1\2");
    cursor_skip(&record, 16); /* versions, flags, method, time, checksum */
    uint64_t packed_size = cursor_u32(&record), size = cursor_u32(&record);
    uint16_t name_size = cursor_u16(&record), fields_size = cursor_u16(&record);
    cursor_skip(&record, 10); /* the comment's size, disk, attributes */
    uint64_t header_at = cursor_u32(&record);
    cursor_skip(&record, name_size);
    struct cursor field = zip64_field(cursor_split(&record, fields_size));
    if (!is_record || !cursor_left(&field))
        return false;
    entry->size = size == UINT32_MAX ? cursor_u64(&field) : size;
    entry->packed_size = packed_size == UINT32_MAX ? cursor_u64(&field) : packed_size;
    struct cursor header = cursor_at(archive, header_at == UINT32_MAX ? cursor_u64(&field) : header_at);
    bool is_header = slice_is(cursor_bytes(&header, 4), "PK\3\4");
    cursor_skip(&header, 22); /* what the record repeats */
    name_size = cursor_u16(&header);
    cursor_skip(&header, (uint64_t)name_size + cursor_u16(&header));
    entry->offset = cursor_position(&header);
    return is_header && cursor_ok(&field) && cursor_ok(&header);
}

/* Leaves the entry unreadable if its own header is damaged. False when out of memory. */
static bool find_data(struct slice archive, unzFile zip, const unz_file_info64 *info, struct zip_entry *entry) {
    if ((info->flag & ENCRYPTED) || (info->compression_method != 0 && info->compression_method != Z_DEFLATED))
        return true;
    enum zip_method method = info->compression_method ? ZIP_DEFLATED : ZIP_STORED;
    if (find_zip64_data(archive, unzGetOffset64(zip), entry)) {
        entry->method = method;
        return true;
    }
    int result = unzOpenCurrentFile2(zip, NULL, NULL, 1);
    if (result == UNZ_OK) {
        entry->method = method;
        entry->offset = unzGetCurrentFileZStreamPos64(zip);
        unzCloseCurrentFile(zip);
    }
    return result != UNZ_INTERNALERROR;
}

static bool fail_directory(struct unstack_error *error) {
    return fail(error, UNSTACK_DAMAGED, "the zip archive's directory is damaged");
}

static bool visit_current(struct slice archive, unzFile zip, struct zip_visitor visitor, struct unstack_error *error) {
    char name[LIMIT_ENTRY_NAME_BYTES];
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip, &info, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK)
        return fail_directory(error);
    struct slice whole_name = {name, info.size_filename};
    if (whole_name.size > sizeof name || !visitor.wants(visitor.context, whole_name))
        return true;
    struct zip_entry entry = {ZIP_UNREADABLE, (uint32_t)info.crc, 0, info.compressed_size, info.uncompressed_size};
    if (!find_data(archive, zip, &info, &entry))
        return fail_no_memory(error);
    visitor.visit(visitor.context, whole_name, &entry);
    return true;
}

static bool visit_all(struct slice archive, unzFile zip, struct zip_visitor visitor, struct unstack_error *error) {
    int result = unzGoToFirstFile(zip);
    size_t count = 0;
    for (; result == UNZ_OK; count++, result = unzGoToNextFile(zip)) {
        if (count == LIMIT_ARCHIVE_ENTRIES)
            return fail(error, UNSTACK_LIMIT, "the archive passes the limit of %d entries", LIMIT_ARCHIVE_ENTRIES);
        if (!visit_current(archive, zip, visitor, error))
            return false;
    }
    /* minizip takes a count of 65,535 for "unknown", and reads on past the last entry. */
    unz_global_info64 whole;
    return result == UNZ_END_OF_LIST_OF_FILE ||
           (unzGetGlobalInfo64(zip, &whole) == UNZ_OK && whole.number_entry == UINT16_MAX && count >= UINT16_MAX) ||
           fail_directory(error);
}

bool zip_list(struct slice archive, struct zip_visitor visitor, struct unstack_error *error) {
    if (slice_starts(archive, "PK\5\6"))
        return true;
    struct cursor cursor = cursor_over(archive);
    zlib_filefunc64_def memory = {open_memory, read_memory, NULL, tell_memory, seek_memory, succeed, succeed, &cursor};
    errno = 0; /* minizip gives no reason */
    unzFile zip = unzOpen2_64("", &memory);
    if (!zip && errno == ENOMEM)
        return fail_no_memory(error);
    if (!zip && zip_starts(archive))
        return fail(error, UNSTACK_DAMAGED, "the zip archive is cut short or damaged: it has no directory");
    if (!zip)
        return fail(error, UNSTACK_UNSUPPORTED, "not a zip archive");
    bool done = visit_all(archive, zip, visitor, error);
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
        fail_no_memory(error);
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
