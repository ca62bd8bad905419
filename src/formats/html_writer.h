/* Writing HTML into a buffer. */
#ifndef FORMATS_HTML_WRITER_H
#define FORMATS_HTML_WRITER_H

#include "base/buffer.h"

/* Foreign text, for an element or a quoted attribute. Controls, and bytes that are not UTF-8, become U+FFFD. */
void html_text(struct buffer *out, struct slice text);

#endif
