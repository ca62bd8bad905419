/* System, the one thread, locales, and Android's Log and TextUtils. */
#include "vm/library/library.h"

#define PRINT_STREAM "Ljava/io/PrintStream;"

NATIVE(system_start) {
    vm_static(vm, "java.lang.System", "out")->ref = standard_stream_new(vm, VM_OUT);
    vm_static(vm, "java.lang.System", "err")->ref = standard_stream_new(vm, VM_ERR);
    return VM_VOID;
}

RETURNS_INT(system_identity_hash, REF(0) ? vm_identity_hash(vm, REF(0)) : 0)
RETURNS_REF(system_line_separator, string_of(vm, "\n"))
PERFORMS(system_exit, vm_exit(vm, INT(0)))

NATIVE(system_property) {
    static const char *const same_on_every_device[][2] = {
        {"java.specification.version", "0.9"}, {"line.separator", "\n"}, {"file.separator", "/"}};
    const char *name = utf8_of(vm, TEXT(0));
    for (size_t i = 0; i < COUNT_OF(same_on_every_device); i++)
        if (strcmp(name, same_on_every_device[i][0]) == 0)
            return vm_ref(string_of(vm, same_on_every_device[i][1]));
    vm_unsupported(vm, "the system property %.100s", name);
}

/* The clock is left out, so that a call stops the run and --stub can answer it. */
static const struct vm_native system_methods[] = {
    STATIC("<clinit>()V", system_start),
    STATIC("arraycopy(" OBJECT "I" OBJECT "II)V", system_arraycopy),
    STATIC("identityHashCode(" OBJECT ")I", system_identity_hash),
    STATIC("lineSeparator()" STRING, system_line_separator),
    STATIC("getProperty(" STRING ")" STRING, system_property),
    STATIC("gc()V", native_nothing),
    STATIC("exit(I)V", system_exit),
    {0},
};

PERFORMS(thread_start, vm_static(vm, "java.lang.Thread", "current")->ref = vm_new(vm, "java.lang.Thread"))
RETURNS(thread_current, *vm_static(vm, "java.lang.Thread", "current"))
RETURNS_REF(thread_name, string_of(vm, "main"))
RETURNS_INT(thread_holds_lock, ((struct vm_object *)NOT_NULL(0))->lock_count != 0)

/* Android has a frame of its own above getStackTrace(), and code that looks for its caller counts on that. */
NATIVE(thread_stack_trace) {
    struct vm_throwable *here = vm_new(vm, "java.lang.Throwable");
    here->backtrace = vm_backtrace(vm, NULL);
    struct vm_array *frames = stack_trace_elements(vm, here);
    struct vm_array *all = array_resized(vm, frames, (int64_t)frames->length + 1);
    memcpy(ITEMS(all) + 1, ITEMS(frames), (size_t)frames->length * sizeof(void *));
    void *top = ITEMS(all)[0] = vm_new(vm, "java.lang.StackTraceElement");
    union vm_value fields[] = {vm_ref(top), vm_ref(string_of(vm, "dalvik.system.VMStack")),
                               vm_ref(string_of(vm, "getThreadStackTrace")), vm_ref(string_of(vm, "VMStack.java")),
                               vm_int(VM_NATIVE_LINE)};
    vm_call_exact(vm, vm_class_of(top), "<init>(" STRING STRING STRING "I)V", fields);
    return vm_ref(all);
}

static const struct vm_native thread_methods[] = {
    STATIC("<clinit>()V", thread_start),
    STATIC("currentThread()" LANG(Thread), thread_current),
    STATIC("holdsLock(" OBJECT ")Z", thread_holds_lock),
    STATIC("interrupted()Z", native_false),
    METHOD("isInterrupted()Z", native_false),
    METHOD("getName()" STRING, thread_name),
    METHOD("getStackTrace()[" LANG(StackTraceElement), thread_stack_trace),
    METHOD("toString()" STRING, NULL),
    {0},
};

struct local_value {
    struct vm_object object;
    void *value;
    bool is_set;
};

PERFORMS(local_set, (SELF(local_value)->value = REF(1), SELF(local_value)->is_set = true))
PERFORMS(local_remove, (SELF(local_value)->value = NULL, SELF(local_value)->is_set = false))

NATIVE(local_get) {
    struct local_value *self = REF(0);
    if (!self->is_set)
        self->value = ASK(self, "initialValue()" OBJECT).ref;
    self->is_set = true;
    return vm_ref(self->value);
}

static const struct vm_native local_methods[] = {
    METHOD("<init>()V", native_nothing), METHOD("initialValue()" OBJECT, native_nothing),
    METHOD("get()" OBJECT, local_get),   METHOD("set(" OBJECT ")V", local_set),
    METHOD("remove()V", local_remove),   {0},
};

