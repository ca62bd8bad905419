/* Frames in a tombstone's layout. Signal-safe unless there is a demangler. */
#ifndef REPORT_FRAMES_H
#define REPORT_FRAMES_H

#include "process/module.h"
#include "report/text.h"

typedef char *demangler(const char *name, char *out, size_t *size, int *status);

/* The process's __cxa_demangle, or NULL. Not signal-safe. */
demangler *unstack__find_demangler(void);

struct frame_printer {
    struct text *text;
    struct module_finder *modules;
    demangler *demangle; /* may be NULL */
    bool omits_names;    /* finding them takes most of the time */
};

void unstack__put_frame(struct frame_printer printer, const struct unstack_stack *stack, size_t index);
void unstack__put_frames(struct frame_printer printer, const struct unstack_stack *stack);

/* The line that says why the stack ended. */
void unstack__put_end(struct text *text, const struct unstack_stack *stack);

/* " (BuildId: ...)", if the module has one. */
void unstack__put_build_id(struct text *text, const struct module *module);

#endif
