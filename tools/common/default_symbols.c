#include "tools/common/default_symbols.h"

#include "base/bounds.h"
#include "formats/manifest/manifest.h"
#include "platform/os.h"
#include "symbols/store/store.h"
#include "tools/common/cli.h"

bool is_in_project_root(void) {
    for (const char *const *sign = project_signs; *sign; sign++)
        if (file_exists(*sign))
            return true;
    return false;
}

/* A module's folder looks like a project too, but has none of these. Leaves `folder` as it was. */
static bool is_top_of_project(struct buffer *folder) {
    static const char *const signs[] = {"/settings.gradle", "/settings.gradle.kts", "/AppScope/app.json5",
                                        "/pubspec.yaml"};
    const size_t size = folder->size;
    bool is_top = false;
    for (size_t i = 0; i < COUNT_OF(signs) && !is_top; i++) {
        buffer_add_text(folder, signs[i]);
        is_top = file_exists(buffer_text(folder));
        folder->size = size;
    }
    return is_top;
}

static void remark_on_root_above(struct buffer *folder) {
    buffer_add_text(folder, ".");
    for (unsigned depth = 0; depth < MAX_FOLDER_DEPTH; depth++) {
        if (is_top_of_project(folder)) {
            if (depth)
                remark("the project's root was not searched; to search it, add -s %s", buffer_text(folder));
            return;
        }
        buffer_add_text(folder, depth ? "/.." : ".");
    }
}

static void remark_on_store(const word_list *paths, struct buffer *store) {
    struct file_stamp own, given;
    struct unstack_error ignored;
    if (!store_default_path(store) || !store_is_at(buffer_slice(store)) ||
        !file_stamp(buffer_text(store), &own, &ignored))
        return;
    for (size_t i = 0; i < paths->count; i++)
        if (file_stamp(paths->items[i], &given, &ignored) && given.device == own.device && given.inode == own.inode)
            return;
    remark("with -s, your store is not searched; to search it too, add -s %s", buffer_text(store));
}

void remark_on_unsearched_places(const word_list *paths) {
    struct buffer place = {0};
    if (paths->count)
        remark_on_store(paths, &place);
    else
        remark_on_root_above(&place);
    buffer_free(&place);
}
