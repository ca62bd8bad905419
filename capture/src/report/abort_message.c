#include "report/abort_message.h"

#include "process/kernel.h"
#include "process/module.h"
#include "report/exception.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define WEAK __attribute__((weak, visibility("default")))

/* bionic has no way to read the message back. */
extern void android_set_abort_message(const char *message) WEAK;

/* HarmonyOS: the C library's size_t and text, and hilog's last fatal line. Each only returns a pointer. */
extern const char *get_fatal_message(void) WEAK;
extern const char *GetLastFatalMessage(void) WEAK;

/* glibc's __abort_msg, which points to an unsigned size and the text. */
static const char *const *glibc_message;

static atomic_uintptr_t bionic_message;
static atomic_uint dismissed; /* a message's hash */

void unstack__locate_abort_message(void) {
#ifdef __GLIBC__
    /* Linking to it would tie the program to one build of glibc. */
    glibc_message = dlsym(RTLD_DEFAULT, "__abort_msg");
#endif
}

/* Reads up to a NUL or unreadable memory, and returns the length, which is at most MAX_ABORT_MESSAGE. */
static size_t read_text(uintptr_t address, char out[MAX_ABORT_MESSAGE + 1]) {
    struct process_memory process;
    size_t length = 0;
    unstack__memory_init(&process, 0, 0);
    struct cursor cursor = cursor_at(&process.memory, address);
    while (length < MAX_ABORT_MESSAGE && (out[length] = (char)cursor_u8(&cursor)))
        length++;
    out[length] = '\0';
    return length;
}

/*
 * The address of the text, if bionic's android_set_abort_message() has filled this page: a magic number (from Android
 * 10 on), the size of it all, the text, and nothing more.
 */
static uintptr_t message_in(uintptr_t page) {
    enum { MIN_TEXT = 3, MAX_SIZE = 1 << 24 };
    static const uint64_t magic[] = {0xb18e40886ac388f0, 0xc6dfba755a1de0b5};
    char head[sizeof magic + sizeof(size_t)], text[MAX_ABORT_MESSAGE + 1], after[32];
    const char zeros[sizeof after] = {0};
    size_t size;
    if (!unstack__read_checked(page, head, sizeof head))
        return 0;
    size_t size_at = memcmp(head, magic, sizeof magic) == 0 ? sizeof magic : 0, text_at = size_at + sizeof size;
    memcpy(&size, head + size_at, sizeof size);
    size_t length = size - text_at - 1;
    if (length < (size_at ? 1 : MIN_TEXT) || length > MAX_SIZE ||
        read_text(page + text_at, text) != (length < MAX_ABORT_MESSAGE ? length : MAX_ABORT_MESSAGE))
        return 0;
    size_t room = MIN_PAGE - (size - 1) % MIN_PAGE, checked = room < sizeof after ? room : sizeof after;
    bool is_alone = unstack__read_checked(page + size - 1, after, checked) && memcmp(after, zeros, checked) == 0;
    return is_alone ? page + text_at : 0;
}

/* A mapping without a name merges with its neighbours, so each page that is in memory is tried, up to a limit. */
static bool search_mapping(void *pages_left, const struct module *mapping) {
    size_t *left = pages_left, page_size = getauxval(AT_PAGESZ);
    unsigned char is_resident[256];
    uintptr_t found = strcmp(mapping->path, "[anon:abort message]") == 0 ? message_in(mapping->start) : 0;
    size_t pages = mapping->path[0] ? 0 : (mapping->end - mapping->start) / page_size;
    for (size_t i = 0; i < pages && *left && !found; i++) {
        uintptr_t page = mapping->start + i * page_size;
        size_t batch = pages - i < sizeof is_resident ? pages - i : sizeof is_resident;
        if (i % sizeof is_resident == 0 && mincore(pointer_to(page), batch * page_size, is_resident) != 0)
            break;
        if (is_resident[i % sizeof is_resident] & 1) {
            found = message_in(page);
            --*left;
        }
    }
    atomic_store(&bionic_message, found);
    return !found;
}

static uintptr_t find_library_message(void) {
    enum { MAX_SEARCHED_PAGES = 65536 };
    size_t pages_left = MAX_SEARCHED_PAGES;
    if (glibc_message && *glibc_message)
        return (uintptr_t)*glibc_message + sizeof(unsigned);
    if (get_fatal_message && get_fatal_message())
        return (uintptr_t)get_fatal_message() + sizeof(size_t);
    if (GetLastFatalMessage)
        return (uintptr_t)GetLastFatalMessage();
    if (android_set_abort_message && !atomic_load(&bionic_message))
        unstack__each_anonymous_mapping(search_mapping, &pages_left);
    return atomic_load(&bionic_message);
}

/* Returns a hash of the text and its address, by which a message that was set again counts as new. */
static unsigned read_library_message(char out[MAX_ABORT_MESSAGE + 1]) {
    uintptr_t address = find_library_message();
    unsigned hash = (unsigned)(address / MIN_PAGE);
    for (size_t i = 0, length = read_text(address, out); i < length; i++)
        hash = hash * 31 + (uint8_t)out[i];
    return hash;
}

/* The message stays on one line, so that none of it can pass for a frame. */
static void tidy(char *message) {
    size_t length = strlen(message);
    if (length == MAX_ABORT_MESSAGE) {
        for (length -= sizeof "..."; length && (message[length] & 0xc0) == 0x80;)
            length--;
        memcpy(message + length, "...", sizeof "...");
    }
    for (char *at = message; *at; at++)
        if (*at == '\n' || *at == '\r' || *at == '\t')
            *at = ' ';
    for (length = strlen(message); length && message[length - 1] == ' ';)
        message[--length] = '\0';
}

void unstack__put_abort_message(struct text *text, int signal_number) {
    char message[MAX_ABORT_MESSAGE + 1];
    /* Code that gives up on purpose aborts or traps. A message that is there at a fault is about something else. */
    bool is_deliberate = signal_number == SIGABRT || signal_number == SIGTRAP || signal_number == SIGILL;
    if (!read_text((uintptr_t)unstack__uncaught_exception(unstack__own_tid()), message) &&
        (!is_deliberate || read_library_message(message) == atomic_load(&dismissed)))
        return;
    tidy(message);
    if (!message[0])
        return;
    unstack__put(text, "Abort message: '");
    unstack__put_name(text, message);
    unstack__put(text, "'\n");
}

void unstack__dismiss_abort_message(int tid) {
    char message[MAX_ABORT_MESSAGE + 1];
    unstack__forget_exception(tid);
    atomic_store(&dismissed, read_library_message(message));
}
