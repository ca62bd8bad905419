/* Prints "class static-or-not signature" for each method of the core library. It links with no machine behind it. */
#include "vm/native.h"

#include <stdio.h>

static void list(const char *class_name, const struct vm_native *method) {
    for (; method && method->signature; method++)
        if (method->function)
            printf("%s %s %s\n", class_name, method->flags & VM_STATIC ? "static" : "virtual", method->signature);
}

int main(void) {
    for (const struct vm_library_class *const *table = vm_library; *table; table++)
        for (const struct vm_library_class *class = *table; class->name; class ++) {
            list(class->name, class->methods);
            list(class->name, class->more_methods);
        }
    return 0;
}
