/*
 * The files of a ramdisk: one cpio archive, or several that the kernel unpacks over each other.
 *
 * An edit splices one entry into the archive's bytes, so every other entry keeps its owner, mode, time and links.
 * Paths have no leading slash. Nothing here touches the host's files.
 */
#ifndef BOOTIMG_RAMDISK_H
#define BOOTIMG_RAMDISK_H

#include "base/array.h"
#include "bootimg/compression.h"

enum entry_kind { ENTRY_FILE, ENTRY_FOLDER, ENTRY_LINK, ENTRY_OTHER };

enum { MAX_LINKS_FOLLOWED = 40 }; /* the kernel's limit */

/* Valid until the next edit. */
struct ramdisk_entry {
    struct slice path, data;
    struct slice target; /* of a symbolic link: the path that its data leads to */
    enum entry_kind kind;
    bool is_hard_link;
    unsigned permissions;
    int64_t user, group, modified;
    size_t start, end; /* in the archive */
};

/* A zeroed ramdisk is empty. */
struct ramdisk {
    struct buffer archive;
    struct arena arena;
    ARRAY_OF(struct ramdisk_entry) entries;
    size_t last_trailer;
    bool is_edited;
};

/* Fills an empty ramdisk, which is to be freed even after a failure. */
bool ramdisk_open(struct slice stored, struct expansion_budget *budget, struct ramdisk *ramdisk,
                  struct unstack_error *error);
void ramdisk_free(struct ramdisk *ramdisk);

bool ramdisk_is_newc(struct slice archive);

/* The entry that the kernel would leave at `path`, or NULL. */
const struct ramdisk_entry *ramdisk_find(const struct ramdisk *ramdisk, const char *path);

/* The regular file at `path` or at the end of its symbolic links; NULL if that is not in the ramdisk. */
const struct ramdisk_entry *ramdisk_file(const struct ramdisk *ramdisk, const char *path);

/* Adds or replaces a file or a folder, unless it is there already as given. */
bool ramdisk_put(struct ramdisk *ramdisk, const char *path, enum entry_kind kind, struct slice data,
                 struct unstack_error *error);

#endif
