/* Finds the first frame in the app's own code. */
#include "resolve/resolve.h"

/* Dart compiles its own library, Flutter's framework and pub's packages into the app's libapp.so. */
static bool is_dart_dependency(struct slice file) {
    static const char *const starts[] = {"sdk/lib/", "dart:", "org-dartlang-sdk:", "package:flutter/", NULL};
    static const char *const folders[] = {"/dart/sdk/lib/", "/packages/flutter/lib/", "/.pub-cache/", "/Pub/Cache/",
                                          NULL};
    return slice_ends(file, ".dart") &&
           (slice_any(file, slice_starts, starts) || slice_any(file, slice_contains, folders));
}

bool is_toolchain_code(const struct source_frame *source) {
    static const char *const folders[] = {
        "/include/c++/", "/usr/include/", "/sysroot/",      "/compiler-rt/", "/libcxx/",
        "/libcxxabi/",   "/libunwind/",   "/libsanitizer/", "/rustc/",       NULL};
    static const char *const runtimes[] = {
        "__asan",         "__hwasan",        "__tsan",    "__ubsan",      "__sanitizer",
        "__interceptor_", "___interceptor_", "__cxa_",    "operator new", "operator delete",
        "kotlin.",        "kotlinx.",        "androidx.", "java.",        NULL};
    return slice_any(source->file, slice_contains, folders) || slice_any(source->function, slice_starts, runtimes) ||
           is_dart_dependency(source->file);
}

/* The instances of a library's template are often folded into one. */
static bool is_toolchain_either_way(const struct frame *frame) {
    for (size_t i = 0; i < frame->alternatives.count; i++) {
        struct source_chain chain = frame->alternatives.items[i];
        if (!chain.count || !is_toolchain_code(&chain.frames[chain.count - 1]))
            return false;
    }
    return frame->kind == FRAME_NATIVE && frame->alternatives.count;
}

static bool take_if_first(struct first_app_frame *first, const struct frame *frame) {
    size_t at = 0;
    while (at < frame->source.count && is_toolchain_code(&frame->source.frames[at]))
        at++;
    bool is_nowhere = frame->kind == FRAME_NATIVE && frame->module && frame->module->name.size == 0;
    if (!frame->in_app || frame->is_generated || is_nowhere || (at && at == frame->source.count) ||
        is_toolchain_either_way(frame))
        return false;
    first->frame = frame;
    first->source = at < frame->source.count ? &frame->source.frames[at] : NULL;
    return true;
}

static bool search_stack(struct first_app_frame *first, const struct stack *stack) {
    for (size_t i = 0; i < stack->frames.count; i++)
        if (take_if_first(first, stack->frames.items[i]))
            return true;
    return false;
}

/* A wrapper's stack shows where the trouble was noticed, and its last cause's where it began. */
static void follow_causes(const struct report *report, struct first_app_frame *first) {
    size_t at = 0;
    while (at < report->mentions.count && report->mentions.items[at] != report->cause_exception)
        at++;
    while (++at < report->mentions.count) {
        const struct mention *mention = report->mentions.items[at];
        if (mention->role == MENTION_BY_ITSELF && mention->stack)
            return;
        if (mention->role == MENTION_CAUSE)
            first->root_cause = mention;
        if (mention->role == MENTION_CAUSE && mention->stack)
            search_stack(first, mention->stack);
    }
}

void find_first_app_frame(const struct resolver *resolver) {
    const struct report *report = resolver->report;
    struct first_app_frame *first = &resolver->report->first_app_frame;
    search_stack(first, report_main_stack(report));
    follow_causes(report, first);
    if (resolver->options->source_lines && first->source && first->source->line && first->source->file.size)
        quote_source(resolver, first);
}
