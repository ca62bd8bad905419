/* What chats and web pages do to text, for the errors of readers that need a file as its tool wrote it. */
#ifndef FORMATS_PASTED_TEXT_H
#define FORMATS_PASTED_TEXT_H

#include "base/error.h"
#include "base/slice.h"

/* If the line shows such a change, anywhere or at its start, these fail and name it. */
bool check_not_pasted(struct slice line, struct unstack_error *error);
bool check_start_not_pasted(struct slice line, struct unstack_error *error);

#endif
