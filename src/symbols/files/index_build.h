/* Putting all of a binary's answers into an index, on several processors. */
#ifndef SYMBOLS_FILES_INDEX_BUILD_H
#define SYMBOLS_FILES_INDEX_BUILD_H

#include "formats/index/writer.h"
#include "symbols/files/binary_names.h"

/* The files that an index stands for. */
struct original {
    struct file_set *files;
    struct elf_file *debug; /* the main file, its debug file, or NULL */
    bool has_dwarf;
};

/* Adds everything and finishes the index. Without `names`, symbols are left to the original. */
bool index_build(struct index_writer *writer, const struct original *original, const struct name_index *names,
                 struct unstack_error *error);

#endif
