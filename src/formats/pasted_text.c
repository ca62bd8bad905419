#include "formats/pasted_text.h"

static const char *sign_in(struct slice line, bool (*has)(struct slice, const char *)) {
    static const struct {
        const char *name, *marks[6];
    } signs[] = {
        {"a no-break space", {"\xc2\xa0"}},
        {"a curly quote", {"\xe2\x80\x9c", "\xe2\x80\x9d"}},
        {"a code fence", {"```"}},
        {"an HTML entity", {"&gt;", "&lt;", "&quot;", "&nbsp;", "&#"}},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (slice_any(line, has, signs[i].marks))
            return signs[i].name;
    return slice_starts(line, ">") ? "a \">\" that marks a quotation" : NULL;
}

static bool check_sign(const char *sign, struct unstack_error *error) {
    return !sign || fail(error, UNSTACK_DAMAGED,
                         "it has %s, as text pasted from a chat or a web page does; use the original file", sign);
}

bool check_not_pasted(struct slice line, struct unstack_error *error) {
    return check_sign(sign_in(line, slice_contains), error);
}

bool check_start_not_pasted(struct slice line, struct unstack_error *error) {
    return check_sign(sign_in(line, slice_starts), error);
}
