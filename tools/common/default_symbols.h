/* Where symbols are sought without -s, and the places nearby that were not searched. */
#ifndef TOOLS_COMMON_DEFAULT_SYMBOLS_H
#define TOOLS_COMMON_DEFAULT_SYMBOLS_H

#include "tools/common/options.h"

/* Only a project's root is searched by default, since any other current folder may be a whole home folder. */
bool is_in_project_root(void);

/* For when the app's frames lacked their symbols. `paths` are those given with -s. */
void remark_on_unsearched_places(const word_list *paths);

#endif
