/* An ELF image as the loader has mapped it. It may be unloaded at any moment, so every read is checked. */
#include "process/kernel.h"
#include "process/module.h"

#include <elf.h>
#include <link.h>
#include <string.h>

#ifdef __arm__
enum { PT_UNWIND_TABLE = 0x70000001 }; /* PT_ARM_EXIDX */
#else
enum { PT_UNWIND_TABLE = PT_GNU_EH_FRAME };
#endif

enum { MAX_NOTES = 64, MAX_DYNAMIC_ENTRIES = 4096, MAX_SYMBOLS = 1 << 22, SYMBOLS_PER_READ = 48 };

static void find_build_id(struct module *module, struct unwind_memory *memory, const ElfW(Phdr) * notes) {
    struct cursor cursor = cursor_at(memory, module->bias + notes->p_vaddr);
    struct cursor all = unstack__split(&cursor, notes->p_memsz);
    for (size_t count = 0; all.at < all.end && count < MAX_NOTES; count++) {
        uint64_t name_size = cursor_u32(&all), size = cursor_u32(&all), type = cursor_u32(&all);
        struct cursor name = unstack__split(&all, (name_size + 3) / 4 * 4),
                      id = unstack__split(&all, (size + 3) / 4 * 4);
        bool is_gnu = cursor_u32(&name) == ('G' | 'N' << 8 | 'U' << 16);
        if (is_gnu && type == NT_GNU_BUILD_ID && size <= MAX_BUILD_ID_LENGTH && !id.failed &&
            memory->read(memory, id.at, module->build_id, (size_t)size)) {
            module->build_id_address = id.at;
            module->build_id_size = (uint8_t)size;
        }
    }
}

static bool read_segment(struct unwind_memory *memory, uintptr_t header, const ElfW(Ehdr) * elf, size_t index,
                         ElfW(Phdr) * segment) {
    return index < elf->e_phnum &&
           memory->read(memory, header + elf->e_phoff + index * sizeof *segment, segment, sizeof *segment);
}

/* False if the mapping holds none of the segment. An emulator may show one mapping for code and its neighbours. */
static bool trim_to_segment(struct module *module, const ElfW(Phdr) * segment) {
    uintptr_t start = (module->bias + segment->p_vaddr) / MIN_PAGE * MIN_PAGE;
    uintptr_t end = (module->bias + segment->p_vaddr + segment->p_memsz + MIN_PAGE - 1) / MIN_PAGE * MIN_PAGE;
    if (module->start >= end || module->end <= start)
        return false;
    if (module->start < start) {
        module->offset += start - module->start;
        module->start = start;
    }
    module->end = module->end < end ? module->end : end;
    return true;
}

/* A small library's code is mapped from offset 0 as well, so it takes the arithmetic to tell which copy is the header.
 */
