/* Restores the names that R8 or ProGuard gave a trace's methods. */
#ifndef PROFILE_NAMES_H
#define PROFILE_NAMES_H

#include "formats/r8/r8.h"
#include "profile/trace.h"

struct restored_counts {
    size_t renamed;
    size_t ambiguous; /* their names list the alternatives, as "Class.first|Other.second" */
    size_t missing;   /* methods of renamed classes that the mapping lacks: a sign of another build */
};

/* The ID that R8 put where the source file's name was, or nothing. */
struct slice trace_map_id(const struct trace *trace);

bool trace_restore_names(struct trace *trace, struct r8_mapping *mapping, struct restored_counts *counts,
                         struct unstack_error *error);

#endif
