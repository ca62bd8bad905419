/* The layouts are those of the Itanium C++ ABI, which libstdc++ and libc++abi follow on all four processors. */
#include "report/exception.h"

#include "process/kernel.h"
#include "report/abort_message.h"
#include "report/frames.h"

#include <stdlib.h>
#include <string.h>

#define WEAK __attribute__((weak, visibility("default")))

enum { MAX_EXCEPTIONS = 8, MAX_BASES = 1024, BASE_IS_VIRTUAL = 1, BASE_OFFSET_SHIFT = 8, WHAT_SLOT = 2 };

struct type_info {
    const struct type_info *const *vtable; /* before which lies the type of the type_info itself */
    const char *name;
};

struct single_base_type {
    struct type_info type;
    const struct type_info *base;
};

struct many_bases_type {
    struct type_info type;
    unsigned flags, count;
    struct base_class {
        const struct type_info *type;
        long offset_and_flags;
    } bases[];
};

typedef void terminate_handler(void);

extern terminate_handler *set_terminate(terminate_handler *handler) __asm__("_ZSt13set_terminatePFvvE") WEAK;
extern const struct type_info *__cxa_current_exception_type(void) WEAK;
extern void *__cxa_current_primary_exception(void) WEAK; /* libc++abi's alone */
extern char **__cxa_get_globals(void) WEAK;

static struct exception {
    atomic_int tid; /* set last */
    char text[MAX_ABORT_MESSAGE + 1];
} exceptions[MAX_EXCEPTIONS];

static atomic_uint exception_count;
static terminate_handler *first_handler, *last_handler;

/* libstdc++'s header for an exception ends with the unwinder's, which starts with a tag, and the object follows. */
static const char *object_in_libstdcxx(void) {
#ifdef __arm__
    enum { UNWINDER_HEADER_BYTES = 88, LAST_BYTE = 7 };
    static const char tag[] = "GNUCC++";
#else
    enum { UNWINDER_HEADER_BYTES = 32, LAST_BYTE = 0 };
    static const char tag[] = "++CCUNG";
#endif
    enum { MAX_HEADER_BYTES = 128 };
    const char *header = __cxa_get_globals ? *__cxa_get_globals() : NULL;
    char word[8];
    for (size_t at = 0; at < MAX_HEADER_BYTES && unstack__read_checked((uintptr_t)header + at, word, 8); at += 8) {
        /* The tag's last byte is 1 after std::rethrow_exception(), whose header starts with the object's address. */
        if (header && memcmp(word + !LAST_BYTE, tag, strlen(tag)) == 0)
            return word[LAST_BYTE] ? *(const char *const *)header : header + at + UNWINDER_HEADER_BYTES;
    }
    return NULL;
}

/* The std::exception within an object, or NULL. */
static const char *find_std_exception(const struct type_info *type, const char *object, unsigned *bases_left) {
    if (strcmp(type->name, "St9exception") == 0)
        return object;
    /* A runtime that was built without RTTI has no type here. */
    const char *kind = type->vtable[-1] && *bases_left ? type->vtable[-1]->name : "";
    *bases_left -= *bases_left > 0;
    if (strstr(kind, "__si_class_type_info"))
        return find_std_exception(((const struct single_base_type *)type)->base, object, bases_left);
    const struct many_bases_type *many = (const struct many_bases_type *)type;
    const char *found = NULL;
    for (size_t i = 0; !found && strstr(kind, "__vmi_class_type_info") && i < many->count; i++) {
        ptrdiff_t offset = many->bases[i].offset_and_flags >> BASE_OFFSET_SHIFT;
        if (many->bases[i].offset_and_flags & BASE_IS_VIRTUAL)
            memcpy(&offset, *(const char *const *)object + offset, sizeof offset);
        found = find_std_exception(many->bases[i].type, object + offset, bases_left);
    }
    return found;
}

static const char *what(const struct type_info *type) {
    typedef const char *what_method(const void *exception);
    unsigned bases_left = MAX_BASES;
    /* With both runtimes loaded, each knows only its own exceptions. */
    const char *object = __cxa_current_primary_exception ? __cxa_current_primary_exception() : NULL;
    object = object ? object : object_in_libstdcxx();
    if (object && strcmp(type->name, "PKc") == 0) /* throw "text" */
        return *(const char *const *)object;
    const char *exception = object ? find_std_exception(type, object, &bases_left) : NULL;
    return exception ? (*(what_method *const *const *)exception)[WHAT_SLOT](exception) : NULL;
}

/* In libc++abi's words, so that a crash is grouped with the system's report of it. */
static void describe(struct exception *exception, const struct type_info *type) {
    struct text text = {exception->text, sizeof exception->text, 0, NULL};
    demangler *demangle = unstack__find_demangler();
    /* GCC marks the name of a type that is local to its file. */
    const char *name = type->name + (type->name[0] == '*'), *message = what(type);
    int status;
    char *readable = demangle ? demangle(name, NULL, NULL, &status) : NULL;
    unstack__put(&text, "terminating due to uncaught exception of type ");
    unstack__put(&text, readable ? readable : name);
    unstack__put(&text, message ? ": " : "");
    unstack__put(&text, message ? message : "");
    unstack__finish(&text);
    free(readable);
}

static void on_terminate(void) {
    const struct type_info *type = __cxa_current_exception_type();
    struct exception *exception = &exceptions[atomic_fetch_add(&exception_count, 1) % MAX_EXCEPTIONS];
    int tid = unstack__own_tid();
    /* After a second install, the handler that we displaced last may call us back. */
    terminate_handler *next = unstack__uncaught_exception(tid) ? first_handler : last_handler;
    unstack__forget_exception(tid);
    atomic_store(&exception->tid, 0);
    exception->text[0] = '\0';
    if (type)
        describe(exception, type);
    atomic_store(&exception->tid, tid);
    if (next)
        next();
    abort();
}

void unstack__watch_exceptions(void) {
    terminate_handler *displaced = set_terminate && __cxa_current_exception_type ? set_terminate(on_terminate) : NULL;
    last_handler = displaced == on_terminate ? last_handler : displaced;
    first_handler = first_handler ? first_handler : last_handler;
}

/* A handler that came after ours stays. */
void unstack__unwatch_exceptions(void) {
    terminate_handler *current = last_handler ? set_terminate(last_handler) : on_terminate;
    if (current != on_terminate)
        set_terminate(current);
}

const char *unstack__uncaught_exception(int tid) {
    for (size_t i = 0; i < MAX_EXCEPTIONS; i++)
        if (atomic_load(&exceptions[i].tid) == tid)
            return exceptions[i].text;
    return NULL;
}

void unstack__forget_exception(int tid) {
    for (size_t i = 0; i < MAX_EXCEPTIONS; i++)
        atomic_compare_exchange_strong(&exceptions[i].tid, &(int){tid}, 0);
}
