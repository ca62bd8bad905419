#include "vm/library/library.h"

const struct vm_library_class *const vm_library[] = {EACH_LIBRARY_TABLE(LIST_LIBRARY_TABLE) NULL};
