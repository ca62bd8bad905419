#include "formats/r8/index.h"

#include "base/cursor.h"
#include "base/scan.h"
#include "formats/checksums.h"

/* Raise the version also when classes.c or hash.c would judge the same text differently. */
enum { VERSION = 2, SAMPLE_BYTES = 1024 };
static const char MAGIC[8] = "UNSTKMAP";

/* The three kinds of entry are stored as they stand here, and each ends in its check. Classes count from 1. */
struct r8_index_header {
    char magic[sizeof MAGIC];
    uint32_t version, text_size, text_sample, class_count;
    uint32_t unknown_version_at, unknown_version_size;
    uint32_t hash_fit;
    uint32_t check;
};

struct bucket {
    uint32_t last[CLASS_KEY_COUNT];
    uint32_t check;
};

struct r8_record {
    uint32_t hash[CLASS_KEY_COUNT], earlier[CLASS_KEY_COUNT];
    uint32_t text_at, text_size, text_crc;
    uint32_t line_number, duplicate_line;
    uint16_t version, is_original_in_doubt;
    uint32_t check;
};

_Static_assert(sizeof(struct r8_index_header) == 40 && sizeof(struct bucket) == 12 && sizeof(struct r8_record) == 44,
               "padding");

/* The seed makes an entry fail its check at any other place, and in the index of any other text. */
static uint32_t check_of(uint32_t header_check, uint64_t at, const void *entry, size_t size) {
    return crc_of(header_check ^ (uint32_t)at, (struct slice){entry, size - sizeof(uint32_t)});
}

/* Odd, and so never 0. */
static uint32_t bucket_count(uint32_t class_count) {
    return class_count | 1;
}

static uint64_t bucket_at(uint32_t number) {
    return sizeof(struct r8_index_header) + (uint64_t)number * sizeof(struct bucket);
}

static uint64_t record_at(uint32_t class_count, uint64_t number) {
    return bucket_at(bucket_count(class_count)) + (number - 1) * sizeof(struct r8_record);
}

/* Making */

static void add_entry(struct buffer *out, uint32_t header_check, const void *entry, size_t size) {
    uint32_t check = check_of(header_check, out->size, entry, size);
    buffer_add(out, (struct slice){entry, size - sizeof check});
    buffer_add_uint(out, check, sizeof check);
}

static struct r8_index_header header_of(const struct class_list *list) {
    struct slice unknown = list->unknown_version;
    struct r8_index_header header = {.version = VERSION,
                                     .text_size = (uint32_t)list->text.size,
                                     .text_sample = crc_of_samples(list->text, SAMPLE_BYTES),
                                     .class_count = (uint32_t)list->classes.count,
                                     .unknown_version_at =
                                         unknown.size ? (uint32_t)(unknown.data - list->text.data) : 0,
                                     .unknown_version_size = (uint32_t)unknown.size,
                                     .hash_fit = list->hash_fit};
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    header.check = check_of(0, 0, &header, sizeof header);
    return header;
}

static struct r8_record record_of(const struct mapped_class *class, struct slice text) {
    struct slice lines = {class->start, (size_t)(class->body.data - class->start) + class->body.size};
    return (struct r8_record){.hash = {crc_of(0, class->shipped), crc_of(0, class->original)},
                              .text_at = (uint32_t)(lines.data - text.data),
                              .text_size = (uint32_t)lines.size,
                              .text_crc = crc_of(0, lines),
                              .line_number = (uint32_t)class->line_number,
                              .duplicate_line = (uint32_t)class->duplicate_line,
                              .version = (uint16_t)class->version,
                              .is_original_in_doubt = class->is_original_in_doubt};
}

static void link_records(const struct class_list *list, struct bucket *buckets, struct r8_record *records) {
    uint32_t count = (uint32_t)list->classes.count;
    for (uint32_t i = 0; i < count; i++) {
        records[i] = record_of(&list->classes.items[i], list->text);
        for (size_t key = 0; key < CLASS_KEY_COUNT; key++) {
            uint32_t *last = &buckets[records[i].hash[key] % bucket_count(count)].last[key];
            records[i].earlier[key] = *last;
            *last = i + 1;
        }
    }
}

