"""The library as others get it: what it needs, what it exports, and the ways to add it to a build."""

import re

import pytest
from device import BUILDS, JDK, TARGETS, cmake, library, run
from tools import ROOT, llvm, tool, write

# Each of these is in bionic at API 21 (libc.map.txt, libdl.map.txt) and in HarmonyOS's NDK (libc.ndk.json).
# Look a name up in both before adding it.
SIGNAL_SAFE = """
    __libc_current_sigrtmax clock_gettime fcntl fstat ftruncate getauxval getpid getrlimit llabs memcmp memcpy memmove
    memset mincore mkdir mmap munmap poll posix_fallocate pthread_getspecific pthread_self pthread_setspecific sigaction
    sigfillset strcmp strcspn strlen strncmp strrchr strstr syscall unlink
"""
# These are not, so each may be used only by the files named: at load, at install, in std::terminate(), or when a caller
# asks for names. The weak ones may be absent.
ELSEWHERE = {
    "abort_message": "dlsym android_set_abort_message get_fatal_message GetLastFatalMessage",
    "crash": "dladdr dlsym pthread_mutex_lock pthread_mutex_unlock",
    "crash_file": "realpath",
    "exception": "abort free _ZSt13set_terminatePFvvE __cxa_current_exception_type __cxa_current_primary_exception "
    "__cxa_get_globals",
    "handler": "pthread_key_delete",
    "survival": "abort",  # only its address
    "early_modules": "dl_iterate_phdr",
    "frames": "__cxa_demangle dlsym free",
    "log": "dlsym fprintf stderr",
    "signal_stack": "mprotect pthread_key_create pthread_key_delete pthread_once sigaltstack",
    "thread_stack": "pthread_key_create pthread_key_delete",
}
# What the compiler and this machine's headers add by themselves.
TOOLCHAINS = (
    r"__aeabi_\w+|__aarch64_\w+|__\w+di[23]|__stack_chk_\w+|__\w+_chk|__errno_location|_GLOBAL_OFFSET_TABLE_|bcmp"
)


def symbols(path, *flags):
    return re.findall(r"(?m)^\S*?(\w+)(?:\.c\.o)?\]?: (\S+) ", tool(llvm("llvm-nm"), "-A", "-P", *flags, path))


@pytest.mark.parametrize("target", TARGETS)
def test_it_imports_only_what_both_platforms_have(target):
    imports = symbols(library(target), "-u")
    assert ("kernel", "syscall") in imports
    for file, name in imports:
        allowed = (SIGNAL_SAFE + ELSEWHERE.get(file, "")).split()
        assert name in allowed or name.startswith("unstack_") or re.fullmatch(TOOLCHAINS, name), (file, name)


@pytest.mark.parametrize("target", TARGETS)
def test_the_static_library_claims_only_its_own_prefix(target):
    names = [name for _, name in symbols(library(target), "-g", "--defined-only") if "get_pc_thunk" not in name]
    assert "unstack_capture" in names and all(name.startswith("unstack_") for name in names)


def test_the_shared_library_for_arm64():
    options = ["-DUNSTACK_CAPTURE_SHARED=ON", f"-DUNSTACK_JNI_INCLUDE={JDK}/include"]
    path = cmake(ROOT / "capture", BUILDS / "shared", "arm64", *options) / "libunstack_capture.so"
    headers = "".join(header.read_text() for header in (ROOT / "capture/include/unstack").iterdir())
    exported = tool(llvm("llvm-nm"), "-D", "--defined-only", "-j", path).split()
    assert sorted(exported) == sorted(re.findall(r"(?m)^UNSTACK_CAPTURE_API \w+ (unstack_\w+)\(", headers))
    segments = re.findall(r"LOAD .* (\w+) (R[ WE]*) (\w+)\n", tool(llvm("llvm-readelf"), "-l", path))
    assert {alignment for *_, alignment in segments} == {"0x4000"}
    assert 0 < sum(int(size, 16) for size, rights, _ in segments if "E" in rights) < 64 * 1024


def test_from_cpp(tmp_path):
    source = "#include <unstack/capture_jni.h>\nint main() { unstack_log(0); return !unstack_format_java(0, 0, 0); }\n"
    includes = [f"-I{path}" for path in (ROOT / "capture/include", JDK / "include", JDK / "include/linux")]
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread", *includes]
    tool("g++", *flags, write(tmp_path / "app.cpp", source), library("x86_64"), "-o", tmp_path / "app")
    done = run("x86_64", tmp_path / "app")
    assert done.returncode == 0 and "#00 pc " in done.stderr


WAYS = {
    "subdirectory": f"add_subdirectory({ROOT}/capture capture)",
    "shared": f'set(UNSTACK_CAPTURE_SHARED ON CACHE BOOL "")\nadd_subdirectory({ROOT}/capture capture)',
    "fetch": "include(FetchContent)\n"
    f"FetchContent_Declare(unstack SOURCE_DIR {ROOT} SOURCE_SUBDIR capture)\nFetchContent_MakeAvailable(unstack)",
    "package": "find_package(unstack_capture 0.1 REQUIRED)",
}


@pytest.mark.parametrize("way", WAYS)
def test_adding_it_to_a_build(way, tmp_path):
    if way == "package":
        tool("cmake", "--install", library("x86_64").parent, "--prefix", tmp_path / "prefix")
    write(tmp_path / "app.c", '#include <unstack/capture.h>\nint main(void) { unstack_log("app"); return 0; }\n')
    write(
        tmp_path / "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.18)\nproject(app C)\n{WAYS[way]}\n"
        "add_executable(app app.c)\ntarget_link_libraries(app PRIVATE unstack::capture)\n",
    )
    out = cmake(tmp_path, tmp_path / "out", "x86_64", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    printed = run("x86_64", out / "app").stderr
    assert re.match(r"app: +#00 pc \w+  \S+/out/app ", printed) and printed.endswith("the outermost frame)\n")


def test_the_android_example_runs_in_a_jvm(tmp_path):
    example = ROOT / "examples/android"
    out = cmake(example / "cpp", tmp_path / "out", "x86_64", f"-DUNSTACK_JNI_INCLUDE={JDK}/include")
    tool("javac", "-d", tmp_path, *example.rglob("*.java"))
    printed = tool(
        "java", "-Xcheck:jni", f"-Djava.library.path={out}", "-cp", tmp_path, "com.example.shop.Stacks", tmp_path
    )
    assert re.search(r"#00 pc .*Java_com_example_shop_Stacks_here.*\n +at com.example.shop.Stacks.here\(", printed)
    assert "unstack" not in tool(llvm("llvm-nm"), "-D", "--defined-only", out / "libshop.so")


def test_the_harmonyos_example_runs_in_node(tmp_path):
    """HarmonyOS's NAPI is Node's, under another header's name."""
    write(tmp_path / "sdk/napi/native_api.h", "#include <node/node_api.h>\n")
    node = tool("node", "-p", "require('path').resolve(process.execPath, '../../include')").strip()
    includes = f"-DCMAKE_C_STANDARD_INCLUDE_DIRECTORIES={tmp_path}/sdk;{node}"
    out = cmake(ROOT / "examples/harmonyos/cpp", tmp_path / "out", "x86_64", includes)
    script = "const m = {exports: {}}; process.dlopen(m, process.argv[1]);"
    script += "console.log(m.exports.install('r'), m.exports.here())"
    assert re.match(r"0 +#00 pc \w+  \S+/libshop.so ", tool("node", "-e", script, out / "libshop.so", cwd=tmp_path))
    assert (tmp_path / "r").is_dir()
