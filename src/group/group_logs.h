/* Decodes a queue of logs on several threads, and adds each report to the groups. */
#ifndef GROUP_GROUP_LOGS_H
#define GROUP_GROUP_LOGS_H

#include "feed/decode_log.h"
#include "feed/log_queue.h"
#include "group/groups.h"

/* Called on any of the threads, one call at a time. */
struct group_listener {
    void (*on_remark)(void *context, const char *message); /* each distinct remark once, up to a limit */
    /* A stream of records cannot be read, or memory ran out. A bad log is only a remark. */
    void (*on_failure)(void *context, const struct unstack_error *error);
    void (*on_progress)(void *context, uint64_t logs_done);
    void *context;
};

/* Decodes with the queue's symbols. The callbacks in `options` are not used. */
void group_logs(struct groups *groups, struct log_queue *queue, const struct unstack_options *options, size_t threads,
                struct group_listener listener);

#endif
