/*
 * For test_index.py: reaches a binary's index without a store.
 *
 *     write FILE          as `store add` does
 *     compare FILE STEP   asks with and without the index about every STEPth address in and around FILE's code
 *     damage FILE STEP    compares after flipping every STEPth byte of the index, and after cutting it there
 *     empty FILE          empties the index in place while it is in use, and says whether that is noticed
 */
#include "symbols/files/binary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void stop(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static struct binary *open_binary(const char *path) {
    struct unstack_error error;
    struct binary *binary = binary_open(path, NULL, &error);
    if (!binary)
        stop(error.message);
    return binary;
}

static void add_field(struct buffer *out, struct slice text, uint64_t number) {
    buffer_add(out, text);
    buffer_add_byte(out, ' ');
    buffer_add_decimal(out, number);
    buffer_add_byte(out, ' ');
}

static bool add_symbol(void *out, const struct binary_symbol *symbol) {
    add_field(out, symbol->name, symbol->address);
    add_field(out, NO_SLICE, symbol->size);
    return true;
}

struct tally {
    uint64_t lines, names, errors;
};

static void describe(struct binary *binary, uint64_t address, struct buffer *out, struct tally *tally) {
    struct inline_chain chain;
    struct unstack_error error;
    out->size = 0;
    if (!binary_lookup(binary, address, &chain, &error)) {
        add_field(out, slice_of(error.message), error.code);
        tally->errors++;
    }
    add_field(out, NO_SLICE, chain.has_linkage_name);
    for (size_t i = 0; i < chain.count; i++) {
        add_field(out, chain.frames[i].function, chain.frames[i].discriminator);
        add_field(out, chain.frames[i].file, chain.frames[i].line);
        add_field(out, NO_SLICE, chain.frames[i].column);
    }
    tally->lines += chain.count && chain.frames[0].line;
    tally->names += chain.count && chain.frames[chain.count - 1].function.size;
    if (!binary_symbols_at(binary, address, add_symbol, out, &error))
        add_field(out, slice_of(error.message), error.code);
}

struct comparison {
    struct binary *plain, *indexed;
    struct buffer wanted, got;
    struct tally tally, unused;
};

static void compare_at(struct comparison *job, uint64_t address) {
    describe(job->plain, address, &job->wanted, &job->unused);
    describe(job->indexed, address, &job->got, &job->tally);
    if (slice_equal(buffer_slice(&job->wanted), buffer_slice(&job->got)))
        return;
    fprintf(stderr, "%#" PRIx64 "\nplain:   %s\nindexed: %s\n", address, buffer_text(&job->wanted),
            buffer_text(&job->got));
    stop("the answers differ");
}

static struct tally compare(struct binary *plain, uint64_t step) {
    enum { MARGIN = 64, MAX_BYTES = 1 << 28 };
    const struct binary_info *info = binary_info(plain);
    struct comparison job = {.plain = plain, .indexed = open_binary(info->path)};
    binary_keep_index(job.indexed);
    for (size_t i = 0; i < info->segment_count; i++) {
        const struct binary_segment *segment = &info->segments[i];
        for (uint64_t at = 0; segment->is_code && at < segment->memory_size + MARGIN + MARGIN && at < MAX_BYTES;
             at += step)
            compare_at(&job, segment->address - MARGIN + at);
    }
    const uint64_t edges[] = {0, 1, UINT32_MAX, UINT64_MAX - 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        compare_at(&job, edges[i]);
    binary_release(job.indexed);
    buffer_free(&job.wanted);
    buffer_free(&job.got);
    return job.tally;
}

static void write_index(struct binary *binary) {
    struct unstack_error error;
    if (!binary_write_index(binary, &error))
        stop(error.message);
}

static void load(const char *path, struct buffer *bytes) {
    struct mapped_file file;
    struct unstack_error error;
    if (!file_map(path, &file, &error))
        stop(error.message);
    buffer_add(bytes, file.bytes);
    file_unmap(&file);
}

static void save(const char *path, struct slice bytes) {
    struct unstack_error error;
    remove(path); /* some file systems wait for the disk when one file replaces another */
    if (!file_write_whole(path, bytes, &error))
        stop(error.message);
}

static void survive(struct binary *plain, const char *path, struct slice damaged, struct slice good) {
    struct buffer mended = {0};
    save(path, damaged);
    compare(plain, 4);
    write_index(plain);
    load(path, &mended);
    if (!slice_equal(buffer_slice(&mended), good))
        stop("the index was not mended");
    buffer_free(&mended);
}

static void damage(struct binary *plain, size_t step) {
    enum { EDGE = 64 }; /* the header and the footer are tried at every byte */
    struct buffer path = {0}, good = {0}, flipped = {0};
    buffer_printf(&path, "%s.index", binary_info(plain)->path);
    write_index(plain);
    load(buffer_text(&path), &good);
    buffer_add(&flipped, buffer_slice(&good));
    for (size_t at = 0; at < flipped.size; at++) {
        if (at % step && at >= EDGE && at + EDGE < flipped.size)
            continue;
        flipped.data[at] = (char)(good.data[at] ^ 1 << at % 8);
        survive(plain, buffer_text(&path), buffer_slice(&flipped), buffer_slice(&good));
        flipped.data[at] = good.data[at];
        survive(plain, buffer_text(&path), slice_first(buffer_slice(&good), at), buffer_slice(&good));
    }
    buffer_free(&path);
    buffer_free(&good);
    buffer_free(&flipped);
}

static void empty_in_use(struct binary *binary) {
    struct buffer path = {0}, answer = {0};
    struct tally unused = {0};
    uint64_t start = 0, size = 0;
    os_survive_truncation();
    binary_keep_index(binary);
    binary_section(binary, ".text", &start, &size);
    describe(binary, start, &answer, &unused);
    buffer_printf(&path, "%s.index", binary_info(binary)->path);
    FILE *emptied = fopen(buffer_text(&path), "w");
    if (!emptied || fclose(emptied) != 0)
        stop("the index cannot be emptied");
    for (uint64_t at = 0; at < size; at++)
        describe(binary, start + at, &answer, &unused);
    puts(binary_is_current(binary) ? "unnoticed" : "noticed");
    buffer_free(&path);
    buffer_free(&answer);
}

int main(int argc, char **argv) {
    if (argc < 3)
        stop("usage: index_probe write|compare|damage|empty FILE [STEP]");
    struct binary *binary = open_binary(argv[2]);
    size_t step = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
    step += step == 0;
    if (slice_is(slice_of(argv[1]), "write")) {
        write_index(binary);
    } else if (slice_is(slice_of(argv[1]), "damage")) {
        damage(binary, step);
    } else if (slice_is(slice_of(argv[1]), "empty")) {
        empty_in_use(binary);
    } else {
        struct tally tally = compare(binary, step);
        printf("{\"lines\": %" PRIu64 ", \"names\": %" PRIu64 ", \"errors\": %" PRIu64 "}\n", tally.lines, tally.names,
               tally.errors);
    }
    binary_release(binary);
    return 0;
}
