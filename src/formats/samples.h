/* Telling whether a large file is the one that an index was made of, without reading all of it. */
#ifndef FORMATS_SAMPLES_H
#define FORMATS_SAMPLES_H

#include "base/slice.h"

/* One CRC-32 over eight evenly spaced pieces, which include the headers at both ends of the file. */
uint32_t crc_of_samples(struct slice bytes, size_t piece_size);

#endif
