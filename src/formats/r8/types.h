/* Types in their two spellings: Java's, "a.b[]", and a descriptor's, "[La/b;". */
#ifndef FORMATS_R8_TYPES_H
#define FORMATS_R8_TYPES_H

#include "formats/r8/members.h"

/* Appends the descriptors of a list of Java types, with no brackets around them. */
void types_add_descriptors(struct slice types, struct buffer *out);

/* Whether the member was shipped with this descriptor, which may lack a method's return type. */
bool types_match(const struct r8_mapping *mapping, const struct member *member, struct slice descriptor,
                 struct buffer *scratch);

/* Appends a class's descriptor, "La/b;", as "a.b". */
void types_add_class_name(struct slice descriptor, struct buffer *out);

#endif