bool class_index_make(const struct class_list *list, struct buffer *out) {
    if (list->text.size >= UINT32_MAX)
        return true;
    struct r8_index_header header = header_of(list);
    struct bucket *buckets = calloc(bucket_count(header.class_count), sizeof *buckets);
    struct r8_record *records = calloc(header.class_count + 1, sizeof *records);
    out->failed |= !buckets || !records;
    if (buckets && records) {
        link_records(list, buckets, records);
        add_entry(out, 0, &header, sizeof header);
        for (uint32_t i = 0; i < bucket_count(header.class_count); i++)
            add_entry(out, header.check, &buckets[i], sizeof *buckets);
        for (uint32_t i = 0; i < header.class_count; i++)
            add_entry(out, header.check, &records[i], sizeof *records);
    }
    free(buckets);
    free(records);
    return !out->failed;
}

/* Reading */

/* The entry is copied before it is checked, since the file may change. */
static bool read_entry(struct slice bytes, uint32_t header_check, uint64_t at, void *entry, size_t size) {
    struct cursor file = cursor_at(bytes, at);
    struct slice stored = cursor_bytes(&file, size);
    if (!stored.size)
        return false;
    memcpy(entry, stored.data, size);
    struct cursor check = cursor_at((struct slice){entry, size}, size - sizeof(uint32_t));
    return cursor_u32(&check) == check_of(header_check, at, entry, size);
}

static bool fits(const struct r8_index_header *header, struct slice bytes, struct slice text) {
    return memcmp(header->magic, MAGIC, sizeof MAGIC) == 0 && header->version == VERSION &&
           bytes.size == record_at(header->class_count, (uint64_t)header->class_count + 1) &&
           header->text_size == text.size && header->text_sample == crc_of_samples(text, SAMPLE_BYTES);
}

struct class_index *class_index_open(struct slice bytes, struct slice text) {
    struct r8_index_header header;
    if (!read_entry(bytes, 0, 0, &header, sizeof header) || !fits(&header, bytes, text))
        return NULL;
    /* A large zeroed block costs only the pages that are used. */
    struct class_index *index = calloc(1, sizeof *index + header.class_count * sizeof *index->classes);
    if (!index)
        return NULL;
    index->bytes = bytes;
    index->text = text;
    index->unknown_version = slice_first(slice_from(text, header.unknown_version_at), header.unknown_version_size);
    index->hash_fit = (enum r8_hash_fit)header.hash_fit;
    index->class_count = header.class_count;
    index->header_check = header.check;
    lazy_pool_init(&index->pool);
    return index;
}

void class_index_close(struct class_index *index) {
    if (index)
        lazy_pool_free(&index->pool);
    free(index);
}

struct r8_candidate {
    struct class_index *index;
    struct r8_record record;
};

static void *load_class(void *context, struct unstack_error *error) {
    const struct r8_candidate *candidate = context;
    const struct r8_record *record = &candidate->record;
    struct slice lines = slice_first(slice_from(candidate->index->text, record->text_at), record->text_size);
    struct mapped_class class = {.start = lines.data,
                                 .body = lines,
                                 .line_number = record->line_number,
                                 .duplicate_line = record->duplicate_line,
                                 .version = (enum map_version)record->version,
                                 .is_original_in_doubt = record->is_original_in_doubt};
    if (crc_of(0, lines) == record->text_crc && class_read_line(slice_trim(scan_line(&class.body)), &class))
        return lazy_copy(&candidate->index->pool, &class, 1, sizeof class, error);
    error_set(error, UNSTACK_DAMAGED, "the index is of another text");
    return NULL;
}

bool class_index_find(struct class_index *index, enum class_key key, struct slice name, struct mapped_class **found) {
    uint32_t hash = crc_of(0, name), count = index->class_count;
    struct bucket bucket;
    struct r8_candidate candidate = {.index = index};
    struct r8_record *record = &candidate.record;
    struct unstack_error unheard;
    if (!read_entry(index->bytes, index->header_check, bucket_at(hash % bucket_count(count)), &bucket, sizeof bucket))
        return false;
    for (uint32_t number = bucket.last[key]; number; number = record->earlier[key]) {
        if (!read_entry(index->bytes, index->header_check, record_at(count, number), record, sizeof *record) ||
            record->earlier[key] >= number)
            return false;
        if (record->hash[key] != hash)
            continue;
        *found = lazy_get(&index->pool, &index->classes[number - 1], load_class, &candidate, &unheard);
        if (!*found || slice_equal(class_name_by(*found, key), name))
            return *found;
    }
    *found = NULL;
    return true;
}
