/*
 * The temporary folder of one upload. The server locks it, and the lock ends with the process, so any server can tell a
 * folder in use from one that a killed server left behind.
 */
#ifndef SERVE_UPLOAD_FOLDER_H
#define SERVE_UPLOAD_FOLDER_H

#include "base/arena.h"
#include "base/error.h"

struct upload_folder {
    struct slice outer; /* has a unique name */
    struct slice inner; /* holds the file; its name is fixed, because the store records the name of a file's folder */
    bool is_locked;
    int lock;
};

/* `folder` must be zeroed. Call upload_folder_remove() whether or not this succeeds. */
bool upload_folder_make(struct upload_folder *folder, struct arena *arena, struct unstack_error *error);

/* Removes the folder, and the file in it at the path `file` unless that is empty. Allocates nothing. */
bool upload_folder_remove(struct upload_folder *folder, struct slice file, struct unstack_error *error);

/* Removes this user's folders that no server holds. */
void upload_folders_sweep(void);

#endif
