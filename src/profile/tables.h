/* A trace's text part, and its tables of threads and methods. Running out of memory marks the trace's arena. */
#ifndef PROFILE_TABLES_H
#define PROFILE_TABLES_H

#include "profile/trace.h"

/* From "*version" to "*end". */
void tables_read_text(struct trace *trace, struct slice text);

/* "ID\tclass\tname\tsignature\tsource", and the same without its ID. */
void tables_read_method_line(struct trace *trace, struct slice line);
void tables_name_method(struct trace *trace, uint64_t id, struct slice fields);

void tables_name_thread(struct trace *trace, uint32_t id, struct slice name);

/* These add an entry for an ID that no table lists. They return its index plus 1, or 0 if there is no room. */
uint32_t tables_method(struct trace *trace, uint64_t id);
uint32_t tables_thread(struct trace *trace, uint32_t id);

#endif
