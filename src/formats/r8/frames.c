/* From a shipped frame or member to the original ones. */
#include "base/scan.h"
#include "formats/bounds.h"
#include "formats/json/reader.h"
#include "formats/r8/types.h"

enum { MAX_R8_ANSWER_BYTES = 16 << 20 }; /* the names in one answer, and the comments that are read for them */

struct r8_search {
    struct r8_mapping *mapping;
    struct mapped_class *class;
    struct r8_query query; /* an outline's call site replaces the line, and a descriptor that nothing has is dropped */
    struct members lines;  /* those of the method's name */
    struct arena *arena;
    struct buffer scratch;
    ARRAY_OF(struct r8_chain) found;
    size_t frames_found;
    uint64_t bytes_spent;
    bool is_in_outline, has_failed;
    struct r8_answer *answer;
    struct unstack_error *error;
};

/* One frame */

/* A long name or comment counts for each frame that repeats it. */
static void spend(struct r8_search *search, size_t bytes) {
    search->bytes_spent += bytes;
    if (search->bytes_spent <= MAX_R8_ANSWER_BYTES)
        return;
    error_set(search->error, UNSTACK_LIMIT, "the answer for one frame is larger than %d MiB",
              MAX_R8_ANSWER_BYTES >> 20);
    search->has_failed = true;
}

static size_t text_size_of(const struct r8_frame *frame) {
    return frame->class_name.size + frame->name.size + frame->type.size + frame->arguments.size + frame->file.size;
}

static struct slice inferred_file(struct arena *arena, struct slice class_name, struct slice printed) {
    if (slice_is(printed, "Native Method") || slice_is(printed, "Native method"))
        return arena_copy(arena, printed);
    struct slice name = slice_last_part(class_name, ".");
    name = slice_first(name, 1 + slice_before(slice_from(name, 1), "$").size);
    struct slice extension = slice_after_last(printed, ".");
    bool is_kotlin = slice_is(extension, "kt");
    if (slice_ends(name, "Kt") && (is_kotlin || extension.size == 0))
        return arena_printf(arena, "%.*s.kt", SLICE_ARG(slice_first(name, name.size - 2)));
    return arena_printf(arena, "%.*s.%s", SLICE_ARG(name), is_kotlin ? "kt" : "java");
}

static void set_file(struct r8_search *search, struct r8_frame *frame) {
    struct mapped_class *class = search->class;
    if (!slice_equal(frame->class_name, class->original))
        search->has_failed |= !mapping_find(search->mapping, BY_ORIGINAL, frame->class_name, &class, search->error);
    struct slice comments = class ? class->body : NO_SLICE, record;
    if (record_next(&comments, RECORD_SOURCE_FILE, &record))
        frame->file = json_unescape(search->arena, record_member(record, "fileName"));
    frame->is_file_inferred = frame->file.size == 0;
    if (frame->is_file_inferred)
        frame->file = inferred_file(search->arena, frame->class_name, search->query.file);
    spend(search, text_size_of(frame) + (class ? class->body.size - comments.size : 0));
}

static struct slice copy_without_blanks(struct arena *arena, struct slice text) {
    char *copy = ARENA_NEW(arena, char, text.size + 1);
    size_t size = 0;
    for (size_t i = 0; copy && i < text.size; i++)
        if (!is_blank(text.data[i]))
            copy[size++] = text.data[i];
    return (struct slice){copy, size};
}

/* `class_name` is in the arena already. */
static struct r8_frame original_of(struct arena *arena, struct slice class_name, const struct member *member) {
    return (struct r8_frame){.class_name = member->holder.size ? arena_copy(arena, member->holder) : class_name,
                             .name = arena_copy(arena, member->name),
                             .type = arena_copy(arena, member->type),
                             .arguments = copy_without_blanks(arena, member->arguments)};
}

static uint32_t line_or_none(uint64_t line) {
    return line <= UINT32_MAX ? (uint32_t)line : 0;
}

static uint32_t source_line(const struct member *member, uint64_t shipped) {
    if (!member->source.is_given)
        return line_or_none(shipped);
    if (!member->shipped.is_given || member->source.first == member->source.last)
        return member->source.first;
    return line_or_none(member->source.first + shipped - member->shipped.first);
}

