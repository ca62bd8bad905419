/* What the names in a Java frame suggest: whose class it is, and whether it was obfuscated. */
#include "base/scan.h"
#include "resolve/shipped.h"

bool is_boot_class(struct slice name) {
    static const char *const boot[] = {"java.",
                                       "javax.",
                                       "jdk.",
                                       "sun.",
                                       "com.sun.",
                                       "android.",
                                       "com.android.internal.",
                                       "com.android.server.",
                                       "com.android.okhttp.",
                                       "com.android.org.",
                                       "dalvik.",
                                       "libcore.",
                                       "org.json.",
                                       "org.apache.harmony.",
                                       "org.chromium.",
                                       "$Proxy",
                                       "_COROUTINE.",
                                       NULL};
    static const char *const bundled[] = {"android.support.", "android.arch.",     "android.databinding.",
                                          "javax.inject.",    "javax.mail.",       "com.sun.jna.",
                                          "com.sun.mail.",    "org.chromium.net.", NULL};
    return slice_any(name, slice_starts, boot) && !slice_any(name, slice_starts, bundled);
}

bool is_app_class(const struct resolver *resolver, struct slice name) {
    /* The platform's libraries that travel inside the app. */
    static const char *const bundled[] = {
        "android.", "androidx.", "kotlin.", "kotlinx.", "j$.", "javax.", "com.google.android.material.", NULL};
    return is_app_name(resolver, name, !is_boot_class(name) && !slice_any(name, slice_starts, bundled));
}

bool is_short_name(struct slice name) {
    enum { MAX_LENGTH = 2 };
    struct slice simple = slice_contains(name, ".") ? slice_after_last(name, ".") : name;
    return slice_before(simple, "$").size <= MAX_LENGTH && is_letter(scan_peek(simple));
}

/* A debug build has the odd "Unknown Source" too, in bridges and lambdas, but then other frames have real files. */
bool shows_obfuscation(const shipped_list *frames) {
    bool has_real_file = false, lacks_file = false;
    for (size_t i = 0; i < frames->count; i++) {
        if (frames->items[i].is_foreign || frames->items[i].places.count == 0)
            continue;
        const struct r8_query *query = &frames->items[i].places.items[0].query;
        if (frames->items[i].map_id.size || slice_is(query->file, "SourceFile") || slice_is(query->file, "PG") ||
            (is_short_name(query->class_name) && is_short_name(query->method)))
            return true;
        has_real_file |= slice_contains(query->file, ".");
        lacks_file |= query->position == R8_AT_LINE && !slice_contains(query->file, ".");
    }
    return lacks_file && !has_real_file;
}
