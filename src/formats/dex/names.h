/* A DEX file's names as people and logs write them. Each function appends standard UTF-8, which is not yet inert. */
#ifndef FORMATS_DEX_NAMES_H
#define FORMATS_DEX_NAMES_H

#include "formats/dex/dex.h"

/* The form that all of these share. */
typedef bool dex_text_writer(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error);

dex_text_writer dex_add_name;       /* of a string; nothing for DEX_NO_INDEX */
dex_text_writer dex_add_type;       /* Ljava/util/Map$Entry; */
dex_text_writer dex_add_class_name; /* of a type: java.util.Map$Entry */
dex_text_writer dex_add_proto;      /* (ILjava/lang/String;)V */
dex_text_writer dex_add_field;      /* Lx/Y;.count:I */
dex_text_writer dex_add_method;     /* Lx/Y;.m:(I)V */

/* The other way: appends the descriptor of a dotted class name, in modified UTF-8. */
void dex_add_descriptor_of(struct slice class_name, struct buffer *out);

#endif
