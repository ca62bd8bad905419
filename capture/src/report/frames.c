#include "report/frames.h"

#include "process/kernel.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 512 };

/* Only this weak reference finds a statically linked C++ runtime. */
extern demangler __cxa_demangle __attribute__((weak, visibility("default")));

demangler *unstack__find_demangler(void) {
    demangler *found = __cxa_demangle;
    if (!found)
        *(void **)&found = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    return found;
}

void unstack__put_build_id(struct text *text, const struct module *module) {
    for (size_t i = 0; i < module->build_id_size; i++) {
        unstack__put(text, i ? "" : " (BuildId: ");
        unstack__put_hex(text, module->build_id[i], 2);
    }
    unstack__put(text, module->build_id_size ? ")" : "");
}

static void put_path(struct text *text, const struct module *module) {
    unstack__put_name(text, module->path);
    if (module->path[0])
        return;
    unstack__put(text, "<anonymous:");
    unstack__put_hex(text, module->start, 1);
    unstack__put(text, ">");
}

static void put_library(struct text *text, const struct module *module) {
    char soname[MAX_NAME_LENGTH / 4];
    put_path(text, module);
    if (module->header_offset == 0)
        return;
    unstack__soname(module, soname, sizeof soname);
    unstack__put(text, soname[0] ? "!" : "");
    unstack__put_name(text, soname);
    unstack__put(text, " (offset 0x");
    unstack__put_hex(text, module->header_offset, 1);
    unstack__put(text, ")");
}

static void put_function(struct frame_printer printer, const struct module *module, uintptr_t address) {
    char name[MAX_NAME_LENGTH];
    int status;
    uintptr_t start = unstack__function_at(module, address, name, sizeof name);
    if (!name[0])
        return;
    char *readable =
        printer.demangle && strncmp(name, "_Z", 2) == 0 ? printer.demangle(name, NULL, NULL, &status) : NULL;
    unstack__put(printer.text, " (");
    unstack__put_name(printer.text, readable ? readable : name);
    unstack__put(printer.text, "+");
    unstack__put_decimal(printer.text, address - start, 1);
    unstack__put(printer.text, ")");
    if (readable)
        free(readable);
}

/* False for a signal trampoline, which nothing called, and for the interrupted frame after it. */
static bool is_return_address(const struct unstack_stack *stack, size_t index) {
    struct process_memory process;
    unstack__memory_init(&process, 0, 0);
    bool was_interrupted =
        index ? unstack__signal_row(&process.memory, stack->pcs[index - 1], NULL) : stack->starts_interrupted;
    return !was_interrupted && !unstack__signal_row(&process.memory, stack->pcs[index], NULL);
}

void unstack__put_frame(struct frame_printer printer, const struct unstack_stack *stack, size_t index) {
    struct text *text = printer.text;
    struct module module;
    uintptr_t pc = plain_pc(stack->pcs[index]), address = pc - (is_return_address(stack, index) ? MIN_CALL_LENGTH : 0);
    printer.modules->find(printer.modules, address, &module);
    unstack__put(text, "      #");
    unstack__put_decimal(text, index, 2);
    unstack__put(text, " pc ");
    unstack__put_hex(
        text, module.kind == MODULE_NO_CODE ? pc : address - (module.kind == MODULE_ELF ? module.bias : module.start),
        2 * WORD);
    unstack__put(text, "  ");
    if (module.kind == MODULE_ELF) {
        put_library(text, &module);
        if (!printer.omits_names)
            put_function(printer, &module, address);
        unstack__put_build_id(text, &module);
    } else if (module.kind == MODULE_NO_CODE) {
        unstack__put(text, "<unknown>");
    } else {
        put_path(text, &module);
    }
    unstack__put(text, "\n");
}

void unstack__put_frames(struct frame_printer printer, const struct unstack_stack *stack) {
    for (size_t i = 0; i < stack->count; i++)
        unstack__put_frame(printer, stack, i);
}

void unstack__put_end(struct text *text, const struct unstack_stack *stack) {
    static const char *const reasons[] = {
        [UNSTACK_END_OUTERMOST] = "the outermost frame",
        [UNSTACK_END_FULL] = "no room for more frames",
        [UNSTACK_END_NO_TABLE] = "code with no unwind table and no frame pointer",
        [UNSTACK_END_BAD_TABLE] = "a damaged unwind table",
        [UNSTACK_END_NO_CODE] = "an address in no known code; the stack may be overwritten",
        [UNSTACK_END_UNREADABLE] = "unreadable memory",
    };
    unstack__put(text, "      (end of stack: ");
    unstack__put(text, (size_t)stack->end < COUNT_OF(reasons) ? reasons[stack->end] : "unknown");
    if (stack->certain < stack->count) {
        unstack__put(text, "; from frame ");
        unstack__put_decimal(text, stack->certain, 1);
        unstack__put(text, " on, some were found without tables, so callers may be missing");
    }
    unstack__put(text, ")\n");
}
