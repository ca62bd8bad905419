#include "profile/names.h"

#include "base/scan.h"

struct slice trace_map_id(const struct trace *trace) {
    for (size_t i = 0; i < trace->methods.count; i++) {
        struct slice file = trace->methods.items[i].file;
        if (scan_text(&file, "r8-map-id-"))
            return file;
    }
    return NO_SLICE;
}

struct restorer {
    struct trace *trace;
    struct r8_mapping *mapping;
    struct restored_counts *counts;
    bool has_map_id; /* so the mapping is this build's */
    struct arena answers;
    struct buffer text;
};

static void rename_method(struct restorer *restorer, struct trace_method *method, struct r8_chain members) {
    restorer->text.size = 0;
    for (size_t i = 0; i < members.count; i++)
        buffer_printf(&restorer->text, "%s%.*s.%.*s", i ? "|" : "", SLICE_ARG(members.frames[i].class_name),
                      SLICE_ARG(members.frames[i].name));
    restorer->counts->renamed += !slice_equal(buffer_slice(&restorer->text), method->name);
    restorer->counts->ambiguous += members.count > 1;
    method->name = arena_copy(&restorer->trace->arena, buffer_slice(&restorer->text));
    method->class_size = members.frames[0].class_name.size;
}

static bool restore_method(struct restorer *restorer, struct trace_method *method, struct unstack_error *error) {
    struct r8_member_query query = {.class_name = slice_first(method->name, method->class_size),
                                    .name = slice_from(method->name, method->class_size + 1),
                                    .descriptor = method->signature};
    struct r8_chain members = {0};
    struct slice original = r8_class(restorer->mapping, query.class_name);
    if (original.size && !r8_members(restorer->mapping, &query, &restorer->answers, &members, error))
        return false;

    /* R8 may leave out a method that kept its name, as overrides of the platform's do. */
    struct r8_frame kept = {.class_name = original, .name = query.name};
    if (members.count)
        rename_method(restorer, method, members);
    else if (original.size && (restorer->has_map_id || query.name.size > MAX_R8_NAME_LENGTH))
        rename_method(restorer, method, (struct r8_chain){&kept, 1});
    else
        restorer->counts->missing += original.size && !slice_equal(original, query.class_name);

    /* The parameters stay those that were shipped, since R8 may have changed them. */
    restorer->text.size = 0;
    r8_restore_descriptor(restorer->mapping, method->signature, &restorer->text);
    method->signature = arena_copy(&restorer->trace->arena, buffer_slice(&restorer->text));
    return true;
}

bool trace_restore_names(struct trace *trace, struct r8_mapping *mapping, struct restored_counts *counts,
                         struct unstack_error *error) {
    *counts = (struct restored_counts){0};
    struct restorer restorer = {
        .trace = trace, .mapping = mapping, .counts = counts, .has_map_id = trace_map_id(trace).size};
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < trace->methods.count; i++)
        is_ok = restore_method(&restorer, &trace->methods.items[i], error);
    if (is_ok && (restorer.text.failed || trace->arena.failed))
        is_ok = fail_no_memory(error);
    arena_free(&restorer.answers);
    buffer_free(&restorer.text);
    return is_ok;
}
