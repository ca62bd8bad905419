/* Opening a DEX file: what kind of file it is, and where its tables lie. */
#include "base/scan.h"
#include "formats/dex/dex.h"

#include <inttypes.h>
#include <libdeflate.h>

enum {
    MAGIC_BYTES = 8,
    SIGNATURE_BYTES = 20,
    HEADER_BYTES = 0x70,
    CONTAINER_HEADER_BYTES = 0x78,
    CONTAINER_VERSION = 41,
    LITTLE_ENDIAN_TAG = 0x12345678,
    BIG_ENDIAN_TAG = 0x78563412,
    MAP_CALL_SITES = 7,
    MAP_METHOD_HANDLES = 8,
    MAP_ITEM_BYTES = 12,
};

static const struct {
    const char *name;
    uint32_t item_bytes;
} layouts[DEX_TABLE_COUNT] = {
    [DEX_STRINGS] = {"string", 4},       [DEX_TYPES] = {"type", 4},
    [DEX_PROTOS] = {"prototype", 12},    [DEX_FIELDS] = {"field", 8},
    [DEX_METHODS] = {"method", 8},       [DEX_CLASSES] = {"class", 32},
    [DEX_CALL_SITES] = {"call site", 4}, [DEX_METHOD_HANDLES] = {"method handle", 8},
};

static const struct {
    const char *magic, *description;
} other_kinds[] = {
    {"cdex", "compact DEX, which ART makes on the device; use the app's APK"},
    {"vdex", "a vdex file, which ART makes on the device; use the app's APK"},
    {"dey\n", "an ODEX file, which Dalvik makes on the device; use the app's APK"},
    {"\177ELF", "an ELF file, such as a native library or an OAT file"},
    {"\xca\xfe\xba\xbe", "a Java class file; D8 or R8 turns those into DEX"},
    {"PANDA", "ArkTS bytecode"},
};

static bool fail_other_kind(struct slice head, struct unstack_error *error) {
    for (size_t i = 0; i < COUNT_OF(other_kinds); i++)
        if (slice_starts(head, other_kinds[i].magic))
            return fail(error, UNSTACK_UNSUPPORTED, "not a DEX file but %s", other_kinds[i].description);
    return fail(error, UNSTACK_UNSUPPORTED, "not a DEX file%s", head.size ? "" : ": it is empty");
}

static bool read_version(struct dex *dex, struct cursor *header, struct unstack_error *error) {
    struct slice magic = cursor_bytes(header, MAGIC_BYTES);
    struct slice digits = slice_from(magic, strlen("dex\n"));
    uint64_t version;
    if (!cursor_check(header, "the DEX header", error))
        return false;
    if (!dex_starts(magic) || !scan_decimal(&digits, &version) || !slice_equal(digits, (struct slice){"", 1}))
        return fail(error, UNSTACK_DAMAGED, "the DEX header has no version");
    dex->version = (unsigned)version;
    if (version == 36)
        return fail(error, UNSTACK_UNSUPPORTED, "DEX version 036, which Android skipped and refuses to load");
    return (version >= 35 && version <= CONTAINER_VERSION) ||
           fail(error, UNSTACK_UNSUPPORTED, "DEX version %03u; only 035 and 037 to 041 are read", dex->version);
}

static bool take_bytes(struct dex *dex, uint32_t size, struct unstack_error *error) {
    if (size > dex->bytes.size)
        return fail(error, UNSTACK_DAMAGED, "the DEX file is cut short: it has %zu of its %" PRIu32 " bytes",
                    dex->bytes.size, size);
    dex->bytes.size = size;
    return true;
}

static bool place_in_container(struct dex *dex, struct cursor *header, uint32_t start, uint32_t file_size,
                               struct unstack_error *error) {
    uint32_t container_size = cursor_u32(header), stated_start = cursor_u32(header);
    uint64_t end = (uint64_t)start + file_size;
    if (!cursor_check(header, "the DEX header", error))
        return false;
    if (stated_start != start || file_size < CONTAINER_HEADER_BYTES || end > container_size)
        return fail(error, UNSTACK_DAMAGED, "the DEX header at offset %#" PRIx32 " does not fit its container", start);
    dex->next_header = end < container_size ? (uint32_t)end : 0;
    return take_bytes(dex, container_size, error);
}

