/* The note that R8 leaves among a DEX file's strings: ~~R8{"backend":"dex",...,"pg-map-id":"9f3c2a1",...} */
#include "base/scan.h"
#include "formats/dex/bounds.h"
#include "formats/dex/dex.h"
#include "formats/json/reader.h"

/* A library that R8 shrank to class files brings its own marker along, which says nothing of this build. */
static struct slice id_in_marker(struct slice object) {
    struct slice key, value, id = NO_SLICE;
    while (json_next_member(&object, &key, &value)) {
        if (slice_is(key, "\"backend\"") && !slice_is(value, "\"dex\""))
            return NO_SLICE;
        if (slice_is(key, "\"pg-map-id\"") && scan_text(&value, "\""))
            id = slice_before(value, "\"");
    }
    return id;
}

bool dex_map_id(const struct dex *dex, struct slice *id, struct unstack_error *error) {
    uint32_t first;
    struct slice agreed = *id = NO_SLICE;
    if (!dex_strings_before(dex, slice_of("~~L8{"), &first, error))
        return false;
    for (uint32_t i = first; i < dex->tables[DEX_STRINGS].count && i - first < MAX_DEX_MARKERS; i++) {
        struct slice text;
        if (!dex_string(dex, i, &text, error))
            return false;
        if (!slice_starts(text, "~~"))
            break;
        bool is_library = slice_starts(text, "~~L8{");
        struct slice found = scan_text(&text, "~~R8") ? id_in_marker(text) : NO_SLICE;
        if (is_library || (found.size && agreed.size && !slice_equal(found, agreed)))
            return true;
        agreed = found.size ? found : agreed;
    }
    *id = agreed;
    return true;
}
