/* Pattern, Matcher, and String's methods that take a regular expression. */
#include "vm/library/collection.h"
#include "vm/library/pattern.h"

#define PATTERN "Ljava/util/regex/Pattern;"
#define MATCHER "Ljava/util/regex/Matcher;"

struct java_matcher {
    struct vm_object object;
    struct java_pattern *pattern;
    struct vm_string *input;
    int32_t from, to; /* the region */
    int32_t resume;   /* where find() goes on; like the slots, it counts from the region's start */
    int32_t appended;
    int32_t slots[PATTERN_SLOTS];
    bool has_match;
};

static struct java_matcher *reset(struct vm *vm, struct java_matcher *matcher, int32_t from, int32_t to) {
    require_range(vm, OUT_OF_BOUNDS, from, to, vm_text_of(vm, matcher->input).length);
    matcher->from = from;
    matcher->to = to;
    matcher->resume = matcher->appended = 0;
    matcher->has_match = false;
    return matcher;
}

static struct java_matcher *rewound(struct vm *vm, struct java_matcher *matcher) {
    return reset(vm, matcher, 0, vm_text_of(vm, matcher->input).length);
}

static struct java_matcher *matcher_new(struct vm *vm, struct java_pattern *pattern, void *input) {
    struct java_matcher *matcher = vm_new(vm, "java.util.regex.Matcher");
    matcher->pattern = pattern;
    matcher->input =
        vm_is_instance(vm, input, "java.lang.String") ? input : string_of_text(vm, text_of_chars(vm, input));
    return rewound(vm, matcher);
}

static bool search(struct vm *vm, struct java_matcher *matcher, enum anchoring anchoring) {
    struct vm_text region = text_part(vm_text_of(vm, matcher->input), matcher->from, matcher->to);
    int32_t *slots = matcher->slots;
    if (matcher->has_match && anchoring != MATCH_ANYWHERE && slots[1] >= 0) /* usePattern() clears the slots */
        matcher->resume = slots[1]; /* an empty match is forgotten, so find() may give it again */
    matcher->has_match = false;     /* in case the heap runs out midway */
    matcher->has_match = pattern_match(vm, matcher->pattern, region, anchoring == MATCH_ANYWHERE ? matcher->resume : 0,
                                       anchoring, slots);
    if (matcher->has_match)
        matcher->resume = slots[1] + (slots[0] == slots[1]);
    return matcher->has_match;
}

static int32_t boundary(struct vm *vm, const struct java_matcher *matcher, int32_t group, bool is_end) {
    if (!matcher->has_match)
        vm_throw_new(vm, ILLEGAL_STATE, "No successful match so far");
    if (group < 0 || group > matcher->pattern->groups)
        vm_throw_new(vm, OUT_OF_BOUNDS, "No group %d", group);
    int32_t at = matcher->slots[2 * group + is_end];
    return at < 0 ? -1 : matcher->from + at;
}

static struct vm_string *input_part(struct vm *vm, const struct java_matcher *matcher, int32_t from, int32_t to) {
    require_range(vm, OUT_OF_BOUNDS, from, to, vm_text_of(vm, matcher->input).length);
    return string_of_text(vm, text_part(vm_text_of(vm, matcher->input), from, to));
}

static struct vm_string *group_text(struct vm *vm, const struct java_matcher *matcher, int32_t group) {
    int32_t end = boundary(vm, matcher, group, true);
    return end < 0 ? NULL : input_part(vm, matcher, boundary(vm, matcher, group, false), end);
}