/* Only locales that map case and write numbers as the root does, so methods that take one need not look at it. */
struct locale {
    struct vm_object object;
    const char *tag;
};

NATIVE(locale_start) {
    static const char *const locales[][2] = {
        {"ROOT", ""}, {"ENGLISH", "en"}, {"US", "en_US"}, {"UK", "en_GB"}, {"CHINA", "zh_CN"}};
    for (size_t i = 0; i < COUNT_OF(locales); i++) {
        struct locale *locale = vm_new(vm, "java.util.Locale");
        locale->tag = locales[i][1];
        vm_static(vm, "java.util.Locale", locales[i][0])->ref = locale;
    }
    return VM_VOID;
}

RETURNS(locale_default, *vm_static(vm, "java.util.Locale", "US"))
RETURNS_REF(locale_to_string, string_of(vm, SELF(locale)->tag))
RETURNS_REF(locale_language, vm_string_from_utf8(vm, slice_first(slice_of(SELF(locale)->tag), 2)))

static const struct vm_native locale_methods[] = {
    STATIC("<clinit>()V", locale_start),
    STATIC("getDefault()" LOCALE, locale_default),
    METHOD("toString()" STRING, locale_to_string),
    METHOD("getLanguage()" STRING, locale_language),
    METHOD("hashCode()I", NULL),
    {0},
};

/* Writes as logcat's "tag" format does. Android returns a count that is only promised to be positive. */
static int32_t write_log(struct vm *vm, const char *level, void *tag, void *message, void *thrown) {
    struct string_builder *out = builder_new(vm);
    builder_add_ascii(vm, out, level);
    builder_add_object(vm, out, tag);
    builder_add_ascii(vm, out, ": ");
    builder_add_object(vm, out, message);
    builder_add_ascii(vm, out, "\n");
    builder_add_object(vm, out, stack_trace_string(vm, thrown));
    vm_write(vm, VM_ERR, slice_of(utf8_of(vm, builder_text(out))));
    return 1;
}

#define DEFINE_LOG(name, level)                                                                                        \
    RETURNS_INT(log_##name, write_log(vm, level, REF(0), NOT_NULL(1), NULL))                                           \
    RETURNS_INT(log_##name##_thrown, write_log(vm, level, REF(0), REF(1), REF(2)))
#define LOG_METHODS(name)                                                                                              \
    STATIC(#name "(" STRING STRING ")I", log_##name),                                                                  \
        STATIC(#name "(" STRING STRING THROWABLE ")I", log_##name##_thrown)

DEFINE_LOG(v, "V/")
DEFINE_LOG(d, "D/")
DEFINE_LOG(i, "I/")
DEFINE_LOG(w, "W/")
DEFINE_LOG(e, "E/")
RETURNS_INT(log_only_thrown, write_log(vm, "W/", REF(0), string_of(vm, ""), REF(1)))
RETURNS_REF(log_stack_trace, stack_trace_string(vm, REF(0)))

static const struct vm_native log_methods[] = {
    LOG_METHODS(v),
    LOG_METHODS(d),
    LOG_METHODS(i),
    LOG_METHODS(w),
    LOG_METHODS(e),
    STATIC("w(" STRING THROWABLE ")I", log_only_thrown),
    STATIC("getStackTraceString(" THROWABLE ")" STRING, log_stack_trace),
    {0},
};

RETURNS_INT(text_is_empty, !REF(0) || ASK(REF(0), "length()I").i == 0)
RETURNS_INT(text_equals,
            REF(0) == REF(1) ||
                (REF(0) && REF(1) && object_equals(vm, string_of_object(vm, REF(0)), string_of_object(vm, REF(1)))))

static const struct vm_native text_methods[] = {
    STATIC("isEmpty(" CHARS ")Z", text_is_empty), STATIC("equals(" CHARS CHARS ")Z", text_equals), {0}};

const struct vm_library_class system_classes[] = {
    {.name = "java.lang.System",
     .flags = VM_FINAL,
     .methods = system_methods,
     .statics = "out:" PRINT_STREAM " err:" PRINT_STREAM},
    {.name = "java.lang.Thread",
     .interfaces = "java.lang.Runnable",
     .methods = thread_methods,
     .statics = "current:" LANG(Thread)},
    {.name = "java.lang.ThreadLocal", FIELDS(local_value, AT(local_value, value)), .methods = local_methods},
    {.name = "java.util.Locale",
     .interfaces = "java.lang.Cloneable " SERIALIZABLE,
     .flags = VM_FINAL,
     FIELDS(locale, 0),
     .methods = locale_methods,
     .statics = "ROOT:" LOCALE " ENGLISH:" LOCALE " US:" LOCALE " UK:" LOCALE " CHINA:" LOCALE},
    {.name = "android.util.Log", .flags = VM_FINAL, .methods = log_methods},
    {.name = "android.text.TextUtils", .methods = text_methods},
    {0},
};
