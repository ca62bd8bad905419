/* Advice to the operating system about memory. */
#ifndef PLATFORM_MEMORY_H
#define PLATFORM_MEMORY_H

#include "platform/os.h"

/* Lets go of the pages that hold `part`, if it lies in that file. They come back when they are read. */
void file_shed_pages(const struct mapped_file *file, struct slice part);

/* Says that all of a block is about to be written, so that a large one may get large pages and far fewer faults. */
void memory_expect_filling(void *block, size_t size);

#endif