/* The two tables that version 038 added are listed only in the map. */
static bool read_map(struct dex *dex, uint32_t offset, struct unstack_error *error) {
    struct cursor map = cursor_at(dex->bytes, offset);
    uint64_t size = offset ? (uint64_t)cursor_u32(&map) * MAP_ITEM_BYTES : 0;
    for (struct cursor items = cursor_split(&map, size); cursor_left(&items);) {
        uint16_t type = (uint16_t)cursor_u32(&items);
        uint32_t count = cursor_u32(&items), start = cursor_u32(&items);
        if (type == MAP_CALL_SITES || type == MAP_METHOD_HANDLES) {
            enum dex_table table = type == MAP_CALL_SITES ? DEX_CALL_SITES : DEX_METHOD_HANDLES;
            dex->tables[table].count = count;
            dex->tables[table].offset = start;
        }
    }
    return cursor_check(&map, "the DEX file's map", error);
}

static uint64_t table_bytes(const struct dex *dex, size_t table) {
    return (uint64_t)dex->tables[table].count * layouts[table].item_bytes;
}

uint64_t dex_member_table_bytes(const struct dex *dex) {
    return table_bytes(dex, DEX_TYPES) + table_bytes(dex, DEX_CLASSES) + table_bytes(dex, DEX_FIELDS) +
           table_bytes(dex, DEX_METHODS);
}

static bool check_tables(const struct dex *dex, struct unstack_error *error) {
    for (size_t i = 0; i < DEX_TABLE_COUNT; i++) {
        uint64_t size = table_bytes(dex, i);
        if (size && dex->tables[i].offset + size > dex->bytes.size)
            return fail(error, UNSTACK_DAMAGED, "the %s table runs past the end of the DEX file", layouts[i].name);
    }
    return true;
}

static bool read_header(struct dex *dex, struct cursor *header, uint32_t start, struct unstack_error *error) {
    dex->checksum = cursor_u32(header);
    size_t summed_from = cursor_position(header);
    cursor_skip(header, SIGNATURE_BYTES);
    uint32_t file_size = cursor_u32(header), header_size = cursor_u32(header), byte_order = cursor_u32(header);
    cursor_u64(header); /* link data */
    uint32_t map = cursor_u32(header);
    for (size_t i = DEX_STRINGS; i <= DEX_CLASSES; i++) {
        dex->tables[i].count = cursor_u32(header);
        dex->tables[i].offset = cursor_u32(header);
    }
    cursor_u64(header); /* the data section, which nothing needs to find */
    if (!cursor_check(header, "the DEX header", error))
        return false;
    if (byte_order == BIG_ENDIAN_TAG)
        return fail(error, UNSTACK_UNSUPPORTED, "a big-endian DEX file, which Android refuses to load");
    bool is_contained = dex->version == CONTAINER_VERSION;
    if (byte_order != LITTLE_ENDIAN_TAG || header_size < (is_contained ? CONTAINER_HEADER_BYTES : HEADER_BYTES) ||
        file_size < header_size || (start && !is_contained))
        return fail(error, UNSTACK_DAMAGED, "the DEX header at offset %#" PRIx32 " is malformed", start);
    dex->summed = slice_from(slice_first(dex->bytes, (size_t)start + file_size), summed_from);
    return (is_contained ? place_in_container(dex, header, start, file_size, error)
                         : take_bytes(dex, file_size, error)) &&
           read_map(dex, map, error) && check_tables(dex, error);
}

bool dex_open(struct dex *dex, struct slice bytes, uint32_t header, struct unstack_error *error) {
    *dex = (struct dex){.bytes = bytes};
    lazy_pool_init(&dex->pool);
    if (header == 0 && !dex_starts(bytes))
        return fail_other_kind(bytes, error);
    struct cursor cursor = cursor_at(bytes, header);
    return read_version(dex, &cursor, error) && read_header(dex, &cursor, header, error);
}

bool dex_checksum_fits(const struct dex *dex) {
    return libdeflate_adler32(1, dex->summed.data, dex->summed.size) == dex->checksum;
}

void dex_close(struct dex *dex) {
    lazy_pool_free(&dex->pool);
}

bool dex_item(const struct dex *dex, enum dex_table table, uint32_t index, struct cursor *item,
              struct unstack_error *error) {
    if (index >= dex->tables[table].count)
        return fail(error, UNSTACK_DAMAGED, "there is no %s %" PRIu32 ": the DEX file has %" PRIu32,
                    layouts[table].name, index, dex->tables[table].count);
    uint64_t size = layouts[table].item_bytes;
    struct cursor rest = cursor_at(dex->bytes, dex->tables[table].offset + index * size);
    *item = cursor_split(&rest, size);
    return true;
}
