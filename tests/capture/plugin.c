/* A library to load late. Builds differ in FRAME_BYTES, and so have the same code addresses and other unwind rules. */
#ifndef FRAME_BYTES
#define FRAME_BYTES 200
#endif

#ifdef BLOCKS_LOADER
#include <link.h>
#include <stddef.h>

void while_loading(void);

static int block(struct dl_phdr_info *info, size_t size, void *data) {
    (void)info, (void)size, (void)data;
    while_loading();
    return 1;
}

__attribute__((constructor)) static void load(void) {
    dl_iterate_phdr(block, NULL);
}
#endif

#ifdef NAME
/* The entry calls a function of that name, which has the body below. */
__attribute__((noinline)) int NAME(int (*function)(void));
int through_plugin(int (*function)(void));

int through_plugin(int (*function)(void)) {
    return NAME(function);
}
#define through_plugin NAME
#endif

int through_plugin(int (*function)(void));

int through_plugin(int (*function)(void)) {
    volatile char frame[FRAME_BYTES];
    for (int i = 0; i < FRAME_BYTES; i++)
        frame[i] = 0x55;
    int result = function(); /* @plugin */
    return result + frame[0] - 0x55;
}
