#include "process/early_modules.h"

#include "process/kernel.h"

#include <link.h>
#include <sys/auxv.h>

enum { MAX_EARLY_MODULES = 1024 };

static struct early_module {
    atomic_uintptr_t header;
    uintptr_t path; /* the loader's own string, which goes when the module does */
} modules[MAX_EARLY_MODULES];

static int list_module(struct dl_phdr_info *info, size_t size, void *context) {
    size_t *count = context;
    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_LOAD)
            continue;
        struct early_module *module = &modules[(*count)++];
        /* glibc has no name for the program. */
        module->path = info->dlpi_name && info->dlpi_name[0] ? (uintptr_t)info->dlpi_name : getauxval(AT_EXECFN);
        atomic_store(&module->header, info->dlpi_addr + info->dlpi_phdr[i].p_vaddr - info->dlpi_phdr[i].p_offset);
        break;
    }
    return *count == MAX_EARLY_MODULES;
}

void unstack__list_early_modules(void) {
    size_t count = 0;
    dl_iterate_phdr(list_module, &count);
}

static struct early_module *last_at_or_before(uintptr_t address, uintptr_t *header) {
    struct early_module *found = NULL;
    *header = 0;
    for (struct early_module *module = modules; module < modules + MAX_EARLY_MODULES; module++) {
        uintptr_t start = atomic_load(&module->header);
        if (start <= address && start > *header) {
            *header = start;
            found = module;
        }
    }
    return found;
}

bool unstack__is_early(const struct module *module) {
    uintptr_t header;
    return last_at_or_before(module->header, &header) && header == module->header;
}

void unstack__unlist_early(const struct module *module) {
    uintptr_t header;
    struct early_module *early = last_at_or_before(module->header, &header);
    if (early && header == module->header)
        atomic_store(&early->header, 0);
}

void unstack__find_early(uintptr_t address, struct module *module) {
    uintptr_t header;
    const struct early_module *early = last_at_or_before(address, &header);
    if (!early || !unstack__read_image_around(module, header, early->path, address))
        *module = (struct module){0};
}
