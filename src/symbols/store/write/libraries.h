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

struct source library_source(const struct elf_file *file);

/* Files the library under its build ID, where it betters what is there. Sets *variant to that of its code. */
bool library_put(struct writer *writer, const struct found_library *library, uint64_t *variant);

/* Makes `library` of the other's variant, and gives that a copy of its code, unless their code differs. */
bool library_move_to_variant(struct writer *writer, struct release_library *library,
                             const struct release_library *other);

/* For a library without a build ID, which lies in its release's folder. */
bool library_put_at(struct writer *writer, struct slice path, const struct found_library *library);

/* Leaves a good index as it is. */
bool library_index(struct writer *writer, struct slice path);

/* With its code, index and companions; but a dwz file is a library of its own. */
bool library_remove(struct writer *writer, const struct release_library *library, bool is_dry_run, uint64_t *bytes);

/*
 * Sets *binary to NULL for a stored library that is missing or too damaged to open. One that is out of reach for now
 * may be the best copy there is, so that is a failure. It finds only the companions in the store.
 */
bool library_open_stored(struct slice path, struct binary **binary, struct unstack_error *error);

/* In companions.c. For the library at `path`, each where it has none yet. */
bool companions_fill(struct writer *writer, struct slice path, const struct found_library *library);

/* Once the library lies at `path`: keeps the companions that answer better, or as well and later. */
bool companions_settle(struct writer *writer, struct slice path, const struct found_library *library);

#endif
