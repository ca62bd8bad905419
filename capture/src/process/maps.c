/* Reads /proc/self/maps a little at a time, with no heap. */
#include "process/early_modules.h"
#include "process/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* LLD maps an image's header apart from its code, and mprotect() may split either. */
enum { RECENT_MAPPINGS = 6, END_OF_FILE = -1 };

struct maps {
    int descriptor;
    size_t at, size;
    bool is_writable; /* the row that was read last */
    char bytes[1024];
};

struct mapping {
    uintptr_t start;
    uint64_t offset, inode;
};

static int next_byte(struct maps *maps) {
    while (maps->at == maps->size) {
        long size = unstack__read(maps->descriptor, maps->bytes, sizeof maps->bytes);
        if (size == 0 || (size < 0 && errno != EINTR))
            return END_OF_FILE;
        maps->at = 0;
        maps->size = size < 0 ? 0 : (size_t)size;
    }
    return (uint8_t)maps->bytes[maps->at++];
}

/* Consumes the byte after the number too. */
static uint64_t read_number(struct maps *maps, unsigned radix, int *after) {
    for (uint64_t value = 0;;) {
        int byte = *after = next_byte(maps);
        if ((byte < '0' || byte > '9') && (byte < 'a' || byte > 'f'))
            return value;
        value = value * radix + (unsigned)(byte <= '9' ? byte - '0' : byte - 'a' + 10);
    }
}

/* Takes `prefix` and `suffix` off a path that has both. */
static void unwrap(char *path, const char *prefix, const char *suffix) {
    size_t size = strlen(path), before = strlen(prefix), after = strlen(suffix);
    if (size < before + after || memcmp(path, prefix, before) != 0 || memcmp(path + size - after, suffix, after) != 0)
        return;
    path[size - after] = '\0';
    memmove(path, path + before, size - after - before + 1);
}

static void read_path(struct maps *maps, int byte, char *path) {
    size_t size = 0;
    for (; byte != '\n' && byte != END_OF_FILE; byte = next_byte(maps)) {
        if (size == PATH_BYTES - 1)
            memmove(path, path + 1, --size);
        if (size || byte != ' ')
            path[size++] = (char)byte;
    }
    path[size] = '\0';
    unwrap(path, "", " (deleted)");
    /* The labels that bionic has given to a library in 16 KB compatibility mode. */
    unwrap(path, "[anon:", " (compat loaded)]");
    unwrap(path, "[anon:16k:", "]");
}

/* 7b23b80000-7b23ba0000 r-xp 00001000 fd:05 1234   /data/app/.../base.apk */
static bool read_row(struct maps *maps, struct module *module, uint64_t *inode) {
    int after;
    bool is_code = false;
    memset(module, 0, offsetof(struct module, path));
    module->start = (uintptr_t)read_number(maps, 16, &after);
    module->end = (uintptr_t)read_number(maps, 16, &after);
    maps->is_writable = false;
    while (after != END_OF_FILE && (after = next_byte(maps)) != ' ') {
        is_code |= after == 'x';
        maps->is_writable |= after == 'w';
    }
    module->kind = is_code ? MODULE_NOT_ELF : MODULE_NO_CODE;
    module->offset = read_number(maps, 16, &after);
    read_number(maps, 16, &after);
    read_number(maps, 16, &after);
    *inode = read_number(maps, 10, &after);
    read_path(maps, after, module->path);
    return after != END_OF_FILE;
}

/* Looks back from the mapping itself, through the recent ones of the same file. */
static void find_image(struct module *module, const struct mapping *recent, size_t count) {
    const struct mapping *own = &recent[(count - 1) % RECENT_MAPPINGS];
    if (!own->inode && unstack__read_copied_image(module))
        return;
    for (size_t back = 1; back <= count && back <= RECENT_MAPPINGS; back++) {
        const struct mapping *mapping = &recent[(count - back) % RECENT_MAPPINGS];
        if (mapping->inode == own->inode && unstack__read_image(module, mapping->start, mapping->offset))
            return;
    }
}

/* Images are read only for code that ends after `from`. */
static bool scan(struct module *module, uintptr_t from, bool (*visit)(void *, const struct module *), void *context) {
    struct maps maps = {.descriptor = unstack__open("/proc/self/maps", O_RDONLY)};
    struct mapping recent[RECENT_MAPPINGS];
    size_t count = 0;
    if (maps.descriptor < 0)
        return false;
    for (uint64_t inode; read_row(&maps, module, &inode);) {
        if (inode || module->kind != MODULE_NO_CODE)
            recent[count++ % RECENT_MAPPINGS] = (struct mapping){module->start, module->offset, inode};
        /* Emulators, and the ARM translators of x86 devices, map code without the right to execute it. */
        bool may_be_code =
            module->kind != MODULE_NO_CODE || (inode && strncmp(module->path, "/dev/", strlen("/dev/")) != 0);
        if (may_be_code && module->end > from)
            find_image(module, recent, count);
        if (module->kind != MODULE_NO_CODE && !visit(context, module))
            break;
    }
    unstack__close(maps.descriptor);
    return true;
}

bool unstack__each_module(struct module *module, bool (*visit)(void *context, const struct module *module),
                          void *context) {
    return scan(module, 0, visit, context);
}

void unstack__each_anonymous_mapping(bool (*visit)(void *context, const struct module *mapping), void *context) {
    struct maps maps = {.descriptor = unstack__open("/proc/self/maps", O_RDONLY)};
    struct module mapping;
    if (maps.descriptor < 0)
        return;
    for (uint64_t inode; read_row(&maps, &mapping, &inode);)
        if (!inode && maps.is_writable && !visit(context, &mapping))
            break;
    unstack__close(maps.descriptor);
}

/* The code on either side of an address. */
struct search {
    uintptr_t address, end_before, start_after;
};

static bool is_before(void *context, const struct module *module) {
    struct search *search = context;
    if (module->end <= search->address)
        search->end_before = module->end;
    else
        search->start_after = module->start;
    return module->end <= search->address;
}

void unstack__scan_for_module(uintptr_t address, struct module *module) {
    struct search search = {address, 0, UINTPTR_MAX};
    bool is_read = scan(module, address, is_before, &search);
    if (!is_read)
        unstack__find_early(address, module);
    else if (search.start_after > address || search.start_after == UINTPTR_MAX)
        *module = (struct module){.start = search.end_before, .end = search.start_after};
}
