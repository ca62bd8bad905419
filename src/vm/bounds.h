/* Bounds on what bytecode controls. docs/limits.md says what happens at each. */
#ifndef VM_BOUNDS_H
#define VM_BOUNDS_H

#include "base/bounds.h"

/* The user may change these. */
#define DEFAULT_VM_STEPS UINT64_C(5000000000)
#define DEFAULT_VM_DEPTH UINT64_C(20000)
#define DEFAULT_VM_HEAP_BYTES MEBIBYTES(256)
#define DEFAULT_VM_OUTPUT_BYTES MEBIBYTES(64)
#define DEFAULT_VM_TRACE_BYTES MEBIBYTES(256)

#define MAX_VM_METADATA_BYTES MEBIBYTES(1024) /* classes, names and translated code */
#define MAX_VM_VERIFIER_BYTES MEBIBYTES(256)  /* for one method */
#define MAX_VM_C_STACK_BYTES MEBIBYTES(32)    /* for calls that pass through natives and initialisers */
#define MAX_VM_STOP_LINE_BYTES MEBIBYTES(64)  /* of line tables, read for the stack of a run that has stopped */
#define MAX_VM_RESERVE_BYTES MEBIBYTES(1)     /* of heap, past its limit, to make an OutOfMemoryError */
#define MAX_VM_REPORT_BYTES MEBIBYTES(16)     /* of heap, past its limit, to print an uncaught exception */

enum {
    MAX_VM_DEPTH = 1000000,
    MAX_VM_HIERARCHY = 256,
    MAX_VM_INTERFACES = 1024, /* of one class, with the inherited ones */
    MAX_VM_DIMENSIONS = 255,
    MAX_VM_BACKTRACE = 1024,
    MAX_VM_RESULT_NESTING = 16,       /* of arrays, which may hold themselves */
    MAX_VM_PRINTED_NESTING = 255,     /* of arrays in deepToString(), and of suppressed exceptions */
    MAX_VM_FORMAT_NUMBER = 100000000, /* a width, a precision or an index in String.format() */
    MAX_VM_PATTERN_STEPS = 20000,     /* a regular expression, with its counted repeats written out */
    MAX_VM_PATTERN_NESTING = 50,
    MAX_VM_PATTERN_GROUPS = 31,
    MAX_VM_PATTERN_LOOPS = 64,
};

/* The cost in steps of work other than an instruction, so that the limit on steps also bounds the time. */
enum { STEPS_OF_NATIVE_CALL = 8, STEPS_OF_ALLOCATION = 16, STEPS_OF_LOOKUP = 16, STEPS_OF_THROW = 64 };
enum { STEPS_OF_REAL_TEXT = 512, BYTES_PER_STEP = 16 };

/* A call clears its frame's registers, and is charged for that on return. */
enum { REGISTERS_PER_STEP = 32 };

#endif
