#include "formats/samples.h"

#include <libdeflate.h>

uint32_t crc_of_samples(struct slice bytes, size_t piece_size) {
    enum { PIECES = 8 };
    uint64_t last_start = bytes.size > piece_size ? bytes.size - piece_size : 0;
    uint32_t crc = 0;
    for (uint64_t i = 0; i < PIECES && bytes.size; i++) {
        struct slice piece = slice_first(slice_from(bytes, (size_t)(last_start * i / (PIECES - 1))), piece_size);
        crc = libdeflate_crc32(crc, piece.data, piece.size);
    }
    return crc;
}
