/* Logs that come as JSON: Android Studio's export, HarmonyOS's HiAppEvent, and any other that holds a log's text. */
#ifndef INPUT_STRUCTURED_JSON_LOG_H
#define INPUT_STRUCTURED_JSON_LOG_H

#include "formats/json/reader.h"
#include "input/structured/printout.h"

/* Whether the text starts as an object with a member, or an array of such objects, does. */
bool json_log_starts(struct slice head);

/* Appends a JSON string as a log's text, in which a NUL reads as a blank. */
void json_log_add_text(struct buffer *text, struct slice string);

/* Prints the text log that one value stands for. A lack of memory marks the printout's text. */
bool json_log_to_text(struct slice json, struct printout *out, struct unstack_error *error);

/* The same for a HiAppEvent that an app has printed into a line of its own log. False if there is none. */
bool json_log_event_in(struct slice line, struct printout *out);

/* An event that is spread over lines of text, as under a title or in a code fence. A zeroed one is ready. */
struct indented_event {
    struct buffer json;
    size_t depth;
};

/* Takes each line in turn, and prints the text log of an event with native frames at its last. */
void indented_event_add(struct indented_event *event, struct slice line, struct printout *out);

#endif