static bool find_bias(struct module *module, struct unwind_memory *memory, const ElfW(Ehdr) * elf, uintptr_t header,
                      uint64_t header_offset) {
    ElfW(Phdr) segment;
    bool has_bias = false;
    for (size_t i = 0; read_segment(memory, header, elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        uintptr_t shift = segment.p_vaddr - segment.p_offset;
        module->bias = has_bias ? module->bias : header - shift;
        has_bias = true;
        bool is_mapped_so = module->start - module->bias - (uintptr_t)(module->offset - header_offset) == shift;
        if ((segment.p_flags & PF_X) && is_mapped_so && trim_to_segment(module, &segment))
            return true;
    }
    return false;
}

static bool read_header(struct unwind_memory *memory, uintptr_t header, ElfW(Ehdr) * elf) {
    return memory->read(memory, header, elf, sizeof *elf) && memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 &&
           elf->e_phentsize == sizeof(ElfW(Phdr));
}

/* The bias must be known. */
static void read_segments(struct module *module, struct unwind_memory *memory, const ElfW(Ehdr) * elf,
                          uintptr_t header) {
    ElfW(Phdr) segment;
    module->kind = MODULE_ELF;
    module->header = header;
    for (size_t i = 0; read_segment(memory, header, elf, i, &segment); i++) {
        if (segment.p_type == PT_UNWIND_TABLE)
            module->table = (struct unwind_table){module->bias + segment.p_vaddr, segment.p_memsz};
        else if (segment.p_type == PT_DYNAMIC)
            module->dynamic = module->bias + segment.p_vaddr;
        else if (segment.p_type == PT_NOTE)
            find_build_id(module, memory, &segment);
    }
}

bool unstack__read_image(struct module *module, uintptr_t header, uint64_t header_offset) {
    struct process_memory process;
    ElfW(Ehdr) elf;
    unstack__memory_init(&process, 0, 0);
    if (!read_header(&process.memory, header, &elf) || !find_bias(module, &process.memory, &elf, header, header_offset))
        return false;
    module->header_offset = header_offset;
    read_segments(module, &process.memory, &elf, header);
    return true;
}

/* One mapping holds all of a copied image's code, so it is trimmed to the span of the executable segments. */
static bool find_copied_code(struct module *module, struct unwind_memory *memory, const ElfW(Ehdr) * elf,
                             uintptr_t header) {
    ElfW(Phdr) segment, code = {0};
    for (size_t i = 0, loads = 0; read_segment(memory, header, elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        module->bias = loads++ ? module->bias : header - (segment.p_vaddr - segment.p_offset);
        if (!(segment.p_flags & PF_X))
            continue;
        code = code.p_memsz ? code : segment;
        code.p_memsz = segment.p_vaddr + segment.p_memsz - code.p_vaddr;
    }
    if (!code.p_memsz || !trim_to_segment(module, &code))
        return false;
    module->offset = module->start - module->bias - (code.p_vaddr - code.p_offset);
    return true;
}

/* The loader shifts the image by up to 12 KB, so that its writable data starts on a page (bionic's
 * linker_phdr_16kib_compat.cpp). */
bool unstack__read_copied_image(struct module *module) {
    enum { LARGE_PAGE = 16384 };
    struct process_memory process;
    ElfW(Ehdr) elf;
    unstack__memory_init(&process, 0, 0);
    for (uintptr_t shift = 0; shift < LARGE_PAGE && shift < module->end - module->start; shift += MIN_PAGE) {
        uintptr_t header = module->start + shift;
        if (!read_header(&process.memory, header, &elf) || !find_copied_code(module, &process.memory, &elf, header))
            continue;
        read_segments(module, &process.memory, &elf, header);
        if (!module->path[0])
            unstack__soname(module, module->path, sizeof module->path);
        return true;
    }
    return false;
}

static void read_name(struct unwind_memory *memory, uintptr_t address, char *name, size_t size) {
    struct cursor cursor = cursor_at(memory, address);
    for (size_t i = 0; i == 0 || name[i - 1]; i++)
        name[i] = (char)(i + 1 < size ? cursor_u8(&cursor) : 0);
}

bool unstack__read_image_around(struct module *module, uintptr_t header, uintptr_t path, uintptr_t address) {
    struct process_memory process;
    ElfW(Ehdr) elf;
    ElfW(Phdr) segment;
    uintptr_t bias = 0;
    unstack__memory_init(&process, 0, 0);
    if (!unstack__read_checked(header, &elf, sizeof elf))
        return false;
    for (size_t i = 0, loads = 0; read_segment(&process.memory, header, &elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        bias = loads++ ? bias : header - (segment.p_vaddr - segment.p_offset);
        uintptr_t start = bias + segment.p_vaddr;
        if (address - start < segment.p_memsz) {
            *module = (struct module){.start = start, .end = start + segment.p_memsz, .offset = segment.p_offset};
            read_name(&process.memory, path, module->path, sizeof module->path);
            return unstack__read_image(module, header, 0);
        }
    }
    return false;
}

/* Exported names */

struct dynamic {
    uintptr_t symbols, strings, hash, gnu_hash, soname;
};

static struct dynamic read_dynamic(const struct module *module, struct unwind_memory *memory) {
    struct dynamic dynamic = {0};
    struct cursor cursor = cursor_at(memory, module->dynamic);
    for (size_t count = 0; count < MAX_DYNAMIC_ENTRIES; count++) {
        uint64_t tag = unstack__read_unsigned(&cursor, WORD);
        uintptr_t value = (uintptr_t)unstack__read_unsigned(&cursor, WORD);
        /* glibc relocates these entries where they lie; bionic and musl do not. */
        uintptr_t address = value < module->header ? value + module->bias : value;
        if (tag == DT_NULL)
            break;
        dynamic.symbols = tag == DT_SYMTAB ? address : dynamic.symbols;
        dynamic.strings = tag == DT_STRTAB ? address : dynamic.strings;
        dynamic.hash = tag == DT_HASH ? address : dynamic.hash;
        dynamic.gnu_hash = tag == DT_GNU_HASH ? address : dynamic.gnu_hash;
        dynamic.soname = tag == DT_SONAME ? value : dynamic.soname;
    }
    return dynamic;
}

/* Only the hash tables tell how many symbols there are: the GNU one by the end of its last chain. */
static size_t count_symbols(const struct dynamic *dynamic, struct unwind_memory *memory) {
    struct cursor cursor = cursor_at(memory, dynamic->hash ? dynamic->hash : dynamic->gnu_hash);
    uint32_t buckets = cursor_u32(&cursor), first = cursor_u32(&cursor), last = 0;
    if (dynamic->hash)
        return first;
    unstack__split(&cursor, (uint64_t)cursor_u32(&cursor) * WORD + 4);
    /* Chains lie in the order of their buckets. */
    for (uint32_t i = buckets < MAX_SYMBOLS ? buckets : 0; i > 0 && last == 0; i--) {
        struct cursor bucket = cursor_at(memory, cursor.at + (uintptr_t)(i - 1) * 4);
        last = cursor_u32(&bucket);
    }
    if (last < first)
        return 0;
    unstack__split(&cursor, ((uint64_t)buckets + last - first) * 4);
    while (last < MAX_SYMBOLS && !(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return (size_t)last + 1;
}

uintptr_t unstack__function_at(const struct module *module, uintptr_t address, char *name, size_t size) {
    struct process_memory process;
    ElfW(Sym) symbols[SYMBOLS_PER_READ];
    unstack__memory_init(&process, 0, 0);
    struct dynamic dynamic = read_dynamic(module, &process.memory);
    size_t count = count_symbols(&dynamic, &process.memory);
    name[0] = '\0';
    for (size_t done = 0; done < count && count <= MAX_SYMBOLS; done += SYMBOLS_PER_READ) {
        size_t batch = count - done < SYMBOLS_PER_READ ? count - done : SYMBOLS_PER_READ;
        if (!unstack__read_checked(dynamic.symbols + done * sizeof *symbols, symbols, batch * sizeof *symbols))
            break;
        for (const ElfW(Sym) *symbol = symbols; symbol < symbols + batch; symbol++) {
            uintptr_t start = plain_pc(module->bias + symbol->st_value);
            if ((symbol->st_info & 0xf) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                address - start < symbol->st_size) {
                read_name(&process.memory, dynamic.strings + symbol->st_name, name, size);
                return start;
            }
        }
    }
    return 0;
}

void unstack__soname(const struct module *module, char *name, size_t size) {
    struct process_memory process;
    unstack__memory_init(&process, 0, 0);
    struct dynamic dynamic = read_dynamic(module, &process.memory);
    /* A string table starts with an empty name. */
    read_name(&process.memory, dynamic.strings + dynamic.soname, name, size);
}
