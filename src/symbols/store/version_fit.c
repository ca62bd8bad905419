#include "symbols/store/version_fit.h"

#include "base/scan.h"

/* A number alone may also be another release's name. */
enum version_fit version_fit_of_label(struct slice label, struct slice name, uint64_t code) {
    bool has_name = name.size && slice_has_prefix(label, name);
    struct slice rest = slice_trim(slice_from(label, name.size));
    bool has_both = has_name && (slice_starts(rest, "+") || (slice_starts(rest, "(") && slice_ends(rest, ")")));
    struct slice digits = has_both ? slice_before(slice_from(rest, 1), ")") : label;
    uint64_t number;
    if (!code || !scan_decimal(&digits, &number) || digits.size || number != code)
        return VERSION_OTHER;
    return has_both ? VERSION_SAME : VERSION_UNKNOWN;
}

/* Besides a code of its own, a log gives "2.1", "21" or "2.1 (21)". */
enum version_fit version_fit_of(const struct app_identity *app, const struct app_identity *logged) {
    struct slice name = logged->version;
    uint64_t code = logged->version_code;
    if (!code && !slice_equal(name, app->version)) {
        bool has_both = slice_ends(name, ")");
        struct slice digits = has_both ? slice_before(slice_after_last(name, "("), ")") : name;
        bool is_code = scan_decimal(&digits, &code) && digits.size == 0;
        code = is_code && (has_both || code == app->version_code) ? code : 0;
        name = !code ? name : has_both ? slice_trim(slice_before_last(name, "(")) : NO_SLICE;
    }
    bool has_names = name.size && app->version.size, has_codes = code && app->version_code;
    if (has_codes && code != app->version_code)
        return VERSION_OTHER;
    if (has_names && !slice_equal(name, app->version))
        return has_codes ? VERSION_OTHER : version_fit_of_label(app->version, name, code);
    return has_names || has_codes ? VERSION_SAME : VERSION_UNKNOWN;
}
