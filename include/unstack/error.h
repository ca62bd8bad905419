/* The one error type of the library. A function that can fail returns false or NULL and fills one in. */
#ifndef UNSTACK_ERROR_H
#define UNSTACK_ERROR_H

enum unstack_error_code {
    UNSTACK_OK,
    UNSTACK_NO_MEMORY,
    UNSTACK_SYSTEM,      /* the operating system refused: no such file, a full disk, a closed pipe */
    UNSTACK_DAMAGED,     /* the input is of the right kind, but cut short or inconsistent */
    UNSTACK_UNSUPPORTED, /* the input is of another kind, or of a version that is not read */
    UNSTACK_LIMIT,       /* the input is past a documented limit */
    UNSTACK_INVALID,     /* the caller's argument is wrong */
    UNSTACK_MISMATCH,    /* a file is whole, but belongs to another build */
};

/* Plain data owned by the caller; nothing in it needs freeing. */
struct unstack_error {
    enum unstack_error_code code;
    char message[1020]; /* names the file and the cause; may hold any bytes that a file's name does */
};

#endif
