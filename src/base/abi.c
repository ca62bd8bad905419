#include "base/abi.h"

#include "base/compiler.h"

static const char *const spellings[][6] = {
    [ABI_UNKNOWN] = {"unknown"},
    [ABI_ARM] = {"armeabi-v7a", "armeabi_v7a", "armeabi", "arm", "arm32"},
    [ABI_ARM64] = {"arm64-v8a", "arm64_v8a", "arm64", "aarch64"},
    [ABI_X86] = {"x86", "i386", "i686", "ia32"},
    [ABI_X86_64] = {"x86_64", "x86-64", "amd64", "x64"},
    [ABI_RISCV64] = {"riscv64"},
};

enum abi abi_named(struct slice name) {
    for (size_t abi = 0; abi < COUNT_OF(spellings); abi++)
        if (slice_any(name, slice_is, spellings[abi]))
            return (enum abi)abi;
    return ABI_UNKNOWN;
}

const char *abi_name(enum abi abi) {
    return spellings[abi][0];
}