/* More than 1 where the two ranges cannot be paired line by line. */
static uint64_t possible_lines(const struct member *member) {
    uint32_t span = member->source.last - member->source.first;
    return member->shipped.is_given && member->shipped.last - member->shipped.first == span ? 1 : (uint64_t)span + 1;
}

/* One chain */

static bool is_thrown(struct r8_search *search, struct slice condition) {
    if (!scan_text(&condition, "throws("))
        return false;
    struct slice original = r8_class(search->mapping, search->query.thrown);
    search->scratch.size = 0;
    types_add_class_name(condition, &search->scratch);
    return slice_equal(buffer_slice(&search->scratch), original.size ? original : search->query.thrown);
}

static uint64_t frames_removed_by(struct r8_search *search, struct slice rule) {
    struct slice conditions = record_member(rule, "conditions"), actions = record_member(rule, "actions"), item;
    while (record_item(&conditions, &item))
        if (!is_thrown(search, item))
            return 0;
    uint64_t sum = 0;
    for (uint64_t count; record_item(&actions, &item);)
        if (scan_text(&item, "removeInnerFrames(") && scan_decimal(&item, &count))
            sum += count < UINT32_MAX ? count : UINT32_MAX;
    return sum;
}

static size_t inner_frames_to_remove(struct r8_search *search, struct members chain) {
    uint64_t sum = 0;
    for (size_t i = 0; search->query.thrown.size && i < chain.count; i++)
        for (struct slice comments = chain.items[i].comments, rule;
             chain.items[i].has_rewrite && record_next(&comments, RECORD_REWRITE_FRAME, &rule);)
            sum += frames_removed_by(search, rule);
    search->answer->has_bad_rewrite |= sum > chain.count;
    return sum > chain.count ? 0 : (size_t)sum;
}

/* Room for one more alternative, or NULL. An empty one counts as a frame, so that their number is bounded too. */
static struct r8_frame *new_alternative(struct r8_search *search, size_t count) {
    search->frames_found += count ? count : 1;
    search->answer->is_cut_short = search->frames_found > MAX_R8_FRAMES;
    if (search->answer->is_cut_short || search->has_failed)
        return NULL;
    struct r8_frame *frames = ARENA_NEW(search->arena, struct r8_frame, count);
    return frames && ARENA_PUSH(search->arena, &search->found, (struct r8_chain){frames, count}) ? frames : NULL;
}

static void add_further_lines(struct r8_search *search, const struct member *innermost, struct r8_frame *first,
                              size_t count) {
    first->line = innermost->source.first;
    for (uint64_t i = 1; i < possible_lines(innermost); i++) {
        struct r8_frame *frames = new_alternative(search, count);
        if (!frames)
            return;
        memcpy(frames, first, count * sizeof *frames);
        frames->line += (uint32_t)i;
        for (size_t j = 0; j < count; j++)
            spend(search, text_size_of(&frames[j]));
    }
}

static void add_chain(struct r8_search *search, struct members chain, bool has_lines) {
    const struct member *outermost = outermost_of(chain);
    size_t start = has_lines ? inner_frames_to_remove(search, chain) : 0;
    size_t end = chain.count - (outermost->is_synthesized || outermost->is_outline);
    size_t count = start < end ? end - start : 0;
    search->is_in_outline |= outermost->is_outline;
    if (count > MAX_R8_FRAMES) {
        error_set(search->error, UNSTACK_LIMIT, "an inline chain is deeper than %d", MAX_R8_FRAMES);
        search->has_failed = true;
    }
    struct r8_frame *frames = new_alternative(search, count);
    for (size_t i = 0; frames && i < count && !search->has_failed; i++) {
        const struct member *member = &chain.items[start + i];
        frames[i] = original_of(search->arena, search->answer->class_name, member);
        frames[i].line = has_lines ? source_line(member, search->query.line) : 0;
        frames[i].is_line_repeated = !member->shipped.is_given && !member->source.is_given;
        set_file(search, &frames[i]);
    }
    if (frames && count && has_lines && start == 0 && possible_lines(chain.items) > 1)
        add_further_lines(search, chain.items, frames, count);
}

/* Choosing the chains */

static bool holds_line(const struct member *member, uint64_t line) {
    return member->shipped.is_given && member->shipped.first <= line && line <= member->shipped.last;
}

