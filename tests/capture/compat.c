/*
 * With -DLIBRARY, a library that faults two calls deep. Otherwise: compat LIBRARY FOLDER SHIFT, which loads it as
 * Android's 16 KB compatibility mode does, into anonymous memory and SHIFT bytes past the mapping's start, and calls
 * it.
 */
#ifdef LIBRARY
int read_price(const volatile int *price);
int entry(const volatile int *price);

__attribute__((noinline)) int read_price(const volatile int *price) {
    return *price; /* @read */
}

int entry(const volatile int *price) {
    return read_price(price) + 1; /* @entry */
}
#else
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unstack/capture.h>

enum { SPAN = 0x10000 };

int main(int argc, char **argv) {
    ElfW(Ehdr) elf;
    ElfW(Phdr) segment;
    int (*entry)(const int *);
    int file = argc > 3 ? open(argv[1], O_RDONLY) : -1;
    if (file < 0 || pread(file, &elf, sizeof elf, 0) <= 0)
        return 1;
    char *start = (char *)mmap(NULL, (size_t)3 * SPAN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + SPAN;
    char *bias = start + strtol(argv[3], NULL, 10);
    mprotect(start, SPAN, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < elf.e_phnum; i++)
        if (pread(file, &segment, sizeof segment, (off_t)(elf.e_phoff + i * sizeof segment)) > 0 &&
            segment.p_type == PT_LOAD &&
            pread(file, bias + segment.p_vaddr, segment.p_filesz, (off_t)segment.p_offset) < 0)
            return 1;
    mprotect(start, SPAN, PROT_READ | PROT_EXEC);
    *(void **)&entry = bias + elf.e_entry;
    return unstack_crash_install(argv[2]) || entry(NULL); /* @main */
}
#endif
