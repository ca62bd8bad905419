/* The four things that `unstack bootimg` does. Their errors name the file. */
#ifndef BOOTIMG_COMMANDS_H
#define BOOTIMG_COMMANDS_H

#include "bootimg/job.h"
#include "bootimg/release.h"

struct bootimg_request {
    const char *input, *output;
    const char *policy;     /* for `debuggable`; may be NULL */
    struct release release; /* for `debuggable`; if unknown, the image is asked */
};

bool bootimg_info(struct job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_unpack(struct job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_repack(struct job *job, const struct bootimg_request *request, struct unstack_error *error);
bool bootimg_debuggable(struct job *job, const struct bootimg_request *request, struct unstack_error *error);

#endif
