/* The file that a crash is written to, even when the disk is full or every descriptor is taken. */
#ifndef REPORT_CRASH_FILE_H
#define REPORT_CRASH_FILE_H

#include "report/text.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

/* One for the report and one for /proc. The rest are for an emulator's own use, and for threads that take one
 * meanwhile. */
enum { SPARE_DESCRIPTORS = 4 };

struct crash_file {
    struct text text;
    char line[LONGEST_LINE];
    char path[PATH_MAX + 64];
    size_t folder_length;
    int descriptor; /* -1 once the report goes to standard error */
    bool is_empty, is_abandoned;

    /* These hold a deleted file, whose room on the disk is freed for the report. */
    int spares[SPARE_DESCRIPTORS];
    struct stat reserve;
    struct sigaction on_file_size, on_pipe;
};

/* Returns 0 or an errno value. Not signal-safe, unlike the rest. */
int unstack__crash_file_reserve(struct crash_file *file, const char *directory);
void unstack__crash_file_free_reserve(struct crash_file *file);

/* Between these, lines put into `file->text` are written. */
void unstack__crash_file_open(struct crash_file *file);
void unstack__crash_file_close(struct crash_file *file);

#endif
