/* What the two HTML pages share. */
#include "profile/dmtracedump/dmtracedump.h"

static const char style[] = "body{font:14px system-ui,sans-serif;margin:2em}"
                            "table{border-collapse:collapse;margin:.5em 0 1.5em}"
                            "td,th{padding:2px 8px;text-align:right;border-bottom:1px solid #8884;white-space:nowrap}"
                            ".name{text-align:left}"
                            "h3{font-size:1em}summary{cursor:pointer}:target{background:#fc04}";

void html_add_method_name(struct buffer *out, struct method_name full_name) {
    html_text(out, full_name.class_name);
    if (!full_name.name.size)
        return;
    buffer_add_byte(out, '.');
    html_text(out, full_name.name);
    for (struct slice fields = full_name.signature; fields.size; fields = slice_after(fields, "\t")) {
        buffer_add_byte(out, ' ');
        html_text(out, slice_before(fields, "\t"));
    }
}

void html_start_page(struct buffer *out, const char *title, const char *script_prefix) {
    buffer_printf(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<title>%s</title>\n",
                  title);
    buffer_printf(out, "<style>%s</style>\n", style);
    if (script_prefix) {
        buffer_add_text(out, "<script src=\"");
        html_text(out, slice_of(script_prefix));
        buffer_add_text(out, "sortable.js\"></script>\n");
    }
    buffer_printf(out, "</head>\n<body>\n<h1>%s</h1>\n", title);
}

/* sortable.js takes the tables of its class that have an ID. */
void html_start_table(struct buffer *out, const char *const *columns, const char *sortable_id) {
    if (sortable_id)
        buffer_printf(out, "<table class=\"sortable\" id=\"%s_table\">\n<tr>", sortable_id);
    else
        buffer_add_text(out, "<table>\n<tr>");
    for (; *columns; columns++)
        buffer_printf(out, "<th%s>%s</th>", strcmp(*columns, "Method") == 0 ? " class=\"name\"" : "", *columns);
    buffer_add_text(out, "</tr>\n");
}

void html_add_number(struct buffer *out, uint64_t number) {
    buffer_add_text(out, "<td>");
    buffer_add_decimal(out, number);
    buffer_add_text(out, "</td>");
}
