/* The processors that apps run on. */
#ifndef BASE_ABI_H
#define BASE_ABI_H

#include "base/slice.h"

enum abi { ABI_UNKNOWN, ABI_ARM, ABI_ARM64, ABI_X86, ABI_X86_64, ABI_RISCV64 };

/* From any of the spellings in logs and paths, such as arm64, arm64-v8a and aarch64. */
enum abi abi_named(struct slice name);

/* The name of the ABI's folder in an app. */
const char *abi_name(enum abi abi);

static inline bool abi_is_32_bit(enum abi abi) {
    return abi == ABI_ARM || abi == ABI_X86;
}

#endif