/* Skips methods with another descriptor. Empty at the end. */
static struct members next_method(struct r8_search *search, struct members *rest) {
    for (;;) {
        struct members method = members_next_method(rest, search->query.chains_overloads);
        if (method.count == 0 || search->query.descriptor.size == 0 ||
            types_match(search->mapping, outermost_of(method), search->query.descriptor, &search->scratch))
            return method;
    }
}

enum r8_choice { HOLDING_THE_LINE, WITHOUT_A_RANGE };

static bool add_chains_of(struct r8_search *search, struct members method, enum r8_choice choice) {
    bool has_any = false;
    while (method.count) {
        struct members chain = members_next_chain(&method, search->query.chains_overloads);
        if (choice == HOLDING_THE_LINE ? holds_line(chain.items, search->query.line) : !chain.items->shipped.is_given) {
            add_chain(search, chain, true);
            has_any = true;
        }
    }
    return has_any;
}

static bool add_chains(struct r8_search *search, enum r8_choice choice) {
    bool has_any = false;
    for (struct members rest = search->lines; rest.count;)
        has_any |= add_chains_of(search, next_method(search, &rest), choice);
    return has_any;
}

static bool add_chains_at_start(struct r8_search *search) {
    bool has_any = false;
    for (struct members rest = search->lines; rest.count;) {
        struct members method = next_method(search, &rest);
        has_any |= add_chains_of(search, method, HOLDING_THE_LINE) || add_chains_of(search, method, WITHOUT_A_RANGE);
    }
    return has_any;
}

static void add_outermost_methods(struct r8_search *search) {
    for (struct members rest = search->lines; rest.count;) {
        struct members method = next_method(search, &rest);
        if (method.count)
            add_chain(search, (struct members){outermost_of(method), 1}, false);
    }
}

static uint64_t position_at_callsite(const struct member *callsite, uint64_t in_outline) {
    struct slice comments = callsite->comments, record, key, value;
    bool has_record = record_next(&comments, RECORD_OUTLINE_CALLSITE, &record);
    struct slice positions = has_record ? record_member(record, "positions") : NO_SLICE;
    for (uint64_t from, to; record_item(&positions, &key) && record_item(&positions, &value);)
        if (scan_decimal(&key, &from) && from == in_outline && scan_decimal(&value, &to))
            return to;
    return in_outline;
}

/*
 * Where lines are bytecode offsets, R8 3.3 gives every call site of a method the same made-up positions. Each site's
 * own follow it directly, so the search is narrowed to those if they have the line.
 */
static void narrow_to_callsite(struct r8_search *search, struct members after) {
    bool has_line = false;
    size_t count = 0;
    for (; count < after.count && !after.items[count].is_outline_callsite; count++)
        has_line |= holds_line(&after.items[count], search->query.line);
    if (has_line)
        search->lines = (struct members){after.items, count};
}

static void follow_outline(struct r8_search *search) {
    for (struct members rest = search->lines; rest.count;) {
        struct members method = next_method(search, &rest);
        for (size_t i = 0; i < method.count; i++) {
            if (method.items[i].is_outline_callsite && holds_line(&method.items[i], search->query.line)) {
                search->query.line = position_at_callsite(&method.items[i], search->query.carry.line);
                narrow_to_callsite(search, (struct members){method.items + i + 1, method.count - i - 1});
                return;
            }
        }
    }
}

static enum r8_fit choose_chains(struct r8_search *search) {
    struct r8_query *query = &search->query;
    struct members all = search->lines;
    if (all.count == 0)
        return R8_UNKNOWN_METHOD;
    if (query->descriptor.size && next_method(search, &all).count == 0)
        query->descriptor = NO_SLICE;
    if (query->carry.is_set && query->position != R8_ANYWHERE)
        follow_outline(search);
    if (query->line > 0)
        return add_chains(search, HOLDING_THE_LINE) || add_chains(search, WITHOUT_A_RANGE) ? R8_EXPLAINED
                                                                                           : R8_OUTSIDE_RANGES;
    if (query->position == R8_ANYWHERE || !add_chains_at_start(search))
        add_outermost_methods(search);
    return R8_EXPLAINED;
}

