/* From an address to source frames, with a cache: the same few addresses make up most of a stream of crashes. */
#ifndef RESOLVE_NATIVE_CHAIN_H
#define RESOLVE_NATIVE_CHAIN_H

#include "resolve/resolve.h"
#include "symbols/files/binary_folds.h"

struct native_answer {
    struct source_chain chain;
    struct function_key key; /* these two only for folded code; see struct folded_function */
    bool is_inferred;
};

/* One for each function that has its code at the address, and at least one unless memory ran out. */
struct native_answers {
    struct native_answer *items;
    size_t count;
};

/* As binary_lookup(), with the names demangled, in the report's arena. */
bool find_native_answers(const struct resolver *resolver, struct binary *binary, uint64_t address,
                         struct native_answers *answers, struct unstack_error *error);

/* The answer whose function the call at `call_address` calls, or NULL. `caller` is the function with that call. */
const struct native_answer *answer_called_from(const struct resolver *resolver, struct binary *binary,
                                               uint64_t call_address, struct function_key caller,
                                               struct native_answers answers);

#endif
