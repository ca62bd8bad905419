#include "vm/library/library.h"

const struct vm_library_class *const vm_library[] = {
    object_classes,    throwable_classes, system_classes,
    string_classes,    builder_classes,   box_classes,
    math_classes,      charset_classes,   base64_classes,
    regex_classes,     array_classes,     function_classes,
    atomic_classes,    random_classes,    collection_classes,
    list_classes,      vector_classes,    map_classes,
    hash_map_classes,  tree_map_classes,  set_classes,
    read_only_classes, algorithm_classes, stream_classes,
    time_classes,      url_classes,       NULL,
};
