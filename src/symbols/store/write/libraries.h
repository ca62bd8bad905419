/* Native libraries in a store: the best copy of each build, the copy with its code, and their companions. */
#ifndef SYMBOLS_STORE_WRITE_LIBRARIES_H
#define SYMBOLS_STORE_WRITE_LIBRARIES_H

#include "symbols/files/binary_files.h"
#include "symbols/store/write/writer.h"

/* A library that `add` has found, with the companions that it has. */
struct found_library {
    struct binary *binary;
    struct file_set *files;
    bool is_complete; /* no companion is missing, damaged or in doubt */
};

/* Seeks the companions. False only when memory runs out; else `lack` says why the library is not complete. */
bool library_gather(struct binary *binary, struct found_library *library, struct unstack_error *lack);

struct store_source library_source(const struct elf_file *file);

/* Stores the library under its build ID, unless a better copy is there. Sets *variant to that of its code. */
bool library_put(struct store_writer *writer, const struct found_library *library, uint64_t *variant);

/* Moves `library` to the variant of `other`, which gains a copy of its code. Does nothing if their code differs. */
bool library_move_to_variant(struct store_writer *writer, struct release_library *library,
                             const struct release_library *other);

/* For a library without a build ID, which lies in its release's folder. */
bool library_put_at(struct store_writer *writer, struct slice path, const struct found_library *library);

/* Writes the library's index, unless that is correct already. */
bool library_index(struct store_writer *writer, struct slice path);

/* Removes the library with its code, index and companions. A dwz file counts as a library of its own. */
bool library_remove(struct store_writer *writer, const struct release_library *library, bool is_dry_run,
                    uint64_t *bytes);

/*
 * Sets *binary to NULL if the stored library is missing or too damaged to open. A file that is only unreadable for now
 * may be the best copy, so that is a failure. Companions are sought only in the store.
 */
bool library_open_stored(struct slice path, struct binary **binary, struct unstack_error *error);

/* In companions.c. Stores the companions that the library at `path` lacks. */
bool companions_fill(struct store_writer *writer, struct slice path, const struct found_library *library);

/* Once the library is at `path`: replaces its stored companions by the new ones, unless those answer worse. */
bool companions_settle(struct store_writer *writer, struct slice path, const struct found_library *library);

#endif
