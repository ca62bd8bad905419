/* The manifests of package files. */
#include "formats/manifest/manifest.h"

#include "base/bounds.h"
#include "formats/json/reader.h"
#include "formats/protobuf_wire.h"
#include "formats/zip/zip.h"

#include <inttypes.h>
#include <stdlib.h>

/* The field numbers are those of aapt2's Resources.proto. */
enum { NODE_ELEMENT = 1, ELEMENT_ATTRIBUTE = 4, ATTRIBUTE_NAME = 2, ATTRIBUTE_TEXT = 3, ATTRIBUTE_ITEM = 6 };
enum { ITEM_REFERENCE = 1, ITEM_PRIMITIVE = 7, PRIMITIVE_DECIMAL = 6, PRIMITIVE_HEXADECIMAL = 7 };

static bool of_protobuf(struct slice node, struct arena *arena, struct app_identity *app, struct unstack_error *error) {
    struct cursor element = cursor_over(wire_find(node, NODE_ELEMENT).bytes);
    for (struct wire_field attribute; wire_next_numbered(&element, ELEMENT_ATTRIBUTE, &attribute);) {
        struct slice name = wire_find(attribute.bytes, ATTRIBUTE_NAME).bytes;
        struct slice text = wire_find(attribute.bytes, ATTRIBUTE_TEXT).bytes;
        struct slice item = wire_find(attribute.bytes, ATTRIBUTE_ITEM).bytes;
        struct slice number = wire_find(item, ITEM_PRIMITIVE).bytes;
        if (slice_is(name, "package"))
            app->package = arena_copy(arena, text);
        else if (slice_is(name, "versionName") && !wire_find(item, ITEM_REFERENCE).number)
            app->version = arena_copy(arena, text);
        else if (slice_is(name, "versionCode"))
            app->version_code =
                wire_find(number, PRIMITIVE_DECIMAL).value | wire_find(number, PRIMITIVE_HEXADECIMAL).value;
    }
    return cursor_check(&element, "the first element", error);
}

static bool of_module_json(struct slice text, struct arena *arena, struct app_identity *app,
                           struct unstack_error *error) {
    struct slice module;
    if (!json_parse(text, &module, error))
        return false;
    struct slice facts = json_member(module, "app");
    *app = (struct app_identity){json_text_of(arena, facts, "bundleName"), json_text_of(arena, facts, "versionName"),
                                 json_count_of(facts, "versionCode")};
    return true;
}

static const struct manifest_kind {
    const char *name;
    bool (*read)(struct slice, struct arena *, struct app_identity *, struct unstack_error *);
} kinds[] = {
    {"AndroidManifest.xml", manifest_of_binary_xml},
    {"base/manifest/AndroidManifest.xml", of_protobuf},
    {"module.json", of_module_json},
};

struct found_manifest {
    const struct manifest_kind *kind;
    struct zip_entry entry;
};

static const struct manifest_kind *kind_named(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_is(name, kinds[i].name))
            return &kinds[i];
    return NULL;
}

static bool is_manifest(void *context, struct slice name) {
    (void)context;
    return kind_named(name) != NULL;
}

static void note_manifest(void *context, struct slice name, const struct zip_entry *entry) {
    *(struct found_manifest *)context = (struct found_manifest){kind_named(name), *entry};
}

bool manifest_of_archive(struct slice archive, struct arena *arena, struct app_identity *app,
                         struct unstack_error *error) {
    struct found_manifest found = {0};
    *app = (struct app_identity){0};
    if (!zip_list(archive, (struct zip_visitor){is_manifest, note_manifest, &found}, error))
        return false;
    if (!found.kind)
        return true;
    if (found.entry.size > MAX_MANIFEST_BYTES)
        return fail(error, UNSTACK_LIMIT, "%s: larger than %" PRIu64 " MiB", found.kind->name,
                    MAX_MANIFEST_BYTES >> 20);
    char *bytes = zip_extract(archive, &found.entry, error);
    bool is_read = bytes && found.kind->read((struct slice){bytes, (size_t)found.entry.size}, arena, app, error);
    free(bytes);
    if (!is_read)
        *app = (struct app_identity){0};
    return is_read || fail_within(error, "%s", found.kind->name);
}
