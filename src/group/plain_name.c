#include "group/plain_name.h"

#include "base/scan.h"

static bool is_in_word(char byte) {
    return is_letter(byte) || is_digit(byte) || byte == '_' || byte == '$' || (uint8_t)byte >= 0x80;
}

static bool is_operator_sign(char byte) {
    return byte && strchr("<>=!+-*/%&|^~,", byte);
}

/* Past the bracket that `rest` starts with, and all within it. Within parentheses, < and > may be operators. */
static void skip_brackets(struct slice *rest) {
    size_t others = 0, angles = 0, size = 0;
    do {
        char byte = rest->data[size++];
        if (byte == '(' || byte == '[' || byte == '{')
            others++;
        else if ((byte == ')' || byte == ']' || byte == '}') && others)
            others--;
        else if (byte == '<' && !others)
            angles++;
        else if (byte == '>' && !others && angles)
            angles--;
    } while (size < rest->size && others + angles);
    *rest = slice_from(*rest, size);
}

static void add_operator(struct buffer *out, struct slice *rest) {
    struct slice start = *rest;
    if (scan_text(rest, " "))
        scan_while(rest, is_in_word);
    else if (!scan_text(rest, "()") && !scan_text(rest, "[]"))
        scan_while(rest, is_operator_sign);
    buffer_add(out, slice_first(start, start.size - rest->size));
}

static bool is_rust_hash(struct slice word) {
    return word.size == 17 && word.data[0] == 'h' && slice_all(slice_from(word, 1), is_hex_digit);
}

static void add_word(struct buffer *out, struct slice *rest) {
    struct slice word = scan_while(rest, is_in_word);
    if (is_rust_hash(word) && slice_ends(buffer_slice(out), "::"))
        out->size -= 2;
    else
        buffer_add(out, slice_starts(word, "$_") ? slice_of("lambda") : word);
    if (slice_is(word, "operator"))
        add_operator(out, rest);
}

/* What comes before any other blank is a return type, or "virtual thunk to". */
static bool skip_qualifier(struct slice *rest) {
    static const char *const qualifiers[] = {"const", "volatile", NULL};
    struct slice after = slice_from(*rest, 1);
    char next = scan_peek(after);
    bool is_qualifier = !slice_starts(after, "(anonymous");
    is_qualifier &= slice_any(scan_while(&after, is_in_word), slice_is, qualifiers) || (next && strchr("(<[", next)) ||
                    (next == '&' && scan_while(&after, is_operator_sign).size);
    *rest = is_qualifier ? after : slice_from(*rest, 1);
    return is_qualifier;
}

void add_plain_native_name(struct buffer *out, struct slice name) {
    static const char *const clones[] = {".cold",    ".part.", ".isra.",        ".constprop.", ".llvm.", ".lto_priv.",
                                         ".__uniq.", ".cfi",   ".specialized.", ".localalias", NULL};
    const size_t start = out->size;
    /* Rust's "<Cart as Drop>::drop". */
    if (scan_text(&name, "<")) {
        buffer_add(out, slice_before(slice_before(slice_before(name, " as "), "<"), ">"));
        name = slice_from(name, slice_find(name, ">::") + 1);
    }
    while (name.size && !slice_any(name, slice_starts, clones)) {
        char byte = name.data[0];
        if (is_in_word(byte)) {
            add_word(out, &name);
        } else if (scan_text(&name, "'lambda")) {
            buffer_add_text(out, "lambda");
            name = slice_after(name, "'");
        } else if (byte == ' ') {
            out->size = skip_qualifier(&name) ? out->size : start;
        } else if (byte && strchr("(<[{", byte)) {
            buffer_add_text(out, byte == '{' ? "lambda" : "");
            if (!scan_text(&name, "(anonymous namespace)::"))
                skip_brackets(&name);
        } else {
            buffer_add_byte(out, byte);
            name = slice_from(name, 1);
        }
    }
}

void add_plain_java_name(struct buffer *out, struct slice name) {
    while (name.size) {
        char byte = name.data[0];
        buffer_add_byte(out, byte);
        name = slice_from(name, 1);
        if (byte == '$' || byte == '-')
            scan_while(&name, is_digit);
    }
}

bool is_plumbing(struct slice name) {
    static const char *const names[] = {"abort",
                                        "raise",
                                        "tgkill",
                                        "tkill",
                                        "kill",
                                        "pthread_kill",
                                        "syscall",
                                        "inline_tgkill",
                                        "inline_raise",
                                        "malloc",
                                        "calloc",
                                        "realloc",
                                        "free",
                                        "memalign",
                                        "posix_memalign",
                                        "aligned_alloc",
                                        "strdup",
                                        "operator new",
                                        "operator delete",
                                        "terminate",
                                        "demangling_terminate_handler",
                                        "default_terminate_handler",
                                        "abort_message",
                                        "rust_panic",
                                        "rust_begin_unwind",
                                        "__restore_rt",
                                        "__kernel_rt_sigreturn",
                                        "__kernel_vsyscall",
                                        "__clang_call_terminate",
                                        "get_meta",
                                        NULL};
    static const char *const starts[] = {"std::",
                                         "core::",
                                         "alloc::",
                                         "panic_abort::",
                                         "__rust_",
                                         "__gnu_cxx::",
                                         "__cxxabiv1::",
                                         "__cxa_",
                                         "__gxx_personality",
                                         "_Unwind_",
                                         "__assert",
                                         "__stack_chk_fail",
                                         "__fortify_",
                                         "__android_log_",
                                         "android_set_abort_message",
                                         "async_safe_fatal",
                                         "__libc_",
                                         "__pthread_kill",
                                         "android::base::LogMessage",
                                         "android::base::DefaultAborter",
                                         "android::base::SetAborter",
                                         "art::Runtime::Abort",
                                         "art::JavaVMExt::JniAbort",
                                         "google::LogMessage",
                                         "absl::log_internal::",
                                         "logging::LogMessage",
                                         "scudo::",
                                         "scudo_",
                                         "je_",
                                         "tc_",
                                         "tcmalloc::",
                                         "mi_",
                                         "_mi_",
                                         "dlmalloc",
                                         "dlfree",
                                         "OUTLINED_FUNCTION_",
                                         "unstack__",
                                         NULL};
    static const char *const made_by_compilers[] = {
        "$$ExternalSynthetic", "$$InternalSynthetic", "$$Lambda", ".-$$Nest$", ".$r8$lambda$", ".access$", NULL};
    return slice_any(name, slice_is, names) || slice_any(name, slice_starts, starts) ||
           (slice_contains(name, "$") &&
            (slice_any(name, slice_contains, made_by_compilers) || slice_ends(name, "$default")));
}
