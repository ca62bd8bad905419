/* A build ID can be set by hand or survive a patch, so two files with one ID may yet hold different code. */
#ifndef SYMBOLS_FILES_SAME_CODE_H
#define SYMBOLS_FILES_SAME_CODE_H

#include "formats/elf/elf.h"

/* Samples are a few pages however large the code is, and all of a small library's. */
enum thoroughness { COMPARE_SAMPLES, COMPARE_ALL };

/* The addresses of the executable segments, which a debug file keeps too. Without any, *high is not above *low. */
void code_segments_span(const struct elf *elf, uint64_t *low, uint64_t *high);

/* A debug file tells only where its code lies. Bytes that have rotted in a store tell nothing. */
bool code_differs(const struct elf *one, const struct elf *other, enum thoroughness thoroughness);

/* By line tables that both have uncompressed; those of libraries are sampled. Dart's build ID does not cover them. */
bool lines_differ(const struct elf *one, const struct elf *other);

#endif
