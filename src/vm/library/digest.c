/* MessageDigest: MD5 (RFC 1321), and SHA-1 and SHA-256 (FIPS 180-4). Constants are computed as those define them. */
#include "vm/library/library.h"

#include <math.h>
#include <strings.h>

#define THIS SELF(digest)

enum algorithm { MD5, SHA_1, SHA_256, ALGORITHM_COUNT };
enum { BLOCK_BYTES = 64, BLOCK_WORDS = 16, LENGTH_BYTES = 8, MAX_STATE_WORDS = 8, STEPS_OF_BLOCK = 256 };

struct digest {
    struct vm_object object;
    struct vm_string *name;
    enum algorithm algorithm;
    uint32_t state[MAX_STATE_WORDS];
    uint32_t constants[64]; /* one for each round, except in SHA-1 */
    uint8_t block[BLOCK_BYTES];
    uint64_t size;
};

static uint32_t rotated(uint32_t word, unsigned left) {
    return word << left | word >> (32 - left);
}

static uint32_t chosen(uint32_t mask, uint32_t if_set, uint32_t if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

static uint32_t majority(uint32_t a, uint32_t b, uint32_t c) {
    return chosen(a ^ b, c, a);
}

static void md5_rounds(uint32_t *v, uint32_t *words, const uint32_t *constants) {
    static const uint8_t shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_word[] = {0, 1, 5, 0}, stride[] = {1, 5, 3, 7};
    for (unsigned i = 0; i < 64; i++) {
        unsigned pass = i / 16;
        uint32_t mixes[] = {chosen(v[1], v[2], v[3]), chosen(v[3], v[1], v[2]), v[1] ^ v[2] ^ v[3],
                            v[2] ^ (v[1] | ~v[3])};
        uint32_t sum = v[0] + mixes[pass] + constants[i] + words[(first_word[pass] + i * stride[pass]) % BLOCK_WORDS];
        v[0] = v[3];
        v[3] = v[2];
        v[2] = v[1];
        v[1] += rotated(sum, shifts[pass][i % 4]);
    }
}

static void sha1_rounds(uint32_t *v, uint32_t *words) {
    static const uint32_t constants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
    for (unsigned i = 0; i < 80; i++) {
        if (i >= BLOCK_WORDS)
            words[i] = rotated(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
        uint32_t parity = v[1] ^ v[2] ^ v[3];
        uint32_t mixes[] = {chosen(v[1], v[2], v[3]), parity, majority(v[1], v[2], v[3]), parity};
        uint32_t sum = rotated(v[0], 5) + mixes[i / 20] + v[4] + constants[i / 20] + words[i];
        memmove(v + 1, v, 4 * sizeof *v);
        v[2] = rotated(v[2], 30);
        v[0] = sum;
    }
}

static void sha256_rounds(uint32_t *v, uint32_t *words, const uint32_t *constants) {
    for (unsigned i = 0; i < 64; i++) {
        if (i >= BLOCK_WORDS) {
            uint32_t far = words[i - 15], near = words[i - 2];
            words[i] = words[i - 16] + (rotated(far, 25) ^ rotated(far, 14) ^ far >> 3) + words[i - 7] +
                       (rotated(near, 15) ^ rotated(near, 13) ^ near >> 10);
        }
        uint32_t low = v[7] + (rotated(v[4], 26) ^ rotated(v[4], 21) ^ rotated(v[4], 7)) + chosen(v[4], v[5], v[6]) +
                       constants[i] + words[i];
        uint32_t high = (rotated(v[0], 30) ^ rotated(v[0], 19) ^ rotated(v[0], 10)) + majority(v[0], v[1], v[2]);
        memmove(v + 1, v, 7 * sizeof *v);
        v[4] += low;
        v[0] = low + high;
    }
}

/* Where the byte at `index` lies in a number of `size` bytes. Only MD5 is little-endian. */
static unsigned shift_of(const struct digest *digest, unsigned index, unsigned size) {
    return 8 * (digest->algorithm == MD5 ? index % size : size - 1 - index % size);
}

static void take_block(struct digest *digest) {
    uint32_t words[80] = {0}, working[MAX_STATE_WORDS];
    for (unsigned i = 0; i < BLOCK_BYTES; i++)
        words[i / 4] |= (uint32_t)digest->block[i] << shift_of(digest, i, 4);
    memcpy(working, digest->state, sizeof working);
    if (digest->algorithm == MD5)
        md5_rounds(working, words, digest->constants);
    else if (digest->algorithm == SHA_1)
        sha1_rounds(working, words);
    else
        sha256_rounds(working, words, digest->constants);
    for (size_t i = 0; i < COUNT_OF(working); i++)
        digest->state[i] += working[i];
}

static void add_byte(struct vm *vm, struct digest *digest, uint8_t byte) {
    digest->block[digest->size++ % BLOCK_BYTES] = byte;
    if (digest->size % BLOCK_BYTES == 0) {
        vm_charge(vm, STEPS_OF_BLOCK);
        take_block(digest);
    }
}

static void add_bytes(struct vm *vm, struct digest *digest, struct slice bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        add_byte(vm, digest, (uint8_t)bytes.data[i]);
}

static uint32_t fraction_bits(double value) {
    return (uint32_t)((value - floor(value)) * 0x1p32);
}

static unsigned prime_after(unsigned number) {
    for (unsigned divisor = 2, candidate = number + 1;; divisor++) {
        if (divisor * divisor > candidate)
            return candidate;
        if (candidate % divisor == 0)
            candidate++, divisor = 1;
    }
}

static void reset(struct digest *digest) {
    static const uint32_t start[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    memcpy(digest->state, start, sizeof start);
    for (unsigned i = 0, prime = 2; digest->algorithm == SHA_256 && i < MAX_STATE_WORDS;
         i++, prime = prime_after(prime))
        digest->state[i] = fraction_bits(sqrt(prime));
    digest->size = 0;
}

static int32_t length_of(const struct digest *digest) {
    return digest->algorithm == MD5 ? 16 : digest->algorithm == SHA_1 ? 20 : 32;
}

static struct vm_array *finish(struct vm *vm, struct digest *digest) {
    struct vm_array *result = vm_new_array(vm, "[B", length_of(digest));
    uint64_t bits = digest->size * 8;
    add_byte(vm, digest, 0x80);
    while (digest->size % BLOCK_BYTES != BLOCK_BYTES - LENGTH_BYTES)
        add_byte(vm, digest, 0);
    for (unsigned i = 0; i < LENGTH_BYTES; i++)
        add_byte(vm, digest, (uint8_t)(bits >> shift_of(digest, i, LENGTH_BYTES)));
    for (unsigned i = 0; i < (unsigned)result->length; i++)
        BYTES(result)[i] = (uint8_t)(digest->state[i / 4] >> shift_of(digest, i, 4));
    reset(digest);
    return result;
}

static enum algorithm algorithm_named(struct vm *vm, const char *name) {
    static const char *const names[ALGORITHM_COUNT][2] = {{"MD5", "MD5"}, {"SHA-1", "SHA1"}, {"SHA-256", "SHA256"}};
    for (int i = 0; i < ALGORITHM_COUNT; i++)
        if (strcasecmp(name, names[i][0]) == 0 || strcasecmp(name, names[i][1]) == 0)
            return (enum algorithm)i;
    vm_unsupported(vm, "the digest %.100s", name);
}

NATIVE(digest_named) {
    struct digest *digest = vm_new(vm, "java.security.MessageDigest$Delegate");
    digest->name = REF(0);
    digest->algorithm = algorithm_named(vm, utf8_of(vm, TEXT(0)));
    vm_charge(vm, (uint64_t)4 * STEPS_OF_BLOCK);
    for (unsigned i = 0, prime = 2; i < COUNT_OF(digest->constants); i++, prime = prime_after(prime))
        digest->constants[i] = fraction_bits(digest->algorithm == MD5 ? fabs(sin(i + 1)) : cbrt(prime));
    reset(digest);
    return vm_ref(digest);
}

NATIVE(digest_add_part) {
    if (INT(2) < 0 || INT(3) < 0)
        vm_unsupported(vm, "a negative range for a digest: what it throws depends on the provider");
    if (!REF(1) || (int64_t)INT(2) + INT(3) > ARRAY(1)->length)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "%s", REF(1) ? "Input buffer too short" : "No input buffer given");
    add_bytes(vm, THIS, bytes_part(vm, OUTSIDE_ARRAY, REF(1), INT(2), INT(3)));
    return VM_VOID;
}

PERFORMS(digest_add_byte, add_byte(vm, THIS, (uint8_t)INT(1)))
PERFORMS(digest_add_all, add_bytes(vm, THIS, bytes_all(ARRAY(1))))
PERFORMS(digest_reset, (vm_charge(vm, STEPS_OF_BLOCK), reset(THIS)))
RETURNS_REF(digest_finish, finish(vm, THIS))
RETURNS_REF(digest_finish_with, (digest_add_all(vm, args), finish(vm, THIS)))
RETURNS_INT(digest_length, length_of(THIS))
RETURNS_REF(digest_algorithm, THIS->name)

static const struct vm_native digest_methods[] = {
    STATIC("getInstance(" STRING ")Ljava/security/MessageDigest;", digest_named),
    METHOD("update(B)V", digest_add_byte),
    METHOD("update([B)V", digest_add_all),
    METHOD("update([BII)V", digest_add_part),
    METHOD("digest()[B", digest_finish),
    METHOD("digest([B)[B", digest_finish_with),
    METHOD("reset()V", digest_reset),
    METHOD("getDigestLength()I", digest_length),
    METHOD("getAlgorithm()" STRING, digest_algorithm),
    METHOD("toString()" STRING, NULL),
    {0},
};

const struct vm_library_class digest_classes[] = {
    {.name = "java.security.MessageDigestSpi", .flags = VM_ABSTRACT},
    {.name = "java.security.MessageDigest",
     .super = "java.security.MessageDigestSpi",
     .flags = VM_ABSTRACT,
     FIELDS(digest, AT(digest, name)),
     .methods = digest_methods},
    {.name = "java.security.MessageDigest$Delegate", .super = "java.security.MessageDigest", .flags = VM_FINAL},
    {0},
};
