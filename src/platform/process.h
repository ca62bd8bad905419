/* Running other programs, and outliving an interrupt for long enough to tidy up. */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

#include "base/buffer.h"
#include "base/error.h"

enum process_end { PROCESS_EXITED, PROCESS_KILLED, PROCESS_TIMED_OUT, PROCESS_NOT_FOUND };

/* Zero it and set what is wanted. It may be run again; each run starts with empty buffers. */
struct process {
    unsigned limit_ms;    /* after which it is killed; 0 for no limit */
    bool is_shielded;     /* from the terminal's Ctrl-C, by a process group of its own */
    const char *variable; /* "NAME=value", which it gets in place of ours; or NULL */

    struct buffer output, remarks; /* its standard output and standard error */
    enum process_end end;
    int status; /* if it exited */
};

/*
 * Runs arguments[0], found on PATH, with no shell and no input, and waits for it. The list ends in NULL.
 * True if the program exited by itself, whatever its status. An interrupt that is caught meanwhile kills it; a shielded
 * one takes two.
 */
bool process_run(struct process *process, const char *const *arguments, struct unstack_error *error);
void process_free(struct process *process);

/*
 * From now on, Ctrl-C, a hang-up and SIGTERM are only counted, and a closed pipe is only an error.
 * This sets the process's handlers, so it is the program's to call, never the library's.
 */
void interrupts_catch(void);
unsigned interrupts_caught(void);

/* An interrupt ends the sleep early. */
void sleep_ms(unsigned milliseconds);

#endif
