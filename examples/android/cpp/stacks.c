/* The native half of Stacks.java. */
#include <errno.h>
#include <unstack/capture_jni.h>

JNIEXPORT jint JNICALL Java_com_example_shop_Stacks_install(JNIEnv *env, jclass stacks, jstring folder);
JNIEXPORT jstring JNICALL Java_com_example_shop_Stacks_here(JNIEnv *env, jclass stacks);

JNIEXPORT jint JNICALL Java_com_example_shop_Stacks_install(JNIEnv *env, jclass stacks, jstring folder) {
    (void)stacks;
    const char *path = (*env)->GetStringUTFChars(env, folder, NULL);
    if (!path)
        return ENOMEM;
    int error = unstack_crash_install(path);
    (*env)->ReleaseStringUTFChars(env, folder, path);
    return error;
}

JNIEXPORT jstring JNICALL Java_com_example_shop_Stacks_here(JNIEnv *env, jclass stacks) {
    char text[16384];
    JavaVM *vm = NULL;
    (void)stacks;
    (*env)->GetJavaVM(env, &vm);
    unstack_format_mixed(vm, text, sizeof text);
    return (*env)->NewStringUTF(env, text);
}
