/* java.security.MessageDigest for MD5, SHA-1 and SHA-256, computed by libmd. */
#include "vm/library/library.h"

#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <strings.h>

#define THIS SELF(digest)

enum digest_algorithm { DIGEST_MD5, DIGEST_SHA1, DIGEST_SHA256, ALGORITHM_COUNT };
enum { STEPS_PER_BYTE = 4, STEPS_PER_BLOCK = 64 * STEPS_PER_BYTE };

struct digest {
    struct vm_object object;
    struct vm_string *name;
    enum digest_algorithm algorithm;
    union {
        MD5_CTX md5;
        SHA1_CTX sha1;
        SHA2_CTX sha256;
    };
};

static void reset(struct digest *digest) {
    if (digest->algorithm == DIGEST_MD5)
        MD5Init(&digest->md5);
    else if (digest->algorithm == DIGEST_SHA1)
        SHA1Init(&digest->sha1);
    else
        SHA256Init(&digest->sha256);
}

static void add_bytes(struct vm *vm, struct digest *digest, struct slice bytes) {
    const uint8_t *data = (const uint8_t *)bytes.data;
    vm_charge(vm, (uint64_t)bytes.size * STEPS_PER_BYTE);
    if (digest->algorithm == DIGEST_MD5)
        MD5Update(&digest->md5, data, bytes.size);
    else if (digest->algorithm == DIGEST_SHA1)
        SHA1Update(&digest->sha1, data, bytes.size);
    else
        SHA256Update(&digest->sha256, data, bytes.size);
}

static int32_t length_of(const struct digest *digest) {
    static const int32_t lengths[] = {MD5_DIGEST_LENGTH, SHA1_DIGEST_LENGTH, SHA256_DIGEST_LENGTH};
    return lengths[digest->algorithm];
}

static struct vm_array *finish(struct vm *vm, struct digest *digest) {
    struct vm_array *result = vm_new_array(vm, "[B", length_of(digest));
    vm_charge(vm, STEPS_PER_BLOCK);
    if (digest->algorithm == DIGEST_MD5)
        MD5Final(BYTES(result), &digest->md5);
    else if (digest->algorithm == DIGEST_SHA1)
        SHA1Final(BYTES(result), &digest->sha1);
    else
        SHA256Final(BYTES(result), &digest->sha256);
    reset(digest);
    return result;
}

static enum digest_algorithm algorithm_named(struct vm *vm, const char *name) {
    static const char *const names[ALGORITHM_COUNT][2] = {{"MD5", "MD5"}, {"SHA-1", "SHA1"}, {"SHA-256", "SHA256"}};
    for (int i = 0; i < ALGORITHM_COUNT; i++)
        if (strcasecmp(name, names[i][0]) == 0 || strcasecmp(name, names[i][1]) == 0)
            return (enum digest_algorithm)i;
    vm_unsupported(vm, "the digest %.100s", name);
}

NATIVE(digest_named) {
    struct digest *digest = vm_new(vm, "java.security.MessageDigest$Delegate");
    digest->name = REF(0);
    digest->algorithm = algorithm_named(vm, utf8_of(vm, TEXT(0)));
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

PERFORMS(digest_add_byte, add_bytes(vm, THIS, (struct slice){&(char){(char)INT(1)}, 1}))
PERFORMS(digest_add_all, add_bytes(vm, THIS, bytes_all(ARRAY(1))))
PERFORMS(digest_reset, reset(THIS))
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
