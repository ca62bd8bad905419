/* The platform's log is looked up when it is needed, so that this library links against libc alone. */
#include "process/cached_walk.h"
#include "report/frames.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

enum { MAX_FRAMES = 128, ANDROID_LOG_INFO = 4, HILOG_APP = 0, HILOG_INFO = 4, HILOG_DOMAIN = 0 };

struct log {
    struct text text;
    const char *tag;
    int (*logcat)(int priority, const char *tag, const char *line);
    int (*hilog)(int type, int level, unsigned domain, const char *tag, const char *format, ...);
};

static void *find(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
#if defined(__ANDROID__) || defined(__OHOS__)
#ifdef __ANDROID__
    void *library = function ? NULL : dlopen("liblog.so", RTLD_NOW);
#else
    void *library = function ? NULL : dlopen("libhilog_ndk.z.so", RTLD_NOW);
#endif
    function = library ? dlsym(library, name) : function;
#endif
    return function;
}

static void take_line(struct text *text, size_t length) {
    const struct log *log = (const struct log *)text;
    (void)length;
    if (log->logcat)
        log->logcat(ANDROID_LOG_INFO, log->tag, text->out);
    else if (log->hilog)
        log->hilog(HILOG_APP, HILOG_INFO, HILOG_DOMAIN, log->tag, "%{public}s", text->out);
    else
        fprintf(stderr, "%s: %s\n", log->tag, text->out);
}

__attribute__((noinline)) void unstack_log(const char *tag) {
    uintptr_t pcs[MAX_FRAMES];
    char line[MAX_LINE_LENGTH];
    struct unstack_stack stack = {.pcs = pcs, .capacity = MAX_FRAMES};
    struct log log = {.text = {line, sizeof line, 0, take_line}, .tag = tag ? tag : "unstack"};
    struct unwind_registers registers;
    int saved_errno = errno;
    registers_of_caller(&registers);
    unstack__walk_own(&registers, &stack);
    *(void **)&log.logcat = find("__android_log_write");
    *(void **)&log.hilog = log.logcat ? NULL : find("OH_LOG_Print");
    unstack__put_frames((struct frame_printer){&log.text, unstack__cache_finder(), unstack__find_demangler(), false},
                        &stack);
    unstack__put_end(&log.text, &stack);
    errno = saved_errno;
}
