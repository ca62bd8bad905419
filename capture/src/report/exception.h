/* The C++ exception that std::terminate() was called for, described before the abort, since what() is the app's code.
 */
#ifndef REPORT_EXCEPTION_H
#define REPORT_EXCEPTION_H

/* These set a terminate handler, which calls the earlier one, and take it away. Without C++ they do nothing. */
void unstack__watch_exceptions(void);
void unstack__unwatch_exceptions(void);

/* The exception's type and what(), or NULL. These two are signal-safe. */
const char *unstack__uncaught_exception(int tid);
void unstack__forget_exception(int tid);

#endif
