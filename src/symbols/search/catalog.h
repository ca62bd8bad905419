/*
 * One listing of the places that the user named: every file that could hold symbols, on disk or in an archive.
 * Making it opens nothing but folders and archives. It is replaced as a whole when the places may have changed.
 */
#ifndef SYMBOLS_SEARCH_CATALOG_H
#define SYMBOLS_SEARCH_CATALOG_H

#include "base/abi.h"
#include "base/array.h"
#include "base/table.h"
#include "formats/zip/zip.h"
#include "platform/os.h"
#include "symbols/files/document.h"
#include "symbols/search/file_role.h"
#include "symbols/search/request.h"
#include "symbols/store/store.h"

typedef ARRAY_OF(struct listed_file *) file_list;

struct listed_file {
    struct slice path;           /* a C string too; "app.apk!lib/x86/libshop.so" for an archive's entry */
    struct listed_file *archive; /* that holds it, or NULL */
    struct zip_entry entry;      /* in that archive */
    char *unpacked;              /* the bytes of an archive inside another */
    bool was_named;              /* by the user, rather than found in a folder */
    bool keeps_index;            /* at "<path>.index", as a file in a store does */
    bool has_stamp;
    struct file_stamp stamp; /* from when it was first read */

    /* What a first look inside has shown. */
    bool is_probed, is_binary, is_problem_told;
    enum abi abi;
    struct slice build_id;
    bool is_sniffed; /* for managed code */
    enum document_kind kind;
    struct slice map_id;
    /* Of an APK or the like, once built_apps.c has asked. */
    struct app_identity *app;
    bool is_marker_read;
    struct slice marked_map_id;
    /* Why it cannot be used as a library, and as a document; each names the file. A log can ask for it as either. */
    struct slice problem, document_problem;

    /* Of a file in a store. */
    bool has_entries;
    struct slice release;      /* its ID */
    struct slice sha256;       /* as its release's record gives it */
    struct slice variant_path; /* of the best copy of its build, for a library that is filed by its ID */
    file_list entries;         /* the libraries in an APK */
};

struct catalog {
    struct arena arena;
    file_list by_role[FILE_ROLE_COUNT];
    file_list named;      /* what the user gave one by one, except archives */
    struct table by_stem; /* of file_list; a FILE_BY_ID is filed under its ID in hexadecimal */
    struct table by_name; /* of file_list; unlike `by_stem`, it never changes after the listing */
    slice_list problems;  /* not yet told to the user */

    bool is_probed[FILE_ROLE_COUNT];
    file_list binaries; /* the probed files that are ELF */

    /* See stored_files.h. */
    slice_list stores;
    bool has_releases;
    release_list releases;
    struct table stored_by_path, filed_from_stores; /* of listed_file, by path */

    /* See built_apps.h. */
    struct table built_apps;
    app_identity_list all_apps;

    uint64_t made_ns, cost_ns;
};

/* Lists the roots, each a file, an archive or a folder. NULL only when memory runs out. */
struct catalog *catalog_make(const struct slice *roots, size_t root_count);
void catalog_free(struct catalog *catalog);

/* For the listing. `name` is the end of `path` that is the file's own. NULL when out of memory. */
struct listed_file *catalog_add_file(struct catalog *catalog, struct slice path, struct slice name,
                                     enum file_role role);

/* For the listing: adds the entries of the archives that it has found. In catalog_archives.c. */
void catalog_list_archives(struct catalog *catalog);

/* Never NULL. */
const file_list *catalog_with_stem(const struct catalog *catalog, struct slice stem);

/* The files of this name that may complete a library. Never NULL. */
const file_list *catalog_with_name(const struct catalog *catalog, struct slice name);

/* The stem must live as long as the catalog. */
void catalog_file_under(struct catalog *catalog, struct slice stem, struct listed_file *file);

/* The libraries in an archive that was not listed with the rest. They stay out of the catalog's lists. */
const file_list *catalog_entries_of(struct catalog *catalog, struct listed_file *archive);

void catalog_add_problem(struct catalog *catalog, const struct unstack_error *error);

/* Moves what went wrong in the listing to the report's remarks. */
void catalog_tell_problems(struct catalog *catalog, struct symbol_request *request);

/* Remembers why the file cannot be used. */
void catalog_note_problem(struct catalog *catalog, struct slice *problem, const struct unstack_error *error);

/* That reason, in the request's arena. The first report to meet it gets it as a remark too. */
struct slice listed_file_tell_problem(struct listed_file *file, struct slice problem, struct symbol_request *request);

/* Whether the file is still what it was when first read. */
bool listed_file_is_current(struct listed_file *file);

/* The file on disk that is, or holds, `file`. */
struct listed_file *listed_file_on_disk(struct listed_file *file);

/* Reads up to `size` of the first bytes into `out`, and sets `head` to them. Errors name the file. */
bool listed_file_head(struct listed_file *file, char *out, size_t size, struct slice *head,
                      struct unstack_error *error);

/* All its bytes: mapped where they lie as they are, else inflated. */
bool listed_file_load(struct listed_file *file, struct binary_storage *storage, struct unstack_error *error);

#endif
