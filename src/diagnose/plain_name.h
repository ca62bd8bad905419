/* A function's name without what changes from one build, compiler or ABI to the next. */
#ifndef DIAGNOSE_PLAIN_NAME_H
#define DIAGNOSE_PLAIN_NAME_H

#include "base/buffer.h"

/* Appends a demangled name without its return type, parameters, template arguments, clone suffix and lambda numbers. */
void add_plain_native_name(struct buffer *out, struct slice name);

/* Appends "package.Class" without the numbers of anonymous classes. */
void add_plain_class_name(struct buffer *out, struct slice name);

/* Appends "package.Class.method" without those, and without the numbers and suffixes that tools give methods. */
void add_plain_java_name(struct buffer *out, struct slice name);

#endif
