/* Android's compiled XML: chunks that hold a string pool, the attributes' resource IDs, and then the elements. */
#include "base/cursor.h"
#include "formats/manifest/manifest.h"
#include "platform/text.h"

enum { CHUNK_STRINGS = 0x0001, CHUNK_XML = 0x0003, CHUNK_ELEMENT = 0x0102, CHUNK_RESOURCE_IDS = 0x0180 };
enum { CHUNK_HEADER_BYTES = 8, STRINGS_ARE_UTF8 = 0x100 };
enum { TYPE_STRING = 0x03, TYPE_DECIMAL = 0x10, TYPE_HEXADECIMAL = 0x11 };
enum { ID_VERSION_CODE = 0x0101021b, ID_VERSION_NAME = 0x0101021c };

enum { MAX_ROOT_ATTRIBUTES = 64 }; /* each may cost the conversion of a long string */

struct chunk {
    uint16_t type;
    struct slice bytes; /* with the header */
    struct cursor header, body;
};

struct xml {
    struct arena *arena;
    struct chunk strings, resource_ids;
    struct unstack_error *error;
    bool has_failed;
};

static struct chunk read_chunk(struct cursor *cursor) {
    struct cursor start = *cursor;
    struct chunk chunk = {.type = cursor_u16(&start)};
    uint16_t header_size = cursor_u16(&start);
    uint32_t size = cursor_u32(&start);
    if (size < CHUNK_HEADER_BYTES)
        cursor_fail(cursor);
    chunk.bytes = cursor_bytes(cursor, size);
    chunk.body = cursor_over(chunk.bytes);
    chunk.header = cursor_split(&chunk.body, header_size);
    cursor_skip(&chunk.header, CHUNK_HEADER_BYTES);
    return chunk;
}

/* One unit, or two if the first has its top bit set. */
static uint64_t read_length(struct cursor *cursor, size_t unit_bytes) {
    const uint64_t top_bit = (uint64_t)1 << (8 * unit_bytes - 1);
    uint64_t first = cursor_uint(cursor, unit_bytes);
    return first & top_bit ? (first & ~top_bit) << 8 * unit_bytes | cursor_uint(cursor, unit_bytes) : first;
}

static struct slice keep_utf16(struct xml *xml, struct slice units) {
    struct buffer marked = {0}, utf8 = {0};
    buffer_add_text(&marked, "\xff\xfe");
    buffer_add(&marked, units);
    xml->has_failed |=
        marked.failed ? !fail_no_memory(xml->error) : !text_from_utf16(buffer_slice(&marked), &utf8, xml->error);
    buffer_free(&marked);
    return arena_take(xml->arena, &utf8);
}

static struct slice string_at(struct xml *xml, uint32_t index) {
    struct cursor header = xml->strings.header, offsets = xml->strings.body;
    uint32_t count = cursor_u32(&header);
    cursor_u32(&header); /* of styles */
    bool is_utf8 = cursor_u32(&header) & STRINGS_ARE_UTF8;
    uint64_t start = cursor_u32(&header);
    if (index >= count || !cursor_skip(&offsets, (uint64_t)index * 4))
        return NO_SLICE;
    struct cursor text = cursor_at(xml->strings.bytes, start + cursor_u32(&offsets));
    if (!is_utf8)
        return keep_utf16(xml, cursor_bytes(&text, read_length(&text, 2) * 2));
    read_length(&text, 1); /* in UTF-16 units */
    return arena_copy(xml->arena, cursor_bytes(&text, read_length(&text, 1)));
}

/* Android knows its own attributes by resource ID, and shrinkers blank their names. */
static void take_attribute(struct xml *xml, struct cursor attribute, struct app_identity *app) {
    cursor_u32(&attribute); /* the namespace */
    uint32_t name = cursor_u32(&attribute);
    cursor_skip(&attribute, 4 + 2 + 1); /* the text as written, and the value's size */
    uint8_t type = cursor_u8(&attribute);
    uint32_t value = cursor_u32(&attribute);
    struct cursor ids = xml->resource_ids.body;
    uint32_t id = cursor_skip(&ids, (uint64_t)name * 4) ? cursor_u32(&ids) : 0;
    if (id == ID_VERSION_CODE && (type == TYPE_DECIMAL || type == TYPE_HEXADECIMAL))
        app->version_code = value;
    else if (id == ID_VERSION_NAME && type == TYPE_STRING && !app->version.size)
        app->version = string_at(xml, value);
    else if (!id && type == TYPE_STRING && !app->package.size && slice_is(string_at(xml, name), "package"))
        app->package = string_at(xml, value);
}

static bool take_root(struct xml *xml, struct cursor element, struct app_identity *app) {
    struct cursor attributes = element;
    cursor_skip(&element, 4 + 4); /* the namespace and the name */
    cursor_skip(&attributes, cursor_u16(&element));
    uint16_t size = cursor_u16(&element);
    uint16_t count = cursor_u16(&element);
    if (count > MAX_ROOT_ATTRIBUTES)
        return fail(xml->error, UNSTACK_LIMIT, "the first element has more than %d attributes", MAX_ROOT_ATTRIBUTES);
    for (size_t i = 0; i < count; i++)
        take_attribute(xml, cursor_split(&attributes, size), app);
    return !xml->has_failed && cursor_check(&element, "the first element", xml->error) &&
           cursor_check(&attributes, "an attribute", xml->error);
}

bool manifest_of_binary_xml(struct slice bytes, struct arena *arena, struct app_identity *app,
                            struct unstack_error *error) {
    struct cursor file = cursor_over(bytes);
    struct chunk whole = read_chunk(&file);
    struct xml xml = {.arena = arena, .error = error};
    if (whole.type != CHUNK_XML)
        return fail(error, UNSTACK_UNSUPPORTED, "not compiled XML");
    xml.strings.header = xml.strings.body = xml.resource_ids.body = cursor_over(NO_SLICE);
    while (cursor_left(&whole.body)) {
        struct chunk chunk = read_chunk(&whole.body);
        if (chunk.type == CHUNK_ELEMENT)
            return take_root(&xml, chunk.body, app);
        if (chunk.type == CHUNK_STRINGS)
            xml.strings = chunk;
        else if (chunk.type == CHUNK_RESOURCE_IDS)
            xml.resource_ids = chunk;
    }
    return fail(error, UNSTACK_DAMAGED, "it ends before its first element");
}
