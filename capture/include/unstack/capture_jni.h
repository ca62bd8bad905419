/*
 * Java frames, for code that JNI has called. Both functions write as snprintf() does. They keep a pending exception
 * and leave no local reference behind. On a thread that is not attached, they say so rather than attach it.
 * They call into the VM, so they are not for signal handlers or JNI critical sections.
 */
#ifndef UNSTACK_CAPTURE_JNI_H
#define UNSTACK_CAPTURE_JNI_H

#include "unstack/capture.h"

#include <jni.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The thread's Java stack, as "at package.Class.method(File.java:12)" lines. */
UNSTACK_CAPTURE_API size_t unstack_format_java(JavaVM *vm, char *out, size_t size);

/* Its native and Java frames together, in call order and without the VM's own native frames. */
UNSTACK_CAPTURE_API size_t unstack_format_mixed(JavaVM *vm, char *out, size_t size);

#ifdef __cplusplus
}
#endif

#endif
