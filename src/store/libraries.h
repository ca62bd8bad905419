/* Native libraries in a store: the best copy of each build, the copy with its code, and their companions. */
#ifndef STORE_LIBRARIES_H
#define STORE_LIBRARIES_H

#include "store/writer.h"
#include "symbols/binary_files.h"

struct source library_source(const struct held_file *file);

/* Files the library under its build ID, where it betters what is there. */
bool library_put(struct writer *writer, struct file_set *files);

/* The companions of a library that lies at `path` in the store. */
bool library_put_companions(struct writer *writer, struct slice path, struct file_set *files);

/* Leaves a good index as it is. */
bool library_index(struct writer *writer, struct slice path);

/* With its code, index and companions; but a dwz file is a library of its own. */
bool library_remove(struct writer *writer, struct slice id_hex, bool is_dry_run, uint64_t *bytes);

#endif
