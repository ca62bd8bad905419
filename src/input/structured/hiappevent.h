/* The parameters of HarmonyOS's APP_CRASH and APP_FREEZE events. */
#ifndef INPUT_STRUCTURED_HIAPPEVENT_H
#define INPUT_STRUCTURED_HIAPPEVENT_H

#include "input/text/reader.h"

/* Gives the reader the report of a checked JSON object. `log_line` is that of the text around it, or 0. */
bool hiappevent_read(struct reader *reader, struct slice event, uint64_t log_line, struct unstack_error *error);

#endif
