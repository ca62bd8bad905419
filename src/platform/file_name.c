#include "platform/paths.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "platform/os.h"

enum { MAX_NAME_BYTES = 200 };

/* On Windows these are devices, with any extension. */
static bool is_reserved(struct slice name) {
    static const char *const devices[] = {"con", "prn", "aux", "nul", "com0", "lpt0", NULL};
    struct slice stem = slice_before(name, ".");
    char plain[4];
    for (size_t i = 0; i < stem.size && i < sizeof plain; i++)
        plain[i] = (char)(is_digit(stem.data[i]) ? '0' : ascii_lower(stem.data[i]));
    return stem.size <= sizeof plain && slice_any((struct slice){plain, stem.size}, slice_is, devices);
}

void buffer_add_file_name(struct buffer *path, struct slice name) {
    /* The end is kept, because it tells the kind of file. */
    name = slice_from(name, name.size > MAX_NAME_BYTES ? name.size - MAX_NAME_BYTES : 0);
    if (!name.size || is_reserved(name) || slice_starts(name, DRAFT_PREFIX))
        buffer_add_byte(path, '_');
    while (name.size) {
        size_t size = utf8_size(name);
        char byte = name.data[0];
        bool is_bad = !size || (uint8_t)byte < ' ' || strchr("<>:\"/\\|?*\x7f", byte) ||
                      (name.size == 1 && (byte == '.' || byte == ' '));
        buffer_add(path, is_bad ? slice_of("_") : slice_first(name, size));
        name = slice_from(name, size ? size : 1);
    }
}
