/* One thread's calls in the order of their starts, each with its duration and its end already known. */
#ifndef PROFILE_PREORDER_H
#define PROFILE_PREORDER_H

#include "profile/replay.h"

typedef bool call_visitor(void *context, const struct call *call);

/* False if memory or the visitor fails. */
bool preorder_calls(const struct selection *selection, size_t thread, call_visitor *visit, void *context);

#endif
