/* Why the process aborted: an uncaught C++ exception, or the message that was left with the C library. */
#ifndef REPORT_ABORT_MESSAGE_H
#define REPORT_ABORT_MESSAGE_H

#include "report/text.h"

enum { MAX_ABORT_MESSAGE = 4096 };

/* Not signal-safe, unlike the next two. */
void unstack__locate_abort_message(void);

/* The "Abort message:" line, if the calling thread's crash has one. */
void unstack__put_abort_message(struct text *text, int signal_number);

/* The C libraries never clear their message. After this it is not given again, so that no later crash inherits it. */
void unstack__dismiss_abort_message(int tid);

#endif
