#include "serve/inflated_size.h"

#include "formats/elf/elf.h"
#include "formats/zip/zip.h"
#include "symbols/files/file_role.h"

#include <stdlib.h>

enum { MAX_ARCHIVE_DEPTH = 3, MAGIC_BYTES = 4 }; /* the store opens none that lies deeper */

struct size_budget {
    uint64_t left;
    bool is_over;
};

struct counted_archive {
    struct size_budget *tally;
    struct slice bytes;
    unsigned depth;
};

static void count_file(struct size_budget *tally, struct slice file, unsigned depth);

static void count(struct size_budget *tally, uint64_t bytes) {
    tally->is_over |= bytes > tally->left;
    tally->left -= tally->is_over ? 0 : bytes;
}

static bool is_elf(struct slice head) {
    return slice_starts(head, "\177ELF");
}

static void count_sections(struct size_budget *tally, struct slice file) {
    struct elf elf;
    struct unstack_error told_by_the_store;
    if (elf_open(&elf, file, &told_by_the_store))
        for (size_t i = 0; i < elf.section_count; i++)
            count(tally, elf_inflated_size(&elf, &elf.sections[i]));
    elf_close(&elf);
}

static bool wants_entry(void *archive, struct slice name) {
    (void)name;
    return !((struct counted_archive *)archive)->tally->is_over;
}

static void count_entry(void *context, struct slice name, const struct zip_entry *entry) {
    const struct counted_archive *archive = context;
    char magic[MAGIC_BYTES];
    struct unstack_error told_by_the_store;
    count(archive->tally, entry->size);
    /* A zip may start with anything, so its name counts too. */
    bool holds_more =
        file_role_of(name) == FILE_ARCHIVE || is_elf(zip_head(archive->bytes, entry, magic, sizeof magic));
    char *bytes =
        holds_more && !archive->tally->is_over ? zip_extract(archive->bytes, entry, &told_by_the_store) : NULL;
    if (bytes)
        count_file(archive->tally, (struct slice){bytes, (size_t)entry->size}, archive->depth + 1);
    free(bytes);
}

static void count_file(struct size_budget *tally, struct slice file, unsigned depth) {
    struct counted_archive archive = {tally, file, depth};
    struct unstack_error told_by_the_store;
    if (is_elf(file))
        count_sections(tally, file);
    if (depth < MAX_ARCHIVE_DEPTH && file.size)
        zip_list(file, (struct zip_visitor){wants_entry, count_entry, &archive}, &told_by_the_store);
}

bool inflates_within(struct slice file, uint64_t limit) {
    struct size_budget tally = {.left = limit};
    count_file(&tally, file, 0);
    return !tally.is_over;
}
