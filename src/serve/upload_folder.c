#include "serve/upload_folder.h"

#include "platform/os.h"
#include "platform/service.h"

#define OUTER_PATTERN "unstack-upload-??????"
#define OUTER_TEMPLATE "unstack-upload-XXXXXX"

enum { MAX_ATTEMPTS = 4 };

static bool name_folder(struct upload_folder *folder, const char *name, struct arena *arena) {
    folder->outer = arena_printf(arena, "%s/%s", folder_of_temporary_files(), name);
    folder->inner = arena_printf(arena, "%s/upload", folder->outer.data);
    return !arena->failed;
}

bool upload_folder_make(struct upload_folder *folder, struct arena *arena, struct unstack_error *error) {
    /* A server that is starting may sweep a new folder away before it is locked. */
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS && !folder->is_locked; attempt++) {
        if (!name_folder(folder, OUTER_TEMPLATE, arena))
            return fail_no_memory(error);
        if (!folder_make_unique((char *)folder->outer.data, error))
            return false;
        memcpy((char *)folder->inner.data, folder->outer.data, folder->outer.size);
        folder->is_locked = folder_lock(folder->outer.data, &folder->lock, error);
        if (!folder->is_locked)
            file_remove(folder->outer.data, error);
    }
    return folder->is_locked && folder_make(folder->inner, error);
}

bool upload_folder_remove(struct upload_folder *folder, struct slice file, struct unstack_error *error) {
    if (!folder->is_locked)
        return true;
    bool is_removed = (!file.size || file_remove(file.data, error)) && file_remove(folder->inner.data, error) &&
                      file_remove(folder->outer.data, error);
    stream_close(folder->lock);
    folder->is_locked = false;
    return is_removed;
}

static bool note_file(void *path, const char *name, enum file_kind kind) {
    (void)kind;
    buffer_printf(path, "/%s", name);
    return false;
}

static bool sweep_folder(void *context, const char *name, enum file_kind kind) {
    struct upload_folder folder = {0};
    struct arena arena = {0};
    struct buffer file = {0};
    struct unstack_error then_it_stays;
    (void)context;
    folder.is_locked = kind == FILE_FOLDER && slice_matches(slice_of(name), slice_of(OUTER_PATTERN)) &&
                       name_folder(&folder, name, &arena) &&
                       folder_lock(folder.outer.data, &folder.lock, &then_it_stays);
    if (folder.is_locked && folder_is_real(folder.inner.data)) {
        buffer_add(&file, folder.inner);
        folder_list(folder.inner.data, note_file, &file, &then_it_stays);
    }
    upload_folder_remove(&folder, arena_take(&arena, &file), &then_it_stays);
    arena_free(&arena);
    return true;
}

void upload_folders_sweep(void) {
    struct unstack_error told_to_each_upload;
    folder_list(folder_of_temporary_files(), sweep_folder, NULL, &told_to_each_upload);
}