static void add_class_alone(struct r8_search *search, uint64_t line) {
    struct r8_frame *frame = new_alternative(search, 1);
    if (!frame)
        return;
    *frame = (struct r8_frame){.class_name = search->answer->class_name,
                               .name = arena_copy(search->arena, search->query.method),
                               .line = line_or_none(line),
                               .is_line_repeated = true};
    set_file(search, frame);
}

/* Order */

static int compare_frames(const void *left, const void *right) {
    const struct r8_frame *a = left, *b = right;
    int order = slice_compare(a->class_name, b->class_name);
    order = order ? order : slice_compare(a->name, b->name);
    order = order ? order : slice_compare(a->type, b->type);
    order = order ? order : slice_compare(a->arguments, b->arguments);
    return order ? order : COMPARE(a->line, b->line);
}

static int compare_chains(const void *left, const void *right) {
    const struct r8_chain *a = left, *b = right;
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        int order = compare_frames(&a->frames[i], &b->frames[i]);
        if (order)
            return order;
    }
    return COMPARE(b->count, a->count);
}

/* Returns how many are left. */
static size_t sort_distinct(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    if (count < 2)
        return count;
    qsort(items, count, size, compare);
    char *last = items;
    size_t kept = 1;
    for (char *item = last + size; item < (char *)items + count * size; item += size) {
        if (compare(last, item) != 0) {
            last = memmove(last + size, item, size);
            kept++;
        }
    }
    return kept;
}

/* The questions */

static void find_alternatives(struct r8_search *search) {
    struct r8_answer *answer = search->answer;
    uint64_t printed_line = search->query.position == R8_AT_LINE ? search->query.line : 0;
    search->query.line = printed_line;
    answer->class_name = arena_copy(search->arena, search->class->original);
    answer->fit = choose_chains(search);
    if (answer->fit != R8_EXPLAINED)
        add_class_alone(search, printed_line);
    answer->alternatives = search->found.items;
    answer->count = sort_distinct(search->found.items, search->found.count, sizeof(struct r8_chain), compare_chains);
    if (search->is_in_outline && answer->count == 1 && search->query.position == R8_AT_LINE)
        answer->carry = (struct r8_carry){true, search->query.line};
}

bool r8_retrace(struct r8_mapping *mapping, const struct r8_query *query, struct arena *arena, struct r8_answer *answer,
                struct unstack_error *error) {
    *answer = (struct r8_answer){0};
    struct mapped_class *class;
    if (!mapping_find(mapping, BY_SHIPPED, query->class_name, &class, error))
        return false;
    if (!class)
        return true;
    struct r8_search search = {
        .mapping = mapping, .class = class, .query = *query, .arena = arena, .answer = answer, .error = error};
    if (!members_named(mapping, class, query->method, false, &search.lines, error))
        return false;
    find_alternatives(&search);
    bool is_done = !search.has_failed && ((!arena->failed && !search.scratch.failed) || fail_no_memory(error));
    buffer_free(&search.scratch);
    if (!is_done)
        *answer = (struct r8_answer){0};
    return is_done;
}

bool r8_members(struct r8_mapping *mapping, const struct r8_member_query *query, struct arena *arena,
                struct r8_chain *members, struct unstack_error *error) {
    *members = (struct r8_chain){0};
    struct mapped_class *class;
    if (!mapping_find(mapping, BY_SHIPPED, query->class_name, &class, error))
        return false;
    if (!class)
        return true;
    struct r8_search search = {.mapping = mapping, .query.descriptor = query->descriptor};
    if (!members_named(mapping, class, query->name, query->is_field, &search.lines, error))
        return false;
    ARRAY_OF(struct r8_frame) found = {0};
    struct slice class_name = arena_copy(arena, class->original);
    while (search.lines.count) {
        struct members member = next_method(&search, &search.lines);
        if (member.count && !ARENA_PUSH(arena, &found, original_of(arena, class_name, outermost_of(member))))
            break;
    }
    bool has_memory = !arena->failed && !search.scratch.failed;
    buffer_free(&search.scratch);
    if (!has_memory)
        return fail_no_memory(error);
    *members =
        (struct r8_chain){found.items, sort_distinct(found.items, found.count, sizeof *found.items, compare_frames)};
    return true;
}
