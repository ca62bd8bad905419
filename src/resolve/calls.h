/*
 * Just enough of each instruction set to recognise a call. A caller's frame always lies at one, which makes the code
 * itself a witness to how an address should be read, and to whether a file is the right build.
 */
#ifndef RESOLVE_CALLS_H
#define RESOLVE_CALLS_H

#include "symbols/files/binary.h"

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* Addresses have no Thumb bit. The answer is unknown without the code, or for an instruction set that is not read. */
enum answer is_within_call(const struct binary *binary, uint64_t address);
enum answer follows_call(const struct binary *binary, uint64_t address);

#endif
