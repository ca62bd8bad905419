/* Android's property files: lines of KEY=VALUE, and comments. */
#ifndef BOOTIMG_PROPERTIES_H
#define BOOTIMG_PROPERTIES_H

#include "base/buffer.h"

/* The first value of `key`; empty if there is none. */
struct slice property_get(struct slice text, const char *key);

/* Sets every line for `key`, since releases differ on which line wins, or appends a line. Other lines are untouched. */
void property_set(struct buffer *text, const char *key, const char *value);

#endif
