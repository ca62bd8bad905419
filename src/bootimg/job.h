/* The host's files: every input is opened and every output written here, so that no output can replace an input. */
#ifndef BOOTIMG_JOB_H
#define BOOTIMG_JOB_H

#include "base/array.h"
#include "bootimg/image.h"
#include "platform/os.h"

/* One command's open inputs and pending output. Zero it to start. */
struct bootimg_job {
    ARRAY_OF(struct mapped_file) inputs;
    struct arena arena;
    struct buffer results; /* for standard output, and safe for a terminal */
    struct buffer remarks; /* one to a line */
};

void job_free(struct bootimg_job *job);

/* The results of these two live as long as the job. */
bool job_read(struct bootimg_job *job, const char *path, struct slice *bytes, struct unstack_error *error);
bool job_read_image(struct bootimg_job *job, const char *path, struct image *image, struct unstack_error *error);

/* Undoes what editors do to the text that was read from `path`: UTF-16, a BOM, and other line ends than LF. */
bool job_clean_text(struct bootimg_job *job, const char *path, struct slice *text, struct unstack_error *error);

/* Writes a regular file, whole or not at all. It refuses an input, by whatever name, and a device. */
bool job_write(struct bootimg_job *job, const char *path, struct slice bytes, struct unstack_error *error);

/* Builds the image and writes it, with a remark for each signature that the change has broken. */
bool job_write_image(struct bootimg_job *job, const char *path, const struct image *stock,
                     const struct image_parts *parts, struct unstack_error *error);

#endif
