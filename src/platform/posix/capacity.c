/* Memory and turns on POSIX systems. */
#include "platform/capacity.h"

#include "base/scan.h"

#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

/* Without a limit the file is missing, or says "max". */
static uint64_t limit_in(const char *path) {
    char bytes[32];
    struct slice text = {bytes, sizeof bytes};
    struct unstack_error then_there_is_none;
    uint64_t limit;
    bool has_limit = file_read_head(path, bytes, &text.size, &then_there_is_none) && scan_decimal(&text, &limit);
    return has_limit ? limit : UINT64_MAX;
}

uint64_t memory_installed(void) {
    static const char *const cgroups[] = {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t bytes = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(cgroups); i++) {
        uint64_t limit = limit_in(cgroups[i]);
        bytes = limit < bytes ? limit : bytes;
    }
    return bytes;
}

void memory_give_back(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void turns_init(struct turns *turns, size_t count) {
    lock_init(&turns->lock);
    pthread_cond_init(&turns->freed, NULL);
    turns->left = count;
}

void turns_take(struct turns *turns) {
    lock_acquire(&turns->lock);
    while (!turns->left)
        pthread_cond_wait(&turns->freed, &turns->lock.mutex);
    turns->left--;
    lock_release(&turns->lock);
}

void turns_give(struct turns *turns) {
    lock_acquire(&turns->lock);
    turns->left++;
    pthread_cond_signal(&turns->freed);
    lock_release(&turns->lock);
}

void turns_destroy(struct turns *turns) {
    pthread_cond_destroy(&turns->freed);
    lock_destroy(&turns->lock);
}
