/*
 * pg_map_hash is the SHA-256 of all that follows its own line, as R8 wrote it. A mapping is seldom left so: Git and
 * editors change line ends and indentation, and build plug-ins add comments or append the classes of another mapping.
 * None of that changes what R8 said, so the hash is also tried with each of these undone.
 */
#include "base/scan.h"
#include "formats/r8/r8.h"
#include "formats/sha256.h"

/* The Compose plug-in appends this class and hashes anew. Builds then sort its lines, to be reproducible. */
#define COMPOSE_CLASS "ComposeStackTrace -> $$compose:"

enum { MIN_ID_DIGITS = 7, PENDING_BYTES = 16384 };

/* Lines are gathered first, since whole blocks hash several times faster. */
struct line_hasher {
    SHA2_CTX context;
    size_t size;
    char pending[PENDING_BYTES];
};

static void flush(struct line_hasher *hasher) {
    sha256_add(&hasher->context, (struct slice){hasher->pending, hasher->size});
    hasher->size = 0;
}

static void add(struct line_hasher *hasher, struct slice text) {
    if (text.size > PENDING_BYTES - hasher->size)
        flush(hasher);
    if (text.size > PENDING_BYTES) {
        sha256_add(&hasher->context, text);
    } else if (text.size) {
        memcpy(hasher->pending + hasher->size, text.data, text.size);
        hasher->size += text.size;
    }
}

static bool hash_starts(struct line_hasher *hasher, struct slice digits) {
    flush(hasher);
    struct sha256_hex hex = sha256_so_far(&hasher->context);
    return slice_has_prefix(slice_of(hex.digits), digits);
}

static bool is_member(struct slice line) {
    return line.size && line.data[0] != '#' && !slice_ends(line, ":");
}

/* Whether the hash fits the lines up to some point from which on nothing belongs to the classes before. */
static bool fits_leading_lines(struct slice text, struct slice digits, struct slice id, bool reindents) {
    struct line_hasher hasher = {0};
    bool follows_member = false;
    SHA256Init(&hasher.context);
    while (text.size) {
        struct slice whole = scan_line(&text), line = slice_trim(whole);
        bool is_record = slice_starts(line, "# {") && follows_member;
        if (!is_member(line) && !(is_record && is_blank(whole.data[0])) && hash_starts(&hasher, digits))
            return true;
        /* Unless a build chose its own, the ID is the start of the hash that R8 gave. */
        if (slice_is(line, COMPOSE_CLASS) && id.size >= MIN_ID_DIGITS && slice_ends(text, "\n") &&
            hash_starts(&hasher, id))
            return true;
        follows_member = is_record || is_member(line);
        if (reindents && !line.size)
            continue;
        add(&hasher, slice_of(!reindents ? "" : is_record ? "      " : follows_member ? "    " : ""));
        add(&hasher, reindents ? line : slice_first(whole, whole.size - slice_ends(whole, "\r")));
        add(&hasher, slice_of("\n"));
    }
    return hash_starts(&hasher, digits);
}

static struct slice from_first_class(struct slice text) {
    for (struct slice rest = text; rest.size; text = rest) {
        struct slice line = slice_trim(scan_line(&rest));
        if (line.size && line.data[0] != '#')
            break;
    }
    return text;
}

enum r8_hash_fit r8_check_hash(struct slice text) {
    struct r8_header header;
    r8_recognize(text, &header);
    struct slice digits = header.hash;
    if (!slice_is(scan_word(&digits), "SHA-256"))
        return R8_NO_HASH;
    if (digits.size != SHA256_DIGITS)
        return R8_ALTERED;
    struct sha256_hex actual = sha256_of(header.hashed);
    if (slice_is(digits, actual.digits))
        return R8_AS_WRITTEN;
    struct slice classes = from_first_class(header.hashed);
    return fits_leading_lines(classes, digits, header.id, false) || fits_leading_lines(classes, digits, header.id, true)
               ? R8_RESAVED
               : R8_ALTERED;
}
