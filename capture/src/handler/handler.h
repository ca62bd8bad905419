/* Turning the crash handler on and off. None of these is signal-safe. */
#ifndef HANDLER_HANDLER_H
#define HANDLER_HANDLER_H

#include <stdbool.h>

/* While reporting is off, a signal that reaches a link only passes through. */
void unstack__set_reporting(bool is_on);

/* For when this library is unloaded, after which an ending thread must not call into it. */
void unstack__stop_watching_threads(void);

#endif
