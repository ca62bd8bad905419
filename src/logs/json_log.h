/* Logs that come as JSON: Android Studio's export, HarmonyOS's HiAppEvent, and any other that holds a log's text. */
#ifndef LOGS_JSON_LOG_H
#define LOGS_JSON_LOG_H

#include "base/buffer.h"

/* Whether the text starts as an object with a member, or an array of such objects, does. */
bool json_log_starts(struct slice head);

/* Appends the text log that one value stands for. False if it is not valid JSON. */
bool json_log_to_text(struct slice json, struct buffer *text);

/* The HiAppEvent that an app has printed into a line of its own log, or nothing. */
struct slice json_log_event_in(struct slice line);

#endif
