/* All code that is known not to be the app's own. A pattern also hides the app's code that it matches: keep it long. */
#include "model/owner_rules.h"

const struct owner_rule owner_rules[] = {
    {NAME_DEVICE_PATH, OWNER_SYSTEM, SCOPE_PLATFORM,
     "/system/*, /system_ext/*, /apex/*, /vendor/*, /product/*, /odm/*, /oem/*, /sys_prod/*, /chip_prod/*, "
     "/data/dalvik-cache/*, /data/misc/apexdata/*, /lib/*, /lib32/*, /lib64/*, /usr/lib/*, /usr/lib32/*, "
     "/usr/lib64/*, /dev/*, /memfd:*"},
    /* The platform's parts that are installed as apps. */
    {NAME_DEVICE_PATH, OWNER_SYSTEM, SCOPE_PLATFORM,
     "*/com.google.android.webview*, *.trichromelibrary*, */com.google.android.gms*, */com.android.chrome*, "
     "*/com.android.webview*, */arkwebcore/*, */nweb/*"},

    {NAME_LIBRARY, OWNER_RUNTIME, SCOPE_PLATFORM,
     "libc++_shared.so*, libclang_rt.*, libgnustl_shared.so*, libasan.so*, libtsan.so*, libubsan.so*"},
    /* Engines. Unity's libil2cpp.so and Flutter's libapp.so hold the app's code. */
    {NAME_LIBRARY, OWNER_RUNTIME, SCOPE_IN_APP,
     "libunity.so, libflutter.so, libhermes.so, libjsc.so, libreactnative.so, libmonosgen-2.0.so, libmonodroid.so"},
    {NAME_LIBRARY, OWNER_REPORTER, SCOPE_IN_APP,
     "libcrashlytics*, libsentry.so, libsentry-android.so, libBugly*, libxcrash.so, libxcrash_dumper.so, libbugsnag-*, "
     "libunstack_capture.so"},

    {NAME_SYSTEM_LIBRARY, OWNER_RUNTIME, SCOPE_PLATFORM,
     "libart.so*, libartbase.so*, libart-compiler.so*, libdvm.so*, libc++.so*, libstdc++.so*, libgcc_s.so*, "
     "libark_jsruntime.so"},
    {NAME_SYSTEM_LIBRARY, OWNER_SYSTEM, SCOPE_PLATFORM,
     "libc.so*, libm.so*, libdl.so*, libz.so*, libpthread.so*, liblog.so*, libsigchain.so*, libopenjdk*, "
     "libjavacore.so*, libnativehelper.so*, libnativeloader.so*, libnativebridge.so*, libandroid.so*, "
     "libandroid_runtime.so*, libandroidfw.so*, libbase.so*, libbinder*, libhwbinder.so*, libhidlbase.so*, "
     "libutils.so*, libcutils.so*, libhwui.so*, libgui.so*, libui.so*, libinput.so*, libEGL*, libGLES*, "
     "libvulkan.so*, vulkan.*, libgsl.so*, libmedia.so*, libmediandk.so*, libstagefright*, libaudioclient.so*, "
     "libaaudio*, libwilhelm.so*, libmonochrome*, libwebviewchromium*, libhoudini.so*, libndk_translation.so*, "
     "app_process*, linker*, ld-musl-*, ld-linux*, linux-gate.so*, linux-vdso.so*, boot.oat*, boot-*, appspawn*, "
     "memfd:*, jit-cache*, jit-zygote-cache*, *.z.so"},

    /* The boot class path. No mapping of an app is applied to a class of the system. */
    {NAME_CLASS, OWNER_SYSTEM, SCOPE_PLATFORM,
     "java.*, javax.*, jdk.*, sun.*, com.sun.*, android.*, com.android.internal.*, com.android.server.*, "
     "com.android.okhttp.*, com.android.org.*, dalvik.*, libcore.*, org.json.*, org.apache.harmony.*, "
     "org.chromium.*, $Proxy*, _COROUTINE.*"},
    {NAME_CLASS, OWNER_RUNTIME, SCOPE_PLATFORM, "kotlin.*, kotlinx.*, j$.*"},
    {NAME_CLASS, OWNER_RUNTIME, SCOPE_IN_APP, "com.unity3d.player.*, io.flutter.embedding.*, com.facebook.react.*"},
    {NAME_CLASS, OWNER_LIBRARY, SCOPE_PLATFORM,
     "androidx.*, android.support.*, android.arch.*, android.databinding.*, com.google.android.material.*, "
     "javax.inject.*, javax.mail.*"},
    {NAME_CLASS, OWNER_LIBRARY, SCOPE_IN_APP,
     "okhttp3.*, okio.*, retrofit2.*, com.squareup.okhttp.*, com.squareup.moshi.*, com.google.gson.*, "
     "com.google.common.*, com.google.protobuf.*, com.google.firebase.*, com.google.android.gms.*, "
     "com.fasterxml.jackson.*, com.bumptech.glide.*, io.reactivex.*, dagger.*, com.sun.jna.*, com.sun.mail.*, "
     "org.chromium.net.*"},
    {NAME_CLASS, OWNER_REPORTER, SCOPE_IN_APP,
     "com.google.firebase.crashlytics.*, com.crashlytics.*, io.sentry.*, com.tencent.bugly.*, xcrash.*, "
     "com.bugsnag.*, org.acra.*"},

    /* Ending the process. */
    {NAME_FUNCTION, OWNER_SYSTEM, SCOPE_PLUMBING,
     "abort, raise, tgkill, tkill, kill, pthread_kill, syscall, inline_tgkill, inline_raise, __restore_rt, "
     "__kernel_rt_sigreturn, __kernel_vsyscall, __assert*, __stack_chk_fail*, __fortify_*, __android_log_*, "
     "android_set_abort_message*, async_safe_fatal*, __libc_*, __pthread_kill*, android::base::LogMessage*, "
     "android::base::DefaultAborter*, android::base::SetAborter*"},
    {NAME_FUNCTION, OWNER_LIBRARY, SCOPE_PLUMBING, "google::LogMessage*, absl::log_internal::*, logging::LogMessage*"},
    /* Exceptions and panics. */
    {NAME_FUNCTION, OWNER_RUNTIME, SCOPE_PLUMBING,
     "terminate, demangling_terminate_handler, default_terminate_handler, abort_message, __abort_message, "
     "__clang_call_terminate, __cxxabiv1::*, __cxa_*, __gxx_personality*, _Unwind_*, rust_panic, rust_begin_unwind, "
     "panic_abort::*, art::Runtime::Abort*, art::JavaVMExt::JniAbort*"},
    /* Sanitizers. */
    {NAME_FUNCTION, OWNER_RUNTIME, SCOPE_PLUMBING,
     "__asan*, __hwasan*, __tsan*, __ubsan*, __sanitizer*, __interceptor_*, ___interceptor_*, gwp_asan::*"},
    /* Allocators. */
    {NAME_FUNCTION, OWNER_RUNTIME, SCOPE_PLUMBING,
     "malloc, calloc, realloc, free, memalign, posix_memalign, aligned_alloc, strdup, new, delete, operator new*, "
     "operator delete*, get_meta, scudo::*, scudo_*, je_*, dlmalloc*, dlfree*, __rust_*, tcmalloc::*, tc_malloc, "
     "tc_calloc, tc_realloc, tc_free, tc_memalign, tc_posix_memalign, tc_new, tc_delete, _mi_*, mi_heap_*, mi_page_*, "
     "mi_free_*, mi_malloc, mi_calloc, mi_realloc, mi_free, mi_memalign, mi_posix_memalign, mi_aligned_alloc, "
     "mi_strdup, mi_new"},
    /* Standard libraries. Many C++ programs have a namespace `core` of their own, so Rust's is known by its modules. */
    {NAME_FUNCTION, OWNER_RUNTIME, SCOPE_PLUMBING,
     "std::*, __gnu_cxx::*, _JNIEnv::*, core::alloc::*, core::cell::*, core::fmt::*, core::iter::*, core::ops::*, "
     "core::option::*, core::panic::*, core::panicking::*, core::ptr::*, core::result::*, core::slice::*, "
     "core::str::*, core::sync::*, alloc::alloc::*, alloc::boxed::*, alloc::fmt::*, alloc::raw_vec::*, alloc::rc::*, "
     "alloc::slice::*, alloc::str::*, alloc::sync::*, alloc::vec::*"},
    /* The bridges and helpers that compilers make. */
    {NAME_FUNCTION, OWNER_RUNTIME, SCOPE_PLUMBING,
     "art_jni_trampoline, _start, _start_main, OUTLINED_FUNCTION_*, __aarch64_*, __aeabi_*, __emutls_*, __x86.*, "
     "*::lambda::__invoke, *::lambda::_FUN, *$$ExternalSynthetic*, *$$InternalSynthetic*, *$$Lambda*, *.-$$Nest$*, "
     "*.$r8$lambda$*, *.access$*, *.$Proxy*, $Proxy*, *$default"},
    /* Reporters that are linked statically. */
    {NAME_FUNCTION, OWNER_REPORTER, SCOPE_PLUMBING, "unstack__*"},
    {NAME_FUNCTION, OWNER_REPORTER, SCOPE_IN_APP, "google_breakpad::*, crashpad::*, sentry__*"},

    {NAME_NATIVE_SOURCE, OWNER_RUNTIME, SCOPE_PLATFORM,
     "*/include/c++/*, */usr/include/*, */sysroot/*, */compiler-rt/*, */libcxx/*, */libcxxabi/*, */libunwind/*, "
     "*/libsanitizer/*, */rustc/*"},
    /* Bionic, and glibc as its build names its files. */
    {NAME_NATIVE_SOURCE, OWNER_SYSTEM, SCOPE_PLATFORM,
     "bionic/libc/*, */bionic/libc/*, ../csu/*, */../csu/*, ../sysdeps/*, */../sysdeps/*, nptl/*, ../nptl/*, "
     "*/../nptl/*"},

    /* Dart compiles its own library, Flutter's framework and pub's packages into the app's libapp.so. */
    {NAME_DART_SOURCE, OWNER_RUNTIME, SCOPE_PLATFORM,
     "sdk/lib/*, dart:*, org-dartlang-sdk:*, */dart/sdk/lib/*, package:flutter/*, */packages/flutter/lib/*"},
    {NAME_DART_SOURCE, OWNER_LIBRARY, SCOPE_PLATFORM, "*/.pub-cache/*, */Pub/Cache/*"},

    /* Hermes's own code has the path of the machine that built Hermes. */
    {NAME_SCRIPT, OWNER_RUNTIME, SCOPE_PLATFORM,
     "node:*, internal/*, <anonymous>*, eval at *, InternalBytecode.js, */InternalBytecode.js, *\\InternalBytecode.js"},
    {NAME_SCRIPT_SOURCE, OWNER_LIBRARY, SCOPE_PLATFORM, "*node_modules/*, *node_modules\\*"},

    {NAME_ARKTS_FILE, OWNER_SYSTEM, SCOPE_PLATFORM,
     "*/foundation/*, */usr1/*, */system/*, */commonlibrary/*, */arkcompiler/*, */third_party/*"},
    {0},
};
