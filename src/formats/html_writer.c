#include "formats/html_writer.h"

#include "base/utf8.h"

void html_text(struct buffer *out, struct slice text) {
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    while (text.size) {
        size_t size = utf8_size(text), entity = slice_find_byte(slice_of("<>&\"'"), text.data[0]);
        uint8_t byte = (uint8_t)text.data[0];
        if (entity != NOT_FOUND)
            buffer_add_text(out, entities[entity]);
        else if (!size || (byte < ' ' && byte != '\n' && byte != '\t'))
            buffer_add_text(out, "\ufffd");
        else
            buffer_add(out, slice_first(text, size));
        text = slice_from(text, size ? size : 1);
    }
}
