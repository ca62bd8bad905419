/* The native half of Mixed.java. */
#include <pthread.h>
#include <stdio.h>
#include <unstack/capture_jni.h>

#define NATIVE(type, name, ...)                                                                                        \
    JNIEXPORT type Java_Mixed_##name(__VA_ARGS__);                                                                     \
    JNIEXPORT type Java_Mixed_##name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

static char text[1 << 16];
static int *volatile nowhere;

static void *print_stacks(void *vm) {
    /* -Xcheck:jni warns when local references pile up. */
    for (int i = 0; i < 100; i++)
        unstack_format_java(vm, text, sizeof text);
    printf("%s--\n", text);
    unstack_format_mixed(vm, text, sizeof text); /* @print */
    fputs(text, stdout);
    fflush(stdout);
    return NULL;
}

NATIVE(void, outer, JNIEnv *env, jclass mixed) {
    (*env)->CallStaticVoidMethod(env, mixed, (*env)->GetStaticMethodID(env, mixed, "callback", "()V")); /* @outer */
    (*env)->ExceptionCheck(env);
}

NATIVE(void, inner, JNIEnv *env, UNUSED jclass mixed, jboolean with_pending_exception) {
    JavaVM *vm;
    (*env)->GetJavaVM(env, &vm);
    if (with_pending_exception)
        (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"), "the first");
    print_stacks(vm); /* @inner */
    (*env)->ExceptionCheck(env);
}

NATIVE(void, fromUnattachedThread, JNIEnv *env, UNUSED jclass mixed) {
    JavaVM *vm;
    pthread_t thread;
    (*env)->GetJavaVM(env, &vm);
    pthread_create(&thread, NULL, print_stacks, vm);
    pthread_join(thread, NULL);
}

NATIVE(jint, install, JNIEnv *env, UNUSED jclass mixed, jstring folder) {
    const char *path = (*env)->GetStringUTFChars(env, folder, NULL);
    int error = unstack_crash_install(path);
    (*env)->ReleaseStringUTFChars(env, folder, path);
    return error;
}

NATIVE(void, crash, UNUSED JNIEnv *env, UNUSED jclass mixed) {
    *nowhere = 1; /* @crash */
}
