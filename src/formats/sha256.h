/* libmd's SHA-256, with the processor's own instructions where it has them: a mapping may be hundreds of megabytes. */
#ifndef FORMATS_SHA256_H
#define FORMATS_SHA256_H

#include "base/slice.h"

#include <sha2.h>

enum { SHA256_DIGITS = 2 * SHA256_DIGEST_LENGTH };

struct sha256_hex {
    char digits[SHA256_DIGITS + 1];
};

/* As SHA256Update(), after SHA256Init(). */
void sha256_add(SHA2_CTX *context, struct slice bytes);

/* Of what has been added so far. More may be added afterwards. */
struct sha256_hex sha256_so_far(const SHA2_CTX *context);

struct sha256_hex sha256_of(struct slice bytes);

#endif
