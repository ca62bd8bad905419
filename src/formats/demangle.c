/*
 * The demanglers are others' code, and trust their input: they recurse on it, abort when memory runs out, and can be
 * made to print gigabytes by a short name that refers to its own parts. So names are limited in size, and an attempt
 * that needs too much is abandoned with longjmp(). scripts/fetch-demangler points LLVM's at the hooks here.
 */
#include "formats/demangle.h"

#include "formats/bounds.h"
#include "platform/os.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#ifdef UNSTACK_RUST_DEMANGLER
#include <libiberty/demangle.h>
#endif

struct block {
    _Alignas(max_align_t) struct block *next;
    size_t size;
};

struct demangle_attempt {
    jmp_buf escape;
    struct slice name; /* a copy that ends in NUL */
    struct buffer *out;
    bool is_read;
    struct block *blocks; /* all that the demangler has allocated */
    size_t spent;
};

/* The current attempt, for the hooks, which take no context argument. It is set only during a call of demangle(). */
static _Thread_local struct demangle_attempt *current;

#ifdef UNSTACK_LLVM_DEMANGLER
char *demangler_run(const char *name, char *buffer, size_t *size, int *status);
void *demangler_malloc(size_t size);
void *demangler_realloc(void *old, size_t size);
void demangler_free(void *memory);
_Noreturn void demangler_give_up(void);

void demangler_give_up(void) {
    longjmp(current->escape, 1);
}

void *demangler_malloc(size_t size) {
    current->spent += size;
    if (size > MAX_DEMANGLER_BYTES || current->spent > MAX_DEMANGLER_BYTES)
        demangler_give_up();
    struct block *block = malloc(sizeof *block + size);
    current->out->failed |= !block;
    if (!block)
        demangler_give_up();
    *block = (struct block){current->blocks, size};
    current->blocks = block;
    return block + 1;
}

void *demangler_realloc(void *old, size_t size) {
    size_t kept = old ? ((struct block *)old)[-1].size : 0;
    void *memory = demangler_malloc(size);
    return kept ? memcpy(memory, old, kept < size ? kept : size) : memory;
}

void demangler_free(void *memory) {
    (void)memory; /* with the others, when the attempt ends */
}
#else
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);
#define demangler_run __cxa_demangle
#define demangler_free free
#endif

static bool read_cxx(const char *name) {
    enum { STATUS_NO_MEMORY = -1 };
    int status = 0;
    char *text = demangler_run(name, NULL, NULL, &status);
    bool is_read = text;
    current->out->failed |= status == STATUS_NO_MEMORY;
    buffer_add_text(current->out, text);
    demangler_free(text);
    return is_read;
}

#ifdef UNSTACK_RUST_DEMANGLER
/* It is left only at a bracket or the like, because libiberty holds memory while it passes a Unicode identifier. */
static void add_rust_piece(const char *text, size_t size, void *out) {
    current->spent += size;
    if (current->spent > MAX_DEMANGLER_BYTES && size == 1)
        longjmp(current->escape, 1);
    buffer_add(out, (struct slice){text, size});
}

/* A legacy name is also valid C++, but for its escapes and the hash that ends it. */
static bool read_rust(struct slice name) {
    size_t start = current->out->size;
    if (!slice_starts(name, "_R") && !slice_contains(name, "17h"))
        return false;
    errno = 0; /* libiberty gives no reason */
    if (rust_demangle_callback(name.data, 0, add_rust_piece, current->out))
        return true;
    current->out->failed |= errno == ENOMEM;
    current->out->size = start;
    return false;
}
#else
static bool read_rust(struct slice name) {
    (void)name;
    return false;
}
#endif

#ifdef UNSTACK_LLVM_DEMANGLER
/* Whether a count stands before `last` that would make it an identifier's last letter, as in 3OBJ. */
static bool may_end_identifier(struct slice name, size_t last) {
    enum { MAX_COUNTED_LENGTH = 99 };
    for (size_t size = 1; size <= MAX_COUNTED_LENGTH && size + 1 < last; size++) {
        const char *start = name.data + last + 1 - size;
        if (start[-1] == (char)('0' + size % 10) && (size < 10 || start[-2] == (char)('0' + size / 10)))
            return true;
    }
    return false;
}

/* A $ is good in an identifier and nowhere else, so no pack can pass for one. */
static bool is_read_with_packs_filled(struct slice name, bool spares_identifiers) {
    char *copy = memcpy(demangler_malloc(name.size + 1), name.data, name.size + 1);
    for (char *pack = copy; (pack = strstr(pack, "JE"));) {
        bool is_spared = spares_identifiers && may_end_identifier(name, (size_t)(pack - copy));
        pack[0] = is_spared ? '$' : 'D';
        pack[1] = is_spared ? 'E' : 'n';
    }
    int status;
    return demangler_run(copy, NULL, NULL, &status);
}

/*
 * LLVM's prints the expansion of an empty pack, JE, and then takes it back. That can double the time at each reference
 * and never the memory. So a name with many references is first read with a type of as many letters in place of each
 * such pack: then all that is printed stays, and counts towards the limit.
 */
static bool survives_rehearsal(struct slice name) {
    enum { HARMLESS_REFERENCES = 16 };
    size_t references = 0, at = slice_find(name, "JE");
    for (size_t i = 0; at != NOT_FOUND && i < name.size; i++)
        references += name.data[i] == '_';
    if (references <= HARMLESS_REFERENCES)
        return true;
    return is_read_with_packs_filled(name, false) || is_read_with_packs_filled(name, true);
}
#else
static bool survives_rehearsal(struct slice name) {
    (void)name;
    return true;
}
#endif

static bool try_demanglers(struct slice name) {
    if (setjmp(current->escape))
        return false;
    return read_rust(name) || (slice_starts(name, "_Z") && survives_rehearsal(name) && read_cxx(name.data));
}

static void *run_attempt(void *context) {
    current = context;
    current->is_read = try_demanglers(current->name);
    for (struct block *block = current->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    current = NULL;
    return NULL;
}

/* Each byte can open a level of recursion, so a long name is read on a stack that is sized for it. */
static bool add_demangled(struct slice name, struct buffer *out) {
    enum { SHORT_NAME = 640, STACK_PER_BYTE = 2048 }; /* LLVM's was seen to use 570 */
    char short_copy[SHORT_NAME + 1];
    char *copy = name.size <= SHORT_NAME ? short_copy : malloc(name.size + 1);
    out->failed |= !copy;
    if (!copy)
        return false;
    memcpy(copy, name.data, name.size);
    copy[name.size] = '\0';
    struct demangle_attempt attempt = {.name = slice_of(copy), .out = out};
    if (copy == short_copy) {
        run_attempt(&attempt);
    } else {
        size_t stack_bytes = (size_t)MEBIBYTES(name.size * STACK_PER_BYTE / MEBIBYTES(1) + 1);
        bool has_run = call_with_stack(stack_bytes, run_attempt, &attempt);
        out->failed |= !has_run;
        free(copy);
    }
    return attempt.is_read && attempt.name.size == name.size;
}

void demangle(struct slice name, struct buffer *out) {
    size_t start = out->size;
    if (is_mangled(name) && name.size <= MAX_MANGLED_BYTES && add_demangled(name, out))
        return;
    out->size = start;
    buffer_add(out, name);
}
