/* The subcommands of `unstack bootimg`. Their errors name the file. */
#ifndef BOOTIMG_COMMANDS_H
#define BOOTIMG_COMMANDS_H

#include "bootimg/job.h"
#include "bootimg/release.h"

struct bootimg_request {
    const char *input, *output;
    const char *policy;             /* for `debuggable`; may be NULL */
    struct android_release release; /* for `debuggable`; if unknown, it is read from the image */
};

bool bootimg_info(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_unpack(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_repack(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_debuggable(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);

#endif
