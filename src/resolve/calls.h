/*
 * Recognises call instructions. A caller's frame always lies at a call, so the code shows how an address should be
 * read, and whether a file is the right build.
 */
#ifndef RESOLVE_CALLS_H
#define RESOLVE_CALLS_H

#include "symbols/files/binary.h"

enum call_check { CALL_UNKNOWN, CALL_ABSENT, CALL_FOUND };

/* Addresses have no Thumb bit. The answer is unknown without the code, or for an instruction set that is not read. */
enum call_check is_within_call(const struct binary *binary, uint64_t address);
enum call_check follows_call(const struct binary *binary, uint64_t address);

#endif
