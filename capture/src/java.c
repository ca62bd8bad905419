/*
 * Java frames come from a new Throwable, since JNI has no call for them. To interleave them with native ones: the
 * native stack is runs of the app's frames with the VM's own between them, and each run was entered through one of the
 * Java stack's native methods, in the same order.
 */
#include "process/cached_walk.h"
#include "report/frames.h"
#include "unstack/capture_jni.h"

#include <errno.h>
#include <string.h>

enum { MAX_FRAMES = 512, LOCAL_REFERENCES = 8 };

struct merge {
    struct frame_printer printer;
    const struct unstack_stack *native; /* NULL for Java frames alone */
    size_t next;                        /* of the native frames */
};

struct elements {
    JNIEnv *env;
    jobjectArray all;
    jmethodID to_string, is_native, class_name;
};

static bool starts_with_any(const char *text, const char *const *starts) {
    for (; *starts; starts++)
        if (strncmp(text, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

/* Only the file's name counts, since its folders hold the app's package name. */
static bool is_vm_file(const char *path) {
    static const char *const libraries[] = {"libart.so", "libartd.so", "libopenjdk", "libjvm.so", "libjava.so", NULL};
    const char *slash = strrchr(path, '/'), *extension = strrchr(path, '.');
    /* Compiled Java is an ELF file too. In dalvik-cache it is named classes.dex. */
    bool is_compiled_java =
        extension && (!strcmp(extension, ".oat") || !strcmp(extension, ".odex") || !strcmp(extension, ".dex"));
    return is_compiled_java || starts_with_any(slash ? slash + 1 : path, libraries);
}

static bool is_next_the_vms(const struct merge *merge) {
    struct module module;
    merge->printer.modules->find(merge->printer.modules, merge->native->pcs[merge->next] - 1, &module);
    return module.kind != MODULE_ELF || is_vm_file(module.path);
}

/* False if the native walk did not reach that far. */
static bool put_native_run(struct merge *merge) {
    while (merge->next < merge->native->count && is_next_the_vms(merge))
        merge->next++;
    size_t first = merge->next;
    while (merge->next < merge->native->count && !is_next_the_vms(merge))
        unstack__put_frame(merge->printer, merge->native, merge->next++);
    return merge->next > first;
}

/* Checks for an exception, which JNI requires between calls. Only running out of memory can fail here. */
static bool jni_succeeded(JNIEnv *env, const void *result) {
    return !(*env)->ExceptionCheck(env) && result;
}

static bool find_method(JNIEnv *env, jclass owner, const char *name, const char *signature, jmethodID *method) {
    *method = (*env)->GetMethodID(env, owner, name, signature);
    return jni_succeeded(env, *method);
}

static bool get_elements(struct elements *elements) {
    JNIEnv *env = elements->env;
    jmethodID create, get_stack_trace;
    jclass throwable = (*env)->FindClass(env, "java/lang/Throwable");
    if (!jni_succeeded(env, throwable) || !find_method(env, throwable, "<init>", "()V", &create) ||
        !find_method(env, throwable, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &get_stack_trace))
        return false;
    jobject here = (*env)->NewObject(env, throwable, create);
    elements->all = jni_succeeded(env, here) ? (*env)->CallObjectMethod(env, here, get_stack_trace) : NULL;
    jclass element = jni_succeeded(env, elements->all) ? (*env)->FindClass(env, "java/lang/StackTraceElement") : NULL;
    return jni_succeeded(env, element) &&
           find_method(env, element, "toString", "()Ljava/lang/String;", &elements->to_string) &&
           find_method(env, element, "getClassName", "()Ljava/lang/String;", &elements->class_name) &&
           find_method(env, element, "isNativeMethod", "()Z", &elements->is_native);
}

/* The result of a method that returns a String, cut to fit. */
static bool get_text(JNIEnv *env, jobject element, jmethodID method, char *out, size_t size) {
    struct text text = {out, size, 0, NULL};
    jstring string = (*env)->CallObjectMethod(env, element, method);
    const char *bytes = jni_succeeded(env, string) ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    if (!bytes)
        return false;
    unstack__put(&text, bytes);
    unstack__finish(&text);
    (*env)->ReleaseStringUTFChars(env, string, bytes);
    (*env)->DeleteLocalRef(env, string);
    return true;
}

static bool put_element(struct merge *merge, const struct elements *elements, jobject element, bool is_first) {
    static const char *const vm_packages[] = {"java.", "jdk.", "sun.", "dalvik.", NULL};
    JNIEnv *env = elements->env;
    char line[MAX_LINE_LENGTH];
    bool is_native = (*env)->CallBooleanMethod(env, element, elements->is_native);
    if (!jni_succeeded(env, element) || !get_text(env, element, elements->class_name, line, sizeof line))
        return false;
    /* The VM implements its own packages' native methods, so those have no run. */
    if (merge->native && (is_first || (is_native && !starts_with_any(line, vm_packages))) && !put_native_run(merge))
        unstack__put(merge->printer.text, "      (the native frames here lie beyond code that cannot be unwound)\n");
    if (!get_text(env, element, elements->to_string, line, sizeof line))
        return false;
    unstack__put(merge->printer.text, "      at ");
    unstack__put_name(merge->printer.text, line);
    unstack__put(merge->printer.text, "\n");
    return true;
}

/* Returns why there are no Java frames, or not all, or NULL. */
static const char *put_elements(struct merge *merge, JNIEnv *env) {
    static const char no_memory[] = "the VM is out of memory or stack";
    struct elements elements = {.env = env};
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) != JNI_OK)
        return no_memory;
    bool is_whole = get_elements(&elements);
    jsize count = is_whole ? (*env)->GetArrayLength(env, elements.all) : 0;
    for (jsize i = 0; i < count && is_whole; i++) {
        jobject element = (*env)->GetObjectArrayElement(env, elements.all, i);
        is_whole = jni_succeeded(env, element) && put_element(merge, &elements, element, i == 0);
        (*env)->DeleteLocalRef(env, element);
    }
    (*env)->PopLocalFrame(env, NULL);
    return !is_whole ? no_memory : count ? NULL : "this thread is running no Java code";
}

/* With an exception pending, almost no JNI call is allowed, so it is cleared and thrown again afterwards. */
static const char *put_java_frames(struct merge *merge, JavaVM *vm) {
    JNIEnv *env;
    if (!vm || (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6) != JNI_OK)
        return "this thread is not attached to the VM";
    jthrowable pending = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    const char *lack = put_elements(merge, env);
    (*env)->ExceptionClear(env);
    if (pending) {
        (*env)->Throw(env, pending);
        (*env)->DeleteLocalRef(env, pending);
    }
    return lack;
}

static size_t format(JavaVM *vm, const struct unstack_stack *native, char *out, size_t size) {
    struct text text = {out, size, 0, NULL};
    int saved_errno = errno;
    struct merge merge = {
        {&text, unstack__cache_finder(), native ? unstack__find_demangler() : NULL, false}, native, 0};
    const char *lack = put_java_frames(&merge, vm);
    while (native && put_native_run(&merge))
        continue;
    if (native)
        unstack__put_end(&text, native);
    if (lack) {
        unstack__put(&text, "      (no Java frames: ");
        unstack__put(&text, lack);
        unstack__put(&text, ")\n");
    }
    errno = saved_errno;
    return unstack__finish(&text);
}

size_t unstack_format_java(JavaVM *vm, char *out, size_t size) {
    return format(vm, NULL, out, size);
}

__attribute__((noinline)) size_t unstack_format_mixed(JavaVM *vm, char *out, size_t size) {
    uintptr_t pcs[MAX_FRAMES];
    struct unstack_stack stack = {.pcs = pcs, .capacity = MAX_FRAMES};
    struct unwind_registers registers;
    registers_of_caller(&registers);
    unstack__walk_own(&registers, &stack);
    return format(vm, &stack, out, size);
}
