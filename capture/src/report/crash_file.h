/* The file that a crash is written to, even when its folder is gone, the disk is full or every descriptor is taken. */
#ifndef REPORT_CRASH_FILE_H
#define REPORT_CRASH_FILE_H

#include "report/abort_message.h"

#include <limits.h>

enum { REPORT_PATH_BYTES = PATH_MAX + 64 };

struct crash_file {
    struct text text;
    char line[MAX_ABORT_MESSAGE + 32];
    char *path;
    int descriptor; /* -1 once the report goes to standard error */
    bool is_empty, is_abandoned;
};

/* Makes the folder, and gives its absolute path. Returns 0 or an errno value. Not signal-safe, unlike the rest. */
int unstack__make_crash_folder(const char *directory, char absolute[PATH_MAX]);

/* The rest are for one thread at a time, which blocks SIGPIPE and SIGXFSZ. */

/* Reports go there from now on, and descriptors and room on the disk are reserved. Returns 0 or an errno value. */
int unstack__use_crash_folder(const char *absolute);
void unstack__free_reserve(void);

/* False in a forked child, whose reserve is still its parent's. */
bool unstack__owns_reserve(void);

/*
 * Between these, lines put into `file->text` are written. `path` gets the file's path, or is left empty if there is no
 * file. A brief report draws on the reserve only if it must, and never goes to standard error.
 */
void unstack__crash_file_open(struct crash_file *file, char path[REPORT_PATH_BYTES], bool is_brief);
void unstack__crash_file_close(struct crash_file *file);

/* Reserves again what a report has used up. */
void unstack__refill_reserve(void);

#endif
