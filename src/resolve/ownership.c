/* Tells the app's own files from the system's. */
#include "resolve/resolve.h"

static const char *const system_folders[] = {"/system/",
                                             "/system_ext/",
                                             "/apex/",
                                             "/vendor/",
                                             "/product/",
                                             "/odm/",
                                             "/oem/",
                                             "/sys_prod/",
                                             "/chip_prod/",
                                             "/data/dalvik-cache/",
                                             "/data/misc/apexdata/",
                                             "/lib/",
                                             "/lib32/",
                                             "/lib64/",
                                             "/usr/lib/",
                                             "/usr/lib32/",
                                             "/usr/lib64/",
                                             "/dev/",
                                             "/memfd:",
                                             NULL};

/* The platform's parts that are installed as apps. */
static const char *const platform_packages[] = {"/com.google.android.webview",
                                                "/com.google.android.trichromelibrary",
                                                "/com.google.android.gms",
                                                "/com.android.chrome",
                                                "/com.android.webview",
                                                "/arkwebcore/",
                                                "/nweb/",
                                                NULL};

/* The toolchain's runtimes, which travel inside the app. */
static const char *const runtimes[] = {
    "libc++_shared.so", "libclang_rt.", "libgnustl_shared.so", "libasan.so", "libtsan.so", "libubsan.so", NULL};

/* For reporters that print a name and no path. */
static const char *const system_names[] = {"libc.so",
                                           "libm.so",
                                           "libdl.so",
                                           "libz.so",
                                           "libc++.so",
                                           "libstdc++.so",
                                           "libgcc_s.so",
                                           "libpthread.so",
                                           "liblog.so",
                                           "libart.so",
                                           "libartbase.so",
                                           "libart-compiler.so",
                                           "libdvm.so",
                                           "libsigchain.so",
                                           "libopenjdk",
                                           "libjavacore.so",
                                           "libnativehelper.so",
                                           "libnativeloader.so",
                                           "libnativebridge.so",
                                           "libandroid.so",
                                           "libandroid_runtime.so",
                                           "libandroidfw.so",
                                           "libbase.so",
                                           "libbinder",
                                           "libhwbinder.so",
                                           "libhidlbase.so",
                                           "libutils.so",
                                           "libcutils.so",
                                           "libhwui.so",
                                           "libgui.so",
                                           "libui.so",
                                           "libinput.so",
                                           "libEGL",
                                           "libGLES",
                                           "libvulkan.so",
                                           "vulkan.",
                                           "libgsl.so",
                                           "libmedia.so",
                                           "libmediandk.so",
                                           "libstagefright",
                                           "libaudioclient.so",
                                           "libaaudio",
                                           "libwilhelm.so",
                                           "libmonochrome",
                                           "libwebviewchromium",
                                           "libhoudini.so",
                                           "libndk_translation.so",
                                           "app_process",
                                           "linker",
                                           "ld-musl-",
                                           "ld-linux",
                                           "linux-gate.so",
                                           "linux-vdso.so",
                                           "boot.oat",
                                           "boot-",
                                           "appspawn",
                                           "memfd:",
                                           "jit-cache",
                                           "jit-zygote-cache",
                                           NULL};

bool is_app_name(const struct resolver *resolver, struct slice name, bool by_default) {
    const struct unstack_options *options = resolver->options;
    for (size_t i = 0; i < options->app_pattern_count; i++) {
        struct slice pattern = slice_of(options->app_patterns[i]);
        if (slice_matches(name, pattern) || slice_search(name, pattern) != NOT_FOUND)
            return true;
    }
    return by_default && options->app_pattern_count == 0;
}

static bool is_usually_apps(struct slice path, struct slice name) {
    /* HarmonyOS may name a file through the root of the app's sandbox. */
    if (slice_starts(path, "/proc/") && slice_contains(path, "/root/"))
        path = slice_after(path, "/root");
    if (slice_any(path, slice_contains, platform_packages) || slice_any(name, slice_starts, runtimes))
        return false;
    /* [vdso], <anonymous:...> and the like are the system's, but an app's DEX may be unpacked into such memory. */
    if (slice_starts(path, "[") || slice_starts(path, "<") || slice_starts(path, "/dev/ashmem/"))
        return slice_contains(path, " /data/") || slice_contains(path, " /mnt/");
    if (slice_contains(path, "/"))
        return !slice_any(path, slice_starts, system_folders);
    return !slice_any(name, slice_starts, system_names) && !slice_ends(name, ".z.so");
}

bool is_app_file(const struct resolver *resolver, struct slice path, struct slice name) {
    return is_app_name(resolver, path, is_usually_apps(path, name)) || is_app_name(resolver, name, false);
}

bool is_app_source(const struct resolver *resolver, const struct source_frame *source) {
    /* Bionic's, and glibc's as its build names them. */
    static const char *const libc_folders[] = {"bionic/libc/", "../csu/", "../sysdeps/", "../nptl/", NULL};
    bool is_libc = slice_any(source->file, slice_contains, libc_folders) || slice_starts(source->file, "nptl/") ||
                   slice_starts(source->function, "__libc_");
    return is_app_name(resolver, source->file, !is_libc && !is_toolchain_code(source));
}

bool is_system_file(struct slice path) {
    return !is_usually_apps(path, path_name(path));
}
