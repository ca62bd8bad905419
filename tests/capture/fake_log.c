/* Stands in for liblog, or with -DHILOG for HarmonyOS's hilog. */
#include <stdarg.h>
#include <stdio.h>

#ifdef HILOG
int OH_LOG_Print(int type, int level, unsigned domain, const char *tag, const char *format, ...);
int OH_LOG_Print(int type, int level, unsigned domain, const char *tag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("hilog %d %d %u %s %s: %s\n", type, level, domain, tag, format, va_arg(arguments, const char *));
    va_end(arguments);
    return 0;
}
#else
int __android_log_write(int priority, const char *tag, const char *text);
int __android_log_write(int priority, const char *tag, const char *text) {
    return printf("logcat %d %s: %s\n", priority, tag, text);
}
#endif
