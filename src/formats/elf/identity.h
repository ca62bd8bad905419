/* What the first bytes of a file tell, so that a search need not map or inflate all of each candidate. */
#ifndef FORMATS_ELF_IDENTITY_H
#define FORMATS_ELF_IDENTITY_H

#include "base/abi.h"

enum { ELF_HEAD_BYTES = 4096 };

struct elf_identity {
    bool is_loadable; /* a program, a library or the debug file of one; not an object file, .dwo or core */
    enum abi abi;
    struct slice build_id; /* raw bytes within the head; empty if there is none, or if it lies further on */
};

/* False if `head`, the start of a file, holds no ELF header that can be read. */
bool elf_identify(struct slice head, struct elf_identity *identity);

#endif
