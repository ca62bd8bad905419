/* Running other programs, and catching interrupts so that there is time to clean up. */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

#include "base/buffer.h"
#include "base/error.h"

enum process_end { PROCESS_EXITED, PROCESS_KILLED, PROCESS_TIMED_OUT, PROCESS_NOT_FOUND };

/* A program to run. Zero the struct and set the first members. Each run starts with empty buffers. */
struct child_process {
    unsigned limit_ms;    /* the child is killed after this time; 0 for no limit */
    bool is_shielded;     /* the child gets its own process group, which Ctrl-C does not reach */
    const char *variable; /* "NAME=value", set in the child's environment; or NULL */

    struct buffer output, remarks; /* the child's standard output and standard error */
    enum process_end end;
    int status; /* for PROCESS_EXITED */
};

/*
 * Runs arguments[0], found on PATH, with no shell and no input, and waits for it. The list ends in NULL.
 * True if the program exited by itself, whatever its status. An interrupt that is caught meanwhile kills the child; a
 * shielded child is killed by the second.
 */
bool process_run(struct child_process *process, const char *const *arguments, struct unstack_error *error);
void process_free(struct child_process *process);

/*
 * From now on, Ctrl-C, a hang-up and SIGTERM are only counted, and a closed pipe is only an error.
 * This sets the process's handlers, so it is the program's to call, never the library's.
 */
void interrupts_catch(void);
unsigned interrupts_caught(void);

/* An interrupt ends the sleep early. */
void sleep_ms(unsigned milliseconds);

#endif
