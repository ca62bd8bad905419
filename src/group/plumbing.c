/* A name here hides every function of an app that shares it, so prefixes are as long as the library allows. */
#include "group/plumbing.h"

#include "base/scan.h"

static bool ends_the_process(struct slice name) {
    static const char *const names[] = {"abort",
                                        "raise",
                                        "tgkill",
                                        "tkill",
                                        "kill",
                                        "pthread_kill",
                                        "syscall",
                                        "inline_tgkill",
                                        "inline_raise",
                                        "terminate",
                                        "demangling_terminate_handler",
                                        "default_terminate_handler",
                                        "abort_message",
                                        "__abort_message",
                                        "rust_panic",
                                        "rust_begin_unwind",
                                        "__restore_rt",
                                        "__kernel_rt_sigreturn",
                                        "__kernel_vsyscall",
                                        "__clang_call_terminate",
                                        NULL};
    static const char *const starts[] = {"panic_abort::",
                                         "__cxxabiv1::",
                                         "__cxa_",
                                         "__gxx_personality",
                                         "_Unwind_",
                                         "__assert",
                                         "__stack_chk_fail",
                                         "__fortify_",
                                         "__android_log_",
                                         "android_set_abort_message",
                                         "async_safe_fatal",
                                         "__libc_",
                                         "__pthread_kill",
                                         "android::base::LogMessage",
                                         "android::base::DefaultAborter",
                                         "android::base::SetAborter",
                                         "art::Runtime::Abort",
                                         "art::JavaVMExt::JniAbort",
                                         "google::LogMessage",
                                         "absl::log_internal::",
                                         "logging::LogMessage",
                                         "unstack__",
                                         NULL};

    return slice_any(name, slice_is, names) || slice_any(name, slice_starts, starts);
}

static bool is_sanitizer(struct slice name) {
    static const char *const starts[] = {"__asan",         "__hwasan",        "__tsan",     "__ubsan", "__sanitizer",
                                         "__interceptor_", "___interceptor_", "gwp_asan::", NULL};

    return slice_any(name, slice_starts, starts);
}

static bool is_allocator(struct slice name) {
    static const char *const calls[] = {"malloc",        "calloc", "realloc", "free",   "memalign", "posix_memalign",
                                        "aligned_alloc", "strdup", "new",     "delete", NULL};
    static const char *const names[] = {"operator new", "operator delete", "get_meta", NULL};
    static const char *const starts[] = {"scudo::",  "scudo_",   "je_",      "tcmalloc::", "_mi_",    "mi_heap_",
                                         "mi_page_", "mi_free_", "dlmalloc", "dlfree",     "__rust_", NULL};

    if (slice_any(name, slice_is, names) || slice_any(name, slice_starts, starts))
        return true;
    return slice_any(slice_from(name, slice_starts(name, "tc_") || slice_starts(name, "mi_") ? 3 : 0), slice_is, calls);
}

/* Many C++ programs have a namespace `core` of their own, so Rust's is known by its modules. */
static bool is_standard_library(struct slice name) {
    static const char *const starts[] = {"std::", "__gnu_cxx::", "_JNIEnv::", NULL};
    static const char *const rust_modules[] = {"alloc",  "boxed", "cell",      "fmt",  "iter",    "ops",
                                               "option", "panic", "panicking", "ptr",  "raw_vec", "rc",
                                               "result", "slice", "str",       "sync", "vec",     NULL};

    if (slice_any(name, slice_starts, starts))
        return true;
    return (scan_text(&name, "core::") || scan_text(&name, "alloc::")) && slice_contains(name, "::") &&
           slice_any(slice_before(name, "::"), slice_is, rust_modules);
}

static bool is_native_bridge(struct slice name) {
    static const char *const names[] = {"art_jni_trampoline", "_start", "_start_main", NULL};
    static const char *const starts[] = {"OUTLINED_FUNCTION_", "__aarch64_", "__aeabi_", "__emutls_", "__x86.", NULL};
    static const char *const ends[] = {"::lambda::__invoke", "::lambda::_FUN", NULL};

    return slice_any(name, slice_is, names) || slice_any(name, slice_starts, starts) ||
           slice_any(name, slice_ends, ends);
}

static bool is_java_bridge(struct slice name) {
    static const char *const parts[] = {"$$ExternalSynthetic",
                                        "$$InternalSynthetic",
                                        "$$Lambda",
                                        ".-$$Nest$",
                                        ".$r8$lambda$",
                                        ".access$",
                                        ".$Proxy",
                                        NULL};

    return slice_contains(name, "$") &&
           (slice_any(name, slice_contains, parts) || slice_starts(name, "$Proxy") || slice_ends(name, "$default"));
}

bool is_plumbing(struct slice name) {
    return ends_the_process(name) || is_sanitizer(name) || is_allocator(name) || is_standard_library(name) ||
           is_native_bridge(name) || is_java_bridge(name);
}