/* After a $: the longest run of digits that names a group. */
static int32_t referenced_group(struct vm *vm, struct vm_text text, int32_t *at, int32_t groups) {
    int32_t group = -1;
    for (; *at < text.length && text.units[*at] >= '0' && text.units[*at] <= '9'; ++*at) {
        int32_t longer = (group < 0 ? 0 : group * 10) + text.units[*at] - '0';
        if (group >= 0 && longer > groups)
            break;
        group = longer;
    }
    if (group < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Illegal group reference");
    return group;
}

static void add_replacement(struct vm *vm, struct java_matcher *matcher, struct string_builder *out,
                            struct vm_string *replacement) {
    struct string_builder *piece = builder_new(vm); /* a faulty replacement adds nothing */
    builder_add_object(vm, piece, input_part(vm, matcher, matcher->appended, boundary(vm, matcher, 0, false)));
    struct vm_text text = vm_text_of(vm, replacement);
    for (int32_t at = 0; at < text.length;) {
        uint16_t unit = text.units[at++];
        if (unit == '\\' && at == text.length)
            vm_throw_new(vm, ILLEGAL_ARGUMENT, "character to be escaped is missing");
        if (unit != '$') {
            builder_repeat(vm, piece, unit == '\\' ? text.units[at++] : unit, 1);
            continue;
        }
        struct vm_string *group = group_text(vm, matcher, referenced_group(vm, text, &at, matcher->pattern->groups));
        if (group)
            builder_add_object(vm, piece, group);
    }
    builder_add(vm, out, builder_text(piece));
    matcher->appended = boundary(vm, matcher, 0, true);
}

static struct string_builder *add_tail(struct vm *vm, struct java_matcher *matcher, struct string_builder *out) {
    builder_add_object(vm, out, input_part(vm, matcher, matcher->appended, vm_text_of(vm, matcher->input).length));
    return out;
}

static struct vm_string *replaced(struct vm *vm, struct java_matcher *matcher, struct vm_string *replacement,
                                  int32_t most) {
    struct string_builder *out = builder_new(vm);
    rewound(vm, matcher);
    for (size_t scope = vm_scope(vm); most-- > 0 && search(vm, matcher, MATCH_ANYWHERE); vm_release(vm, scope))
        add_replacement(vm, matcher, out, replacement);
    return builder_string(vm, add_tail(vm, matcher, out));
}

static struct vm_array *split(struct vm *vm, struct java_matcher *matcher, int32_t limit) {
    struct vector *parts = vm_new(vm, "java.util.ArrayList");
    int32_t done = 0;
    for (size_t scope = vm_scope(vm); (limit <= 0 || parts->size < limit - 1) && search(vm, matcher, MATCH_ANYWHERE);
         vm_release(vm, scope)) {
        if (matcher->slots[1] > 0) /* an empty match at the start cuts nothing off */
            vector_insert(vm, parts, parts->size, input_part(vm, matcher, done, matcher->slots[0]));
        done = matcher->slots[1];
    }
    vector_insert(vm, parts, parts->size, input_part(vm, matcher, done, matcher->to));
    while (done && limit == 0 && parts->size && !vm_text_of(vm, *vector_at(vm, parts, parts->size - 1)).length)
        vector_remove(vm, parts, parts->size - 1);
    return ASK1(parts, "toArray([" OBJECT ")[" OBJECT, vm_new_array(vm, "[Ljava.lang.String;", 0)).ref;
}

#define STRING_MATCHER matcher_new(vm, pattern_compile(vm, REF(1), 0), REF(0))

RETURNS_INT(string_matches, search(vm, STRING_MATCHER, MATCH_WHOLE))
RETURNS_REF(string_replace_all, replaced(vm, STRING_MATCHER, REF(2), INT32_MAX))
RETURNS_REF(string_replace_first, replaced(vm, STRING_MATCHER, NOT_NULL(2), 1))
RETURNS_REF(string_split, split(vm, STRING_MATCHER, 0))
RETURNS_REF(string_split_up_to, split(vm, STRING_MATCHER, INT(2)))

const struct vm_native string_pattern_methods[] = {
    METHOD("matches(" STRING ")Z", string_matches),
    METHOD("replaceAll(" STRING STRING ")" STRING, string_replace_all),
    METHOD("replaceFirst(" STRING STRING ")" STRING, string_replace_first),
    METHOD("split(" STRING ")[" STRING, string_split),
    METHOD("split(" STRING "I)[" STRING, string_split_up_to),
    {0},
};

static void *replace_text(struct vm *vm, void *string, const char *old, const char *new) {
    return ASK2(string, "replace(" CHARS CHARS ")" STRING, string_of(vm, old), string_of(vm, new)).ref;
}

NATIVE(quote) {
    struct string_builder *out = builder_new(vm);
    builder_add_ascii(vm, out, "\\Q");
    builder_add_object(vm, out, replace_text(vm, REF(0), "\\E", "\\E\\\\E\\Q"));
    builder_add_ascii(vm, out, "\\E");
    return vm_ref(builder_string(vm, out));
}

RETURNS_REF(compile, pattern_compile(vm, REF(0), 0))
RETURNS_REF(compile_with, pattern_compile(vm, REF(0), INT(1)))
RETURNS_REF(source, SELF(java_pattern)->source)
RETURNS_REF(new_matcher, matcher_new(vm, REF(0), REF(1)))
RETURNS_INT(matches_once, search(vm, matcher_new(vm, pattern_compile(vm, REF(0), 0), REF(1)), MATCH_WHOLE))
RETURNS_REF(split_all, split(vm, matcher_new(vm, REF(0), REF(1)), 0))
RETURNS_REF(split_up_to, split(vm, matcher_new(vm, REF(0), REF(1)), INT(2)))

static const struct vm_native pattern_methods[] = {
    STATIC("compile(" STRING ")" PATTERN, compile),
    STATIC("compile(" STRING "I)" PATTERN, compile_with),
    STATIC("matches(" STRING CHARS ")Z", matches_once),
    STATIC("quote(" STRING ")" STRING, quote),
    METHOD("pattern()" STRING, source),
    METHOD("toString()" STRING, source),
    METHOD("matcher(" CHARS ")" MATCHER, new_matcher),
    METHOD("split(" CHARS ")[" STRING, split_all),
    METHOD("split(" CHARS "I)[" STRING, split_up_to),
    {0},
};

NATIVE(find_from) {
    require_range(vm, OUT_OF_BOUNDS, 0, INT(1), vm_text_of(vm, SELF(java_matcher)->input).length);
    rewound(vm, REF(0))->resume = INT(1);
    if (!search(vm, REF(0), MATCH_ANYWHERE))
        rewound(vm, REF(0));
    return vm_int(SELF(java_matcher)->has_match);
}

NATIVE(use_pattern) {
    struct java_matcher *self = REF(0);
    if (!REF(1))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Pattern cannot be null");
    self->pattern = REF(1);
    memset(self->slots, 0xff, sizeof self->slots);
    return args[0];
}

RETURNS_INT(find, search(vm, REF(0), MATCH_ANYWHERE))
RETURNS_INT(matches, search(vm, REF(0), MATCH_WHOLE))
RETURNS_INT(looking_at, search(vm, REF(0), MATCH_START))
RETURNS_REF(whole_match, group_text(vm, REF(0), 0))
RETURNS_REF(group, group_text(vm, REF(0), INT(1)))
RETURNS_INT(group_count, ((struct java_pattern *)vm_not_null(vm, SELF(java_matcher)->pattern))->groups)
RETURNS_INT(start, boundary(vm, REF(0), 0, false))
RETURNS_INT(end, boundary(vm, REF(0), 0, true))
RETURNS_INT(group_start, boundary(vm, REF(0), INT(1), false))
RETURNS_INT(group_end, boundary(vm, REF(0), INT(1), true))
RETURNS_REF(restart, rewound(vm, REF(0)))
RETURNS_REF(set_region, reset(vm, REF(0), INT(1), INT(2)))
RETURNS_REF(get_pattern, SELF(java_matcher)->pattern)
RETURNS_REF(replace_all, replaced(vm, REF(0), REF(1), INT32_MAX))
RETURNS_REF(replace_first, replaced(vm, REF(0), NOT_NULL(1), 1))
RETURNS_SELF(append_replacement, add_replacement(vm, REF(0), NOT_NULL(1), REF(2)))
RETURNS_REF(append_tail, add_tail(vm, REF(0), NOT_NULL(1)))
RETURNS_REF(quote_replacement, replace_text(vm, replace_text(vm, REF(0), "\\", "\\\\"), "$", "\\$"))

static const struct vm_native matcher_methods[] = {
    METHOD("find()Z", find),
    METHOD("find(I)Z", find_from),
    METHOD("matches()Z", matches),
    METHOD("lookingAt()Z", looking_at),
    METHOD("group()" STRING, whole_match),
    METHOD("group(I)" STRING, group),
    METHOD("groupCount()I", group_count),
    METHOD("start()I", start),
    METHOD("end()I", end),
    METHOD("start(I)I", group_start),
    METHOD("end(I)I", group_end),
    METHOD("reset()" MATCHER, restart),
    METHOD("region(II)" MATCHER, set_region),
    METHOD("pattern()" PATTERN, get_pattern),
    METHOD("usePattern(" PATTERN ")" MATCHER, use_pattern),
    METHOD("replaceAll(" STRING ")" STRING, replace_all),
    METHOD("replaceFirst(" STRING ")" STRING, replace_first),
    METHOD("appendReplacement(" LANG(StringBuffer) STRING ")" MATCHER, append_replacement),
    METHOD("appendTail(" LANG(StringBuffer) ")" LANG(StringBuffer), append_tail),
    STATIC("quoteReplacement(" STRING ")" STRING, quote_replacement),
    METHOD("toString()" STRING, NULL),
    {0},
};

const struct vm_library_class regex_classes[] = {
    INTERFACE("java.util.regex.MatchResult", NULL, NULL),
    {.name = "java.util.regex.Pattern",
     .interfaces = SERIALIZABLE,
     .flags = VM_FINAL,
     FIELDS(java_pattern, AT(java_pattern, source), AT(java_pattern, steps)),
     .methods = pattern_methods},
    {.name = "java.util.regex.Matcher",
     .interfaces = "java.util.regex.MatchResult",
     .flags = VM_FINAL,
     FIELDS(java_matcher, AT(java_matcher, pattern), AT(java_matcher, input)),
     .methods = matcher_methods},
    {0},
};
